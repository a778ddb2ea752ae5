"""Asyncio tasks as holders."""

import asyncio
import functools
import gc
import os
import signal
import socket
import struct
import sys
import threading

import pytest
from support import (
    LONG, is_free, is_marked, run_python, spawn, tool, until_awaiting, until_waiting, waiters,
)

import holdfast
from holdfast import Lock, Semaphore
from holdfast._pytest_plugin import private_daemon


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), LONG))

    return run


async def use(lock):
    async with lock:
        await asyncio.sleep(0)


async def holding(lock):
    """A task that holds the lock until it is cancelled."""
    has_it = asyncio.Event()

    async def hold():
        async with lock:
            has_it.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(hold())
    await has_it.wait()
    return task


def test_tasks_of_several_loops_exclude_each_other():
    lock, total = Lock("a"), 0

    async def add():
        nonlocal total
        async with lock, lock:
            seen = total
            await asyncio.sleep(0)
            total = seen + 1

    async def main():
        await asyncio.gather(*(add() for _ in range(30)))

    others = [spawn(asyncio.run, main()) for _ in range(2)]
    asyncio.run(main())
    asyncio.run(main())
    for other in others:
        other.result(LONG)
    assert total == 120


@in_loop
async def test_a_child_task_is_another_holder():
    async def child():
        pytest.raises(RuntimeError, lock.release)
        return await lock.acquire_async(0), await lock.acquire_async(0.01), lock.acquire(False)

    lock = Lock("a")
    async with lock as held:
        assert not held.abandoned
        assert await asyncio.create_task(child()) == (False, False, False)
        with pytest.raises(holdfast.Timeout):
            await asyncio.create_task(use(Lock("a", timeout=0.01)))


@in_loop
async def test_the_caller_holds_what_another_task_awaited(rival):
    lock = Lock("a")
    rival.lock("a")
    helper = asyncio.create_task(lock.acquire_async())
    await until_awaiting(1)
    pytest.raises(RuntimeError, Lock("b").acquire)
    with pytest.raises(RuntimeError):
        await Lock("b").acquire_async()
    rival.unlock("a")
    assert await helper is True
    assert await asyncio.wait_for(lock.acquire_async(), LONG) is True
    lock.release()
    lock.release()
    assert is_free("a")


@pytest.mark.parametrize("turns", range(4))
@in_loop
async def test_a_cancel_that_races_the_grant_leaves_nothing(rival, turns):
    async def wait():
        try:
            await use(Lock("a"))
        finally:
            assert is_free("a")

    rival.lock("a")
    task = asyncio.create_task(wait())
    await until_awaiting(1)
    rival.unlock("a")
    until_waiting(0)
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() or task.result() is None


@in_loop
async def test_an_exception_just_after_the_grant_gives_it_back():
    def interrupt(frame, event, function):
        if event == "c_return" and function.__name__ == "start":
            raise KeyboardInterrupt

    await use(Lock("a"))
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)
        await Lock("a").acquire_async()
    assert is_free("a")


@in_loop
async def test_asyncios_timeouts_end_the_wait(rival):
    rival.lock("a")
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(Lock("a").acquire_async(), 0.02)
    if sys.version_info >= (3, 11):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.02), Lock("a"):
                pass
    assert waiters() == []
    await use(Lock("b"))


@in_loop
async def test_a_task_that_ends_gives_up_and_marks():
    async def forget():
        await Lock("a", robust=True).acquire_async()

    with pytest.warns(ResourceWarning, match="forgetful"):
        await asyncio.create_task(forget(), name="forgetful")
        with Lock("a", robust=True, timeout=0) as held:
            assert held.abandoned


@in_loop
async def test_a_request_ends_with_its_holder(rival):
    async def start():
        helper = asyncio.create_task(Lock("a").acquire_async())
        await until_awaiting(1)
        return helper

    rival.lock("a")
    helper = await asyncio.create_task(start())
    with pytest.raises(RuntimeError, match="ended"):
        await helper
    assert waiters() == []


@in_loop
async def test_a_collected_task_releases_only_its_own_hold():
    lock = Lock("a", holdfast.SHARE)
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    async with lock:
        with pytest.warns(ResourceWarning):
            await holding(lock)
            gc.collect()
        assert len(tool("locks")) == 1
    assert is_free("a")


@in_loop
async def test_a_generator_closed_after_a_task_was_collected_releases_its_hold():
    async def stream():
        async with Lock("b"):
            yield

    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
    generator = stream()
    await anext(generator)
    with pytest.warns(ResourceWarning):
        await holding(Lock("a"))
        gc.collect()
    await generator.aclose()
    assert tool("locks") == []


def test_closing_a_loop_withdraws_its_requests(rival):
    rival.lock("a")
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    task = loop.create_task(use(Lock("a", robust=True)))
    loop.run_until_complete(until_awaiting(1))
    loop.close()
    assert waiters() == [] and not task.done()
    rival.unlock("a")
    assert not is_marked("a")


