"""Threads as holders."""

import os
import subprocess
import threading
import time

import pytest
from support import LONG, in_thread, is_free, is_marked, spawn, tool, until, until_waiting, waiters

import holdfast
from holdfast import Lock
from holdfast._pytest_plugin import private_daemon


def test_holds_are_counted():
    lock = Lock("a")
    assert lock.acquire() is True and lock.acquire(blocking=False) is True
    lock.release()
    assert not is_free("a")
    lock.release()
    assert is_free("a")
    pytest.raises(RuntimeError, lock.release)


def test_threads_do_not_share_a_hold():
    lock = Lock("a")
    with lock:
        assert in_thread(lock.acquire, False) is False
        assert in_thread(lock.acquire, True, 0.01) is False
        pytest.raises(RuntimeError, in_thread, lock.release)


def test_threads_exclude_each_other():
    lock, total = Lock("a"), 0

    def add():
        nonlocal total
        for _ in range(100):
            with lock:
                seen = total
                time.sleep(0)
                total = seen + 1

    others = [spawn(add) for _ in range(5)]
    add()
    for other in others:
        other.result(LONG)
    assert total == 600


def test_modes():
    with Lock("a", holdfast.SHARE):
        assert is_free("a", holdfast.SHARE) and not is_free("a")


@pytest.mark.parametrize("timeout", [0, 0.02])
def test_a_timeout_names_the_holder(rival, timeout):
    rival.lock("a")
    began = time.monotonic()
    with pytest.raises(TimeoutError, match="rival") as caught, Lock("a", timeout=timeout):
        pass
    assert time.monotonic() - began >= timeout
    assert caught.type is holdfast.Timeout and isinstance(caught.value, holdfast.Error)


def test_the_constructors_timeout_is_not_acquires(rival):
    rival.lock("a")
    releaser = spawn(lambda: (until_waiting(1), rival.unlock("a")))
    assert Lock("a", timeout=0).acquire()
    Lock("a").release()
    releaser.result(LONG)


def test_a_deadlock_has_a_victim():
    barrier = threading.Barrier(2, timeout=LONG)

    def take(first, second):
        try:
            with Lock(first):
                barrier.wait()
                with Lock(second):
                    return "done"
        except holdfast.Deadlock:
            return "victim"

    other = spawn(take, "a", "b")
    assert {take("b", "a"), other.result(LONG)} == {"done", "victim"}


def test_an_operator_can_cancel(rival):
    rival.lock("a")
    waiter = spawn(Lock("a").acquire)
    until_waiting(1)
    subprocess.run(["holdfast", "cancel", str(waiters()[0]["session"])], check=True)
    pytest.raises(holdfast.Canceled, waiter.result, LONG)


def test_a_thread_that_ends_gives_up_and_marks():
    def forget():
        Lock("plain").acquire()
        Lock("robust", robust=True).acquire()
        Lock("read", holdfast.SHARE, robust=True).acquire()
        Lock("released", robust=True).acquire()
        Lock("released").release()
        Lock("released").acquire()

    with pytest.warns(ResourceWarning, match="forgetful"):
        thread = threading.Thread(target=forget, name="forgetful")
        thread.start()
        thread.join()
    assert is_free("plain")
    assert not any(map(is_marked, ["plain", "read", "released"]))
    with Lock("robust", robust=True) as held:
        assert held.abandoned
        held.mark_consistent()
    assert not is_marked("robust")
    pytest.raises(RuntimeError, held.mark_consistent)


def test_a_holder_has_a_session_only_while_it_holds():
    def use():
        with Lock("a"):
            return tool("locks")[0]["session"]

    assert len({use(), in_thread(use), in_thread(use)}) == 1


def test_listings_name_the_thread():
    with Lock("a"):
        assert tool("locks")[0]["label"].endswith(" MainThread")


def test_a_full_daemon_names_the_setting():
    with private_daemon("max_sessions=1") as socket, Lock("a", socket=socket):
        with pytest.raises(holdfast.Full, match="max_sessions"):
            in_thread(Lock("b", socket=socket).acquire)


def test_a_holder_learns_of_a_lost_table_and_recovers(daemon):
    def is_lost():
        try:
            with Lock("b"):
                return False
        except holdfast.Lost:
            return True

    with pytest.raises(holdfast.Lost), Lock("a"):
        with open(os.path.join(os.path.dirname(daemon), "table"), "r+b") as table:
            table.write(bytes(8))
        until(is_lost)
    with Lock("a"):
        assert not is_free("a")


def test_greenlets_are_refused():
    greenlet = pytest.importorskip("greenlet", reason="needs greenlet").greenlet
    lock = Lock("a")
    with lock:
        for call in lock.acquire, lock.release, lock.__enter__, lock.acquire_async:
            with pytest.raises(RuntimeError, match="greenlet"):
                greenlet(call).switch()
        assert not greenlet(is_free).switch("a")
