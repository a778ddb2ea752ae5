"""Times holdfast beside Python's other locks: "make bench-python".

Prints a table for docs/performance.md, and also writes it to a file if one is named.
"""

import asyncio
import itertools
import multiprocessing
import pathlib
import platform
import resource
import statistics
import sys
import tempfile
import threading
import time

import filelock

import holdfast

ROUNDS = 15
ROUND_SECONDS = 0.03
TASKS, KEYS, DESCRIPTORS = 10_000, 100, 256
NAME = "invoice/1042"


def time_with(lock, count):
    began = time.perf_counter()
    for _ in itertools.repeat(None, count):
        with lock:
            pass
    return time.perf_counter() - began


def time_making_too(key, count):
    began = time.perf_counter()
    for _ in itertools.repeat(None, count):
        with holdfast.Lock(key):
            pass
    return time.perf_counter() - began


def time_async_with(lock, count):
    async def run():
        async with lock:  # The task's first use makes its holder.
            pass
        began = time.perf_counter()
        for _ in itertools.repeat(None, count):
            async with lock:
                pass
        return time.perf_counter() - began

    return asyncio.run(run())


def compare(cases):
    """Returns each case's median round. The cases take turns, so noise falls on all alike."""
    counts, samples = {}, {name: [] for name in cases}
    for name, (timer, lock) in cases.items():
        timer(lock, 1)
        counts[name] = int(1000 * ROUND_SECONDS / timer(lock, 1000))
    for _ in range(ROUNDS):
        for name, (timer, lock) in cases.items():
            samples[name].append(timer(lock, counts[name]) / counts[name])
    return [(name, f"{statistics.median(samples[name]) * 1e9:,.0f} ns") for name in cases]


async def time_crowd():
    """All the tasks are queued at once, each with a session, before the first is let in."""
    inside = set()

    async def work(key):
        async with holdfast.Lock(key):
            assert key not in inside
            inside.add(key)
            await asyncio.sleep(0)
            inside.remove(key)

    began = time.perf_counter()
    with holdfast.Session() as gate:
        for key in range(KEYS):
            gate.lock(key)
        tasks = asyncio.gather(*(work(number % KEYS) for number in range(TASKS)))
        # Sessions are given out in order, so this task's comes after all of theirs.
        await asyncio.create_task(work(KEYS))
        queued = time.perf_counter()
    await tasks
    served = time.perf_counter()
    return [(f"opening sessions for {TASKS:,} tasks, and queueing them on {KEYS} keys",
             f"{queued - began:.2f} s"),
            ("serving those tasks", f"{served - queued:.2f} s")]


def main():
    with tempfile.TemporaryDirectory() as directory:
        rows = compare({
            "`with` a `threading.RLock`": (time_with, threading.RLock()),
            "`with` a `multiprocessing.Lock`": (time_with, multiprocessing.Lock()),
            "`with` a `holdfast.Lock` with an `int` key": (time_with, holdfast.Lock(1042)),
            "`with` a `holdfast.Lock` with a `str` key": (time_with, holdfast.Lock(NAME)),
            "the same, making the `Lock` each time": (time_making_too, NAME),
            "`with` a `holdfast.Semaphore`": (time_with, holdfast.Semaphore("gpu", 4)),
            "`with` a `filelock.FileLock`": (time_with, filelock.FileLock(f"{directory}/lock")),
            "`async with` an `asyncio.Lock`": (time_async_with, asyncio.Lock()),
            "`async with` a `holdfast.Lock` with a `str` key":
                (time_async_with, holdfast.Lock(NAME)),
        })
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    rows += asyncio.run(time_crowd())
    page = (f"Python {platform.python_version()}; filelock {filelock.__version__}; "
            f"{ROUNDS} rounds of {ROUND_SECONDS * 1000:.0f} ms.\n\n"
            "| measure | time |\n| --- | ---: |\n"
            + "".join(f"| {name} | {figure} |\n" for name, figure in rows))
    print(page, end="")
    if len(sys.argv) > 1:
        pathlib.Path(sys.argv[1]).write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
