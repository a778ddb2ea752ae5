"""The names under which `holdfast locks` and error messages show this process's holders."""

from __future__ import annotations

import os
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio


def program() -> str:
    arguments: list[str] = getattr(sys, "argv", None) or [""]
    directory, name = os.path.split(arguments[0])
    if name == "__main__.py":
        name = os.path.basename(directory)
    return "python" if name in ("", "-", "-c", "-m") else name


_PROGRAM = program()


def label(task: asyncio.Task[object] | None) -> str:
    """The label of a task or, for None, of the calling thread."""
    return f"{_PROGRAM} {threading.current_thread().name if task is None else task.get_name()}"
