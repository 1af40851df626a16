"""Estimates against the kernel times in tests/timing, which real GPUs gave."""

import sys

import pytest
from conftest import PROGRAMS, ROOT, WARPLINT, analyse, too_slow_if_sanitized

sys.path.append(str(ROOT / "tests" / "timing"))
import timing  # noqa: E402


def test_solvers_that_fit_in_l2_are_estimated_warm():
    assert timing.misses(timing.ratios(WARPLINT, "h100", "solvers")) == {}


def test_a_warm_l2_spares_dram_only_what_fits():
    result = analyse("--nvcc", "-O2", "--fast", timing.source("solvers"))
    read = {name: result.kernel(name)["counters"]["dram_read_bytes"] for name in ("jacobi_fits", "jacobi_too_large")}
    assert read["jacobi_fits"] < 2 * 1792**2 * 4
    assert read["jacobi_too_large"] > 7 * 3072**2 * 4


def test_stores_that_are_merged_with_their_next_trips_are_counted_once():
    counters = analyse("--nvcc", "-O2", PROGRAMS / "merged_trips.cu").kernel("copy_to_stack")["counters"]
    assert counters["local_store_sectors"] == 256 * 32 // 32


@pytest.mark.parametrize(
    "device, name, misses",
    [
        ("h100", "assorted", 2),
        ("h200", "assorted", 0),
        ("h100", "calls", 0),
        ("h100", "cores", 0),
        ("h100", "numerics", 0),
        ("h100", "records", 0),
        ("h100", "reductions", 1),
        ("h100", "traffic", 1),
        ("h100", "trips", 1),
        ("h100", "uneven", 0),
    ],
)
@too_slow_if_sanitized
def test_as_many_kernels_are_within_a_quarter_as_the_docs_say(device, name, misses):
    ratios = timing.ratios(WARPLINT, device, name)
    assert len(timing.misses(ratios)) <= misses
    assert all(0.5 < ratio < 2 for ratio in ratios.values())
