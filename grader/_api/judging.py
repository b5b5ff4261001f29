"""Sending many answers to a judge."""

from collections.abc import Callable, Sequence

from grader._core.results import Judgement
from grader._engine.threads import in_order
from grader._judge.verdicts import Case, judge
from grader.providers import Provider


def judge_all(
    provider: Provider,
    cases: Sequence[Case],
    concurrency: int,
    on_each: Callable[[Judgement], object],
) -> list[Judgement]:
    return in_order(lambda case: judge(provider, case), cases, concurrency, on_each)
