"""Cluster keys, on a real etcd and two hosts."""

import asyncio
import contextlib
import ctypes
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import LONG, spawn, tool, until

import holdfast
from holdfast._pytest_plugin import private_daemon


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def reserved_url():
    """Only a listener that asks for the port by number can get it."""
    with socket.socket() as reservation:
        reservation.bind(("127.0.0.1", 0))
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield f"http://127.0.0.1:{reservation.getsockname()[1]}"


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    program = shutil.which("etcd", path=f"{os.getcwd()}/tools:{os.environ['PATH']}")
    if program is None or shutil.which("holdfast-etcd") is None:
        pytest.skip("needs holdfast-etcd, and etcd: run tests/cluster/unpack-etcd BUILD-DIR")
    with reserved_url() as url, reserved_url() as peer, running(
        program, f"--data-dir={tmp_path_factory.mktemp('etcd')}",
        f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}", "--heartbeat-interval=20", "--election-timeout=200",
    ):
        yield url


@pytest.fixture
def start_host(etcd, tmp_path):
    def is_in_touch(path):
        command = ["holdfast", "cluster", "--socket", path]
        return subprocess.run(command, capture_output=True).returncode == 0

    def start(name, ttl="60s"):
        path = stack.enter_context(private_daemon())
        keeper = stack.enter_context(running(
            "holdfast-etcd", "--config=/dev/null", f"--socket={path}", f"--set=endpoints={etcd}",
            f"--set=prefix=/{tmp_path.name}", f"--set=host={name}", f"--set=ttl={ttl}",
            f"--set=state_dir={tmp_path / name}",
        ))
        until(lambda: is_in_touch(path))
        return SimpleNamespace(socket=path, keeper=keeper)

    with contextlib.ExitStack() as stack:
        yield start


def lock_on(host, **options):
    return holdfast.Lock("leader", cluster=True, socket=host.socket, **options)


def test_hosts_exclude_each_other_and_tokens_rise(start_host):
    a, b = start_host("a"), start_host("b")
    with lock_on(a) as first:
        token = first.token
        with lock_on(a) as again:
            assert again.token == token > 0
        assert not lock_on(b).acquire(blocking=False)
        with pytest.raises(holdfast.Timeout, match="leader"), lock_on(b, timeout=0.05):
            pass
        with holdfast.Lock("leader", timeout=0, socket=a.socket) as ordinary:
            assert ordinary.token is None
    with holdfast.Session(b.socket) as session:
        assert session.lock("leader", cluster=True, timeout=LONG).token > token
        with pytest.raises(RuntimeError):
            session.unlock("leader")
        session.unlock("leader", cluster=True)
    assert first.token == token


def test_the_loop_runs_while_a_task_waits_for_its_host(start_host):
    a = start_host("a")

    async def take(lock):
        async with lock as held:
            return held.token

    async def fill_the_pool():
        async with holdfast.Lock("any", holdfast.SHARE, socket=a.socket):
            await asyncio.sleep(0.01)

    async def main():
        await asyncio.gather(*(fill_the_pool() for _ in range(3)))
        a.keeper.send_signal(signal.SIGSTOP)
        os.waitpid(a.keeper.pid, os.WUNTRACED)
        waiter, canceled, trier = (
            asyncio.create_task(take(lock_on(a, timeout=timeout))) for timeout in (None, None, 0)
        )
        await asyncio.sleep(0)
        # A try that blocked the loop would have ended by now, for want of an answer.
        assert not trier.done()
        trier.cancel()
        await asyncio.sleep(0.02)
        canceled.cancel()
        await asyncio.wait([canceled, trier])
        assert canceled.cancelled() and not waiter.done()
        a.keeper.send_signal(signal.SIGCONT)
        assert await asyncio.wait_for(waiter, LONG) > 0

    asyncio.run(main())


def test_a_hold_lapses_for_good_when_its_host_goes_silent(start_host):
    a, b = start_host("a", ttl="1s"), start_host("b", ttl="10s")
    with lock_on(a) as old:
        a.keeper.send_signal(signal.SIGSTOP)
        with lock_on(b, timeout=LONG) as new:
            assert new.token > 0
            with pytest.raises(holdfast.Lapsed):
                old.token
        a.keeper.send_signal(signal.SIGCONT)
        with pytest.raises(holdfast.Lapsed):
            lock_on(a).acquire()
    assert lock_on(a).acquire(timeout=LONG)
    lock_on(a).release()


