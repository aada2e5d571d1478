"""Where the extension module sends notes and progress, on the thread that called it."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

Progress = Callable[[str, int, int], object]

following: ContextVar[Progress | None] = ContextVar("following", default=None)


def note(text: bytes) -> None:
    logging.getLogger("grebe").warning("%s", text.decode(errors="replace"))


def progress(stage: str, done: int, total: int) -> None:
    if (callback := following.get()) is not None:
        callback(stage, done, total)
