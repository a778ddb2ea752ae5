"""Semaphore."""

import asyncio
import contextlib
import pickle

import pytest
from support import in_thread, is_free, tool

import holdfast
from holdfast import Semaphore


def test_the_lowest_free_permit_is_taken(rival):
    gpu = pickle.loads(pickle.dumps(Semaphore("gpu", 3, timeout=0.01)))
    assert rival.sem_acquire("gpu", 3) == 0
    with gpu as first, gpu as second:
        assert (first, second) == (1, 2) and is_free("gpu")
        assert in_thread(gpu.acquire, False) is False
        pytest.raises(holdfast.Timeout, in_thread, gpu.__enter__)
        pytest.raises(RuntimeError, in_thread, gpu.release)
    pytest.raises(RuntimeError, gpu.release)


def test_release_gives_up_the_latest_permit_of_its_key(rival):
    a, b = Semaphore("a", 2), Semaphore("b", 1)
    assert a.acquire() is True and a.acquire() and b.acquire()
    a.release()
    assert rival.sem_acquire("a", 2, timeout=0) == 1
    pytest.raises(holdfast.Timeout, rival.sem_acquire, "b", 1, timeout=0)
    a.release()
    b.release()


def test_a_block_gives_up_its_own_permit_whichever_ends_first(rival):
    gpu = Semaphore("gpu", 2)

    def stream():
        with gpu as number:
            yield number

    first, second = stream(), stream()
    assert (next(first), next(second)) == (0, 1)
    first.close()
    assert rival.sem_acquire("gpu", 2, timeout=0) == 0
    second.close()


def test_so_does_an_awaited_block(rival):
    gpu = Semaphore("gpu", 2)

    async def stream():
        async with gpu as number:
            yield number

    async def main():
        first, second = stream(), stream()
        rival.sem_acquire("gpu", 2)
        rival.sem_acquire("gpu", 2)
        asyncio.get_running_loop().call_soon(rival.sem_release, "gpu", 0)
        assert await anext(first) == 0
        rival.sem_release("gpu", 1)
        assert await anext(second) == 1
        await first.aclose()
        assert rival.sem_acquire("gpu", 2, timeout=0) == 0
        await second.aclose()

    asyncio.run(main())


def test_so_does_an_exit_stack_with_a_semaphore_of_its_own(rival):
    with contextlib.ExitStack() as first, contextlib.ExitStack() as second:
        assert first.enter_context(Semaphore("gpu", 2)) == 0
        assert second.enter_context(Semaphore("gpu", 2)) == 1
        first.close()
        assert rival.sem_acquire("gpu", 2, timeout=0) == 0


def test_release_leaves_a_block_its_permit(rival):
    gpu = Semaphore("gpu", 2)
    gpu.acquire()
    with gpu as number:
        gpu.release()
        assert (number, rival.sem_acquire("gpu", 2, timeout=0)) == (1, 0)


def test_no_two_tasks_have_one_number():
    inside, seen = set(), set()

    async def work():
        async with Semaphore("gpu", 3) as number:
            assert number not in inside
            inside.add(number)
            seen.add(number)
            while len(seen) < 3:
                await asyncio.sleep(0)
            inside.remove(number)

    async def main():
        await asyncio.gather(*(work() for _ in range(40)))

    asyncio.run(main())
    assert seen == {0, 1, 2} and tool("locks") == []


def test_a_thread_that_ends_gives_up_its_permits(rival):
    with pytest.warns(ResourceWarning):
        in_thread(Semaphore("a", 1).acquire)
    assert rival.sem_acquire("a", 1, timeout=0) == 0


def test_permits_follow_transactions(rival):
    permits = Semaphore("a", 3)
    with holdfast.transaction():
        with holdfast.transaction():
            permits.acquire()
            permits.acquire()
        with pytest.raises(KeyError), holdfast.transaction():
            permits.acquire()
            raise KeyError
        permits.release()
        assert rival.sem_acquire("a", 3, timeout=0) == 1
    assert rival.sem_acquire("a", 3, timeout=0) == 0
    pytest.raises(RuntimeError, permits.release)
