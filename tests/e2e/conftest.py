"""What the end-to-end tests share. Import the helpers: `from conftest import analyse, warplint`."""

import ctypes
import functools
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "e2e" / "programs"
WARPLINT = Path(os.environ.get("WARPLINT", ROOT / "build" / "warplint")).resolve()
TOOLS = ROOT / ".toolchain"
NVCC = shutil.which("nvcc", path=f"{TOOLS}/cuda/bin:{os.environ['PATH']}:/usr/local/cuda/bin:/opt/cuda/bin")
HUNG_AFTER_SECONDS = 900
SLOW_SECONDS = 100  # of a launch on `slow_card`
SANITIZED = b"__asan_init" in WARPLINT.read_bytes()

# Tests share one build cache, beside the binary, and leave the user's own alone.
os.environ["XDG_CACHE_HOME"] = str(WARPLINT.parent / "test-cache")

# `scripts/setup.sh ci` installs it.
if CUDA_12_NVCC := shutil.which("nvcc", path=TOOLS / "cuda-nvcc-impl" / "bin"):
    os.environ.setdefault("WARPLINT_OTHER_NVCC", CUDA_12_NVCC)


def can_load(library):
    try:
        return bool(ctypes.CDLL(library, os.RTLD_LAZY))
    except OSError:
        return False


def has_libclang():
    if chosen := os.environ.get("WARPLINT_LIBCLANG"):
        return can_load(chosen)
    return any(can_load(f"libclang-{v}.so.{v}") or can_load(f"libclang.so.{v}.1") for v in range(19, 31))


# Whether a test skips depends on the machine alone, never on what warplint says.
HAS_GPU = Path("/dev/nvidiactl").exists()
NO_GPU, SOME_GPU = "needs an NVIDIA GPU", "needs a machine with no GPU"
TOO_SLOW = "too slow under the sanitizers: `make test-accuracy` runs it"
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason=NO_GPU)
needs_no_gpu = pytest.mark.skipif(HAS_GPU, reason=SOME_GPU)
needs_libclang = pytest.mark.skipif(not has_libclang(), reason="needs libclang")
too_slow_if_sanitized = pytest.mark.too_slow_if_sanitized


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail a test that lacks anything but a GPU")


def pytest_configure(config):
    config.addinivalue_line("markers", "too_slow_if_sanitized: CI runs it in a release build instead")


def pytest_collection_modifyitems(items):
    for item in items:
        if SANITIZED and item.get_closest_marker("too_slow_if_sanitized"):
            item.add_marker(pytest.mark.skip(reason=TOO_SLOW))


def refuse_skip(node, report):
    """Turns a forbidden skip into a failure. What a machine with a GPU has besides is its own affair."""
    if not report.skipped or not node.config.getoption("--forbid-skips") or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    is_for_gpu = any(mark == needs_gpu.mark for mark in node.iter_markers())
    if not is_for_gpu and reason not in (NO_GPU, SOME_GPU, TOO_SLOW):
        report.outcome, report.longrepr = "failed", f"it was skipped, which --forbid-skips forbids: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    refuse_skip(item, (yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    refuse_skip(collector, (yield).get_result())


def execute(*command, expect=0, cwd=None, env=None, stdin=""):
    """Runs a command, and checks its exit code unless `expect` is None. `env` adds to the environment."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=HUNG_AFTER_SECONDS,
        check=False,
    )
    assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def warplint(*arguments, **options):
    """Runs warplint; takes the options of `execute`."""
    return execute(WARPLINT, *arguments, **options)


def nvcc(*arguments, **options):
    return execute(NVCC, *arguments, **options)


@dataclass
class Result:
    """A JSON report, with what the command printed."""

    report: dict
    stdout: str
    stderr: str

    def kernel(self, name):
        """The one kernel with this symbol or readable name."""
        kernels = self.report["kernels"]
        found = [k for k in kernels if name in (k["symbol"], k["name"], k["name"].split("(")[0])]
        assert len(found) == 1, f"{name} among {[k['name'] for k in kernels]}"
        return found[0]

    def findings(self, rule=None, kernel=None, level=None):
        wanted = {"rule": rule, "kernel": kernel and self.kernel(kernel)["symbol"], "level": level}
        return [f for f in self.report["findings"] if all(v is None or f[k] == v for k, v in wanted.items())]

    def warnings(self, rule=None, kernel=None):
        return self.findings(rule, kernel, "warning")


def analyse(*arguments, command="run", **options):
    """Runs `warplint run`, or another command that reports, and reads its JSON report."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        done = warplint(command, "--format", "json", "-o", path, *arguments, **options)
        assert path.exists(), done.stderr
        return Result(json.loads(path.read_text(encoding="utf-8")), done.stdout, done.stderr)


@functools.cache
def analyse_once(*arguments, command="run", expect=0):
    """The same, shared by every test that asks with the same arguments."""
    return analyse(*arguments, command=command, expect=expect)


@pytest.fixture(scope="session")
def slow_card(tmp_path_factory):
    """The option for a card whose launches take so long that no delay of this machine's matters."""
    device = json.loads(warplint("devices", "h100", "--format", "json").stdout)
    (values,) = [group["values"] for group in device["figures"] if "kernel_us" in group["values"]]
    values["kernel_us"] = SLOW_SECONDS * 1e6
    path = tmp_path_factory.mktemp("clock") / "slow.json"
    path.write_text(json.dumps(device), encoding="utf-8")
    return "--device", path


def line_of(path, text):
    """The number of the one line of a file that holds `text`."""
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number
