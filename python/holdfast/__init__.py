"""Locks and semaphores between the tasks, threads and processes of one host, or of a cluster.

    with holdfast.Lock("invoice/1042", timeout=2):
        ...

They need a running holdfastd, and are released if their holder dies.
"""

import atexit as _atexit

from . import _core, _labels  # noqa: F401 (the extension needs _labels, even during shutdown)
from ._core import (
    ACCESS_EXCLUSIVE,
    ACCESS_SHARE,
    EXCLUSIVE,
    ROW_EXCLUSIVE,
    ROW_SHARE,
    SHARE,
    SHARE_ROW_EXCLUSIVE,
    SHARE_UPDATE_EXCLUSIVE,
    Canceled,
    Deadlock,
    Error,
    Full,
    Held,
    Lapsed,
    Lock,
    Lost,
    Semaphore,
    Snapshot,
    Timeout,
    Unavailable,
    transaction,
)
from ._session import Session

__all__ = [
    "Lock", "Semaphore", "transaction", "Held", "Session", "Snapshot",
    "ACCESS_SHARE", "ROW_SHARE", "ROW_EXCLUSIVE", "SHARE_UPDATE_EXCLUSIVE",
    "SHARE", "SHARE_ROW_EXCLUSIVE", "EXCLUSIVE", "ACCESS_EXCLUSIVE",
    "Error", "Timeout", "Deadlock", "Canceled", "Full", "Unavailable", "Lost", "Lapsed",
]

_atexit.register(_core.at_exit)
