"""Host functions and kernels that wait for the program: they finish as on a GPU, or stop with their line."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import analyse, execute, line_of, needs_gpu, nvcc
from test_runtime import READY, SOURCES

WAITS, STUCK = SOURCES / "waits.cu", SOURCES / "stuck.cu"
CASES = re.findall(r"^CASE\((\w+)\)", WAITS.read_text(), re.M)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    for source in WAITS, STUCK:
        nvcc(source, *READY, "-w", "-o", folder / source.stem)
    return folder


def test_every_wait_ends_as_on_a_gpu(built):
    result = analyse(built / "waits")
    assert len(CASES) > 10 and result.stdout.splitlines() == [f"ok {name}" for name in CASES]
    assert result.report["complete"] and result.kernel("take_turns")["launches"] == 3


@needs_gpu
def test_the_waits_end_on_a_real_gpu(tmp_path):
    nvcc(WAITS, "-arch=native", "-o", tmp_path / "waits")
    assert execute(tmp_path / "waits").stdout.splitlines() == [f"ok {name}" for name in CASES]


@pytest.mark.parametrize(
    "case", ["a_host_function_takes_a_lock_that_the_caller_holds", "a_kernel_waits_for_another_stream"]
)
def test_the_report_does_not_depend_on_how_threads_are_scheduled(built, case):
    first, *others = [analyse(built / "waits", "--", case).report for _ in range(3)]
    for other in others:
        assert [other[key] for key in ("kernels", "findings")] == [first[key] for key in ("kernels", "findings")]


def test_a_write_that_a_waiting_kernel_reads_is_not_called_unused(built):
    unused = analyse(built / "waits", "--", "a_kernel_waits_for_another_stream").findings("unused-result")
    assert [finding for finding in unused if finding["file"].endswith("waits.cu")] == []


@pytest.mark.parametrize(
    "how, comment",
    [(how, "the wait") for how in ("plain", "each-other", "same-stream")]
    + [(how, "the host function") for how in ("lock", "join")],
)
def test_a_deadlock_stops_and_names_its_line(built, how, comment):
    result = analyse(built / "stuck", "--", how, expect=3)
    assert re.search(rf"stuck.cu:{line_of(STUCK, f'// {comment}')}: .*deadlock", result.stderr)
    assert result.stdout == "" and result.kernel("count")["launches"] == 1


def test_a_wait_that_the_host_could_end_stops_only_if_no_thread_is_at_work(built):
    with ThreadPoolExecutor() as pool:  # all mostly sleep
        helped = pool.submit(analyse, built / "stuck", "--", "helped-late")
        results = list(pool.map(lambda how: analyse(built / "stuck", "--", how, expect=3), ["query", "sleep"]))
    assert helped.result().stdout == "cudaSuccess\n"
    for result in results:
        assert f"stuck.cu:{line_of(STUCK, '// the wait')}: " in result.stderr and "seconds" in result.stderr


@pytest.mark.parametrize("how, lines", [("fault", 1), ("callback-after-fault", 2)])
def test_a_fault_ends_waiting_kernels_and_host_functions_but_reaches_callbacks(built, how, lines):
    result = analyse(built / "stuck", "--", how, expect=3)
    assert result.stdout == "cudaErrorIllegalAddress\n" * lines
    assert f"stuck.cu:{line_of(STUCK, '// the overrun')}: " in result.stderr


def test_a_crash_in_a_host_function_keeps_what_ran(built):
    assert analyse(built / "stuck", "--", "crash", expect=3).kernel("count")["launches"] == 1


def test_work_is_finished_at_exit_if_it_can_be_and_otherwise_mentioned(built):
    assert analyse(built / "stuck", "--", "no-last-wait").kernel("count")["launches"] == 2
    assert analyse(built / "stuck", "--", "left-running").kernel("await")["launches"] == 1
    left = analyse(built / "stuck", "--", "left-queued")
    assert left.kernel("count")["launches"] == 1 and "a launch of count did not run" in str(left.report)


def test_a_kernel_needs_peer_access_and_a_stream_of_its_own_gpu(built):
    without = analyse(built / "stuck", "--gpus", 2, "--", "no-peer", expect=3)
    assert without.stdout.split() == ["cudaSuccess", "cudaErrorIllegalAddress"]
    assert f"stuck.cu:{line_of(STUCK, '// the other GPU')}: " in without.stderr
    assert f"allocated at stuck.cu:{line_of(STUCK, '// the buffer')}" in without.stderr
    allowed = analyse(built / "stuck", "--gpus", 2, "--", "peer")
    assert allowed.stdout.split() == ["cudaErrorInvalidResourceHandle", "cudaSuccess"]
    assert allowed.kernel("count")["launches"] == 2
