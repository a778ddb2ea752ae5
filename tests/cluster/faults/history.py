"""The history of a run: a file for each client, and one for the driver.

A line is "TIME WHO WHAT WORD...". Times are nanoseconds on CLOCK_BOOTTIME, which all hosts share.
A client is named HOST.ROLE.NUMBER, and has one session.

    lock KEY MODE STATUS ASKED          a request that was made at ASKED has returned
    fence KEY STATUS TOKEN VALID_MS     hf_fence is called, and goes on to return this
    unlock KEY MODE                     hf_unlock is about to be called
    progress BEGAN                      a round that began at BEGAN has got what it wanted
    exit                                the session is about to end

The driver is named "driver".

    start CLIENT, kill CLIENT           it is about to do that
    fault NAME HOST...                  a fault begins, in which those hosts may lose their keys
    heal                                no fault is left
    calm                                the time for recovery is over
"""

import heapq
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

DRIVER = "driver"
SUFFIX = ".history"


class Event(NamedTuple):
    time_ns: int
    who: str
    what: str
    words: list[str]


def now_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def host_of(client: str) -> str:
    return client.partition(".")[0]


def parse(lines: Iterable[str]) -> Iterator[Event]:
    for line in lines:
        if line.endswith("\n"):  # a kill may cut the last one short
            time_ns, who, what, *words = line.split()
            yield Event(int(time_ns), who, what, words)


class History:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def path(self, who: str) -> Path:
        return self.directory / (who + SUFFIX)

    def record(self, *words: str) -> int:
        """Writes an event of the driver, and returns its time."""
        time_ns = now_ns()
        with self.path(DRIVER).open("a") as file:
            print(time_ns, DRIVER, *words, file=file)
        return time_ns

    def has_progressed(self, client: str, since_ns: int) -> bool:
        """For the driver's waits. It reads only the end of the file."""
        with self.path(client).open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - 32768))
            rounds = re.findall(rb" progress (\d+)\n", file.read())
        return bool(rounds) and int(rounds[-1]) >= since_ns

    def events(self) -> Iterable[Event]:
        """All events, in the order of time."""
        def read(path: Path) -> Iterator[Event]:
            with path.open() as file:
                yield from parse(file)

        files = map(read, sorted(self.directory.glob("*" + SUFFIX)))
        return heapq.merge(*files, key=lambda event: event.time_ns)
