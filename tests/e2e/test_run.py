"""`warplint run`: what it takes as a program, and how it ends when something is wrong."""

import json
import os
import pty
import signal
import subprocess
import termios

import pytest
from conftest import (
    HUNG_AFTER_SECONDS,
    NVCC,
    PROGRAMS,
    ROOT,
    SANITIZED,
    WARPLINT,
    analyse,
    execute,
    line_of,
    needs_libclang,
    nvcc,
    too_slow_if_sanitized,
    warplint,
)

MOODS = PROGRAMS / "moods.cu"
TINY = "__global__ void tiny(int *p) { *p = 1; }\nint main() { int *p; cudaMalloc(&p, 4); tiny<<<1, 1>>>(p); }\n"


@pytest.fixture(scope="module")
def moods(tmp_path_factory):
    """A prebuilt binary, in a folder with a space and an accent."""
    binary = tmp_path_factory.mktemp("mon été") / "moods"
    nvcc(MOODS, "-gencode=arch=compute_90a,code=compute_90a", "-cudart=shared", "-lineinfo", "-g", "-o", binary)
    return binary


@pytest.fixture(autouse=True)
def leaves_no_temporary_file(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert not list(folder.iterdir())


def test_a_source_is_built_and_run_from_any_folder(tmp_path):
    folder = tmp_path / "ça va"
    folder.mkdir()
    (folder / "tiny.cu").write_bytes(b"\xef\xbb\xbf" + TINY.replace("\n", "\r\n").encode())
    result = analyse("tiny.cu", cwd=folder)
    assert result.report["complete"] and result.kernel("tiny")["launches"] == 1
    assert [path.name for path in folder.iterdir()] == ["tiny.cu"]


def test_findings_are_marked_alike_whether_or_not_nvcc_had_to_run(tmp_path):
    # The first source is parsed while nvcc runs, and otherwise after the program.
    (tmp_path / "host.cpp").write_text("int unused;\n")
    (tmp_path / "other.cu").write_text("__global__ void idle() {}\n")
    demo = ROOT / "examples" / "demo.cu"
    for sources in (["host.cpp", demo], ["other.cu", demo]):
        options = {"cwd": tmp_path, "env": {"WARPLINT_CACHE": tmp_path / "cache"}}
        built, cached = (analyse(*sources, **options).warnings() for _ in range(2))
        assert built and built == cached


@needs_libclang
def test_marks_are_cached_until_a_file_that_they_came_from_changes(tmp_path):
    text = (ROOT / "examples" / "demo.cu").read_text().replace("__shared__ float tile[32][32];", '#include "tile.h"')
    (tmp_path / "demo.cu").write_text(text)
    (tmp_path / "tile.h").write_text("__shared__ float tile[32][32];\n")
    nvcc("demo.cu", "-arch=sm_90", "-cudart=shared", "-lineinfo", "-o", "demo", cwd=tmp_path)

    def run(**variables):
        variables |= {"WARPLINT_CACHE": tmp_path / "cache", "LD_DEBUG": "libs"}
        result = analyse("./demo", "--max-launches=1", cwd=tmp_path, env=variables)
        (finding,) = result.warnings("bank-conflict")
        return finding, "libclang" in result.stderr

    first, parsed = run()
    assert parsed and "tile[32][33]" in first["help"]
    assert run() == (first, False)
    assert "tile[32][33]" not in run(WARPLINT_LIBCLANG="none")[0]["help"]
    (tmp_path / "tile.h").write_text("__shared__ float tile[8*4][32];\n")
    assert "tile[8*4][33]" in run()[0]["help"]


@needs_libclang
@too_slow_if_sanitized
def test_marks_are_found_again_for_a_new_header_or_a_changed_one_of_the_system(tmp_path):
    text = (ROOT / "examples" / "demo.cu").read_text()
    text = text.replace("__shared__ float tile[32][32];", '\n#include "rows.h"\n#include "tile.h"\n')
    (tmp_path / "demo.cu").write_text(text)
    early, late, system = (tmp_path / name for name in ("early", "late", "system"))
    late.mkdir()
    system.mkdir()
    declare = "__shared__ float tile[{}][32];\n".format
    (late / "tile.h").write_text(f"#if ROWS\n{declare('1*32')}#else\n{declare('32')}#endif\n")
    (system / "rows.h").write_text("#define ROWS 0\n")
    variables = {"CPATH": f"{early}:{late}", "CPLUS_INCLUDE_PATH": system}
    nvcc("demo.cu", "-arch=sm_90", "-cudart=shared", "-lineinfo", f"-I{late},{system}", "-o", "demo", cwd=tmp_path)

    def run():
        cached = {"WARPLINT_CACHE": tmp_path / "cache", "LD_DEBUG": "libs"}
        result = analyse("./demo", "--max-launches=1", cwd=tmp_path, env=variables | cached)
        return result.warnings("bank-conflict")[0]["help"], "libclang" in result.stderr

    first = run()[0]
    assert "tile[32][33]" in first and run() == (first, False)
    (system / "rows.h").write_text("#define ROWS 1\n")
    assert "tile[1*32][33]" in run()[0]
    early.mkdir()
    (early / "tile.h").write_text(declare("2*16"))
    assert "tile[2*16][33]" in run()[0]


def test_the_program_keeps_its_input_and_output(moods):
    done = warplint("run", moods, "--", "echo", stdin="hello\n")
    assert done.stdout == "value 7\nhello\ncudaSuccess\n"
    assert "fill" in done.stderr


def test_each_device_gets_the_input_and_the_output_is_printed_once(moods):
    result = analyse(moods, "--device", "h100,b200", "--", "needs-input", stdin="y")
    assert result.stdout == "value 7\ncudaSuccess\n"
    assert result.report["complete"]


def test_kept_input_starts_where_the_shell_left_it(tmp_path):
    (tmp_path / "input").write_text("first\nsecond\n")
    script = '{ read -r skipped; "$0" run --device h100,a100 -- cat; } < input'
    assert execute("sh", "-c", script, WARPLINT, cwd=tmp_path).stdout == "second\n"


def test_the_processes_of_a_command_are_merged(moods):
    result = analyse("--", "sh", "-c", '"$0" & "$0"; "$0"; wait', moods)
    assert result.kernel("fill")["launches"] == 3


def test_a_filter_that_the_shell_started_is_not_swept_away(moods):
    assert "FILL" in execute("bash", "-c", 'exec "$0" run "$1" 2> >(tr a-z A-Z)', WARPLINT, moods).stdout


def test_a_makefile_needs_no_change(tmp_path):
    (tmp_path / "tiny.cu").write_text(TINY)
    # A sanitized warplint preloads the sanitizer, which crashes NVIDIA's compiler.
    compiler = f"LD_PRELOAD= {NVCC}" if SANITIZED else NVCC
    (tmp_path / "Makefile").write_text(f"test:\n\t{compiler} tiny.cu -o tiny\n\t./tiny\n")
    kernel = analyse("--", "make", "test", cwd=tmp_path).kernel("tiny")
    assert [line["line"] for line in kernel["lines"]] == [1]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "nothing to run"),
        (["absent.cu"], "cannot read absent.cu: No such file"),
        (["absent"], "cannot find absent"),
        (["."], "is a folder"),
        (["notes.txt"], "neither a CUDA source"),
        (["kernel.ptx"], "warplint check"),
        (["broken.cu", "100"], "arguments go after `--`"),
        (["broken.cu"], 'broken.cu(1): error: identifier "nowhere" is undefined'),
        (["broken.cu", "--device", "h101"], "h100"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, message):
    for name in "notes.txt", "kernel.ptx", "broken.cu":
        (tmp_path / name).write_text("int main() { return nowhere; }\n")
    done = warplint("run", *arguments, cwd=tmp_path, expect=2)
    assert message in done.stderr and done.stderr.count("warplint: error") == 1


