"""--skim: a report at any size, which says what it rests on, and takes wrong results for no fault of the program's."""

import json
import re

import pytest
from conftest import PROGRAMS, Result, nvcc, too_slow_if_sanitized, warplint
from test_run import on_terminal

WRONG = "the program's own results are wrong"
QUICK = {"WARPLINT_LIBCLANG": "none"}
SOURCE = PROGRAMS / "skim" / "cases.cu"
MILLIONS = 4_000_000  # of blocks


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    program = tmp_path_factory.mktemp("skim") / "cases"
    nvcc("-arch=sm_90", "-lineinfo", "-Xcompiler", "-g1", "-cudart", "shared", SOURCE, "-o", program)
    return program


@pytest.fixture
def run(cases, tmp_path):
    def analyse(*arguments, options=("--skim",), name="report.json", expect=0):
        done = warplint("run", *options, "-o", tmp_path / name, cases, "--", *arguments, expect=expect, env=QUICK)
        return Result(json.loads((tmp_path / name).read_text()), done.stdout, done.stderr)

    return analyse


def said(result, words):
    return sum(words in remark for remark in result.report["remarks"])


def test_a_vast_grid_is_scaled_up_and_labelled_in_every_form(run, tmp_path):
    skimmed = run("sized", MILLIONS)
    kernel = skimmed.kernel("every_other")
    assert kernel["launches"] == 3 and kernel["sampled"] and skimmed.report["skimmed"]
    assert kernel["counters"]["global_load_sectors"] == 3 * MILLIONS * 256
    assert kernel["counters"]["dram_read_bytes"] == pytest.approx(3 * MILLIONS * 256 * 32, rel=0.03)
    assert kernel["counters"]["dram_write_bytes"] == pytest.approx(3 * MILLIONS * 256 * 4, rel=0.03)
    assert skimmed.findings("uncoalesced-access", level="warning")
    for form in ("text", "lines", "github", "sarif", "html"):
        shown = warplint("report", tmp_path / "report.json", "--format", form).stdout
        assert "sampled" in shown and "own results are wrong" in shown
        assert form == "html" or shown.count(WRONG) == 1

    assert run("sized", MILLIONS, options=("--skim", "-j1"), name="again.json").report == skimmed.report
    warplint("diff", tmp_path / "report.json", tmp_path / "again.json", "--fail-above", "1%")
    run("sized", 64, options=(), name="whole.json")
    refused = warplint("diff", tmp_path / "report.json", tmp_path / "whole.json", "--fail-above", "1%", expect=2)
    assert "from --skim" in refused.stderr


def test_a_launch_that_is_left_out_has_the_loads_that_ptxas_repeats(run):
    one, many = (run("reloading", steps).kernel("reloading") for steps in (1, 1000))
    loads = one["counters"]["global_load_requests"]
    assert loads > 48 * 64 * 8 and many["sampled"]
    assert many["counters"]["global_load_requests"] == pytest.approx(1000 * loads, rel=0.001)


def test_a_small_program_runs_whole(run):
    skimmed, whole = run("sized", 512), run("sized", 512, options=())
    assert skimmed.stdout == whole.stdout == "1\n" and said(skimmed, "left nothing out")
    assert skimmed.report == {**whole.report, "remarks": skimmed.report["remarks"]}
    assert "exited with status 1" in run("small-exit", expect=3).stderr


@too_slow_if_sanitized
def test_launches_with_changing_arguments_are_close_to_a_whole_run(run):
    skimmed, whole = run("repeats", 2000), run("repeats", 2000, options=())
    for name in ("hash_rounds", "fill"):
        assert skimmed.kernel(name)["launches"] == 2000
        assert skimmed.kernel(name)["estimated_us"] == pytest.approx(whole.kernel(name)["estimated_us"], rel=0.05)
    counters = (each.kernel("hash_rounds")["counters"]["warp_instructions"] for each in (skimmed, whole))
    assert next(counters) == pytest.approx(next(counters), rel=0.02)
    assert skimmed.kernel("hash_rounds")["sampled"]
    assert [f["rule"] for f in skimmed.findings(level="warning")] == [
        f["rule"] for f in whole.findings(level="warning")
    ]


