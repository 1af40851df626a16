"""The executor on what nvcc makes of ordinary C++, optimised and not."""

import pytest
from conftest import PROGRAMS, analyse


@pytest.mark.parametrize("flags", ["-O2", "-G"])
def test_both_paths_compute_and_count_alike(flags):
    source = PROGRAMS / "language.cu"
    plain = analyse("--nvcc", flags, "--jobs", "1", source, env={"WARPLINT_EXEC_PATH": "plain"})
    best = analyse("--nvcc", flags, "--jobs", "3", source)
    assert plain.stdout == best.stdout == "right\n"
    assert [k["counters"] for k in plain.report["kernels"]] == [k["counters"] for k in best.report["kernels"]]
