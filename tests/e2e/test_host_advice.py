"""The program rules on several spellings of each flaw, and on look-alikes.

The gains are checked against tests/timing/h100/host_cases.txt, which is what the programs printed on an H100.
"""

import json
import re

import pytest
from conftest import PROGRAMS, ROOT, analyse, analyse_once, too_slow_if_sanitized

LOOPS, DATA, THRUST = (PROGRAMS / "advice" / f"host_{name}.cu" for name in ("loops", "data", "thrust"))


def run(source, *arguments):
    return analyse_once(source, "--nvcc", "--extended-lambda", "--", *arguments)


def about_the_program(result, level=None):
    return [f for f in result.findings(level=level) if f["kernel"] is None and f["rule"] != "build-flags"]


def slow(*values):
    return pytest.param(*values, marks=too_slow_if_sanitized)


FLAWS = [
    (LOOPS, "workspace", "repeated-allocation", "allocate it once"),
    slow(LOOPS, "small_temporaries", "repeated-allocation", "allocate it once"),
    (LOOPS, "pinned_staging", "repeated-allocation", "allocate it once"),
    (LOOPS, "draining_pool", "repeated-allocation", "ReleaseThreshold"),
    slow(THRUST, "scratch_of_an_algorithm", "repeated-allocation", "par(pool)"),
    slow(THRUST, "vector_in_a_loop", "repeated-allocation", "declare the vector once"),
    slow(LOOPS, "replaced_each_step", "repeated-allocation", "swap the pointers"),
    slow(THRUST, "vector_of_counts", "repeated-allocation", "`thrust::fill`"),
    slow(THRUST, "sum_feeds_a_kernel", "host-round-trip", "`cub::DeviceReduce`"),
    (LOOPS, "time_step", "host-round-trip", "pass `drift` a pointer"),
    (LOOPS, "norm_as_argument", "host-round-trip", "pass `scale_by_norm` a pointer"),
    slow(LOOPS, "derived_argument", "host-round-trip", "pass `scale` a pointer"),
    (LOOPS, "uploaded_again", "host-round-trip", "drop the copy"),
    slow(LOOPS, "partial_sums", "host-round-trip", "combine the partial results"),
    (LOOPS, "mapped_value", "host-round-trip", "pass `scale` a pointer"),
    (LOOPS, "convergence_test", "host-round-trip", "only every 8 steps"),
    (LOOPS, "stray_launch", "default-stream", "<<<grid, block, 0, stream>>>"),
    (LOOPS, "stray_memset", "default-stream", "cudaMemsetAsync"),
    slow(LOOPS, "stray_download", "default-stream", "cudaMemcpyAsync"),
    slow(LOOPS, "stray_mark", "default-stream", "cudaEventRecord"),
    (LOOPS, "tiny_launches", "launch-overhead", "graph"),
    (LOOPS, "launch_for_each_row", "launch-overhead", "one launch for them all"),
    (LOOPS, "fields_in_turn", "launch-overhead", "two that share no data"),
    slow(LOOPS, "needless_waits", "launch-overhead", "drop the wait"),
    slow(DATA, "cleared_each_step", "unused-result", "drop the memset"),
    slow(DATA, "cleared_by_a_kernel", "unused-result", "drop the launch"),
    (DATA, "overwritten_in_parts", "unused-result", "drop the memset"),
    slow(DATA, "unread_diagnostic", "unused-result", "only when its output will be read"),
    (DATA, "cells_then_values", "fusable-kernels", "stores a value"),
    slow(DATA, "planes_then_strides", "fusable-kernels", "stores a value"),
    (DATA, "values_then_cells", "fusable-kernels", "loads a value"),
]


def measured_gain(case):
    times = (ROOT / "tests" / "timing" / "h100" / "host_cases.txt").read_text()
    flawed, repaired = re.search(rf"^{case} (\d+) (\d+)$", times, re.M).groups()
    return int(flawed) / int(repaired)


