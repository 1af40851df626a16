"""What the end-to-end tests share. Import the helpers: `from conftest import analyse, warplint`."""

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
NVCC = shutil.which("nvcc") or str(ROOT / ".toolchain" / "cuda" / "bin" / "nvcc")
HUNG_AFTER_SECONDS = 900
SANITIZED = b"__asan_init" in WARPLINT.read_bytes()

# Tests share one build cache, beside the binary, and leave the user's own alone.
os.environ["XDG_CACHE_HOME"] = str(WARPLINT.parent / "test-cache")

HAS_GPU = Path("/dev/nvidiactl").exists()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU")
needs_no_gpu = pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")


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


def line_of(path, text):
    """The number of the one line of a file that holds `text`."""
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number
