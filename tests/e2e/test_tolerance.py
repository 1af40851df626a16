"""`--tolerance` means the same to `fix`, which watches every store, as to `tune`, which sees only bytes."""

import json
import os
import re

import pytest
from conftest import PROGRAMS, needs_libclang, warplint
from test_gpu import MOCK, MOCK_DEVICE, needs_mock

pytestmark = [needs_libclang, needs_mock]


def report(command, tolerance, *options):
    env = {"MOCK_GPU": MOCK_DEVICE, "LD_LIBRARY_PATH": f"{MOCK}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    common = ["--device", MOCK_DEVICE, "--nvcc=-cudart=shared", "--unsafe", f"--tolerance={tolerance}", "--format=json"]
    return json.loads(warplint(command, PROGRAMS / "rounding.cu", *common, *options, env=env).stdout)


def fast_math_in_fix(tolerance):
    (repair,) = report("fix", tolerance, "--select=slow-math")["repairs"]
    return repair


def fast_math_in_tune(tolerance):
    (kernel,) = report("tune", tolerance, "--budget=600")["kernels"]
    return next(attempt for attempt in kernel["attempts"] if "--use_fast_math" in attempt["changes"])


def test_both_commands_draw_the_line_in_one_place():
    kept = fast_math_in_fix(0.1)
    difference = kept["largest_difference"]
    assert kept["kept"] and difference > 0
    assert fast_math_in_tune(difference * 1.1)["outcome"] == "right"

    assert "over the tolerance" in fast_math_in_fix(difference * 0.9)["reason"]
    refused = fast_math_in_tune(difference * 0.9)
    assert refused["outcome"] == "wrong"
    assert float(re.search(r"differ by (\S+)", refused["reason"])[1]) == pytest.approx(difference, rel=0.05)
