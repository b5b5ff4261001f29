"""Reads the scenarios: one TOML file for each split and bucket, and in it a table for each id.

    owner, determinism, rationale   the labels, and what was planted
    test      the test that fails, as a pytest node id
    files     the project before the commit
    change    the commit, as [path, old, new] edits; an empty `old` appends, or makes the file
    fix       edits to the owner's files; the machine is fixed by going back to `healthy`
    healthy   the machine: `env`, `files` beside the project, and `setup` code run before the tests
    broken    the machine at fault, in `share` of the runs (default all) from run `since` on
    earlier   `edits` that give the project as it was in the first `runs` of the history
    salt      picks another series of run conditions
    written   stands in for the runs: the test, kind, message, traceback and history

Runs 0 to 7 are the history, so `since` is 8 for a machine that breaks along with the commit.
"""

import difflib
import hashlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent


class ScenarioError(Exception):
    """A scenario is malformed, or does not behave as its labels say."""


@dataclass(frozen=True)
class Scenario:
    id: str
    bucket: str
    held_out: bool
    owner: str
    determinism: str
    rationale: str
    test: str
    files: dict
    change: list
    fix: list = field(default_factory=list)
    healthy: dict = field(default_factory=dict)
    broken: dict = field(default_factory=dict)
    earlier: dict = field(default_factory=dict)
    salt: int = 0
    written: dict = field(default_factory=dict)

    @property
    def committed(self):
        return edited(self.files, self.change)

    @property
    def test_path(self):
        return self.test.partition("::")[0]

    @property
    def labels(self):
        return {
            "id": self.id,
            "bucket": self.bucket,
            "provenance": "synthetic" if self.written else "mutated",
            "labelled_by": "model" if self.written else "construction",
            "held_out": self.held_out,
            "owner": self.owner,
            "determinism": self.determinism,
            "rationale": self.rationale,
        }


def load():
    scenarios = [
        Scenario(id=name, bucket=path.stem, held_out=split == "held_out", **table)
        for split in ("development", "held_out")
        for path in (HERE / split).glob("*.toml")
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
    ]
    return sorted(scenarios, key=lambda scenario: scenario.id)


def edited(files, edits):
    files = dict(files)
    for path, old, new in edits:
        text = files.get(path, "")
        if old and text.count(old) != 1:
            raise ScenarioError(f"{path} holds {old!r} {text.count(old)} times, not once")
        files[path] = text.replace(old, new) if old else text + new
    return files


def blob_name(text):
    data = text.encode()
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()[:7]


def git_diff(before, after):
    lines = []
    for path, new in sorted(after.items()):
        old = before.get(path)
        if old == new:
            continue
        lines.append(f"diff --git a/{path} b/{path}\n")
        if old is None:
            lines.append(f"new file mode 100644\nindex 0000000..{blob_name(new)}\n")
        else:
            lines.append(f"index {blob_name(old)}..{blob_name(new)} 100644\n")
        lines += difflib.unified_diff(
            (old or "").splitlines(keepends=True),
            new.splitlines(keepends=True),
            "/dev/null" if old is None else f"a/{path}",
            f"b/{path}",
        )
    return "".join(lines)
