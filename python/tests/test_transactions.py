"""transaction() and Session."""

import asyncio

import pytest
from support import LONG, is_free, is_marked, spawn, tool, until_waiting

import holdfast
from holdfast import Lock, Session, transaction


def test_transactions_nest():
    with transaction():
        with transaction():
            Lock("committed").acquire()
        with pytest.raises(KeyError), transaction():
            Lock("aborted", robust=True).acquire()
            with pytest.raises(RuntimeError, match="enclosing"):
                Lock("committed").release()
            raise KeyError
        assert not is_free("committed") and not is_marked("aborted")
    assert is_free("committed")


def test_a_transaction_leaves_earlier_holds_alone():
    Lock("kept").acquire()
    Lock("released").acquire()
    with transaction():
        Lock("released").release()
        with Lock("brief"):
            pass
        assert is_free("released") and is_free("brief")
    assert not is_free("kept")
    Lock("kept").release()


def test_each_task_has_its_own_transaction():
    async def inner():
        async with transaction():
            await Lock("inner").acquire_async()

    async def main():
        async with transaction():
            await Lock("outer").acquire_async()
            await asyncio.create_task(inner())
            assert is_free("inner") and not is_free("outer")
        assert is_free("outer")

    asyncio.run(main())


def test_a_session_is_a_holder_in_any_thread():
    with Session(label="mine") as session:
        spawn(session.lock, "a").result(LONG)
        assert [(row["session"], row["label"]) for row in tool("locks")] == [(session.id, "mine")]
        assert not Lock("a").acquire(False)
        session.unlock("a")
        pytest.raises(RuntimeError, session.unlock, "a")
        session.lock("b", robust=True)
    assert is_marked("b")
    pytest.raises(RuntimeError, session.lock, "a")
    session.close()


def test_a_waiting_session_refuses_other_threads(rival):
    rival.lock("a")
    with Session() as session:
        waiter = spawn(session.lock, "a")
        until_waiting(1)
        for call in session.close, session.snapshot, lambda: session.lock("b"):
            pytest.raises(RuntimeError, call)
        rival.unlock("a")
        waiter.result(LONG)


def test_a_session_cannot_wait_for_the_calling_thread(rival):
    with Lock("a"):
        pytest.raises(holdfast.Deadlock, rival.lock, "a")


def test_a_dropped_session_is_closed():
    with pytest.warns(ResourceWarning):
        Session().lock("a")
    assert is_free("a")


def test_snapshots_see_what_had_committed(rival):
    with Session() as reader:
        with pytest.raises(KeyError), rival.transaction():
            aborted = rival.xid()
            raise KeyError
        with rival.transaction():
            committed = rival.xid()
            before = reader.snapshot()
        with reader.transaction():
            after = reader.snapshot()
            assert (after.visible(committed), after.visible(aborted)) == (True, False)
        pytest.raises(RuntimeError, after.visible, committed)
        with before:
            assert before.visible(committed) is False
        pytest.raises(RuntimeError, before.visible, committed)
        last = reader.snapshot()
        pytest.raises(RuntimeError, reader.xid)
    pytest.raises(RuntimeError, last.visible, committed)
