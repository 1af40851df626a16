"""A gate passes only what was analysed, and a report keeps no secret of the command line."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import NVCC, PROGRAMS, SANITIZED, WARPLINT, analyse, execute, nvcc, warplint
from test_gpu import MOCK, MOCK_DEVICE, needs_mock

SOURCE = PROGRAMS / "escapes.cu"
REAL_LIBRARIES = next(Path(NVCC).resolve().parents[1].glob("lib*/libcudart.so")).parent
GATE = "--fail-on", "warning"
CLEARED = 'env -i ASAN_OPTIONS="$ASAN_OPTIONS"' if SANITIZED else "env -i"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One object, with no line tables, linked in three ways."""
    folder = tmp_path_factory.mktemp("built")
    nvcc("-c", "-arch=sm_90", SOURCE, "-o", "app.o", cwd=folder)
    links = {
        "app": ["-cudart=shared"],
        "rpath": ["-cudart=shared", f"-Xlinker=--disable-new-dtags,-rpath,{REAL_LIBRARIES}"],
        "static": [],
    }
    for name, flags in links.items():
        nvcc("--no-device-link", "app.o", *flags, "-o", name, cwd=folder)
    return folder


def test_a_sound_program_passes(built):
    assert "no warnings" in warplint("run", *GATE, "app", cwd=built).stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["app", "--", "idle"], "no kernel was launched"),
        (["--", "true"], "no kernel was launched"),
        (["app", "--", "refused"], "block 2048x1x1 did not run"),
        (["app", "--", "partly-refused"], "block 2048x1x1 did not run"),
        (["app", "--", "empty"], "no kernel was launched"),
        (["app", "--", "empty-then-refused"], "block 2048x1x1 did not run"),
        (["--", "sh", "-c", "./app ended; true"], "app was ended before its time"),
        (["app", "--kernel", "absent"], "--kernel matches none of 1 launch"),
    ],
)
def test_no_gate_passes_what_did_not_run(built, tmp_path, arguments, cause):
    report, baseline = tmp_path / "report.json", tmp_path / "baseline.json"
    warplint("run", "-o", report, *arguments, cwd=built)
    assert "cannot pass what was not analysed" in warplint("run", *GATE, *arguments, cwd=built, expect=2).stderr
    assert cause in warplint("report", report, *GATE, expect=2).stderr
    warplint("diff", report, report, "--fail-above", "5%", expect=2)
    baseline.write_text("earlier")
    assert cause in warplint("report", report, "--write-baseline", baseline, expect=2).stderr
    assert baseline.read_text() == "earlier"


def test_an_empty_grid_is_a_remark_and_no_gap(built):
    assert "the grid is empty" in warplint("run", *GATE, "app", "--", "empty-then-sound", cwd=built).stderr


@pytest.mark.parametrize("rest", ["./app flawed &", "(sleep 0.3; ./app flawed) &", "setsid -f ./app flawed"])
def test_no_gate_passes_what_was_left_running(built, rest):
    """It trips the gate if it ends in time, and else leaves a gap."""
    assert warplint("run", *GATE, "--", "sh", "-c", f"./app; {rest}", cwd=built, expect=None).returncode in (1, 2)


def test_what_would_start_a_program_much_later_is_a_gap(built):
    done = warplint("run", *GATE, "--", "bash", "-c", "./app; (sleep 999; ./app flawed) &", cwd=built, expect=2)
    assert "bash was still running after the command" in done.stderr


SERVER = """
import os, socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1]), server.listen()
os.fork() or server.accept()
"""


def test_helpers_with_no_gpu_work_may_be_left_running(built, tmp_path):
    line = 'sleep 999 & "$0" -c "$1" "$2"; ./app'
    warplint("run", *GATE, "--", "sh", "-c", line, sys.executable, SERVER, tmp_path / "s", cwd=built)


def test_a_child_that_may_write_no_file_is_a_gap(built):
    done = warplint("run", *GATE, "--", "sh", "-c", "./app; (ulimit -f 0; ./app flawed) || true", cwd=built, expect=2)
    assert "app was not analysed" in done.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can change its user")
