"""Running a stored run's failed jobs again, from the code that it keeps."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from grader._api.batch import Batch
from grader._api.crew import Crew
from grader._code import faults
from grader._core import wording
from grader._core.choices import Mode
from grader._core.diagnoses import Rerun
from grader._core.errors import BrokenProblem, InputError
from grader._core.jobs import Settings
from grader._core.problems import Files, Problem
from grader._core.results import Graded, Result, Run
from grader._core.tickets import Ticket
from grader._inputs.jobs import distinct_problems
from grader._inputs.problem import ProblemFolder


def read_problems(folders: Sequence[Path]) -> dict[str, tuple[ProblemFolder, Problem]]:
    try:
        return {each.name: (each, each.read()) for each in distinct_problems(folders)}
    except BrokenProblem as fault:
        raise InputError(str(fault)) from None


def jobs_to_rerun(
    run: Run, problems: Mapping[str, tuple[ProblemFolder, Problem]], times: int, flags: Settings
) -> Batch:
    graded_with = run.provenance.problems if run.provenance else {}
    for name, (_, problem) in problems.items():
        if all(result.problem != name for result in run.results):
            had = wording.some([*dict.fromkeys(result.problem for result in run.results)])
            raise InputError(f"--problem: the run has no problem named {name}, only {had}.")
        if graded_with.get(name, problem.digest) != problem.digest:
            raise InputError(
                f"--problem: {problem.location} has changed since that run. Give it as it was, or "
                "grade again with `batch --reruns N`."
            )
    wanted = [r for r in run.results if r.pytest.failed and r.problem in problems and not r.reruns]
    tickets = [
        Ticket(
            r.id,
            problems[r.problem][0],
            functools.partial(_kept, r),
            _as_before(r, flags),
            reruns=times,
        )
        for r in wanted
        if problems[r.problem][1].module_file in r.source
    ]
    return Batch(run.suite, tickets)


def with_reruns(
    run: Run, batch: Batch, crew: Crew, on_graded: Callable[[int, Graded], object]
) -> Run:
    again = batch.run(crew, on_graded)
    by_id = {result.id: result for result in again.results if result.status != "error"}
    results = tuple(_learned(each, by_id.get(each.id)) for each in run.results)
    warnings = (*run.warnings, *again.warnings)
    warnings += tuple(
        f"{r.id} was not run again: {r.message}" for r in again.results if r.id not in by_id
    )
    return run.model_copy(update={"results": results, "warnings": warnings})


def _as_before(result: Result, flags: Settings) -> Settings:
    """With more time than it had, a slow submission would pass, and look flaky."""
    limits = (
        faults.timeout_in(test.message or "") for test in result.tests if test.reason == "timeout"
    )
    mode: Mode | None = "imported" if result.mode == "imported" else None
    return flags.or_else(Settings(timeout=next(filter(None, limits), None), mode=mode))


def _kept(result: Result, problem: Problem) -> Files:
    return {name: code.encode(errors="replace") for name, code in result.source.items()}


def _learned(stored: Result, again: Result | None) -> Result:
    if again is None:
        return stored
    failed = [test.name for test in again.tests if test.outcome == "failed"]
    had_failed = {test.name for test in stored.tests if test.outcome == "failed"}
    # A run keeps only Python files. If more fails now, the submission needed others.
    if not {*failed} <= had_failed:
        return stored
    has_a_reference = any(each.reference_failed is not None for each in again.reruns)
    plain = Rerun(
        condition="the same conditions",
        failed=tuple(failed),
        reference_failed=() if has_a_reference else None,
    )
    return stored.model_copy(update={"reruns": (plain, *again.reruns)})
