"""Figures that can be trusted: waits between blocks, tensor rates, late launches, and runs that repeat."""

import json

import pytest
from conftest import PROGRAMS, analyse, analyse_once, line_of, too_slow_if_sanitized, warplint

SHORT_LIVED, SIZED = PROGRAMS / "figures" / "short_lived.cu", PROGRAMS / "figures" / "sized.cu"
WAITS, ORDER, LATE, TENSOR, STAGED = (
    PROGRAMS / "figures" / f"{name}.cu" for name in ("waits", "order", "late", "tensor", "staged")
)
POLLS = ["by_volatile", "by_adding_zero", "by_swapping", "by_maximum", "by_acquiring", "by_calling", "by_pointer"]
POLLS += ["by_fencing", "backing_off", "counting_spins", "as_a_block"]
SMS, STEPS = 132, 20


def barriers():
    return analyse_once(WAITS, "--jobs", "2", "--", SMS, STEPS)


def save(path, *arguments):
    return warplint("run", "--format", "json", "-o", path, *arguments).stdout


@pytest.mark.parametrize(("blocks", "jobs"), [(1, 1), (8, 1), (8, 4), (SMS, 3)])
def test_no_block_passes_a_hand_made_barrier_early(blocks, jobs):
    verdicts = [line.split()[1] for line in analyse(WAITS, "--jobs", jobs, "--", blocks, 3).stdout.splitlines()]
    assert verdicts == ["ok"] * 17


def test_a_barrier_may_span_all_the_blocks_that_the_device_holds():
    assert analyse(WAITS, "--", 16 * SMS, 2, "by_volatile").stdout == "by_volatile ok\n"


@pytest.mark.parametrize(
    ("kernel", "wait"),
    [
        ("by_volatile", "BARRIER(by_volatile"),
        ("by_calling", "BARRIER(by_calling"),
        ("backing_off", "BARRIER(backing_off"),
        ("taking_turns", "waits for its turn"),
    ],
)
def test_a_barrier_over_more_blocks_is_stopped_with_its_cause(kernel, wait):
    result = analyse(WAITS, "--", 16 * SMS + 5, 1, kernel, expect=3)
    assert f"waits.cu:{line_of(WAITS, wait)}: in {kernel}: deadlock" in result.stderr
    assert "the other 5 cannot start" in result.stderr


@pytest.mark.parametrize("kernel", [*POLLS, "with_a_timeout", "taking_turns", "cooperating"])
def test_polling_is_not_counted_and_draws_no_warning(kernel):
    counters = barriers().kernel(kernel)["counters"]
    assert counters["global_load_requests"] + counters["global_atomic_requests"] < 6 * SMS * STEPS
    assert barriers().warnings(kernel=kernel) == []


def test_a_lock_is_tried_for_once_however_long_it_is_held():
    assert barriers().kernel("behind_a_lock")["counters"]["global_atomic_requests"] == 3 * SMS


def test_work_between_polls_is_counted():
    assert barriers().kernel("searching")["counters"]["global_load_requests"] == SMS * 4 * 10 * STEPS


# Microseconds a step on an H100, in blocks of 128 threads.
@pytest.mark.parametrize(("kernel", "blocks", "real"), [("cooperating", SMS, 1.12), ("by_volatile", 4 * SMS, 2.1)])
def test_a_grid_barrier_costs_what_it_does_on_the_card(kernel, blocks, real):
    steps = 50
    estimated = analyse(WAITS, "--", blocks, steps, kernel).kernel(kernel)
    assert estimated["estimated_us"] / steps == pytest.approx(real, rel=0.25)
    assert estimated["bound"] == "barriers"


# Dense peaks, in 10^12 operations a second: the A100's are published, and the H100's are what mma.sync reached.
@pytest.mark.parametrize(
    ("device", "sms", "peaks"),
    [
        ("a100", 108, {"fp16": 312, "tf32": 156, "fp64": 19.5, "int8": 624}),
        ("h100", 132, {"fp16": 607, "tf32": 306, "fp64": 33, "int8": 1241}),
    ],
)
def test_tensor_work_goes_at_the_rate_of_its_type(device, sms, peaks):
    result = analyse(TENSOR, "--device", device)
    sizes = {"fp16": 16 * 16 * 16, "tf32": 16 * 16 * 8, "fp64": 8 * 8 * 4, "int8": 16 * 16 * 16}
    for name, peak in peaks.items():
        operations_an_sm = 2 * sizes[name] * 4 * 96 * 16
        limits = result.kernel(name)["limits_us"]
        assert sms * operations_an_sm / limits["tensor"] / 1e6 == pytest.approx(peak, rel=0.12), name
        assert limits["issue"] < limits["tensor"], name


