"""Opening sessions for tasks. That takes an answer from the daemon, so a thread does it."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import copy
import threading
import weakref

from ._core import fill_pool


class _Opener:
    """Serves one loop's tasks that lack a session on one socket: in order, a batch at a time."""

    def __init__(self, loop: asyncio.AbstractEventLoop, socket: bytes) -> None:
        self._loop = loop
        self._socket = socket
        self._waiters: collections.deque[asyncio.Future[None]] = collections.deque()
        self._is_running = False

    def add_waiter(self) -> asyncio.Future[None]:
        future = self._loop.create_future()
        self._waiters.append(future)
        if not self._is_running:
            self._is_running = True
            self._loop.call_soon(self._start_batch)
        return future

    def _start_batch(self) -> None:
        while self._waiters and self._waiters[0].done():
            self._waiters.popleft()
        if not self._waiters:
            self._is_running = False
            return
        count = len(self._waiters)
        try:
            threading.Thread(target=self._open, args=(count,), name="holdfast", daemon=True).start()
        except RuntimeError:  # Python starts no thread during shutdown.
            self._open(count)

    def _open(self, count: int) -> None:
        outcome: int | Exception
        try:
            outcome = fill_pool(self._socket, count)
        except Exception as error:
            outcome = error
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._end_batch, outcome)

    def _end_batch(self, outcome: int | Exception) -> None:
        """Wake as many waiters as there are idle sessions, or fail all of them."""
        while self._waiters and outcome != 0:
            future = self._waiters.popleft()
            if future.done():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(copy.copy(outcome))
            else:
                future.set_result(None)
                outcome -= 1
        # The tasks that were just woken run first, and take their sessions.
        self._loop.call_soon(self._start_batch)


# An opener is kept alive by its callbacks and its thread, so only while it has work.
_openers: weakref.WeakValueDictionary[tuple[int, bytes], _Opener] = weakref.WeakValueDictionary()


def wait_for_session(socket: bytes) -> asyncio.Future[None]:
    """A future that is done when the socket's pool has had a session added for the caller."""
    loop = asyncio.get_running_loop()
    opener = _openers.get((id(loop), socket))
    if opener is None:
        opener = _openers[id(loop), socket] = _Opener(loop, socket)
    return opener.add_waiter()