@pytest.mark.parametrize("mode, cause", [(0o755, "app was not analysed"), (0o700, "user 65534 was not analysed")])
def test_a_child_of_another_user_is_a_gap(built, mode, cause):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        home = Path(folder) / "home"
        shutil.copytree(WARPLINT.parent / "lib" / "warplint", home / "lib" / "warplint")
        shutil.copy(WARPLINT, home)
        shutil.copy(built / "app", folder)
        Path(folder).chmod(0o755)
        home.chmod(mode)
        line = "./app; setpriv --reuid=65534 --regid=65534 --clear-groups ./app flawed; true"
        assert cause in execute(home / "warplint", "run", *GATE, "--", "sh", "-c", line, cwd=folder, expect=2).stderr


@needs_mock
@pytest.mark.parametrize("command", [["run", "--gpu"], ["tune"]])
def test_a_tracer_that_cannot_be_loaded_is_named(built, tmp_path, command):
    libraries = shutil.copytree(WARPLINT.parent / "lib" / "warplint", tmp_path / "lib" / "warplint")
    shutil.copy(WARPLINT, tmp_path)
    empty = "cc", "-shared", "-xc", "/dev/null", "-o"
    execute(*empty, "libabsent.so", cwd=tmp_path)
    execute(*empty, libraries / "libwarplint_tracer.so", "-Wl,--no-as-needed", "-L.", "-labsent", cwd=tmp_path)
    env = {"MOCK_GPU": MOCK_DEVICE, "LD_LIBRARY_PATH": f"{MOCK}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    done = execute(tmp_path / "warplint", *command, "--device", MOCK_DEVICE, "./app", cwd=built, env=env, expect=2)
    assert "cannot load warplint's tracer" in done.stderr and "libabsent.so" in done.stderr


def test_a_gap_in_one_shard_stops_the_gate_of_all(built, tmp_path):
    for mood in "sound", "refused":
        warplint("run", "app", "-o", tmp_path / f"{mood}.json", "--", mood, cwd=built)
    warplint("report", "sound.json", "refused.json", *GATE, cwd=tmp_path, expect=2)


def test_each_kernel_pattern_must_match(built):
    done = warplint("run", "app", *GATE, "-k", "sound", "-k", "stridde", cwd=built, expect=2)
    assert "no kernel matches `stridde`" in done.stderr


def test_check_does_not_pass_a_kernel_that_it_could_not_run(tmp_path):
    (tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry idle() { ret; }\n")
    execute(Path(NVCC).resolve().with_name("ptxas"), "-arch=sm_90", "k.ptx", "-o", "k.cubin", cwd=tmp_path)
    warplint("check", "k.cubin", cwd=tmp_path)
    assert "idle was not run" in warplint("check", "k.cubin", *GATE, cwd=tmp_path, expect=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        f"LD_LIBRARY_PATH={REAL_LIBRARIES} ./app flawed",
        "./rpath flawed",
        f'LD_PRELOAD="$LD_PRELOAD:{REAL_LIBRARIES}/libcudart.so" ./app flawed',
        f"{CLEARED} LD_LIBRARY_PATH={REAL_LIBRARIES} ./app flawed",
        f"{CLEARED} /bin/sh -c './rpath flawed'",
        *(f"./rpath again {way}" for way in ("execle", "execvp", "posix_spawn", "system", "popen")),
    ],
)
def test_a_child_is_analysed_wherever_it_looks_for_the_runtime(built, line):
    result = analyse(*GATE, "--", "sh", "-c", f"./app; {line}", cwd=built, expect=1)
    assert result.report["complete"] and result.warnings("uncoalesced-access", "strided")


def test_a_runtime_that_is_opened_by_its_path_is_the_stand_in(built):
    script = (
        "import ctypes, sys; count = ctypes.c_int(); runtime = ctypes.CDLL(sys.argv[1]);"
        "print(runtime.cudaGetDeviceCount(ctypes.byref(count)), count.value)"
    )
    command = sys.executable, "-c", script, REAL_LIBRARIES / "libcudart.so"
    assert warplint("run", "--gpus", "3", "--", *command).stdout == "0 3\n"


def test_an_installation_with_a_space_in_its_path_follows_children_too(built, tmp_path):
    home = tmp_path / "mon été"
    shutil.copytree(WARPLINT.parent / "lib" / "warplint", home / "lib" / "warplint")
    shutil.copy(WARPLINT, home)
    line = f"{CLEARED} /bin/sh -c '{CLEARED} ./rpath flawed'"
    done = execute(home / "warplint", "run", *GATE, "--", "sh", "-c", line, cwd=built, expect=1)
    assert "ld.so" not in done.stderr


@pytest.mark.parametrize("start", ["", CLEARED])
def test_a_static_child_is_named_even_if_its_parent_does_not_mind(built, start):
    done = warplint("run", *GATE, "--", "sh", "-c", f"./app; {start} ./static flawed; true", cwd=built, expect=2)
    assert "static is statically linked" in done.stderr and "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared" in done.stderr


SECRET_COMMANDS = [
    ["--", "env", "API_KEY=hunter2", "./app", "flawed", "4096", "4111111111111111"],
    ["--", "sh", "-c", "API_KEY=hunter2 ./app flawed; ./static flawed --key hunter2"],
    ["app", "--", "flawed", "https://me:hunter2@example.invalid/?API_KEY=1"],
    ["--", "bash", "-c", "exec -a hunter2 ./app flawed"],
    ["--", "bash", "-c", "exec -a hunter2 ./static flawed"],
    ["app", "--kernel", "hunter2", "-DAPI_KEY=hunter2"],
]


@pytest.mark.parametrize("arguments", SECRET_COMMANDS)
def test_a_report_has_no_word_of_the_command_but_the_program_and_numbers(built, tmp_path, arguments):
    saved = tmp_path / "report.json"
    warplint("run", "-o", saved, *arguments, cwd=built, expect=None)
    assert json.loads(saved.read_text())["subject"] in ("env 4096", "sh", "bash", "app")
    for form in "json", "text", "html", "sarif", "github":
        text = warplint("report", saved, "--all", "--format", form).stdout
        assert "hunter2" not in text and "API_KEY" not in text and "4111111111111111" not in text


def test_quoted_source_does_not_repeat_a_setting_of_the_command(tmp_path):
    kernel = "__global__ void fill(float *out) { out[threadIdx.x] = 1; } // needs --key=hunter2\n"
    main = "int main() { float *out; cudaMalloc(&out, 128); fill<<<1, 32>>>(out); }\n"
    (tmp_path / "a.cu").write_text(kernel + main)
    (excerpt,) = analyse("a.cu", "--", "--key=hunter2", "out", cwd=tmp_path).report["excerpts"]
    assert excerpt["lines"] == [kernel.strip().replace("key=hunter2", "***=***"), main.strip()]


def test_a_compilers_complaint_is_saved_without_its_flags(tmp_path):
    (tmp_path / "a.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry idle() { ret; }\n")
    (tmp_path / "b.cu").write_text("int key = KEY;\n")
    result = analyse("a.ptx", "b.cu", "-DKEY=hunter2", command="check", cwd=tmp_path, expect=2)
    assert "is undefined" in result.report["problems"][0] and "hunter2" not in json.dumps(result.report)
    assert '"hunter2" is undefined' in result.stderr


@pytest.mark.parametrize("arguments", [["./app", "--"], ["--", "./app"], ["--", "env", "./app"]])
def test_a_finding_with_no_line_is_placed_at_its_program_in_sarif(built, tmp_path, arguments):
    warplint("run", "-o", tmp_path / "r.sarif", *arguments, "flawed", cwd=built)
    results = json.loads((tmp_path / "r.sarif").read_text())["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "app", "uriBaseId": "SRCROOT"}, "region": {"startLine": 1}}
    assert results and all(result["locations"][0]["physicalLocation"] == place for result in results)


def test_the_costliest_findings_get_githubs_ten_annotations(built, tmp_path):
    report = analyse("app", "--", "flawed", cwd=built).report
    report["findings"] = [
        {**report["findings"][0], "file": "a.cu", "line": line, "level": level, "before_us": line + 1, "after_us": 1}
        for level in ("warning", "note")
        for line in range(1, 26)
    ]
    (tmp_path / "many.json").write_text(json.dumps(report))
    lines = warplint("report", tmp_path / "many.json", "--all", "--format", "github").stdout.splitlines()
    warnings = [line.split(",")[1] for line in lines if line.startswith("::warning")]
    assert warnings == [f"line={line}" for line in range(25, 15, -1)] and len(lines) == 20
    (rest,) = [line for line in lines if "32 lesser findings" in line]
    assert "a.cu:15:1: warning" in rest and "a.cu:1:1: note" in rest
