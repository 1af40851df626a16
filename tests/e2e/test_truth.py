"""`warplint run` against what Nsight Compute recorded on an H100. tests/truth/README.md defines the scores."""

import csv
import json
import math
import sys

import pytest
from conftest import ROOT, WARPLINT, analyse, analyse_once, too_slow_if_sanitized

TRUTH = ROOT / "tests" / "truth"
FLAWS = TRUTH / "flaws"
sys.path.append(str(TRUTH))
import score  # noqa: E402


def programs(root):
    return sorted(source.stem for source in (root / "programs").glob("*.cu"))


SMALL = ["applications", "async_matrix", "atomic_patterns", "global_patterns", "partial_masks", "shared_patterns"]
LARGE = [name for name in programs(TRUTH) if name not in SMALL]

every_program = pytest.mark.parametrize(
    "name", [*SMALL, *(pytest.param(name, marks=too_slow_if_sanitized) for name in LARGE)]
)

# Each is one of the limits that docs/counters.md lists. A counter that comes to match must leave this table.
KNOWN_MISSES = {
    "ld_b16_low_half": {"shared_wavefronts"},
    "ld_b16_ragged": {"shared_wavefronts"},
    "float_four_bins": {"warp_instructions"},
    "float_random": {"warp_instructions"},
    "long_four_bins": {"warp_instructions"},
    "double_four_bins": {"warp_instructions", "fp64_thread_instructions"},
    "global_half": {"warp_instructions", "global_load_requests", "global_load_sectors"},
    "copy_16_gathered": {"shared_wavefronts", "global_load_sectors"},
    "copy_16_scattered": {"shared_wavefronts", "global_load_sectors"},
    "copy_16_some_lanes": {"shared_wavefronts"},
}
# How often a compare-and-swap loop on global memory goes round depends on the timing of other warps.
DEPENDS_ON_TIMING = {"add_by_cas": {"warp_instructions", "fp64_thread_instructions"}}


def arguments(name, root=TRUTH):
    return "--device", "h100", "--caches", "cold", "--nvcc", "-O2", root / "programs" / f"{name}.cu"


def run(name, root=TRUTH):
    return analyse_once(*arguments(name, root))


def rows(name, root=TRUTH):
    table = csv.DictReader((root / "expected.tsv").read_text().splitlines(), delimiter="\t")
    return [row for row in table if row["program"] == name]


def recording(name):
    return json.loads((TRUTH / "h100" / f"{name}.json").read_text())


def wrong_lines(result, name):
    got, want = result.stdout.splitlines(), recording(name)["stdout"]
    return [(g, w) for g, w in zip(got, want, strict=True) if not score.same_line(g, w, 1e-6)]


@every_program
def test_prints_what_the_h100_printed(name):
    assert wrong_lines(run(name), name) == []


@every_program
def test_counts_what_the_h100_counted(name):
    for symbol, real in recording(name)["kernels"].items():
        ours = run(name).kernel(symbol)
        checks = score.counter_checks(symbol, ours, real)
        instructions = ours["counters"]["warp_instructions"], real["warp_instructions"]
        checks["warp_instructions"] = math.isclose(*instructions, rel_tol=0.1), f"{symbol}: {instructions}"
        misses = {key for key, (passed, _) in checks.items() if not passed} - DEPENDS_ON_TIMING.get(symbol, set())
        assert misses == KNOWN_MISSES.get(symbol, set()), [(key, checks[key][1]) for key in misses]


@every_program
def test_no_floor_is_above_what_the_h100_took_even_after_the_repair(name):
    real = recording(name)["kernels"]
    repairs = [(row["kernel"], row["repaired"]) for row in rows(name) if row["repaired"] != "-"]
    for symbol, timed in [(symbol, symbol) for symbol in real] + repairs:
        kernel = run(name).kernel(symbol)
        assert 0 < kernel["floor_us"] <= min(kernel["estimated_us"], real[timed].get("time_us", math.inf)), symbol


@pytest.mark.parametrize("name", ["global_patterns", "partial_masks", "shared_patterns"])
def test_what_teams_remember_agrees_with_measuring_every_warp(name):
    plain = analyse("--jobs", "1", *arguments(name), env={"WARPLINT_EXEC_PATH": "plain"})
    for kernel in run(name).report["kernels"]:
        assert kernel["counters"] == pytest.approx(plain.kernel(kernel["symbol"])["counters"], rel=1e-9)


@too_slow_if_sanitized
@pytest.mark.parametrize("name", LARGE)
def test_sampled_counters_stay_within_three_percent(name):
    fast = analyse("--fast", *arguments(name))
    assert wrong_lines(fast, name) == []
    for symbol, real in recording(name)["kernels"].items():
        full, sampled = run(name).kernel(symbol)["counters"], fast.kernel(symbol)["counters"]
        for key in full.keys() & real.keys() - DEPENDS_ON_TIMING.get(symbol, set()):
            assert sampled[key] == pytest.approx(full[key], rel=0.03), (symbol, key)


@too_slow_if_sanitized
@pytest.mark.parametrize("root", [TRUTH, FLAWS], ids=["truth", "flaws"])
@pytest.mark.parametrize(("kind", "least"), [("outputs", 1), ("advice", 1), ("gains", 0.85), ("time", 0.9)])
def test_advice_and_times_agree_with_the_h100(root, kind, least, monkeypatch):
    def shared_run(_, source):
        result = run(source.stem, root)
        return result.stdout.splitlines(), result.report

    monkeypatch.setattr(score, "run", shared_run)
    checks = [
        check for name in programs(root) for check in score.check_program(WARPLINT, root, name, rows(name, root))[kind]
    ]
    misses = [text for passed, text in checks if not passed]
    assert 1 - len(misses) / len(checks) >= least, misses
