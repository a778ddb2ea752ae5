"""Child processes. The driver is the first process of a PID namespace, so none outlives it."""

import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# Long enough that only a hang uses it up, even on a loaded machine.
WAIT_LIMIT_S = 60


class Failure(Exception):
    """The run cannot go on."""


def run(*argv: str | Path, input: str = "") -> str:
    done = subprocess.run(argv, input=input, capture_output=True, text=True, timeout=WAIT_LIMIT_S)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, argv))} failed: {done.stdout}{done.stderr}".strip())
    return done.stdout


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_LIMIT_S
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {WAIT_LIMIT_S} s for {what}")
        time.sleep(0.05)


class Program:
    """A program that may be started many times, with one log."""

    def __init__(self, name: str, logs: Path) -> None:
        self.name = name
        self.log = logs / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None  # None once the driver has ended it

    def start(self, argv: Sequence[str | Path], output: Path | None = None) -> None:
        with self.log.open("a") as log, (output or self.log).open("a") as out:
            self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=log,
                                            start_new_session=True)

    def send(self, number: signal.Signals) -> None:
        if self.process is not None:
            self.process.send_signal(number)

    def has_exited(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def failure(self) -> Failure:
        status = self.process and self.process.returncode
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
        return Failure(f"{self.name} ended with status {status}:\n{ending}")

    def require_running(self) -> None:
        if self.has_exited():
            raise self.failure()

    def finish(self) -> None:
        """Waits for it to end well."""
        wait_until(f"{self.name} to end", self.has_exited)
        if self.process is not None and self.process.returncode != 0:
            raise self.failure()
        self.process = None

    def terminate(self) -> None:
        if self.process is not None:
            self.require_running()
            self.send(signal.SIGTERM)
            self.finish()

    def kill(self) -> None:
        self.require_running()
        self.discard()

    def discard(self) -> None:
        """Kills it, and does not mind if it has ended already."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None