@too_slow_if_sanitized
def test_72_gib_take_little_ram_and_read_as_they_should(run):
    skimmed = run("vast")
    values, peak_kib = skimmed.stdout.splitlines()
    assert values == "ffffffff 0 1010101 0" and int(peak_kib) < 1 << 20
    kernel = skimmed.kernel("striding")
    assert kernel["counters"]["global_store_sectors"] == pytest.approx((24 << 30) / 32, rel=0.02)
    assert "long loop" in kernel["caveat"]


@too_slow_if_sanitized
@pytest.mark.parametrize("way", ["memsets", "rows", "uploads", "copy", "scatter", "loop"])
def test_no_way_of_filling_memory_takes_much_ram(run, way):
    skimmed = run("hoard", way)
    assert int(skimmed.stdout) < 2 << 20
    assert ("had RAM for only" in skimmed.kernel("scatter").get("caveat", "")) == (way == "loop")


@too_slow_if_sanitized
def test_freed_memory_is_not_held_against_later_memsets(run):
    assert said(run("recycle"), "left nothing out")


@too_slow_if_sanitized
def test_a_late_phase_is_found(run):
    skimmed, whole = run("phases"), run("phases", options=())
    for name, tolerance in (("by_setting", 0.02), ("by_step", 0.25)):
        assert skimmed.kernel(name)["sampled"]
        assert skimmed.kernel(name)["estimated_us"] == pytest.approx(whole.kernel(name)["estimated_us"], rel=tolerance)
    assert "caveat" not in skimmed.kernel("by_setting") and "could not foretell" in skimmed.kernel("by_step")["caveat"]


@too_slow_if_sanitized
def test_a_kernel_says_when_a_few_blocks_do_most_of_its_work(run):
    assert "blocks differ so much" in run("skewed").kernel("by_length")["caveat"]


@too_slow_if_sanitized
def test_atomics_that_meet_by_chance_in_a_sample_are_not_scaled_up(run):
    skimmed, whole = run("tally"), run("tally", options=())
    for name in ("tally", "tally_together"):
        assert skimmed.kernel(name)["sampled"]
        assert skimmed.kernel(name)["estimated_us"] == pytest.approx(whole.kernel(name)["estimated_us"], rel=0.1)


def test_kernels_say_when_the_host_may_have_sized_them_by_wrong_results(run):
    skimmed = run("decide")
    warned = {kernel["name"] for kernel in skimmed.report["kernels"] if "host has read" in kernel.get("caveat", "")}
    assert warned == {"every_other", "striding"}


@too_slow_if_sanitized
@pytest.mark.parametrize("passes, turns, overlaps", [(1, 1, True), (3, 1, False), (1, 60, False)])
def test_work_that_may_be_needless_is_not_to_be_overlapped(run, passes, turns, overlaps):
    assert bool(run("pipeline", passes, turns).findings("missed-overlap")) == overlaps


@pytest.mark.parametrize(
    "case, words",
    [("blind-exit", "status 1"), ("blind-crash", "Aborted"), ("killed", "Killed"), ("overrun", "out-of-bounds read")],
)
def test_a_failure_that_wrong_results_cannot_have_caused_fails_the_run(run, case, words):
    failed = run(case, expect=3)
    assert words in failed.stderr and not failed.report["complete"] and not said(failed, "no failure")


@too_slow_if_sanitized
def test_a_host_that_spins_on_an_unwritten_flag_is_stopped(run):
    skimmed = run("spin")
    assert skimmed.report["stopped_by_choice"] and "spin" in skimmed.report["problems"][0]
    assert skimmed.kernel("signal_once")["launches"] == 1


@pytest.mark.parametrize("case, ending", [("exit", "exited with status 1"), ("assert", "Aborted")])
def test_a_failed_self_check_is_no_failure(run, case, ending):
    skimmed = run(case, options=("--skim", "--fail-on", "warning"))
    assert skimmed.report["complete"] and said(skimmed, ending) == said(skimmed, WRONG) == 1
    assert skimmed.kernel("fill")["counters"]["global_store_sectors"] == (4 << 30) / 32


