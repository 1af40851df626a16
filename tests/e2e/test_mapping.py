"""The rules about how work is dealt to threads and blocks, against what their help gained on an H100."""

import re

import pytest
from conftest import PROGRAMS, analyse_once, line_of

RULES = {"thread-per-row", "idle-threads", "block-order", "small-grid", "block-size", "block-shape"}
RULES |= {"divergent-branch", "barrier-cost"}
SOURCES = [PROGRAMS / "advice" / name for name in ("rows.cu", "launches.cu", "block_orders.cu")]
VERDICTS = {
    kernel: (source, verdict.split())
    for source in SOURCES
    for kernel, verdict in re.findall(r"void (\w+)\(.*// draws:(.*)", source.read_text())
}


def run(kernel):
    return analyse_once("--caches", "cold", "--nvcc", "-O2", VERDICTS[kernel][0])


def warnings(kernel):
    return [finding for finding in run(kernel).warnings(kernel=kernel) if finding["rule"] in RULES]


@pytest.mark.parametrize("kernel", VERDICTS)
def test_a_kernel_draws_its_warning_at_about_the_measured_gain(kernel):
    verdict = VERDICTS[kernel][1]
    assert run(kernel).kernel(kernel)["launches"] == 1
    assert [finding["rule"] for finding in warnings(kernel)] == verdict[:1]
    if verdict[1:]:
        slow, fast = map(float, verdict[1:])
        assert 1 / 1.5 <= warnings(kernel)[0]["kernel_speedup"] / (slow / fast) <= 1.5


@pytest.mark.parametrize(
    ("kernel", "in_message", "in_help"),
    [
        ("centre", "its own row", "give a row to a warp"),
        ("short_rows", "its own row", "a part of a warp: launch 8 threads"),
        ("copy_fours", "75% of the blocks", "4,096 blocks"),
        ("undivided_grid", "of the blocks", "size the grid"),
        ("last_items", "of the blocks", "work out the item"),
        ("edges", "of the blocks", "work out the item"),
        ("queued_items", "of the blocks", "launch 1,056 blocks, which fill it"),
        ("patch", "16x16 threads covers only 10x10 items, so 39%", "blocks of 10x10"),
        ("eight_lanes", "25% of its threads", "do the work of 32"),
        ("first_thread_sums", "one thread", "`__shfl_xor_sync`"),
        ("first_warp_maps", "32 threads run", "all 256 threads"),
        ("few_blocks_sum", "16 blocks", "launch 1,056 blocks"),
        ("column_sums", "4 blocks", "`atomicAdd`"),
        ("large_blocks", "16 blocks", "the same threads"),
        ("block_for_a_row", "32 threads", "threadIdx.y` for `blockIdx.x`"),
        ("constant_size", "32 threads", "`blockDim` in place of the old size"),
        ("one_lane_works", "lanes idle", "neighbouring threads"),
        ("copies_in_y", "3 times", "launch a grid of 3x16384"),
        ("copies_in_flat_grid", "3 times", "quotient"),
    ],
)
def test_the_words_fit_the_kernel(kernel, in_message, in_help):
    (finding,) = warnings(kernel)
    assert in_message in finding["message"] and in_help in finding["help"]


def test_a_row_for_a_warp_is_the_only_warning():
    assert [finding["rule"] for finding in run("centre").warnings(kernel="centre")] == ["thread-per-row"]


def test_a_row_that_swapped_indices_would_mend_can_still_be_fixed():
    (finding,) = run("centre").warnings("thread-per-row", "repeated_rows")
    assert finding["fixable"]


def test_threads_that_do_the_same_are_not_told_to_add_partial_sums():
    assert not [f for f in run("centre").findings(kernel="repeated_columns") if "atomicAdd" in f["help"]]


def test_a_lone_loop_is_shown_at_its_line():
    (finding,) = warnings("first_thread_sums")
    assert finding["line"] == line_of(SOURCES[1], "i < blockDim.x; i++")


def test_a_guard_is_no_divergent_branch():
    assert not run("patch").findings("divergent-branch", "patch")


@pytest.mark.parametrize(("kernel", "rule"), [("few_bodies", "small-grid"), ("random_walk", "divergent-branch")])
def test_a_gain_that_is_unlikely_to_be_had_is_a_note(kernel, rule):
    assert [finding["level"] for finding in run(kernel).findings(rule, kernel)] == ["note"]