@pytest.mark.parametrize("source, case, rule, words", FLAWS)
def test_a_flaw_draws_one_warning_and_its_repair_none(source, case, rule, words):
    flawed, repaired = run(source, case), run(source, case, "repaired")
    (warning,) = flawed.warnings(rule)
    assert source.read_text().splitlines()[warning["line"] - 1].endswith(f"// {case}")
    assert words in warning["help"]
    assert 1 / 1.5 <= warning["kernel_speedup"] / measured_gain(case) <= 1.5
    # With its waits gone, a loop of tiny launches may still gain from a graph.
    assert [f for f in repaired.warnings(rule) if words in f["help"] or rule != "launch-overhead"] == []
    assert float(repaired.stdout) == pytest.approx(float(flawed.stdout), rel=1e-4)


@pytest.mark.parametrize(
    "source, case, rule",
    [
        (LOOPS, "many_arrays", "repeated-allocation"),
        (LOOPS, "requests", "host-round-trip"),
        (LOOPS, "joining_launch", "default-stream"),
        (LOOPS, "per_thread_stream", "default-stream"),
        (DATA, "partly_overwritten", "unused-result"),
        (LOOPS, "chained_jobs", "default-stream"),
        (LOOPS, "streams_take_turns", "launch-overhead"),
        (LOOPS, "shared_start", "default-stream"),
        slow(THRUST, "least_element", "unused-result"),
        slow(DATA, "marked_through_indices", "unused-result"),
        (DATA, "marked_twice", "unused-result"),
        slow(DATA, "marked_twice", "fusable-kernels"),
        slow(DATA, "has_another_output", "fusable-kernels"),
        (DATA, "host_works_between", "fusable-kernels"),
        slow(DATA, "only_before_the_loop", "fusable-kernels"),
        (DATA, "needs_neighbours", "fusable-kernels"),
        (DATA, "needs_its_warp", "fusable-kernels"),
    ],
)
def test_a_look_alike_draws_nothing(source, case, rule):
    assert run(source, case).findings(rule) == []


@too_slow_if_sanitized
@pytest.mark.parametrize("case", re.findall(r"void (timed_\w+)", DATA.read_text()))
def test_a_timing_loop_draws_nothing_even_when_cut_short(case):
    cut = analyse(DATA, "--nvcc", "--extended-lambda", "--max-launches", "4", "--", case)
    for result in (run(DATA, case), cut):
        assert [f for f in about_the_program(result) if f["rule"] != "pageable-copy"] == []


@pytest.mark.parametrize("case", ["mapped_value", "host_sets_the_gain"])
def test_a_wait_for_the_host_to_use_mapped_memory_is_not_called_needless(case):
    assert not any("drop the wait" in f["help"] for f in run(LOOPS, case).findings())


@pytest.mark.parametrize("case", ["logged_beside_a_wave", "logged_beside_a_decay"])
def test_an_argument_that_follows_a_schedule_is_not_taken_for_the_fetched_value(case):
    (finding,) = run(LOOPS, case).findings("host-round-trip")
    assert "goes back" not in finding["message"]


@too_slow_if_sanitized
def test_a_least_element_that_goes_back_is_found_among_thrusts_waits():
    (finding,) = run(THRUST, "least_element").warnings("host-round-trip")
    assert "pass `grow` a pointer" in finding["help"]


def test_launches_that_replace_what_earlier_ones_read_are_not_made_one():
    assert not any("one launch" in f["help"] for f in run(LOOPS, "rows_move_up").findings())


def test_an_update_in_place_is_told_that_fusing_takes_a_second_array():
    (finding,) = run(DATA, "replaces_what_neighbours_read").findings("fusable-kernels")
    assert "second array" in finding["help"]


def test_a_value_that_is_read_again_is_still_stored():
    (dead,) = run(DATA, "cells_then_values").findings("fusable-kernels")
    (alive,) = run(DATA, "rates_read_again").findings("fusable-kernels")
    assert "store it as well" in json.dumps(alive) and "store it as well" not in json.dumps(dead)


def test_the_tiny_launches_of_several_lines_are_one_finding():
    (finding,) = about_the_program(run(LOOPS, "tiny_launches"), "warning")
    assert "240 launches" in finding["counted"]
