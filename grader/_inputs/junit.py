"""JUnit XML from any tool. No entity is expanded, and nothing outside the file is read."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from grader._core import wording
from grader._core.errors import InputError
from grader._core.files import MEGABYTE, read_text
from grader._core.text import without_colours
from grader._triage.cases import Case
from grader._triage.failure import Failure, Trial

MOST_BYTES = 128 * MEGABYTE
_MOST_DEPTH, _MOST_ELEMENTS = 64, 2_000_000
_LONGEST_NAME, _LONGEST_MESSAGE, _LONGEST_TRACE = 500, 4000, 20_000
# Surefire's, for a try that failed before the test was run again.
_FLAKY, _RERUN = ("flakyFailure", "flakyError"), ("rerunFailure", "rerunError")


def looks_like_xml(path: Path) -> bool:
    """Anything else may be a stored run's name, or a JSON report."""
    if path.suffix.lower() in (".xml", ".json") or not os.path.exists(path) or path.is_dir():
        return path.suffix.lower() == ".xml"
    if not path.is_file():  # A pipe, which can be read only once.
        return True
    with contextlib.suppress(OSError), path.open("rb") as file:
        return not file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    return True


def read_junit(path: Path) -> list[Case]:
    """Every test that ran. Raises InputError."""
    text = without_colours(read_text(path, MOST_BYTES))
    try:
        root = _parsed(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if root.tag not in ("testsuites", "testsuite", "testcase"):
        found = wording.quote(root.tag)
        raise InputError(f"{path}: is not JUnit XML: it begins with {found}, not <testsuites>.")
    cases: dict[str, Case] = {}
    repeats: dict[str, int] = {}
    for case in _cases(root, ""):
        earlier = cases.get(case.id)
        is_a_teardown = case.failure and "on teardown" in case.failure.message
        if earlier and earlier.failure and is_a_teardown:  # pytest's second entry for one test.
            continue
        if earlier and earlier.failure:  # Another test of the same name.
            repeats[case.id] = repeats.get(case.id, 1) + 1
            case = dataclasses.replace(case, id=f"{case.id} ({repeats[case.id]})")
        cases[case.id] = case
    return [*cases.values()]


def _parsed(text: str) -> ElementTree.Element:
    parser, builder = expat.ParserCreate(), ElementTree.TreeBuilder()
    depth = elements = 0

    def refuse(complaint: str) -> None:
        raise InputError(f"line {parser.CurrentLineNumber}: {complaint}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, elements
        if (depth := depth + 1) > _MOST_DEPTH:
            refuse(f"is nested more than {_MOST_DEPTH} levels deep. A report needs about five.")
        if (elements := elements + 1) > _MOST_ELEMENTS:
            refuse(f"has over {_MOST_ELEMENTS:,} elements. Split it.")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            refuse(
                "its DOCTYPE declares things, such as entities, that aren't expanded. Remove it."
            )

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    content = text.lstrip()
    try:
        # A declaration must come first, and the lines that were before it must still count.
        blank_lines = "\n" * text[: len(text) - len(content)].count("\n")
        parser.Parse(
            content.replace("?>", f"?>{blank_lines}", 1) if content.startswith("<?xml") else text,
            True,
        )
    except expat.ExpatError as error:
        where = f"line {error.lineno}, column {error.offset + 1}"
        why = expat.ErrorString(error.code)
        raise InputError(f"{where}: is not valid XML: {why}. Was it cut short or edited?") from None
    return builder.close()


def _cases(element: ElementTree.Element, suite: str) -> Iterator[Case]:
    if element.tag != "testcase":
        suite = element.get("name") or suite
        for child in element:
            if child.tag in ("failure", "error") and element.tag == "testsuite":
                id_ = f"{wording.clip(suite, _LONGEST_NAME)}::(the whole suite)"
                yield Case(id_, suite or "tests", "failed", _failure(id_, child, []))
            yield from _cases(child, suite)
        return
    group = wording.clip(element.get("classname") or suite, _LONGEST_NAME)
    name = wording.clip(element.get("name") or "(no name)", _LONGEST_NAME)
    id_ = f"{group}::{name}" if group else name
    final = [each for each in element if each.tag in ("failure", "error")]
    flaky = [each for each in element if each.tag in _FLAKY]
    if not final and element.find("skipped") is not None:
        return
    reruns = [Trial("a retry", "failed") for each in element if each.tag in _RERUN]
    reruns += [Trial("a retry", "passed")] if flaky and not final else []
    failure = next((_failure(id_, each, reruns) for each in (*final, *flaky)), None)
    yield Case(id_, group or "tests", "failed" if final else "passed", failure, element.get("file"))


def _failure(test: str, element: ElementTree.Element, reruns: list[Trial]) -> Failure:
    trace = "".join(element.itertext()).strip("\n")
    if len(trace) > _LONGEST_TRACE:
        trace = f"{trace[: _LONGEST_TRACE // 2]}\n[cut]\n{trace[-_LONGEST_TRACE // 2 :]}"
    message = element.get("message") or trace.strip().partition("\n")[0] or element.get("type", "")
    return Failure(
        test,
        wording.clip(message, _LONGEST_MESSAGE),
        trace,
        "error" if element.tag.lower().endswith("error") else "failure",
        reruns=tuple(reruns),
    )
