"""eval-harness check"""

import sys
from pathlib import Path
from typing import Any

import click

from grader._cli import exits, options

_TONES = {"ok": "passed", "warning": "warning", "fault": "failed"}


@click.command()
@options.problems
@options.timeout
@options.sandbox
@options.image
@options.runtime
@options.mode
@options.out
def command(folders: tuple[Path, ...], out: Path | None, **flags: Any) -> None:
    """Verify problems before grading with them.

    The reference must pass and the starter must fail, results must not depend on the hash seed or
    the order of the tests, and no test may be silently lost. Exits 1 on a fault.
    """
    from grader._api.crew import LocalCrew

    checked = []
    with LocalCrew(workers=1, **options.for_the_crew(flags)) as crew:
        from grader._api.checking import check_problems
        from grader._cli import output
        from grader._core import wording
        from grader._core.jobs import Settings
        from grader._report import json_report, text

        output.prepare({"--out": out})
        output.show(map(text.warning, crew.warnings))
        for folder, remarks in check_problems(crew, folders, Settings(**flags)):
            output.show([text.Line(wording.one_line(str(folder)))])
            for level, message in remarks:
                first, *rest = text.indented(message, 11)
                output.show([text.Line(first.text[9:], f"  {level:7}", _TONES[level]), *rest])
            sound = all(remark.level != "fault" for remark in remarks)
            found = [remark._asdict() for remark in remarks]
            checked.append({"problem": str(folder), "ok": sound, "remarks": found})
    sound = all(each["ok"] for each in checked)
    output.deliver(json_report.render_plain(ok=sound, problems=checked), out)
    sys.exit(exits.OK if sound else exits.FAILED)
