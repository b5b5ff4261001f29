"""Packages that only some features need."""

import importlib.util
from collections.abc import Mapping

from grader._core.errors import InputError


def require(feature: str, extra: str, packages: Mapping[str, str]) -> None:
    """`packages` are by the module that each provides."""
    if missing := [name for module, name in packages.items() if not _is_installed(module)]:
        raise InputError(
            f"{feature}: needs the `{extra}` extra. Install it with: "
            f"python -m pip install {' '.join(missing)}"
        )


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # Nor is its parent.
        return False
