"""The stand-in runtime: its API, the ways a process can end, and real build systems."""

import os
import re
import shutil
from pathlib import Path

import pytest
from conftest import NVCC, PROGRAMS, ROOT, WARPLINT, analyse, execute, line_of, needs_gpu, nvcc

SOURCES = PROGRAMS / "runtime"
API, ENDINGS = SOURCES / "api.cu", SOURCES / "endings.cu"
LIBRARIES = WARPLINT.parent / "lib" / "warplint"
TOOLKIT = Path(NVCC).resolve().parents[1]
READY = ["-arch=sm_90", "-cudart=shared", "-lineinfo", "-Xcompiler=-g1"]


def toolkit_library(pattern):
    found = sorted(TOOLKIT.glob(f"lib*/{pattern}")) + sorted(TOOLKIT.glob(f"targets/*/lib/{pattern}"))
    return found[0] if found else pytest.skip(f"the toolkit has no {pattern}")


def exported(library):
    lines = execute("nm", "-D", "--defined-only", library).stdout.splitlines()
    return {line.split()[2].split("@")[0] for line in lines if line.split()[1] != "A"}


def assert_every_case_passed(stdout):
    cases = [name for part in SOURCES.glob("api_*.cuh") for name in re.findall(r"CASE\((\w+)\)", part.read_text())]
    assert len(cases) > 20 and sorted(stdout.splitlines()) == sorted(f"ok {name}" for name in cases)


@pytest.mark.parametrize("flags, gpus", [("", 3), ("--default-stream per-thread", 1)])
def test_the_api_behaves_as_on_a_gpu(flags, gpus):
    result = analyse(API, "--nvcc", flags, "--gpus", gpus)
    assert_every_case_passed(result.stdout)
    assert result.report["complete"] and result.kernel("rotate")["launches"] == 1


@needs_gpu
def test_the_api_cases_hold_on_a_real_gpu(tmp_path):
    if "H100" not in execute("nvidia-smi", "-L").stdout:
        pytest.skip("the cases expect an H100's properties")
    nvcc(API, "-arch=sm_90", "-o", tmp_path / "api")
    assert_every_case_passed(execute(tmp_path / "api").stdout)


def test_the_other_version_of_the_runtime(tmp_path):
    other = os.environ.get("WARPLINT_OTHER_NVCC") or pytest.skip("set WARPLINT_OTHER_NVCC to an nvcc of CUDA 12")
    execute(other, API, *READY, "-o", tmp_path / "api")
    assert_every_case_passed(analyse(tmp_path / "api").stdout)


def test_every_symbol_of_the_real_runtime_links_and_no_other_is_exported():
    real = toolkit_library("libcudart.so.1[23]")
    assert exported(real) <= exported(LIBRARIES / real.name)
    for library in LIBRARIES.glob("libcudart.so.*"):
        assert all(re.match("(__)?cuda", name) for name in exported(library))


def test_the_core_exports_no_name_that_a_program_might_have():
    names = exported(LIBRARIES / "libwarplint_standin.so")
    assert "standin_enter" in names and [name for name in names if not name.startswith("standin_")] == []


def test_the_manual_lists_what_is_unsupported():
    groups = re.findall(r"^// (.*)\nUNSUPPORTED\(", (ROOT / "src/standin/cudart/api/unsupported.def").read_text(), re.M)
    manual = (ROOT / "docs/support.md").read_text()
    assert len(groups) > 5 and [group for group in groups if group not in manual] == []


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    binary = tmp_path_factory.mktemp("endings") / "endings"
    nvcc(ENDINGS, *READY, "-w", "-o", binary)
    return binary


@pytest.mark.parametrize(
    "end, status, launches, printed",
    [
        ("_exit", 0, 3, ""),
        ("exec", 0, 3, ""),
        ("own-handler", 0, 3, ""),
        ("kill", 3, 3, ""),
        ("abort", 3, 3, ""),
        ("stack", 3, 3, ""),
        ("bad-host-pointer", 3, 3, ""),
        ("fork-first", 0, 6, ""),
        ("fork-after", 0, 3, "cudaErrorInitializationError\n"),
        ("destructor", 0, 4, ""),
        ("busy-thread", 0, 3, ""),
        ("print", 0, 3, "host\nkernel\nafter\n"),
        ("vast", 0, 4, "cudaSuccess\ncudaSuccess\nunder 1 GiB\n"),
        ("assert", 3, 3, "cudaErrorAssert\n"),
        ("deadlock", 3, 3, "cudaErrorLaunchTimeout\n"),
    ],
)
def test_what_ran_is_kept_however_the_process_ends(endings, end, status, launches, printed):
    result = analyse(endings, "--", end, expect=status)
    assert result.stdout == printed and result.kernel("count")["launches"] == launches
    assert result.report["complete"] == (status == 0)


def test_a_fault_is_sticky_as_on_an_h100(endings):
    fault, fine = "cudaErrorIllegalAddress", "cudaSuccess"
    assert analyse(endings, "--", "sticky", expect=3).stdout.split() == [fine, fault, fault, fine, fault, fine]


def test_destroying_a_stream_that_captures_leaves_no_error(endings):
    assert analyse(endings, "--", "abandoned-capture").stdout.split() == ["cudaSuccess"] * 3


def test_a_graph_that_copies_freed_memory_gets_an_error(endings):
    refused, fine = "cudaErrorInvalidValue", "cudaSuccess"
    result = analyse(endings, "--", "freed-copy")
    assert result.stdout.split() == [fine, refused, fine, refused, fine, fine]
    assert f"did not run, and returned {refused}" in str(result.report)


def test_a_refused_launch_is_mentioned(endings):
    result = analyse(endings, "--", "refused")
    assert "block 2048x1x1 did not run" in str(result.report) and result.kernel("count")["launches"] == 3


@pytest.mark.parametrize(
    "end, named", [("unsupported", "cudaIpcGetMemHandle"), ("driver", "cuInit"), ("cublas", "cublasCreate")]
)
def test_an_unsupported_call_is_named_and_ends_the_run(endings, end, named):
    library = toolkit_library("libcublas.so.1[23]") if end == "cublas" else ""
    result = analyse(endings, "--", end, expect=2, env={"CUBLAS": library})
    assert f"endings.cu:{line_of(ENDINGS, f'// {end}')}: {named}" in result.stderr
    assert result.stdout == "" and result.kernel("count")["launches"] == 3


def test_a_static_runtime_under_a_command_is_named(tmp_path):
    nvcc(ENDINGS, "-w", "-o", tmp_path / "static")
    assert "-cudart shared" in analyse("--", "env", tmp_path / "static", expect=2).stderr


def test_a_cmake_project_with_separate_compilation_under_ctest(tmp_path):
    shutil.copytree(SOURCES / "project", tmp_path / "source")
    settings = ["-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared", "-DCMAKE_CUDA_FLAGS=-lineinfo -Xcompiler=-g1"]
    execute("cmake", "-S", "source", "-B", "build", f"-DCMAKE_CUDA_COMPILER={NVCC}", *settings, cwd=tmp_path)
    execute("cmake", "--build", "build", cwd=tmp_path)
    result = analyse("--", "ctest", "-j3", cwd=tmp_path / "build")
    assert "100% tests passed" in result.stdout and result.kernel("apply")["launches"] == 3
    assert {Path(line["file"]).name for line in result.kernel("apply")["lines"]} == {"main.cu", "parts.cu"}