@in_loop
async def test_blocking_on_another_tasks_hold_is_a_deadlock():
    task = await holding(Lock("a"))
    pytest.raises(holdfast.Deadlock, Lock("a").acquire)
    pytest.raises(holdfast.Deadlock, Lock("a").acquire, timeout=LONG)
    assert Lock("a").acquire(blocking=False) is False
    assert waiters() == []
    task.cancel()


def test_blocking_is_a_deadlock_through_a_third_party_that_comes_later(rival):
    async def main():
        task = await holding(Lock("a"))
        rival.lock("b")
        third = spawn(lambda: (until_waiting(1), rival.lock("a")))
        pytest.raises(holdfast.Deadlock, Lock("b").acquire)
        task.cancel()
        await asyncio.wrap_future(third)

    spawn(asyncio.run, main()).result(LONG)


@in_loop
async def test_blocking_on_a_stranger_is_no_deadlock(rival):
    task = await holding(Semaphore("s", 2))
    permit = rival.sem_acquire("s", 2)
    assert Semaphore("s", 2).acquire(timeout=0.01) is False
    rival.sem_release("s", permit)
    with Semaphore("s", 2):
        pytest.raises(holdfast.Deadlock, Semaphore("s", 2).acquire, timeout=LONG)
    task.cancel()


def test_awaiting_the_threads_hold_is_a_deadlock():
    async def main():
        assert await Lock("a").acquire_async(0) is False
        with pytest.raises(holdfast.Deadlock):
            await use(Lock("a"))
        await asyncio.gather(use(Lock("b")), use(Lock("b")))

    with Lock("a"):
        asyncio.run(main())


def test_async_with_needs_asyncio():
    with pytest.raises(RuntimeError, match="asyncio"):
        use(Lock("a")).send(None)


def test_a_task_whose_loop_has_moved_is_not_the_old_threads_caller():
    loop, go = asyncio.new_event_loop(), asyncio.Event()
    is_running, may_end = threading.Event(), threading.Event()

    async def work():
        async with Lock("a"):
            loop.stop()
            await go.wait()
            is_running.set()
            may_end.wait(LONG)

    task = loop.create_task(work())
    while is_free("a"):
        loop.run_forever()
    go.set()
    other = spawn(loop.run_until_complete, task)
    assert is_running.wait(LONG)
    try:
        with pytest.raises(RuntimeError, match="asyncio"):
            use(Lock("a")).send(None)
    finally:
        may_end.set()
        other.result(LONG)
        loop.close()


def test_a_task_is_not_the_caller_in_its_fork_child():
    run_python("""
        import asyncio, os, holdfast

        async def enter():
            async with holdfast.Lock("a", timeout=0):
                pass

        async def main():
            await enter()
            if os.fork() == 0:
                try:
                    enter().send(None)
                except RuntimeError as error:
                    os._exit("asyncio" not in str(error))
                finally:
                    os._exit(1)
            assert os.wait()[1] == 0

        asyncio.run(main())
    """)


@in_loop
async def test_a_stopped_daemon_does_not_block_the_loop(daemon):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
        probe.connect(daemon)
        pid = struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    os.kill(pid, signal.SIGSTOP)
    try:
        kept, cancelled = (asyncio.create_task(use(Lock("a"))) for _ in range(2))
        for _ in range(100):
            await asyncio.sleep(0)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        assert not kept.done()
    finally:
        os.kill(pid, signal.SIGCONT)
    await kept


@in_loop
async def test_every_task_hears_of_a_missing_daemon(tmp_path):
    lock = Lock("a", socket=tmp_path / "none")
    errors = await asyncio.gather(use(lock), use(lock), return_exceptions=True)
    assert [type(error) for error in errors] == [holdfast.Unavailable] * 2


def test_many_tasks_need_few_descriptors(monkeypatch):
    with private_daemon("max_sessions=4000") as path:
        monkeypatch.setenv("HOLDFAST_SOCKET", path)
        run_python("""
            import asyncio, holdfast, json, resource, subprocess

            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
            inside = set()

            async def work(key):
                async with holdfast.Lock(key):
                    assert key not in inside
                    inside.add(key)
                    await asyncio.sleep(0)
                    inside.remove(key)

            def count(command):
                return len(json.loads(subprocess.check_output(["holdfast", command, "--json"])))

            async def main():
                with holdfast.Session() as gate:
                    for key in range(100):
                        gate.lock(key)
                    tasks = asyncio.gather(*(work(number % 100) for number in range(2000)))
                    while not tasks.done() and await asyncio.to_thread(count, "locks") < 2100:
                        pass
                await tasks
                while count("sessions") > 20:
                    pass

            asyncio.run(main())
        """)
