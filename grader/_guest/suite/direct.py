"""Calling test functions without pytest's session, where that would only have called them.

Most of a job's time goes on collection and hooks. The reference's run, which is always pytest's,
says whether every test is a plain function that needs no fixture, and with what it is called.
"""

import functools
import importlib
import logging
import os
import sys
import types
import unittest
import warnings
from typing import Any

import pytest
from _pytest.mark import ParameterSet

from .. import patches
from ..events import Event
from ..wire import Message
from .bytecode import Cache
from .reporter import Reporter

_MARKS_THAT_ACT = {"skipif", "xfail", "filterwarnings", "usefixtures"}
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


def address(family: list[Any]) -> Message | None:
    """How to reach a function's tests directly, if that gives the very calls that pytest makes."""
    first = family[0]
    if type(first) is not pytest.Function or first.cls is not None:
        return None
    given = [getattr(getattr(item, "callspec", None), "params", {}) for item in family]
    calls = _calls(vars(first.module).get(first.originalname)) or []
    same = len(calls) == len(given) and all(
        {*call} == {*params} == {*item.fixturenames}
        and all(call[name] is params[name] for name in call)
        and not any(mark.name in _MARKS_THAT_ACT for mark in item.iter_markers())
        for item, call, params in zip(family, calls, given, strict=True)
    )
    if not same:
        return None
    return {
        "file": first.nodeid.partition("::")[0],
        "module": first.module.__name__,
        "name": first.originalname,
    }


def run(reporter: Reporter, compiled: Cache, families: list[Message], wanted: set[str]) -> bool:
    """Returns False, having run no test, if the submission has changed which tests there are."""
    tests = []
    modules: dict[str, Any] = {}
    logging.root.addHandler(silent := logging.NullHandler())  # As pytest prints no record.
    patches.on_undo(logging.root.removeHandler, silent)
    for family in families:
        if not wanted.isdisjoint(family["tests"]):
            if family["file"] not in modules:
                modules[family["file"]] = _load(
                    reporter, compiled, family["file"], family["module"]
                )
            if (module := modules[family["file"]]) is not None:
                function = vars(module).get(family["name"])
                if len(calls := _calls(function) or []) != len(family["tests"]):
                    return False
                tests += [
                    (name, function, call)
                    for name, call in zip(family["tests"], calls, strict=True)
                    if name in wanted
                ]
    reporter.collected()
    for name, function, arguments in tests:
        if not reporter.run(name, functools.partial(_call, reporter, name, function, arguments)):
            break
    return True


def _load(reporter: Reporter, compiled: Cache, file: str, name: str) -> Any:
    reporter.events.send(Event.COLLECTING, file.encode())
    root, parts = reporter.explainer.sources.layout.problem, file.split("/")
    sys.path.insert(0, os.path.join(root, *parts[: -1 - name.count(".")]))
    try:
        with warnings.catch_warnings(record=True):
            loaded = _import(name, os.path.join(root, *parts), compiled)
    except BaseException as error:
        reporter.loaded(file, error)
        return None
    reporter.loaded(file, None)
    return loaded


def _import(name: str, path: str, compiled: Cache) -> types.ModuleType:
    """Where the file and its code are known, there is no need to search for them."""
    if "." in name or name in sys.modules or (code := compiled.code(path)) is None:
        return importlib.import_module(name)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _calls(function: Any) -> list[dict[str, Any]] | None:
    """The arguments that its `parametrize` marks give, in pytest's order."""
    if not callable(function):
        return None
    calls: list[dict[str, Any]] = [{}]
    for mark in getattr(function, "pytestmark", ()):
        if mark.name == "parametrize":
            if (
                len(mark.args) != 2
                or mark.kwargs.keys() - {"ids"}
                or type(mark.args[1]) not in (list, tuple, range)
            ):
                return None
            names, rows = mark.args
            single = isinstance(names, str) and "," not in names
            names = (
                [n.strip() for n in names.split(",") if n.strip()]
                if isinstance(names, str)
                else names
            )
            values = [
                row.values if type(row) is ParameterSet else (row,) if single else row
                for row in rows
            ]
            if any(type(row) not in (list, tuple) or len(row) != len(names) for row in values):
                return None
            calls = [call | dict(zip(names, row, strict=True)) for call in calls for row in values]
    return calls


def _call(reporter: Reporter, name: str, function: Any, arguments: dict[str, Any]) -> None:
    reporter.watch_comparisons()
    try:
        with (
            warnings.catch_warnings(record=True),
            reporter.body_of(name, function, arguments, None),
        ):
            if function(**arguments) is not None:
                raise pytest.PytestReturnNotNoneWarning
    except _SKIPS as skipped:
        reporter.skip = f"Skipped: {skipped}"
    except BaseException as error:
        reporter.failures.append(reporter.explainer.explain(error))
