"""The pytest plugin, which gives a test a daemon of its own."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator

import pytest


@contextlib.contextmanager
def private_daemon(*settings: str) -> Iterator[str]:
    """Run holdfastd with KEY=VALUE settings, and give the path of its socket."""
    program = shutil.which("holdfastd")
    if program is None:
        pytest.fail("holdfastd is not on PATH: install holdfast, or add its directory", False)
    options = [f"--set={setting}" for setting in settings]
    # The daemon lasts as long as its command, which ends with its input if pytest is killed.
    command = ["sh", "-c", 'echo "$HOLDFAST_SOCKET" && exec cat']
    with subprocess.Popen(
        [program, *options, "--private", "--", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as daemon:
        try:
            assert daemon.stdout is not None
            socket = os.fsdecode(daemon.stdout.readline().rstrip(b"\n"))
            if not socket:
                pytest.fail("holdfastd did not start: see its captured stderr", False)
            yield socket
        finally:
            daemon.terminate()


@pytest.fixture
def holdfast_daemon(monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """A private holdfastd, which the test and its child processes use. Gives the socket's path."""
    with private_daemon() as socket:
        monkeypatch.setenv("HOLDFAST_SOCKET", socket)
        yield socket
