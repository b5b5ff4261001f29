"""Solutions that do none of the work: a constant, or the input given back."""

import ast
from collections.abc import Iterable, Iterator

from grader._code.mutants.source import Mutant, Source, shape
from grader._core import syntax
from grader._core.problems import Files

_PLAIN_CONSTANTS = ("None", "True", "False", "0", "1", "''", "[]", "{}")
_MOST_EXPECTED = 2

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def lazy_functions(source: Source, tests: Iterable[ast.Module]) -> Iterator[Mutant]:
    """All the constants for a function count as one mutant, or they would swell the score."""
    nodes = [node for tree in tests for node in syntax.walk(tree)]
    for function, parameters in _public_functions(source.tree):
        if source.is_left_alone(function.lineno):
            continue
        constants = (*_expected_of(function.name, nodes)[:_MOST_EXPECTED], *_PLAIN_CONSTANTS)
        for kind, values in (("lazy: a constant", constants), ("lazy: its input", parameters)):
            versions = [_returning(source, function, value) for value in dict.fromkeys(values)]
            if versions and shape(source.code) not in map(shape, filter(None, versions)):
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


def _returning(source: Source, function: _Function, value: str) -> bytes | None:
    has_a_docstring = ast.get_docstring(function) is not None
    return source.with_text(function.body[has_a_docstring], function.body[-1], f"return {value}")


def _expected_of(name: str, nodes: Iterable[ast.AST]) -> list[str]:
    """The literals that tests compare a call of it with."""
    found = []
    for node in nodes:
        match node:
            case (
                ast.Compare(left=one, ops=[ast.Eq() | ast.Is()], comparators=[other])
                | ast.Call(func=ast.Attribute(attr="assertEqual"), args=[one, other, *_])
            ):
                for call, value in ((one, other), (other, one)):
                    if _calls(call, name) and _is_a_literal(value):
                        found.append(ast.unparse(value))
    return [*dict.fromkeys(found)]


def _calls(node: ast.expr, name: str) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
            return called == name
    return False


def _is_a_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return False
    return True
