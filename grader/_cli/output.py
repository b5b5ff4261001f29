"""Words go to stderr, and JSON to a file or stdout."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import click

from grader._core.errors import InputError
from grader._core.files import check_writable, write_atomically
from grader._report.page import Block, as_text
from grader._report.text import Line

_STDOUT, _STDOUT_DESCRIPTOR = Path("-"), 1
_LONGEST_SILENCE = 30
_COLOURS = {"passed": "green", "failed": "red", "error": "magenta", "warning": "yellow"}


def show(lines: Iterable[Line], *, err: bool = True) -> None:
    plain = bool(os.environ.get("NO_COLOR"))
    with contextlib.suppress(OSError):  # A closed pipe must not change the exit code.
        for text, label, tone in lines:
            styled = label if plain or not label else click.style(label, _COLOURS[tone], bold=True)
            click.echo(styled + text, err=err)


def show_page(page: Sequence[Block]) -> None:
    show(map(Line, as_text(page).splitlines()))


def prepare(
    outputs: Mapping[str, Path | None], inputs: Sequence[Path] = (), store: Path | None = None
) -> None:
    """Refuse, before the work is done, a file that can't be written or mustn't be. By flag."""
    places = {os.path.realpath(store): "--store"} if store else {}
    for flag, out in outputs.items():
        if out is None or out == _STDOUT:
            continue
        if out.is_file() and any(os.path.exists(path) and out.samefile(path) for path in inputs):
            raise InputError(
                f"{flag}: {out} is one of the inputs, and would be lost. Choose another name."
            )
        other = places.setdefault(os.path.realpath(out), flag)
        if other != flag and (out.is_file() or not out.exists()):
            raise InputError(f"{flag}: {out} is the file for {other}. Choose another name.")
        check_writable(out)


def deliver(report: Iterable[bytes], out: Path | None, *, even_to_a_terminal: bool = False) -> None:
    if out is not None and out != _STDOUT:
        write_atomically(out, report)
    elif out or even_to_a_terminal or not os.isatty(_STDOUT_DESCRIPTOR):
        try:
            with open(_STDOUT_DESCRIPTOR, "wb", closefd=False) as stdout:
                stdout.writelines(report)
        except BrokenPipeError:
            pass
        except OSError as error:
            raise InputError(f"stdout can't be written: {error.strerror}. Use --out.") from None


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """A bar on a terminal; in a log, a line now and then for a long batch. Give it statuses."""
    tally, last_line = {"passed": 0, "failed": 0, "error": 0}, time.monotonic()

    def describe(status: str) -> str:
        tally[status] += 1
        return ", ".join(f"{count:,} {name}" for name, count in tally.items() if count)

    def log(status: str) -> None:
        nonlocal last_line
        text, done = describe(status), sum(tally.values())
        ends_a_tenth = total >= 100 and done * 10 // total > (done - 1) * 10 // total
        if ends_a_tenth or (done < total and time.monotonic() - last_line > _LONGEST_SILENCE):
            last_line = time.monotonic()
            show([Line(f"{done:,}/{total:,} graded: {text}")])

    if not sys.stderr.isatty():
        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        "Grading", *columns, "{task.description}", console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda status: bar.update(task, advance=1, description=describe(status))
