"""Packages that only some features need."""

import importlib.util

from grader._core.errors import InputError


def require(feature: str, extra: str, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"{feature}: needs the `{extra}` extra. Install it with: "
            f"python -m pip install {' '.join(missing)}"
        )
