"""Forks, deaths and interpreter shutdown."""

import multiprocessing

import pytest
from support import LONG, is_free, is_marked, run_python

from holdfast import Lock


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_worker_process_is_another_holder(method):
    lock = Lock("a")
    with lock, multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(Lock.acquire, (lock, False)) is False
        pytest.raises(RuntimeError, pool.apply, Lock.release, (lock,))
        assert pool.apply(Lock.acquire, (Lock("b"), True, LONG)) is True
        assert not is_free("a") and not is_free("b")


def test_a_fork_child_leaves_its_parents_blocks():
    result = run_python("""
        import holdfast, os, sys, threading

        lock, session = holdfast.Lock("a", robust=True), holdfast.Session()
        session.lock("b")
        threading.Thread(target=holdfast.Lock("b").acquire, daemon=True).start()
        with holdfast.transaction(), lock:
            if os.fork() == 0:
                assert not lock.acquire(False)
                with holdfast.Lock("c"):
                    session.close()
                sys.exit(7)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
            assert not holdfast.Lock("b").acquire(False)
        os._exit(0)
    """, "-Werror::ResourceWarning", "-Wignore::DeprecationWarning")
    assert result.stderr == "" and not is_marked("a")


def test_a_child_that_is_forked_in_a_task_can_run_its_own_loop():
    run_python("""
        import asyncio, holdfast, multiprocessing

        async def use(key):
            async with holdfast.Lock(key):
                await asyncio.sleep(0.001)

        async def contend(key):
            await asyncio.gather(use(key), use(key), use(key))

        async def main():
            await contend("a")
            async with holdfast.Lock("a"):
                context = multiprocessing.get_context("fork")
                child = context.Process(target=lambda: asyncio.run(contend("b")))
                child.start()
                child.join()
                assert child.exitcode == 0
            await contend("a")

        asyncio.run(main())
    """)


def test_a_program_that_exits_holding_warns_and_marks():
    result = run_python('import holdfast; holdfast.Lock("a", robust=True).acquire()', "-Wdefault")
    assert result.stderr.count("ResourceWarning: \"python MainThread\"") == 1
    assert is_marked("a")


def test_locks_work_through_shutdown():
    result = run_python("""
        import atexit, os, threading

        def use(lock, name, write=os.write):
            with lock:
                write(1, name)

        atexit.register(lambda: use(lock, b"atexit "))
        import holdfast

        class Last:
            def __del__(self, use=use, lock=holdfast.Lock("a")):
                use(lock, b"finalizer")

        def churn():
            for _ in range(10**7):
                with holdfast.Lock("b"):
                    pass

        lock, last = holdfast.Lock("a"), Last()
        for _ in range(3):
            threading.Thread(target=exec, args=(churn.__code__, {"holdfast": holdfast}),
                             daemon=True).start()
    """, "-Xdev")
    assert (result.stdout, result.stderr) == ("atexit finalizer", "")


def test_importing_is_light_and_can_be_repeated():
    run_python("""
        import holdfast, sys

        with holdfast.Lock("a"):
            assert "asyncio" not in sys.modules
            first = holdfast
            for name in [name for name in sys.modules if name.startswith("holdfast")]:
                del sys.modules[name]
            import holdfast
            assert holdfast is not first and holdfast.Timeout is first.Timeout
            with holdfast.Lock("a", timeout=0):
                pass
    """)


def test_leaving_a_parents_block_costs_a_child_no_hold_of_its_own():
    run_python("""
        import os, holdfast
        lock = holdfast.Lock("a", holdfast.SHARE)
        with lock:
            child = os.fork()
            if child == 0:
                lock.acquire()
        if child == 0:
            lock.release()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """)
