"""One vote, and what several kinds of clue look for alike."""

import re
from typing import NamedTuple

from grader._triage.failure import Failure

CHANCE = re.compile(
    r"\brandom\b|\brand\w*\(|shuffle|uuid4|\bnow\(|\btoday\(|time\.time\(|perf_counter|monotonic|"
    r"\bsleep\(|waitForTimeout|setTimeout|listdir|\bglob\(|iterdir|scandir|\bhash\(|"
    r"\b(list|join|tuple|iter)\((set\(|\{\*)| in set\("
)
_A_WRONG_VALUE = re.compile(r"(?i)\W*(\w*assert|failed: did not|(error: )?expect|failed$)")
# Where the message is the author's own, the trace still begins with what was thrown.
_AN_ASSERTIONS_TRACE = re.compile(
    r"\s*[\w.:]*(Assert\w*(Error|Exception)|Comparison\w*Failure|ExpectationNotMet|MultipleFailures)"
)


class Clue(NamedTuple):
    """Weights are like log-odds. `varies` is for intermittent, and against it below 0."""

    evidence: str
    app_code: float = 0
    test_code: float = 0
    environment: float = 0
    varies: float = 0


def is_a_wrong_value(message: str) -> bool:
    return bool(_A_WRONG_VALUE.match(message))


def met_a_wrong_value(failure: Failure) -> bool:
    return is_a_wrong_value(failure.message) or bool(_AN_ASSERTIONS_TRACE.match(failure.traceback))
