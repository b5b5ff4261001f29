"""What a suite changes in its process for one job, kept so that it can be put back."""

import contextlib
from collections.abc import Callable
from typing import Any

_made = contextlib.ExitStack()


def replace(owner: object, name: str, value: object) -> None:
    _made.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def on_undo(step: Callable[..., object], *arguments: Any) -> None:
    _made.callback(step, *arguments)


def undo() -> None:
    _made.close()