@pytest.mark.parametrize("options", [(), ("--fast",)])
def test_a_few_costly_launches_among_many_are_found(options):
    result = analyse_once(LATE, *options, "--fail-on", "warning", expect=1)
    found = {(finding["kernel_name"], finding["rule"]) for finding in result.warnings() if finding["kernel"]}
    assert found == {
        ("by_argument", "uncoalesced-access"),
        ("by_data", "uncoalesced-access"),
        ("in_banks", "bank-conflict"),
    }
    assert "32 sectors where 4 would do" in result.warnings(kernel="by_data")[0]["message"]
    for kernel in analyse_once(LATE, "--fail-on", "warning", expect=1).report["kernels"]:
        assert result.kernel(kernel["name"])["estimated_us"] == pytest.approx(kernel["estimated_us"], rel=0.1)


def test_any_number_of_jobs_gives_the_same_report_and_diff_still_sees_a_slowdown(tmp_path):
    reports = [tmp_path / f"{jobs}.json" for jobs in (1, 2, 5)]
    assert len({save(path, ORDER, "--no-reuse", "--jobs", path.stem) for path in reports}) == 1
    assert len({path.read_text() for path in reports}) == 1
    save(tmp_path / "more.json", ORDER, "--", "more")
    assert "relax is " in warplint("diff", reports[0], tmp_path / "more.json", "--fail-above", "5%", expect=1).stdout


def test_blocks_share_out_a_queue():
    kernel = analyse(ORDER, "--kernel", "drain_queue").kernel("drain_queue")
    # Were one block of the 32 to take every item, it would last far longer than the mean one.
    assert kernel["estimated_us"] < 2 * (kernel["limits_us"]["latency"] + kernel["limits_us"]["launch"])


def test_a_host_buffer_that_moves_now_and_then_counts_as_one():
    (finding,) = analyse(STAGED).findings("pageable-copy")
    assert finding["counted"].endswith("through 256 KiB of host memory")


@pytest.mark.parametrize("ending", ["delete", "munmap"])
def test_short_lived_host_buffers_count_as_one_wherever_they_lie(ending):
    first, second = (analyse(SHORT_LIVED, "--", ending, seed).findings("pageable-copy") for seed in (1, 2))
    assert first == second and first[0]["counted"].endswith("through 1 MiB of host memory")


@too_slow_if_sanitized
def test_short_lived_host_buffers_count_as_one_under_address_sanitizer():
    options = "--nvcc", "-Xcompiler -fsanitize=address", "--clock", "model"
    result = analyse(SHORT_LIVED, *options, "--", "delete", 1, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.findings("pageable-copy")[0]["counted"].endswith("through 1 MiB of host memory")


def test_host_buffers_that_are_kept_would_each_need_pinning():
    assert analyse(SHORT_LIVED, "--", "keep", 1).findings("pageable-copy") == []


def test_every_form_says_once_that_the_data_fits_in_l2(tmp_path):
    saved = tmp_path / "fits.json"
    warplint("run", SIZED, "-o", saved, "--", 20)
    assert json.loads(saved.read_text())["kernels"][0]["bytes_in_l2"] == pytest.approx(16 << 20, rel=0.05)
    for form in "text", "lines", "github", "sarif", "json":
        shown = warplint("report", saved, saved, "--format", form).stdout
        assert shown.count("fits in L2") == 1 and "--caches cold" in shown, form
    assert "fits in L2" in warplint("report", saved, "--format", "html").stdout


@too_slow_if_sanitized
@pytest.mark.parametrize("arguments", [("--", 14), ("--", 22), ("--caches", "cold", "--", 20)])
def test_nothing_is_said_of_l2_where_it_decides_nothing(arguments):
    assert "fits in L2" not in warplint("run", SIZED, *arguments).stderr


def test_diff_judges_a_part_only_against_the_same_part(tmp_path):
    parts = {"whole": (), "early": ("--max-launches", "2"), "one": ("--kernel", "fp16"), "none": ("--kernel", "no")}
    for name, options in parts.items():
        save(tmp_path / name, TENSOR, *options)
    for old in parts:
        for new in parts:
            is_fair = old == new != "none"
            warplint("diff", tmp_path / old, tmp_path / new, "--fail-above", "5%", expect=0 if is_fair else 2)
    doubts = json.loads(warplint("diff", tmp_path / "whole", tmp_path / "one", "--format", "json").stdout)["doubts"]
    assert doubts == ["--kernel left out of one report a kernel that the other has"]
