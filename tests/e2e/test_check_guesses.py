"""`warplint check` assumes launches that are plausible, and does not warn about what it assumed."""

import pytest
from conftest import PROGRAMS, analyse_once, line_of

GUESSES = PROGRAMS / "check" / "guesses.cu"
ABOUT_THE_LAUNCH = {"small-grid", "idle-threads", "block-order", "block-size", "block-shape", "constant-argument"}


def checked():
    return analyse_once(GUESSES, command="check")


@pytest.mark.parametrize(
    ("kernel", "launch"),
    [
        ("warp_rows", "grid=512 block=256 rows=4096 columns=4096"),
        ("causal_rows", "grid=8192 block=256 heads=256 time=256"),
        ("block_rows<32>", "grid=4096 block=32 columns=4096"),
        ("block_rows<1024>", "grid=4096 block=1024 columns=4096"),
        ("fixed_step", "grid=4096 block=128 columns=4096"),
        ("given_step", "grid=4096 block=256 columns=4096 step=256"),
        ("block_sum", "grid=4224 block=256 n=16777216"),
        ("asserted_block", "grid=174763 block=96"),
        ("four_axes", "grid=65536 block=256 batch=64 heads=64 time=64 depth=64"),
        ("row_sums", "grid=256 block=256 rows=65536 columns=1024"),
        ("pitched_rows", "grid=256 block=256 rows=65536 pitch=1024 length=1024"),
        ("record_sums", "grid=65536 block=256 n=16777216 fields=8"),
        ("by_tiles", "grid=65536 block=256 depth=2048"),
        ("by_odd_tiles", "grid=65536 block=256 depth=256"),
        ("one_table", "grid=1 block=256"),
    ],
)
def test_a_launch_is_plausible(kernel, launch):
    assert checked().kernel(kernel)["assumptions"][0] == f"launch {launch}"
    assert "caveat" not in checked().kernel(kernel)


def test_a_thread_for_each_row_is_not_taken_for_a_struct():
    assert {f["rule"] for f in checked().warnings(kernel="row_sums")} in ({"thread-per-row"}, {"uncoalesced-access"})


def test_an_index_that_a_block_shares_is_no_missed_reuse():
    assert not checked().warnings("missed-reuse", "scatter_rows")


def test_a_flaw_in_the_main_loop_is_found():
    assert checked().warnings("uncoalesced-access", "by_tiles")


def test_a_loop_that_never_ran_is_named():
    assert f"the loop at line {line_of(GUESSES, '// never')} never ran" in checked().kernel("in_one_mode")["caveat"]


def test_a_division_by_a_magic_number_is_by_one():
    assert {"by+0=1", "by+4=0", "by+8=1"} <= set(checked().kernel("by_magic")["assumptions"][0].split())


def test_a_body_that_only_traps_is_skipped():
    assert checked().report["complete"]
    assert "only traps" in checked().kernel("for_a_later_card")["caveat"]


def test_no_warning_is_about_what_was_made_up():
    assert not ABOUT_THE_LAUNCH & {finding["rule"] for finding in checked().warnings()}
