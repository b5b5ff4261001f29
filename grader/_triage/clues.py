"""What a failure's text, its change and its test suggest. Each clue is a weighted vote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader._core import wording
from grader._triage import diffs
from grader._triage.failure import Failure

_MACHINE = re.compile(
    r"(?i)connection ?(refused|reset|error)|ECONN\w+|cannot connect|could not (connect|resolve)|"
    r"name or service not known|gaierror|address already in use|EADDRINUSE|no space left|"
    r"file too large|disk quota|read-?only (file|database)|permission ?(denied|error)|"
    r"too many open files|database is locked|resource temporarily unavailable|out of memory|"
    r"(command|executable) not found|not found on PATH|is not installed|No module named|"
    r"Cannot find module|cannot open shared object|certificate verify|unsupported locale|"
    r"No time zone found|service unavailable|bad gateway|too many requests|<frozen os>|"
    r"FileNotFoundError: .{0,60}'/|subprocess\.py:\d+: FileNotFoundError"
)
_PASSING_TROUBLE = re.compile(r"(?i)locked|reset|temporarily|in use|too many requests|unavailable")
_LOCATOR = re.compile(
    r"(?i)waiting for (locator|selector|getBy)|NoSuchElement|unable to (locate|find)"
)
_NEVER_VARIES = re.compile(
    r"\b(NameError|ImportError|ModuleNotFoundError|SyntaxError|IndentationError|TypeError|"
    r"AttributeError|RecursionError|ReferenceError|NoSuchMethod\w+)\b|fixture '\w+' not found"
)
_MISSPELT = re.compile(r"\b(NameError|SyntaxError|IndentationError)\b|fixture '\w+' not found")
_A_WRONG_VALUE = re.compile(r"(?i)^\W*(\w*assert|failed: did not|(error: )?expect|failed$)")
_PYTHON_FRAME = re.compile(r'(?m)^(?:E? *File "([^"\n]+)", line \d+|([^\s:]+\.py):\d+:)')
_OTHER_FRAME = re.compile(r"(?m)^\s+at (?:[^(\n]{0,200}\()?([^\s:()]+\.\w+):\d+")
_A_LIBRARY = re.compile(r"site-packages|dist-packages|/lib/python|node_modules|^<")
_CHANCE = re.compile(
    r"\brandom\b|\brand\w*\(|uuid4|\bnow\(|\btoday\(|time\.time\(|perf_counter|monotonic|"
    r"\bsleep\(|waitForTimeout|setTimeout|listdir|\bglob\(|iterdir|scandir|\bhash\(|"
    r"\b(list|join|tuple|next|iter)\((set\(|\{\*)| in set\(|\bset\("
)
_CONCURRENCY = re.compile(
    r"Thread|Executor|as_completed|create_task|gather\(|\bgo func|Promise\.(all|race)|parallel|"
    r"multiprocessing|\bawait\b"
)
_LEAVES_STATE = re.compile(
    r"os\.chdir|environ\[.*\] *=[^=]|environ\.(update|setdefault|pop)|\.start\(\)|"
    r"scope=.(session|package|module)|^\s*(?!self\b)\w+(\.\w+)*\.[A-Z_]+(\[.*\])? *=[^=]|"
    r"sys\.(path|modules)|\bglobal\b|setlocale|\bregister\w*\(",
    re.MULTILINE,
)
_TERMS = re.compile(r"[A-Za-z_]\w{2,}|\d{2,}")


class Clue(NamedTuple):
    """Weights are like log-odds. `varies` is for intermittent, and against it below 0."""

    evidence: str
    app_code: float = 0
    test_code: float = 0
    environment: float = 0
    varies: float = 0


def in_the_text(failure: Failure) -> Iterator[Clue]:
    raised = "\n".join((failure.message, *_raised_lines(failure.traceback)))
    added = "\n".join(edit.added for edit in diffs.edits(failure.diff or ""))
    is_a_wrong_value = _A_WRONG_VALUE.match(failure.message)
    missing = re.search(r"(?:No module named|Cannot find module) '([\w./-]+)", raised)
    is_our_doing = missing and _is_in_the_change(missing[1], failure, added)
    if (machine := _MACHINE.search(raised)) and not is_a_wrong_value and not is_our_doing:
        comes_and_goes = bool(_PASSING_TROUBLE.search(machine[0]))
        said = f"{wording.quote(machine[0])} is a fault of the machine or of a service."
        yield Clue(said, environment=3, varies=1.5 * comes_and_goes)
    elif _LOCATOR.search(failure.text):
        yield Clue("It waited for an element that isn't on the page.", test_code=2)
    elif not is_a_wrong_value and (place := _innermost(failure.traceback)):
        if not diffs.is_a_test(place):
            yield Clue(f"It was raised in {place}, which is not a test.", app_code=1)
        else:  # Often only of what the code returned, unless a change says otherwise.
            weight = 2.5 if _MISSPELT.search(raised) else 1.5 if failure.diff else 0.3
            yield Clue(f"It was raised in the test's own code, in {place}.", test_code=weight)
    elif is_a_wrong_value:
        yield Clue("An assertion met a wrong value.", app_code=0.3, environment=-0.5)
    if fixed := _NEVER_VARIES.search(raised):
        yield Clue(f"{fixed[0]} seldom comes and goes.", varies=-1.5)
    if "Mock" in failure.message and failure.test_source and "ock" not in failure.test_source:
        yield Clue("It met a mock that its own file never makes.", test_code=2.5, varies=2)


def in_the_change(failure: Failure) -> Iterator[Clue]:
    if not failure.diff:
        return
    changed = diffs.edits(failure.diff)
    app = [edit for edit in changed if diffs.is_app_source(edit.path)]
    tests = [edit for edit in changed if diffs.is_a_test(edit.path)]
    if tests and not app:
        yield Clue("The change touches tests and no other source.", test_code=2)
    elif not app:
        was_steady = failure.history[-1:] == ("passed",)
        yield Clue("The change touches no source.", app_code=-0.2, varies=0.7 * was_steady)
    for edit in tests:
        is_another = not failure.test_source or edit.added.strip() not in failure.test_source
        if is_another and (state := _new(_LEAVES_STATE, edit)):
            said = f"The change has {edit.path} alter shared state: {wording.quote(state)}."
            yield Clue(said, test_code=2, varies=2.5)
    for edit in app:
        if risk := _new(_CONCURRENCY, edit) or _new(_CHANCE, edit):
            said = (
                f"The change brings chance or concurrency into {edit.path}: {wording.quote(risk)}."
            )
            yield Clue(said, app_code=1.5, varies=2.5)
            return
    yield from _left_behind(failure, changed, app)


def in_the_test(failure: Failure) -> Iterator[Clue]:
    if chance := _CHANCE.search(failure.test_source or ""):
        said = f"The test depends on chance, order or time: {wording.quote(chance[0])}."
        yield Clue(said, test_code=1.2, varies=1.2)
    elif chance := _CHANCE.search("\n".join(re.findall(r"(?m)^>.*", failure.traceback))):
        yield Clue(f"The failing line has {wording.quote(chance[0])}.", varies=1.2)


def _left_behind(
    failure: Failure, changed: tuple[diffs.Edit, ...], app: list[diffs.Edit]
) -> Iterator[Clue]:
    """A test that still expects what a deliberate change has done away with."""
    removed, added = (
        {*_TERMS.findall("\n".join(getattr(e, side) for e in app))} for side in ("removed", "added")
    )
    shown = {*_TERMS.findall(failure.message if len(failure.message) > 60 else failure.text)}
    if gone := sorted((removed - added) & shown & {*_TERMS.findall(failure.test_source or "")}):
        said = f"The test still uses {wording.quote(gone[0])}, which the change removed."
        yield Clue(said, test_code=1, varies=-1)
    others = [
        e.path for e in changed if e.removed and (diffs.is_prose(e.path) or diffs.is_a_test(e.path))
    ]
    notes = [e.path for e in changed if diffs.is_prose(e.path)]
    if app and (witness := next(iter(others or notes), None)):
        yield Clue(f"{witness} changed with the code, as if that was meant.", test_code=0.9)
    if app and failure.history[-1:] == ("passed",):
        yield Clue(f"It passed until a change to {app[0].path}.", app_code=0.2, varies=-0.3)


def _new(pattern: re.Pattern[str], edit: diffs.Edit) -> str | None:
    had = {each[0] for each in pattern.finditer(edit.removed)}
    return next((e[0].strip() for e in pattern.finditer(edit.added) if e[0] not in had), None)


def _is_in_the_change(module: str, failure: Failure, added: str) -> bool:
    """A module that the change moved, or that it is the first to import."""
    path = module.replace(".", "/")
    return module in added or any(path in edit.path for edit in diffs.edits(failure.diff or ""))


def _raised_lines(traceback: str) -> list[str]:
    """Not the source that a traceback quotes, which may speak of any error."""
    lines = traceback.strip().split("\n")
    return (
        [*(each for each in lines if each.startswith("E ")), lines[-1]]
        if "\nE " in traceback
        else lines[:5] + lines[-3:]
    )


def _innermost(traceback: str) -> str | None:
    paths = [each[1] or each[2] for each in _PYTHON_FRAME.finditer(traceback)][::-1]
    paths = paths or _OTHER_FRAME.findall(traceback)
    return next((each for each in paths if not _A_LIBRARY.search(each)), None)
