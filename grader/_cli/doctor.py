"""eval-harness doctor"""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from grader._cli import exits, options

if TYPE_CHECKING:
    from grader._api.diagnosis import Diagnosis
    from grader._report.text import Line


@click.command()
@options.image
@options.runtime
def command(image: str | None, runtime: str | None) -> None:
    """Show what isolation works here, and how to get more.

    Each sandbox is started and given a trial job. Exits 1 if none works.
    """
    import platform

    from grader._api.diagnosis import diagnose
    from grader._cli import output
    from grader._core import wording
    from grader._engine.cores import usable_cores
    from grader._report.text import Line

    machine = (
        f"{platform.system()} {platform.release()}, {wording.count(usable_cores(), 'usable core')}"
    )
    output.show([Line(f"Python {platform.python_version()} on {machine}")], err=False)
    diagnoses = diagnose(image, runtime)
    for diagnosis in diagnoses:
        output.show(_lines(diagnosis), err=False)
    chosen = next((each.sandbox for each in diagnoses if each.refusal is None), None)
    verdict = f"--sandbox auto uses {chosen}." if chosen else "No sandbox works."
    output.show([Line(""), Line(verdict)], err=False)
    sys.exit(exits.OK if chosen else exits.FAILED)


def _lines(diagnosis: "Diagnosis") -> Iterator["Line"]:
    from grader._report.text import Line, indented

    yield Line("")
    if diagnosis.refusal:
        yield Line(f" doesn't work: {diagnosis.refusal}", diagnosis.sandbox, "failed")
    else:
        yield Line(f" works: {diagnosis.made_of}", diagnosis.sandbox, "passed")
    for promise, lack in diagnosis.guarantees:
        yield (
            Line(f"  {promise}: {lack}", "  lacks", "warning")
            if lack
            else Line(f"  {promise}", "  ok   ", "passed")
        )
    yield from indented(diagnosis.advice or "", 2)
