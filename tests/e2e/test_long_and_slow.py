"""Long threads, turns at atomics and the heap, mapped host memory and large code, against an H100."""

import pytest
from conftest import PROGRAMS, ROOT, analyse_once, line_of, too_slow_if_sanitized

ADVICE = PROGRAMS / "advice"
LONG, TURNS, MAPPED, INLINED = (ADVICE / f"{name}.cu" for name in ("long_items", "turns", "mapped", "inlined"))


def run(source):
    return analyse_once("--caches", "cold", "--nvcc", "-O2", source)


def only_warning(source, kernel):
    (finding,) = run(source).warnings(kernel=kernel)
    return finding


@pytest.mark.parametrize(
    ("kernel", "marker", "in_message", "in_help"),
    [
        ("walk", "the long walk", "one thread goes round this loop about 20,000 times", "more threads cannot"),
        ("walk_after_work", "the walk after work", "nearly all of the kernel's time", "more threads cannot"),
        ("long_sum", "the long sum", "one thread", "the whole warp"),
        ("warp_for_a_row", "the long row", "one warp", "other blocks"),
    ],
)
def test_one_long_item_is_the_bound_and_the_only_warning(kernel, marker, in_message, in_help):
    finding = only_warning(LONG, kernel)
    assert run(LONG).kernel(kernel)["bound"] == "long-warp"
    assert (finding["rule"], finding["line"]) == ("uneven-loop", line_of(LONG, f"// {marker}"))
    assert in_message in finding["message"]
    assert in_help in finding["help"]
    assert finding["kernel_speedup"] > 10


@pytest.mark.parametrize("kernel", ["mixed_rows", "until_it_escapes"])
def test_sorting_is_no_warning_where_it_cannot_be_done_or_does_not_pay(kernel):
    assert "uneven-loop" not in [finding["rule"] for finding in run(LONG).warnings(kernel=kernel)]


@pytest.mark.parametrize(
    ("kernel", "rule", "in_help"),
    [
        ("nearest", "cas-loop", "`atomicMin`"),
        ("scattered_sums", "cas-loop", "`atomicAdd`"),
        ("slots", "atomic-contention", "reserve"),
        ("lists", "device-heap", "`atomicAdd` on a counter"),
        ("scratch_for_a_block", "device-heap", "declare an array"),
    ],
)
def test_threads_that_take_turns_are_told_what_to_type(kernel, rule, in_help):
    finding = only_warning(TURNS, kernel)
    assert finding["rule"] == rule
    assert in_help in finding["help"]


def test_a_test_before_a_swap_does_not_spare_the_first_wave():
    kernel = run(TURNS).kernel("tests_first")
    assert kernel["counters"]["cas_skipped_requests"] > 8000
    assert kernel["bound"] == "atomics"


def test_a_lock_draws_no_advice_about_its_idle_threads():
    assert not run(TURNS).warnings(kernel="ticket_lock")


def test_atomics_that_ptxas_combines_count_once_for_a_warp():
    counters = run(TURNS).kernel("summed_by_ptxas")["counters"]
    assert counters["global_red_sectors"] == counters["global_atomic_requests"]


@pytest.mark.parametrize("kernel", ["read_again_and_again", "gather", "write_with_gaps", "count", "follow"])
def test_mapped_memory_takes_the_blame_alone(kernel):
    assert run(MAPPED).kernel(kernel)["bound"] == "host-link"
    assert only_warning(MAPPED, kernel)["rule"] == "mapped-memory"


@pytest.mark.parametrize("kernel", ["read_once", "one_result"])
def test_mapped_memory_is_left_where_a_copy_takes_as_long(kernel):
    assert not run(MAPPED).warnings(kernel=kernel)


def test_a_gain_that_needs_one_copy_for_many_launches_says_so():
    assert "copied at every launch, it gains nothing" in only_warning(MAPPED, "read_again_and_again")["caveat"]


@too_slow_if_sanitized
def test_a_function_that_is_inlined_too_often_is_named():
    (finding,) = run(INLINED).findings("code-size", "many_copies")
    assert finding["level"] == "note"
    assert finding["kernel_speedup"] < 1.5 * 136.0 / 127.2  # the calls cost most of what they save
    assert finding["line"] - line_of(INLINED, "// the inlined function") in (0, 1)
    assert "`__noinline__`" in finding["help"]


@too_slow_if_sanitized
def test_the_line_at_which_a_template_calls_itself_is_named_once():
    (finding,) = run(INLINED).findings("code-size", "by_recursion")
    assert finding["help"].split().count(str(line_of(INLINED, "repeat<COUNT / 2>"))) == 1


def test_results_are_combined_only_where_a_long_item_has_any():
    assert "combine" in only_warning(LONG, "long_sum")["help"]
    assert only_warning(LONG, "long_copy")["help"].endswith("every 32nd trip")


def test_an_unrolled_loop_is_given_its_pragma():
    source = ROOT / "examples" / "rules" / "resources.cu"
    assert "`#pragma unroll 8`" in only_warning(source, "code_size_slow")["help"]


# Nsight Compute's times, in us.
MEASURED = [
    (LONG, "walk", 700.0),
    (LONG, "walk_after_work", 3362.0),
    (LONG, "long_sum", 346.0),
    (LONG, "warp_for_a_row", 273.7),
    (MAPPED, "read_once", 26.2),
    (MAPPED, "gather", 477.7),
    (MAPPED, "follow", 255.9),
    (MAPPED, "write_with_gaps", 264.0),
    (MAPPED, "count", 281.9),
    (TURNS, "scattered_sums", 199.6),
    (TURNS, "summed_by_ptxas", 12.9),
    (TURNS, "ticket_lock", 99.2),
    (TURNS, "scratch_for_a_block", 248.5),
]


@pytest.mark.parametrize(("source", "kernel", "us"), MEASURED)
def test_the_time_is_close_to_the_measured_one(source, kernel, us):
    assert 1 / 1.5 <= run(source).kernel(kernel)["estimated_us"] / us <= 1.5


@pytest.mark.parametrize(
    ("source", "kernel", "slow", "fast"),
    [(LONG, "long_sum", 346.0, 13.6), (TURNS, "scattered_sums", 199.6, 7.6), (TURNS, "slots", 21.5, 4.0)],
)
def test_the_gain_is_close_to_that_of_the_repaired_kernel(source, kernel, slow, fast):
    assert 1 / 1.5 <= only_warning(source, kernel)["kernel_speedup"] / (slow / fast) <= 1.5
