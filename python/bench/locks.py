"""Times holdfast beside Python's other locks, for docs/python.md: "make bench-python"."""

import asyncio
import itertools
import multiprocessing
import os
import platform
import resource
import statistics
import tempfile
import threading
import time

import filelock

import holdfast

ROUNDS = 15
ROUND_SECONDS = 0.03
TASKS, KEYS, DESCRIPTORS = 10_000, 100, 256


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
    """Prints each case's median round. The cases take turns, so noise falls on all alike."""
    counts, samples = {}, {name: [] for name in cases}
    for name, (timer, lock) in cases.items():
        timer(lock, 1)
        counts[name] = int(1000 * ROUND_SECONDS / timer(lock, 1000))
    for _ in range(ROUNDS):
        for name, (timer, lock) in cases.items():
            samples[name].append(timer(lock, counts[name]) / counts[name])
    for name in cases:
        print(f"{name:45} {statistics.median(samples[name]) * 1e9:8.0f} ns")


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
    print(f"{TASKS} tasks on {KEYS} keys, {DESCRIPTORS} descriptors: "
          f"queued in {queued - began:.2f} s, served in {time.perf_counter() - queued:.2f} s")


def main():
    print(f"Python {platform.python_version()}, filelock {filelock.__version__}, "
          f"{platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as directory:
        compare({
            "with threading.RLock": (time_with, threading.RLock()),
            "with multiprocessing.Lock": (time_with, multiprocessing.Lock()),
            "with filelock.FileLock": (time_with, filelock.FileLock(f"{directory}/lock")),
            "with holdfast.Lock, a str key": (time_with, holdfast.Lock("invoice/1042")),
            "with holdfast.Lock, an int key": (time_with, holdfast.Lock(1042)),
            "with holdfast.Lock, made each time": (time_making_too, "invoice/1042"),
            "with holdfast.Semaphore": (time_with, holdfast.Semaphore("gpu", 4)),
            "async with asyncio.Lock": (time_async_with, asyncio.Lock()),
            "async with holdfast.Lock, a str key": (time_async_with, holdfast.Lock("invoice/1042")),
        })
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    asyncio.run(time_crowd())


if __name__ == "__main__":
    main()