def test_a_missing_nvcc_is_named():
    assert "nvcc" in warplint("run", MOODS, env={"WARPLINT_NVCC": "/absent/nvcc"}, expect=2).stderr


@pytest.mark.parametrize(
    "flags, advice",
    [([], "-cudart shared"), (["-cudart=shared", "-gencode=arch=compute_90,code=sm_90"], "PTX")],
)
def test_a_binary_that_cannot_be_run_says_how_to_rebuild(tmp_path, flags, advice):
    (tmp_path / "tiny.cu").write_text(TINY)
    nvcc("tiny.cu", *flags, "-o", "tiny", cwd=tmp_path)
    assert advice in warplint("run", "tiny", cwd=tmp_path, expect=2).stderr


def test_no_kernel_never_reads_as_no_findings(moods):
    for command in [moods, "--", "idle"], ["--", "true"]:
        report = warplint("run", *command).stderr
        assert "no kernel" in report and "no findings" not in report.lower()


def test_an_unsupported_instruction_is_named_when_it_is_reached(moods):
    result = analyse(moods, "--", "unsupported", expect=2)
    assert "wgmma" in result.stderr and f"moods.cu:{line_of(MOODS, 'wgmma')}" in result.stderr
    assert not result.report["complete"] and result.kernel("fill")["launches"] == 1


