"""For tests that act on warplint while it runs."""

import contextlib
import os
import signal
import subprocess
import time

from conftest import HUNG_AFTER_SECONDS, WARPLINT


@contextlib.contextmanager
def started(*arguments, cwd=None, env=None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE):
    """warplint as a job of its own, which takes signals as at a terminal. `env` adds to the environment."""

    def as_at_a_terminal():
        for number in signal.SIGINT, signal.SIGQUIT:
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        [WARPLINT, *arguments],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=as_at_a_terminal,
    ) as running:
        try:
            yield running
        finally:
            running.kill()


def wait_until(condition):
    give_up = time.monotonic() + HUNG_AFTER_SECONDS
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)
