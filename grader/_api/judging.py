"""Sending many answers to a judge."""

import contextlib
from collections.abc import Callable, Sequence

from grader._core.results import Judgement
from grader._engine.threads import as_completed
from grader._judge.verdicts import Case, judge
from grader.providers import Provider


def judge_all(
    provider: Provider,
    cases: Sequence[Case],
    concurrency: int,
    on_each: Callable[[Judgement], object],
) -> list[Judgement]:
    done: dict[int, Judgement] = {}
    arrivals = as_completed(lambda at: judge(provider, cases[at]), [range(len(cases))], concurrency)
    with contextlib.closing(arrivals):
        for at, judgement in arrivals:
            done[at] = judgement
            on_each(judgement)
    return [done[at] for at in range(len(cases))]
