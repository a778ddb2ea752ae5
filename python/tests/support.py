"""What the tests share. They wait for states, and use timeouts only to fail."""

import asyncio
import concurrent.futures
import json
import subprocess
import sys
import textwrap
import time

import holdfast

LONG = 60


def tool(*arguments):
    return json.loads(subprocess.check_output(["holdfast", *arguments, "--json"]))


def until(condition):
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline, "the state never came"
        time.sleep(0.002)


def waiters():
    return [row for row in tool("locks") if not row["granted"]]


def until_waiting(count):
    until(lambda: len(waiters()) == count)


async def until_awaiting(count):
    await asyncio.wrap_future(spawn(until_waiting, count))


def spawn(function, *arguments):
    """Runs it in a new thread, which ends afterwards, and returns a future."""
    executor = concurrent.futures.ThreadPoolExecutor(1)
    future = executor.submit(function, *arguments)
    executor.shutdown(wait=False)
    return future


def in_thread(function, *arguments):
    with concurrent.futures.ThreadPoolExecutor(1) as executor:
        return executor.submit(function, *arguments).result(LONG)


def is_free(key, mode=holdfast.EXCLUSIVE):
    with holdfast.Session() as session:
        try:
            session.lock(key, mode, timeout=0)
        except holdfast.Timeout:
            return False
        return True


def is_marked(key):
    with holdfast.Session() as session:
        held = session.lock(key, robust=True, timeout=LONG)
        session.unlock(key)
        return held.abandoned


def run_python(code, *options):
    """Runs a program, which must succeed."""
    result = subprocess.run(
        [sys.executable, *options, "-c", textwrap.dedent(code)],
        capture_output=True, text=True, timeout=LONG,
    )
    assert result.returncode == 0, result.stderr
    return result