def test_only_a_fault_on_right_data_is_the_programs(run):
    assert "in fill: out-of-bounds write" in run("own-fault", expect=3).stderr
    skimmed = run("fault")
    assert "never computed" in skimmed.kernel("gather")["caveat"] and "caveat" not in skimmed.kernel("fill")
    assert skimmed.report["complete"] and not said(skimmed, "exited")


def test_a_kernel_says_when_uncomputed_data_gave_its_addresses(run):
    skimmed = run("guess")
    assert "addresses or trip counts come from data" in skimmed.kernel("gather")["caveat"]
    assert "caveat" not in skimmed.kernel("every_other")  # which only adds to it


@too_slow_if_sanitized
def test_a_loop_that_wrong_data_makes_endless_is_cut_short(run):
    skimmed = run("endless")
    assert "did not end" in skimmed.kernel("count_up")["caveat"]
    assert skimmed.findings(kernel="count_up") and not skimmed.findings(level="warning")


@too_slow_if_sanitized
def test_a_host_that_waits_for_convergence_is_stopped(run):
    report = run("converge").report
    assert report["stopped_by_choice"] and "converge" in report["problems"][0]


def test_blocks_that_wait_for_those_before_them_are_sampled_from_the_start(run):
    kernel = run("chain").kernel("chain")
    assert kernel["counters"]["global_store_requests"] == 1 << 26 and "caveat" not in kernel


@too_slow_if_sanitized
def test_a_cooperative_loop_is_scaled_by_its_trips(run):
    counters = run("together").kernel("rounds_together")["counters"]
    assert counters["global_store_requests"] == pytest.approx(10_000_000 * 32 * 8, rel=0.02)


def test_skipped_work_draws_no_false_finding(run):
    skimmed = run("flows")
    needless = 1 + next(n for n, line in enumerate(SOURCE.read_text().splitlines()) if "// needless" in line)
    assert [finding["line"] for finding in skimmed.findings("unused-result")] == [needless]
    assert not skimmed.findings("redundant-copy")


def test_it_is_never_a_default_nor_a_proof(cases, tmp_path):
    for command in ("fix", "tune", "check"):
        assert "only of: run" in warplint(command, "--skim", SOURCE, expect=2).stderr
    assert "--gpu" in warplint("run", "--skim", "--gpu", cases, expect=2).stderr
    (tmp_path / "warplint.json").write_text('{"skim": true}')
    assert "skim" in warplint("run", cases, cwd=tmp_path, expect=2).stderr
    assert "--skim" not in warplint("run", cases, "--", "sized", 8, env={"WARPLINT_SKIM": 1, **QUICK}).stderr


@too_slow_if_sanitized
def test_a_long_plain_run_gives_its_expected_time_and_names_it(cases):
    shown = on_terminal("run", "--time-limit", "3", cases, "--", "long")
    assert re.search(r"heading for at least \d+ (min|h): try --skim", shown)


def test_long_rows_of_zeros_replace_an_earlier_memset(tmp_path):
    source = tmp_path / "rows.cu"
    source.write_text("""#include <cstdio>
__global__ void idle() {}
int main() {
    size_t pitch = size_t(512) << 20, width = size_t(300) << 20;
    unsigned char *all, inside, beside;
    cudaMalloc(&all, 2 * pitch);
    cudaMemset(all, 7, 2 * pitch);
    cudaMemset2D(all, pitch, 0, width, 2);
    cudaMemcpy(&inside, all + pitch + width / 2, 1, cudaMemcpyDeviceToHost);
    cudaMemcpy(&beside, all + width, 1, cudaMemcpyDeviceToHost);
    idle<<<1, 1>>>();
    printf("%d %d\\n", inside, beside);
}
""")
    assert warplint("run", "--skim", source, env=QUICK).stdout == "0 7\n"
