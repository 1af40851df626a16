"""Figures that must not follow the order in which blocks, or host threads, happen to run."""

import json

import pytest
from conftest import PROGRAMS, analyse, analyse_once, line_of, warplint

CURSORS, REPEATS = (PROGRAMS / "figures" / f"{name}.cu" for name in ("cursors", "repeats"))
BLOCKS = 8


def loads_a_block(kernel):
    result = analyse_once(CURSORS, "--time-limit", "60", "--", BLOCKS)
    assert f"{kernel} ok" in result.stdout.splitlines()
    return result.kernel(kernel)["counters"]["global_load_requests"] / BLOCKS


@pytest.mark.parametrize(
    ("kernel", "flags"),
    [("chained", 1), ("chained_together", 1), ("by_cursor", BLOCKS), ("by_turns", BLOCKS), ("starting_over", BLOCKS)],
)
def test_a_wait_that_moves_on_ends_and_counts_few_polls(kernel, flags):
    assert loads_a_block(kernel) <= 3 * flags


def test_polls_that_get_further_are_all_counted():
    assert loads_a_block("searching") == 32 * BLOCKS - 1


def test_such_a_wait_for_a_block_that_cannot_start_is_a_deadlock():
    result = analyse(CURSORS, "--time-limit", "60", "--", 32 * 132 + 1, "chained", expect=3)
    assert f"cursors.cu:{line_of(CURSORS, 'int next =')}: in chained: deadlock" in result.stderr


def save(path, *arguments):
    return warplint("run", REPEATS, "--format", "json", "-o", path, *arguments).stdout


def test_races_between_blocks_end_alike_with_any_number_of_jobs(tmp_path):
    reports = [tmp_path / f"{jobs}.json" for jobs in (1, 4)]
    assert len({save(path, "--jobs", path.stem, "--", "races") for path in reports}) == 1
    assert len({path.read_text() for path in reports}) == 1


def test_diff_ignores_how_host_threads_interleave_and_still_sees_a_slowdown(tmp_path):
    runs = {"apart": ("001122",), "mixed": ("012012",), "slower": ("001122", "16")}
    for name, arguments in runs.items():
        save(tmp_path / name, "--", "threads", *arguments)
    apart, mixed = (json.loads((tmp_path / name).read_text())["kernels"][0] for name in ("apart", "mixed"))
    assert mixed["estimated_us"] > 1.05 * apart["estimated_us"]
    for name in ("apart", "mixed"):
        warplint("report", tmp_path / name, tmp_path / name, "--format", "json", "-o", tmp_path / f"{name}.json")
    for old, new in (("apart", "mixed"), ("mixed", "apart"), ("apart.json", "mixed.json")):
        warplint("diff", tmp_path / old, tmp_path / new, "--fail-above", "0.1%")
    for old, new in (("mixed", "slower"), ("apart", "apart.json")):
        assert "add_one is " in warplint("diff", tmp_path / old, tmp_path / new, "--fail-above", "5%", expect=1).stdout