@pytest.mark.parametrize("mood, code", [("overrun", "IllegalAddress"), ("askew", "MisalignedAddress")])
def test_a_fault_names_its_line_thread_and_buffer(moods, mood, code):
    result = analyse(moods, "--", mood, expect=3)
    assert f"cudaError{code}" in result.stdout
    for part in f"moods.cu:{line_of(MOODS, f'void {mood}')}", "thread", f"moods.cu:{line_of(MOODS, 'cudaMalloc')}":
        assert part in result.stderr


@pytest.mark.parametrize("mood, message", [("fail", "exited with status 5"), ("crash", "Segmentation fault")])
def test_what_ran_before_a_failure_is_reported(moods, mood, message):
    result = analyse(moods, "--", mood, expect=3)
    assert message in result.stderr
    assert not result.report["complete"] and result.kernel("fill")["launches"] == 1


def test_a_runaway_kernel_ends_at_the_time_limit(moods):
    result = analyse(moods, "--time-limit", "4", "--", "spin", expect=3)
    assert "time limit" in result.stderr and "spin" in result.stderr
    assert result.kernel("fill")["launches"] == 1


def test_max_launches_stops_by_choice(moods):
    result = analyse(moods, "--max-launches", "10", "--", "many")
    assert result.kernel("fill")["launches"] == 10 and not result.report["complete"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_reports_and_leaves_no_process(moods, tmp_path, send):
    report = tmp_path / "report.json"
    command = [WARPLINT, "run", "-o", report, "--", "sh", "-c", 'sleep 999 & "$0" spin', moods]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        assert running.stdout.readline() == b"value 7\n"
        send(running.pid, signal.SIGINT)
        assert running.wait(HUNG_AFTER_SECONDS) == 3
    with pytest.raises(ProcessLookupError):
        os.killpg(running.pid, 0)
    saved = json.loads(report.read_text())
    assert not saved["complete"] and saved["kernels"][0]["launches"] == 1


def on_terminal(*arguments):
    child, terminal = pty.fork()
    if child == 0:
        os.execve(WARPLINT, [WARPLINT, *arguments], {**os.environ, "TERM": "xterm"})
    termios.tcsetwinsize(terminal, (24, 80))
    shown = b""
    try:
        while part := os.read(terminal, 4096):
            shown += part
    except OSError:  # how a terminal says that its last user has gone
        pass
    os.waitpid(child, 0)
    os.close(terminal)
    return shown.decode()


def test_the_program_keeps_the_terminal_and_a_long_run_shows_progress(moods):
    shown = on_terminal("run", "--", "sh", "-c", '"$0" terminal; sleep 2', moods)
    assert "terminal 1" in shown and "running on h100: 1 launch" in shown
    assert shown.rindex("\x1b[r") > shown.rindex("\x1b[1;23r")  # the whole screen scrolls again
