"""The rules about arithmetic, calls and local memory, on several spellings of each flaw and on look-alikes."""

import json
import re

import pytest
from conftest import PROGRAMS, analyse, analyse_once, needs_libclang, too_slow_if_sanitized, warplint

ADVICE = PROGRAMS / "advice"
RULES = {
    *("integer-division", "constant-argument", "parameter-copy", "local-array", "call-overhead"),
    *("register-spill", "generator-setup", "slow-math", "double-promotion", "debug-call"),
    "constant-divergence",
}
FLAGS = ("--caches", "cold", "--nvcc", "-O2")
KERNELS = {
    kernel: (ADVICE / f"{name}.cu", rules.split())
    for name in ("divisions", "stacks", "powers", "generators")
    for kernel, rules in re.findall(r"void (\w+)\(.*// draws:(.*)", (ADVICE / f"{name}.cu").read_text())
}


def run(kernel):
    return analyse_once(*FLAGS, KERNELS[kernel][0])


def finding_in(kernel, rule=None):
    (finding,) = run(kernel).findings(rule or KERNELS[kernel][1][0], kernel)
    return finding


def line_of(kernel):
    return KERNELS[kernel][0].read_text().splitlines()[finding_in(kernel)["line"] - 1]


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_draws_the_rule_of_its_flaw(kernel):
    assert [f["rule"] for f in run(kernel).warnings(kernel=kernel) if f["rule"] in RULES] == KERNELS[kernel][1]


@pytest.mark.parametrize(
    ("kernel", "in_help"),
    [
        ("gather_wide", "`unsigned`"),
        ("roll_by_literals", "`unsigned`"),
        ("squares_modulo", "__umul64hi"),
        ("growing_squares", "__umul64hi"),
        ("hash_slots", "x & (d - 1)"),
        ("octaves", "`powf(2, y)` as `exp2f(y)`"),
        ("decay", "as `expf(y)`"),
        ("alternating", "& 1 ? -1 : 1"),
        ("decibels", "`pow(10, y)` as `exp10(y)`"),
        ("bit_planes", "x & (d - 1)"),
        ("signed_digits", "never negative"),
        ("blur", "#pragma unroll"),
        ("run_time_length", "leaves local memory"),
        ("constant_table", "`static const`"),
        ("blocks_table", "one `__shared__` table"),
        ("too_large", "compute each element"),
        ("own_histogram", "40 KiB a block"),
        ("not_unrolled", "#pragma unroll"),
        ("passed_on", "__grid_constant__"),
        ("written", "variables of its own"),
        ("by_reference", "mark `advance` `__forceinline__`"),
        ("by_pointer", "`switch`"),
        ("cubes", "`x * x * x`"),
        ("inverse_squares", "`1 / (x * x)`"),
        ("widened_squares", "`x * x`"),
        ("double_roots", "`x * sqrt(x)`"),
        ("fractions", "`__logf` for `logf`"),
        ("by_offset", "curandStatePhilox4_32_10_t"),
        ("in_a_loop", "before the loop"),
        ("every_launch", "keep the states"),
        ("checked", "-DNDEBUG"),
    ],
)
def test_the_help_fits_the_code(kernel, in_help):
    assert in_help in finding_in(kernel)["help"]


@needs_libclang
@pytest.mark.parametrize(
    ("kernel", "on_line", "in_message"),
    [
        ("gather_wide", "in a helper", "64-bit"),
        ("roll_wide", "in a striding loop", "64-bit"),
        ("constant_table", "int lut[128];", "`lut`"),
        ("too_large", "w[", "`w`"),
        ("passed_on", "Filter filter", "`filter`"),
        ("blur", "radius", "`radius` is always 2"),
        ("by_block_size", "blockDim.x", "`blockDim` is always 256"),
        ("by_offset", "curand_init", "XORWOW"),
    ],
)
def test_the_finding_names_the_users_code(kernel, on_line, in_message):
    assert on_line in line_of(kernel)
    assert in_message in finding_in(kernel)["message"]


@needs_libclang
@too_slow_if_sanitized
def test_a_finding_that_the_source_moved_stays_there_when_marks_are_cached():
    (again,) = analyse(*FLAGS, ADVICE / "stacks.cu").findings("local-array", "constant_table")
    assert again["line"] == finding_in("constant_table")["line"]


