"""Solutions that do none of the work: a constant, or the input given back."""

import ast
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator

from grader._code.mutants.source import Mutant, Source
from grader._core import syntax
from grader._core.problems import Files

_PLAIN_CONSTANTS = ("None", "True", "False", "0", "1", "''", "[]", "{}")
_MOST_EXPECTED = 2
# Fails each test with the first value that the function gives it.
_PROBE = b"""
import functools

def telling(function):
    calls = []
    @functools.wraps(function)
    def told(*args, **kwargs):
        calls.append(function)
        try:
            value = function(*args, **kwargs)
        finally:
            calls.pop()
        if calls:
            return value
        raise Exception(f"returned {value!r}")
    return told
"""
_TOLD = re.compile(r"Exception: returned (.*)")

# Grades a program with files beside it, and gives the failed tests' messages.
Observe = Callable[[bytes, Files], Iterable[str]]
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def lazy_functions(source: Source, observe: Observe) -> Iterator[Mutant]:
    """All the constants for a function count as one mutant, or they would swell the score."""
    for function, parameters in _public_functions(source.tree):
        if source.is_left_alone(function.lineno):
            continue
        constants = (*_returned_by(function, source, observe)[:_MOST_EXPECTED], *_PLAIN_CONSTANTS)
        for kind, values in (("lazy: a constant", constants), ("lazy: its input", parameters)):
            versions = [_returning(source, function, value) for value in dict.fromkeys(values)]
            # A function may rightly do no more than that.
            if versions and ast.unparse(_body(function)[0]) not in (f"return {v}" for v in values):
                yield Mutant(kind, function.lineno, tuple(filter(None, versions)))


def lazy_scripts(files: Files) -> Iterator[Mutant]:
    outputs = (text for name, text in files.items() if name.endswith((".out", ".ans")))
    texts = (*[each.decode(errors="replace") for each in outputs][:_MOST_EXPECTED], "")
    printers = (f"print({text!r}, end='')\n".encode() for text in dict.fromkeys(texts))
    yield Mutant("lazy: a constant", None, tuple(printers))
    yield Mutant("lazy: its input", None, (b"import sys\n\nprint(sys.stdin.read(), end='')\n",))


def _public_functions(tree: ast.Module) -> Iterator[tuple[_Function, tuple[str, ...]]]:
    """Those that return something, with their first parameters."""
    for top in tree.body:
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(node, _Function) and not node.name.startswith("_") and _returns(node):
                names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
                yield node, tuple(name for name in names if name not in ("self", "cls"))[:3]


def _returns(function: _Function) -> bool:
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Return) and node.value)
        for node in syntax.walk(function)
    )


def _body(function: _Function) -> list[ast.stmt]:
    return function.body[ast.get_docstring(function) is not None :]


def _returning(source: Source, function: _Function, value: str) -> bytes | None:
    return source.with_text(_body(function)[0], function.body[-1], f"return {value}")


def _returned_by(function: _Function, source: Source, observe: Observe) -> list[str]:
    """What the tests' calls really get. A suite that a constant passes expects just that."""
    probed = source.with_decorator(function, '__import__("_mutant_probe").telling')
    told = (_TOLD.match(message) for message in observe(probed, {"_mutant_probe.py": _PROBE}))
    return [*dict.fromkeys(each[1] for each in told if each and _is_a_literal(each[1]))]


def _is_a_literal(text: str) -> bool:
    match syntax.tree_of(text):
        case ast.Module(body=[ast.Expr(value=value)]):
            with contextlib.suppress(ValueError, TypeError, RecursionError):
                ast.literal_eval(value)
                return True
    return False
