"""`--clock model`: the program's own clocks show the card's time."""

import re

import pytest
from conftest import PROGRAMS, ROOT, SLOW_SECONDS, WARPLINT, analyse, execute, too_slow_if_sanitized, warplint

CLOCKS = PROGRAMS / "clocks.cu", "--nvcc", "-std=c++17 -lgomp -ldl"
PAUSE = 0.01


def play(scene, *options, clock="model"):
    result = analyse(*CLOCKS, "--clock", clock, *options, "--", scene)
    return {name: [float(word) for word in rest] for name, *rest in map(str.split, result.stdout.splitlines())}, result


def test_every_clock_advances_by_modelled_time(slow_card):
    times, _ = play("every_clock", *slow_card)
    assert len(times) == 18
    assert times == {name: [pytest.approx(SLOW_SECONDS, abs=2)] for name in times}


def test_clocks_are_real_by_default(slow_card):
    times, _ = play("every_clock", *slow_card, clock="real")
    assert times["steady"][0] < SLOW_SECONDS / 2
    assert "clock" not in warplint("run", "--", "sh", "-c", 'basename -a $(echo "$LD_PRELOAD" | tr : " ")').stdout


def test_host_work_overlaps_the_gpus(slow_card):
    times, _ = play("overlap", *slow_card)
    assert times["launch"][0] < SLOW_SECONDS / 2
    assert SLOW_SECONDS < times["hidden"][0] < SLOW_SECONDS + 20 * PAUSE < times["exposed"][0]
    assert times["callback"][0] == pytest.approx(SLOW_SECONDS, abs=2)


@too_slow_if_sanitized
def test_the_clock_agrees_with_events_and_the_timeline():
    times, result = play("rounds")
    by_clock, by_events = min(times.values())  # the round that this machine disturbed least
    each_round = result.report["devices"][0]["program_us"] / len(times) / 1e6
    assert by_events < by_clock == pytest.approx(each_round, rel=0.25)
    assert by_events == pytest.approx(each_round, rel=0.25)


@pytest.mark.parametrize(("scene", "count"), [("waits", 10), ("threads", 4)])
def test_sleeps_and_timed_waits_last_as_long_as_they_ask(scene, count):
    times, _ = play(scene, "--time-limit", "120")
    assert len(times) == count
    assert {name: pair for name, pair in times.items() if min(pair) < 0.99 * PAUSE} == {}


@too_slow_if_sanitized
def test_no_thread_sees_a_clock_go_back():
    assert play("order")[0] == {"reversals": [0]}


@too_slow_if_sanitized
def test_the_time_limit_is_real():
    result = analyse(*CLOCKS, "--clock", "model", "--time-limit", "1", "--", "endless", expect=3)
    assert "time limit" in result.stderr and result.kernel("add")["launches"] > 0


def test_the_stand_in_keeps_to_real_time():
    """It must go through process/real_time.h. A worker that slept by the modelled clock would never wake."""

    def symbols(which, library):
        listed = execute("nm", "-D", which, WARPLINT.parent / "lib" / "warplint" / library).stdout
        return set(re.findall(r" \w (\w+)", listed))

    wrapped = symbols("--defined-only", "follow/libwarplint_clock.so")
    allowed = re.findall(r"__typeof__\((\w+)\)", (ROOT / "src/process/real_time.h").read_text(encoding="utf-8"))
    used = symbols("--undefined-only", "libwarplint_standin.so")
    not_for_time = "syscall", "getrusage"  # the second tells the peak of memory
    assert wrapped & used <= {*allowed, *not_for_time, "warplint_model_clock"}