@pytest.mark.parametrize("ends_with_transaction", [False, True])
def test_an_ended_hold_does_not_lend_the_next_ones_token(start_host, ends_with_transaction):
    with holdfast.Session(start_host("a").socket) as session:
        with session.transaction() if ends_with_transaction else contextlib.nullcontext():
            old = session.lock("leader", cluster=True)
            token = old.token
            if not ends_with_transaction:
                session.unlock("leader", cluster=True)
        assert session.lock("leader", cluster=True).token > token
        assert old.token == token


def test_nor_does_one_of_an_earlier_with_block(start_host):
    lock = lock_on(start_host("a"))
    with lock as old:
        token = old.token
    with lock as new:
        assert old.token == token < new.token


def test_a_hold_follows_its_token_when_its_holder_gains_a_mode(start_host):
    a = start_host("a")
    with lock_on(a) as outer:
        token = outer.token
        with lock_on(a):
            pass
        with lock_on(a, mode=holdfast.SHARE) as inner:
            assert inner.token > token
        assert outer.token == inner.token


def has_lapsed(held):
    try:
        return held.token is None
    except holdfast.Lapsed:
        return True


def test_a_lapse_shows_while_the_holder_awaits_another_lock(start_host):
    a = start_host("a", ttl="1s")

    async def main(rival):
        witness = rival.lock("witness", cluster=True)
        rival.lock("busy")
        async with lock_on(a) as held:
            waiter = asyncio.create_task(holdfast.Lock("busy", socket=a.socket).acquire_async())
            await asyncio.sleep(0)
            a.keeper.send_signal(signal.SIGSTOP)
            until(lambda: has_lapsed(witness))
            shows = has_lapsed(held)
            waiter.cancel()
            await asyncio.wait([waiter])
        assert shows

    with holdfast.Session(a.socket) as rival:
        asyncio.run(main(rival))


def test_a_hold_that_lapses_before_its_thread_has_the_gil_never_has_none_for_a_token(start_host):
    a = start_host("a", ttl="1s")
    listing = f"holdfast locks --json --socket {a.socket}"
    run_with_gil = ctypes.PyDLL(None).system

    def take():
        with lock_on(a, timeout=LONG) as held:
            return held

    with holdfast.Session(a.socket) as rival, contextlib.ExitStack() as stack:
        witness = rival.lock("witness", cluster=True)
        rival.lock("leader", cluster=True)
        taker = spawn(take)
        until(lambda: not all(row["granted"] for row in tool("locks", "--socket", a.socket)))
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(LONG)
        rival.unlock("leader", cluster=True)
        run_with_gil(f"while {listing} | grep -q 'granted.: *false'; do :; done".encode())
        run_with_gil(f"kill -STOP {a.keeper.pid}".encode())
        while not has_lapsed(witness):
            pass
    with pytest.raises(holdfast.Lapsed):
        taker.result(LONG).token


def test_a_blocking_wait_for_a_tasks_key_is_a_deadlock_even_during_a_recall(start_host):
    a, b = start_host("a"), start_host("b")

    async def block():
        lock_on(a).acquire(timeout=LONG)

    async def main():
        async with lock_on(a):
            remote = spawn(lambda: lock_on(b).acquire() and lock_on(b).release())
            until(lambda: tool("cluster", "--socket", a.socket)["keys"][0]["recalled"])
            with pytest.raises(holdfast.Deadlock):
                await asyncio.create_task(block())
        remote.result(LONG)

    asyncio.run(main())


def test_a_host_in_no_cluster_does_not_fall_back():
    with pytest.raises(holdfast.Unavailable, match="holdfast-etcd"):
        holdfast.Lock("leader", cluster=True).acquire()


def test_the_description_is_checked_and_pickled():
    with pytest.raises(TypeError, match="str or bytes"):
        holdfast.Lock(7, cluster=True)
    with pytest.raises(ValueError, match="1024"):
        holdfast.Lock("x" * 1025, cluster=True)
    with pytest.raises(ValueError, match="robust"):
        holdfast.Lock("x", cluster=True, robust=True)
    copy = pickle.loads(pickle.dumps(holdfast.Lock(b"x" * 1024, cluster=True)))
    assert repr(copy).endswith("EXCLUSIVE mode, cluster>")