# Microseconds on an H100, under Nsight Compute with caches flushed: as written, and with the help followed.
@pytest.mark.parametrize(
    ("kernel", "slow", "fast"),
    [
        ("roll_wide", 15.7, 9.0),
        ("roll_by_literals", 17.4, 6.5),
        ("squares_modulo", 19.1, 7.7),
        ("bit_planes", 11.2, 5.4),
        ("by_block_size", 9.9, 4.1),
        ("too_large", 80.7, 10.4),
        ("own_histogram", 23.8, 4.1),
        ("not_unrolled", 21.0, 5.0),
        ("by_pointer", 14.1, 4.6),
        ("fold_columns", 18.7, 9.3),
        ("cubes", 11.8, 4.1),
        ("inverse_squares", 10.7, 4.8),
        ("double_roots", 27.6, 6.5),
        ("fractions", 14.1, 4.4),
        ("chosen_zero", 23.7, 6.4),
        ("checked", 16.7, 4.3),
    ],
)
def test_the_gain_is_close_to_the_measured_one(kernel, slow, fast):
    assert 1 / 1.5 <= finding_in(kernel)["kernel_speedup"] / (slow / fast) <= 1.5


def test_a_cost_with_no_repair_is_a_note():
    for finding in finding_in("sweep", "local-array"), finding_in("recursive", "register-spill"):
        assert finding["level"] == "note"
        assert "the most that it could gain" in finding["caveat"]


def test_the_routine_of_wide_divisions_is_charged_to_their_line():
    (kernel,) = (k for k in run("growing_squares").report["kernels"] if k["name"] == "growing_squares")
    hottest = max(kernel["lines"], key=lambda line: line["estimated_us"])["line"]
    assert "a modular product" in KERNELS["growing_squares"][0].read_text().splitlines()[hottest - 1]


def test_the_compilers_test_of_a_divisions_width_is_no_divergent_branch():
    assert not run("either_sign").findings("divergent-branch", "either_sign")


def test_loads_are_issued_together_once_an_array_has_left_local_memory():
    assert finding_in("most_frequent")["kernel_speedup"] > 4


def test_a_table_that_changes_is_not_called_constant():
    assert "static const" not in finding_in("refilled")["help"]


def test_a_reduction_over_the_block_would_unroll():
    assert "`blockDim` is always 256" in finding_in("block_sum", "constant-argument")["message"]


def test_debug_calls_are_one_finding():
    assert "on 3 lines" in finding_in("checked")["message"]


def test_no_fast_power_is_advised_for_a_negative_base():
    for kernel in "cubes", "signed_bases":
        assert not any("__powf" in f["help"] for f in run(kernel).findings(kernel=kernel))


def test_fast_math_is_priced_over_all_kernels_and_says_what_it_would_break():
    (finding,) = run("cubes").findings("build-flags")
    assert finding["level"] == "note"
    assert "--use_fast_math" in finding["help"]
    assert "NaN for a negative base" in finding["help"]


def test_the_text_names_the_best_hidden_trade_off_if_it_gains_enough(tmp_path):
    def told(share, *options):
        report = json.loads(json.dumps(run("cubes").report))
        report["findings"] = [f for f in report["findings"] if f["rule"] == "build-flags"]
        report["findings"][0]["program_share"] = share
        (tmp_path / "report.json").write_text(json.dumps(report), encoding="utf-8")
        return re.findall(r"^trade-off.*", warplint("report", *options, tmp_path / "report.json").stdout, re.M)

    (line,) = told(0.3)
    assert "`--use_fast_math`" in line and line.endswith("1.4x faster")
    assert told(0.15) == told(0.3, "--all") == []


@too_slow_if_sanitized
def test_fast_math_gains_what_was_promised_and_is_then_not_offered():
    plain, fast = run("cubes"), analyse(*FLAGS, "--nvcc", "--use_fast_math", ADVICE / "powers.cu")
    before, after = (sum(k["estimated_us"] for k in result.report["kernels"]) for result in (plain, fast))
    assert plain.findings("build-flags")[0]["saving_us"] == pytest.approx(before - after, rel=0.2)
    assert not fast.findings("build-flags")


def test_calls_across_files_ask_for_link_time_optimisation():
    files = ADVICE / "across_files" / "main.cu", ADVICE / "across_files" / "library.cu"
    (finding,) = analyse(*FLAGS, "--nvcc", "-rdc=true", *files).warnings()
    assert finding["rule"] == "call-overhead"
    assert "-dlto" in finding["help"]
