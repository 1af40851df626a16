"""The project's own tools: its lint checks, its set-up, and what keeps tests from skipping."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from conftest import NVCC, ROOT, WARPLINT, execute

LIBRARY = """\
static int helper(void)
{
    return 1;
}

const char *only_here(int a,
                      int b)
{
    return "unused() in a string";
}

int shared(void)
{
    return helper() + *only_here(1, 2); // unused() in a comment
}

int tested(void)
{
}

bool unused(void)
{
}
"""


def test_the_check_for_unused_functions_counts_only_real_uses(tmp_path):
    files = {
        "src/library.c": LIBRARY,
        "src/library.h": "int shared(void);\nbool unused(void);\n",
        "src/main.c": "static int unused(void)\n{\n}\n\nint main(void)\n{\n    return shared() + unused();\n}\n",
        "tests/test.c": "static int (*pointer)(void) = tested;\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = execute("python3", ROOT / "scripts" / "check_unused.py", tmp_path, expect=1)
    assert done.stdout.replace(f"{tmp_path}/src/", "").splitlines() == [
        "library.c:6: no other file uses only_here; make it static",
        "library.c:21: nothing uses unused; remove it",
    ]


@pytest.fixture
def cuda_11_first(tmp_path):
    """An environment whose PATH leads to an old nvcc, and to no real package manager."""
    folder = tmp_path / "old" / "bin"
    folder.mkdir(parents=True)
    scripts = {"nvcc": "echo 'Cuda compilation tools, release 11.8, V11.8.89'", "apt-get": "", "sudo": ""}
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "CUDA_HOME": folder.parent, "CUDA_PATH": Path(NVCC).parents[1]}


def test_set_up_passes_over_cuda_11(tmp_path, cuda_11_first):
    (tmp_path / "scripts").mkdir()
    done = execute(shutil.copy(ROOT / "scripts" / "setup.sh", tmp_path / "scripts"), env=cuda_11_first)
    assert "not from CUDA 12 or later" in done.stdout
    assert (tmp_path / ".toolchain" / "cuda" / "bin" / "nvcc").samefile(NVCC)


def test_the_build_passes_over_cuda_11(tmp_path, cuda_11_first):
    execute("cmake", "-S", ROOT, "-B", tmp_path / "build", "-DWARPLINT_TESTS=OFF", env=cuda_11_first)
    assert f"WARPLINT_NVCC:FILEPATH={NVCC}\n" in (tmp_path / "build" / "CMakeCache.txt").read_text()


@pytest.mark.parametrize(
    ("test", "is_allowed"),
    [
        ("@pytest.mark.skipif(True, reason='needs a tool')\ndef test(): pass", False),
        ("def test(): pytest.skip('it said something else')", False),
        ("pytest.importorskip('absent')\ndef test(): pass", False),
        ("@conftest.needs_gpu\ndef test(): pytest.skip('needs another card')", True),
        ("def test(): pytest.skip(conftest.NO_GPU)", True),
        ("@conftest.too_slow_if_sanitized\ndef test(): pass", True),
    ],
)
def test_only_a_test_for_a_gpu_may_skip(tmp_path, test, is_allowed):
    folder = tmp_path / "tests" / "e2e"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "e2e" / "conftest.py", folder)
    (folder / "test_one.py").write_text(f"import conftest, pytest\n{test}\n")
    done = execute(
        sys.executable, "-m", "pytest", "--forbid-skips", cwd=folder, env={"WARPLINT": WARPLINT}, expect=None
    )
    assert (done.returncode == 0, "--forbid-skips forbids" in done.stdout) == (is_allowed, not is_allowed)
