"""Sessions that the program manages itself."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from . import _core, _labels


class Session:
    """A holder that is tied to no thread or task. One of them uses it at a time.

    Its calls block the thread while they wait. Closing it releases all that it has.
    """

    __module__ = "holdfast"

    def __init__(
        self,
        socket: str | bytes | os.PathLike[str] | os.PathLike[bytes] | None = None,
        *,
        label: str | None = None,
    ) -> None:
        self._holder = _core.SessionHolder(socket, _labels.program() if label is None else label)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Abort and release everything. Robust keys that are still held are marked."""
        self._holder.close()

    @property
    def id(self) -> int:
        """The number under which `holdfast sessions` lists it."""
        return self._holder.id()

    def lock(
        self,
        key: str | bytes | int,
        mode: int = _core.EXCLUSIVE,
        *,
        timeout: float | None = None,
        robust: bool = False,
        cluster: bool = False,
    ) -> _core.Held:
        """Take a lock, or raise Timeout."""
        lock = _core.Lock(key, mode, timeout=timeout, robust=robust, cluster=cluster)
        return self._holder.acquire(lock)

    def unlock(
        self, key: str | bytes | int, mode: int = _core.EXCLUSIVE, *, cluster: bool = False
    ) -> None:
        """Give up one hold."""
        self._holder.release(_core.Lock(key, mode, cluster=cluster))

    def sem_acquire(
        self, key: str | bytes | int, limit: int, *, timeout: float | None = None
    ) -> int:
        """Take a permit and return its number, or raise Timeout."""
        return self._holder.acquire(_core.Semaphore(key, limit, timeout=timeout))

    def sem_release(self, key: str | bytes | int, permit: int) -> None:
        """Give up the permit with that number."""
        self._holder.release(_core.Semaphore(key, 1), True, permit)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """A block that commits at its end, or aborts if it raises. It nests."""
        transaction = _core.transaction()
        self._holder.acquire(transaction)
        try:
            yield
        except BaseException:
            self._holder.release(transaction, False)
            raise
        self._holder.release(transaction, True)

    def xid(self) -> int:
        """The id of the innermost transaction, which is given one on first use."""
        return self._holder.xid()

    def snapshot(self) -> _core.Snapshot:
        """Take a snapshot. It lasts until the innermost transaction ends, or else the session."""
        return self._holder.snapshot()
