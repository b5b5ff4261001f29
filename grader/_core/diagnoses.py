"""What is learned about why a test failed."""

from grader._core.choices import Determinism, Owner
from grader._core.reported import Fraction, Reported


class Diagnosis(Reported):
    """`confidence` is the classifier's own chance that both labels are right."""

    classifier: str
    owner: Owner
    determinism: Determinism
    confidence: Fraction
    evidence: tuple[str, ...]


class TriageTotals(Reported):
    """Counts of failures."""

    classifier: str
    owners: dict[Owner, int]
    determinism: dict[Determinism, int]


class Rerun(Reported):
    """The tests that failed under one more `condition`. The reference's are None if it has none."""

    condition: str
    failed: tuple[str, ...]
    reference_failed: tuple[str, ...] | None
