"""However warplint is stopped, in whatever phase: it stops, keeps the output, and leaves nothing behind."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import HUNG_AFTER_SECONDS, PROGRAMS, nvcc, warplint
from processes import started, wait_until

UNFLUSHED = PROGRAMS / "trials" / "unflushed.cu"
# Each of three processes notes its id: a child, a grandchild, and a daemon that ignores SIGTERM.
FAMILY = """#!/bin/sh
sleep 999 & echo $! >> "$IDS"
(trap '' TERM; env -i setsid sleep 999 < /dev/null > /dev/null 2>&1 & echo $! >> "$IDS")
echo $$ >> "$IDS"
exec sleep 999
"""


class Stage:
    """A program, or a compiler, that never ends."""

    def __init__(self, folder):
        self.folder, self.ids, self.temporary = folder, folder / "ids", folder / "temporary"
        self.temporary.mkdir()
        self.ids.touch()
        (folder / "endless").write_text(FAMILY)
        (folder / "endless").chmod(0o755)
        self.env = {"IDS": str(self.ids), "TMPDIR": str(self.temporary)}

    @contextlib.contextmanager
    def start(self, *arguments, as_compiler=False):
        env = self.env | ({"WARPLINT_NVCC": str(self.folder / "endless")} if as_compiler else {})
        with started(*arguments, cwd=self.folder, env=env) as running:
            wait_until(lambda: len(self.ids.read_text().split()) >= 3)
            yield running

    def assert_nothing_is_left(self):
        assert not [number for number in self.ids.read_text().split() if Path("/proc", number).exists()]
        assert not list(self.temporary.iterdir())


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGQUIT])
@pytest.mark.parametrize("arguments", [["run", "--", "./endless"], ["check", UNFLUSHED], ["occupancy", UNFLUSHED]])
def test_nothing_outlives_a_killed_warplint(stage, arguments, number, send):
    with stage.start(*arguments, as_compiler=arguments[0] != "run") as running:
        send(running.pid, number)
        running.communicate(timeout=HUNG_AFTER_SECONDS)
    assert running.returncode == -number
    stage.assert_nothing_is_left()


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_build_obeys_an_interrupt(stage, command):
    with stage.start(command, UNFLUSHED, as_compiler=True) as running:
        running.send_signal(signal.SIGINT)
        assert "interrupted" in running.communicate(timeout=HUNG_AFTER_SECONDS)[1]
    assert running.returncode == 3
    stage.assert_nothing_is_left()


def test_a_build_obeys_the_time_limit(stage):
    with stage.start("check", UNFLUSHED, "--time-limit", "2", as_compiler=True) as running:
        assert "time limit" in running.communicate(timeout=HUNG_AFTER_SECONDS)[1]
    assert running.returncode == 3
    stage.assert_nothing_is_left()


def test_a_step_that_never_looks_up_is_ended_after_an_interrupt(stage):
    # For two devices warplint reads its input to the end, which never comes.
    reading, writing = os.pipe()
    os.write(writing, b"input")
    with started("run", "--device", "h100,a100", "--", "cat", env=stage.env, stdin=reading) as running:
        wait_until(lambda: list(stage.temporary.iterdir()))
        running.send_signal(signal.SIGINT)
        assert "interrupted" in running.communicate(timeout=HUNG_AFTER_SECONDS)[1]
    os.close(reading), os.close(writing)
    assert running.returncode == 3
    stage.assert_nothing_is_left()


def test_only_the_folders_of_ended_runs_are_removed(stage):
    with stage.start("run", "--", "./endless"):
        in_use = set(stage.temporary.iterdir())
        system = "-".join(min(in_use).name.split("-")[:2])
        abandoned, foreign = (stage.temporary / f"{start}-99999999-abcdef" for start in (system, "warplint-other"))
        abandoned.mkdir(), foreign.mkdir()
        warplint("devices", env=stage.env)
        assert set(stage.temporary.iterdir()) == in_use | {foreign}


@pytest.fixture(scope="module")
def unflushed(tmp_path_factory):
    binary = tmp_path_factory.mktemp("unflushed") / "unflushed"
    nvcc(UNFLUSHED, "-cudart=shared", "-lineinfo", "-o", binary)
    return binary


def test_a_time_limit_keeps_buffered_output(unflushed, tmp_path):
    done = warplint("run", unflushed, "--time-limit", "2", "--", "launches", cwd=tmp_path, expect=3)
    assert done.stdout == "set-up done\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("how", ["early", "host", "kernel", "streams", "reading", "printing"])
def test_an_interrupt_keeps_buffered_output(unflushed, tmp_path, how, send):
    with (tmp_path / "output").open("w") as output:
        with started("run", unflushed, "--", how, cwd=tmp_path, stdin=subprocess.PIPE, stdout=output) as running:
            assert running.stderr.readline() == "ready\n"
            send(running.pid, signal.SIGINT)
            assert running.wait(HUNG_AFTER_SECONDS) == 3
    first, *counted, _ = (tmp_path / "output").read_text().split("\n")
    assert first == "set-up done" and counted == [str(line) for line in range(len(counted))]
    assert (tmp_path / "log.txt").read_text() == "logged\n"
