"""Signal handlers during a wait of the main thread."""

import _thread
import asyncio
import contextlib
import signal
import threading

import pytest
from support import LONG, is_free, spawn, until_waiting, waiters

from holdfast import Lock


@pytest.fixture
def handle():
    before = signal.getsignal(signal.SIGUSR1)
    yield lambda handler: signal.signal(signal.SIGUSR1, lambda *_: handler())
    signal.signal(signal.SIGUSR1, before)


def signal_main():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("send", [signal_main, lambda: _thread.interrupt_main(signal.SIGUSR1)])
def test_a_handler_that_raises_ends_the_wait(rival, handle, send):
    handle(interrupt)
    rival.lock("a")
    spawn(lambda: (until_waiting(1), send()))
    with pytest.raises(KeyboardInterrupt), Lock("a"):
        pass
    assert waiters() == []
    assert Lock("a").acquire(timeout=0.01) is False


def test_a_grant_that_races_the_handler_is_undone(rival, handle):
    def grant_and_interrupt():
        rival.unlock("a")
        until_waiting(0)
        interrupt()

    handle(grant_and_interrupt)
    rival.lock("a")
    spawn(lambda: (until_waiting(1), signal_main()))
    pytest.raises(KeyboardInterrupt, Lock("a").acquire)
    assert is_free("a")


def test_a_handler_that_returns_keeps_the_place(rival, handle):
    order, handled = [], threading.Event()

    def take(name):
        with Lock("a"):
            order.append(name)

    def direct():
        until_waiting(1)
        second = spawn(take, "second")
        until_waiting(2)
        signal_main()
        assert handled.wait(LONG)
        until_waiting(2)
        rival.unlock("a")
        second.result(LONG)

    handle(handled.set)
    rival.lock("a")
    director = spawn(direct)
    take("first")
    director.result(LONG)
    assert order == ["first", "second"]


def test_a_handler_cannot_make_a_second_request(rival, handle):
    def misuse():
        pytest.raises(RuntimeError, Lock("c").acquire)
        pytest.raises(RuntimeError, Lock("b").release)
        rival.unlock("a")

    handle(misuse)
    rival.lock("a")
    spawn(lambda: (until_waiting(1), signal_main()))
    with Lock("b"), Lock("a"):
        assert not is_free("b")


def test_no_moment_of_a_with_statement_leaks():
    lock, before = Lock("a"), signal.signal(signal.SIGALRM, lambda *_: interrupt())
    try:
        for turn in range(2000):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, (20 + turn % 50) / 1e6)
                for _ in range(10**8):
                    with lock:
                        turn += 1
            pytest.raises(RuntimeError, lock.release)
    finally:
        signal.signal(signal.SIGALRM, before)


def test_no_moment_of_an_async_with_statement_leaks():
    async def main():
        async with lock:
            pass
        for turn in range(2000):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, (20 + turn % 50) / 1e6)
                for _ in range(10**8):
                    async with lock:
                        turn += 1
            pytest.raises(RuntimeError, lock.release)

    lock, before = Lock("a"), signal.signal(signal.SIGALRM, lambda *_: interrupt())
    try:
        asyncio.run(main())
    finally:
        signal.signal(signal.SIGALRM, before)


def test_an_exit_stack_holds_until_it_is_closed():
    with pytest.raises(KeyboardInterrupt), contextlib.ExitStack() as stack:
        stack.enter_context(Lock("a"))
        assert not is_free("a")
        interrupt()
    assert is_free("a")
