"""The constructors, and the errors for bad input."""

import copy
import os
import pickle
import subprocess
import threading
import weakref

import pytest
from support import in_thread, is_free, tool

import holdfast
from holdfast import Lock, Semaphore
from holdfast._pytest_plugin import private_daemon


def test_wrong_types_and_values():
    for key in None, 1.5, True, bytearray(b"a"), ("a",):
        pytest.raises(TypeError, Lock, key)
    for key in "", b"", "a" * 4097, "é" * 2049, "a\0b", "\ud800", -1, 2**64:
        pytest.raises(ValueError, Lock, key)
    for options in {"mode": "share"}, {"mode": True}, {"timeout": "1"}, {"socket": 1}:
        pytest.raises(TypeError, Lock, "a", **options)
    for options in (
        {"mode": 0}, {"mode": 9}, {"timeout": -1}, {"timeout": float("nan")}, {"socket": ""},
        {"mode": holdfast.ROW_EXCLUSIVE, "robust": True},
    ):
        pytest.raises(ValueError, Lock, "a", **options)
    for limit in 0, -1, 65537:
        pytest.raises(ValueError, Semaphore, "a", limit)
    pytest.raises(TypeError, Semaphore, "a", 2.0)
    pytest.raises(ValueError, Lock("a").acquire_async, -1)


def test_the_extremes_are_keys():
    for key in "a" * 4096, b"\0\xff", 0, 2**64 - 1:
        with Lock(key):
            assert not is_free(key)


@pytest.mark.parametrize(
    "arguments", [(False, 1), (True, -2), (True, 1e100), (True, float("nan")), (True, None)]
)
def test_acquire_refuses_what_rlock_does(arguments):
    with pytest.raises(Exception) as expected:
        threading.RLock().acquire(*arguments)
    pytest.raises(expected.type, Lock("a").acquire, *arguments)


def test_keys_are_those_of_the_tool():
    with Lock("né"), Lock(7):
        assert not is_free("né".encode())
        assert is_free("7")
        assert subprocess.run(["holdfast", "run", "-n", "né", "true"]).returncode != 0


def test_a_key_outlives_the_string_it_was_made_from():
    locks = [Lock(f"account/{number}") for number in range(100)]
    with locks[17]:
        assert [number for number in range(100) if not is_free(f"account/{number}")] == [17]


def test_dropping_a_lock_releases_nothing():
    lock = Lock("a")
    reference = weakref.ref(lock)
    lock.acquire()
    del lock
    assert reference() is None and not is_free("a")
    Lock("a").release()
    assert is_free("a")


def test_pickling_keeps_every_argument(daemon, rival, monkeypatch):
    lock = Lock("a", holdfast.SHARE, timeout=0.007, robust=True, socket=daemon)
    monkeypatch.setenv("HOLDFAST_SOCKET", "/nonexistent/socket")
    rival.lock("a")
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        twin = pickle.loads(pickle.dumps(lock, protocol))
        assert repr(twin) == repr(lock) and twin.__reduce__() == lock.__reduce__()
    with pytest.raises(holdfast.Timeout), copy.deepcopy(lock):
        pass


def test_a_missing_daemon_is_explained(tmp_path):
    with pytest.raises(holdfast.Unavailable, match="holdfastd"):
        Lock("a", socket=tmp_path / "none").acquire()


def test_spellings_of_a_socket_are_one_holder(daemon, tmp_path):
    (tmp_path / "link").symlink_to(os.path.dirname(daemon))
    with Lock("a"), Lock("a", socket=daemon, timeout=0):
        with Lock("a", socket=tmp_path / "link" / "socket", timeout=0):
            assert len(tool("locks")) == 1


def test_daemons_are_apart():
    with private_daemon() as other, Lock("a", socket=other):
        assert is_free("a")
        assert not in_thread(Lock("a", socket=other).acquire, False)


def test_a_hold_is_released_where_it_was_taken(daemon, monkeypatch):
    with Lock("a"):
        monkeypatch.setenv("HOLDFAST_SOCKET", "/nonexistent/socket")
    monkeypatch.setenv("HOLDFAST_SOCKET", daemon)
    assert is_free("a")
