"""Awaiting a request in an asyncio event loop. The extension imports this on first need."""

from __future__ import annotations

import asyncio
import contextlib
import weakref

from ._core import Poller, Request
from ._opening import wait_for_session


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def interrupt(future: asyncio.Future[None]) -> None:
    """Wake, from any thread, the task that awaits a request whose holder has ended."""
    with contextlib.suppress(RuntimeError):  # The loop is closed.
        future.get_loop().call_soon_threadsafe(_wake, future)


class _Watcher:
    """The reader of one loop's poller.

    Only the loop refers to it, so it goes when the loop is closed. It then withdraws the requests
    of tasks that will never run again, which would otherwise be granted and never released.
    """

    def __init__(self) -> None:
        self.requests: set[Request] = set()
        self.poller = Poller()

    def __call__(self) -> None:
        for future in self.poller.ready():
            _wake(future)

    def __del__(self) -> None:
        while self.requests:
            self.requests.pop().abandon()


_watchers: weakref.WeakValueDictionary[weakref.ref[asyncio.AbstractEventLoop], _Watcher]
_watchers = weakref.WeakValueDictionary()


def _watch(request: Request, future: asyncio.Future[None]) -> set[Request]:
    """Have the future woken for the request's result. Returns the set that it was added to."""
    loop = future.get_loop()
    watcher = _watchers.get(weakref.ref(loop))
    if watcher is None:
        watcher = _Watcher()
        loop.add_reader(watcher.poller.fileno(), watcher)
        _watchers[weakref.ref(loop)] = watcher
    request.watch(watcher.poller, future)
    watcher.requests.add(request)
    return watcher.requests


async def acquire(request: Request) -> object:
    """Take a request to its end. Any exception withdraws it, even if it has just been granted."""
    try:
        result = request.start()
        while result is request and (socket := request.missing_socket()) is not None:
            await wait_for_session(socket)
            result = request.start()
        while result is request:
            future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            watched = _watch(request, future)
            try:
                await future
            finally:
                watched.discard(request)
            result = request.finish()
        return result
    except BaseException:
        request.abandon()
        raise
