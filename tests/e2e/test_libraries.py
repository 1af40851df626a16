"""Programs built on real template libraries give right answers, and readable reports."""

import re
from pathlib import Path

import pytest
from conftest import PROGRAMS, analyse, analyse_once, line_of

LIBRARIES = PROGRAMS / "runtime" / "libraries.cu"


def run_libraries():
    return analyse_once(LIBRARIES, "--nvcc", "--extended-lambda")


@pytest.mark.parametrize("case", re.findall(r"CASE\((\w+)\)", LIBRARIES.read_text()))
def test_a_library_gives_right_answers(case):
    assert f"ok {case}" in run_libraries().stdout.splitlines()


def test_library_kernels_have_short_names_and_the_users_lines():
    report = run_libraries().report
    assert all(len(kernel["name"]) < 80 and "_ZN" not in kernel["name"] for kernel in report["kernels"])
    assert {Path(finding["file"]).resolve().parent for finding in report["findings"]} <= {LIBRARIES.parent}
    (transform,) = [kernel for kernel in report["kernels"] if "lambda" in kernel["name"]]
    assert line_of(LIBRARIES, "thrust::transform") in [line["line"] for line in transform["lines"]]


@pytest.mark.skipif(not Path("/usr/include/viennacl").exists(), reason="needs libviennacl-dev")
def test_viennacl_solves_by_conjugate_gradients():
    assert analyse(PROGRAMS / "runtime" / "conjugate_gradient.cu", "--nvcc", "-w").stdout == "ok conjugate_gradient\n"
