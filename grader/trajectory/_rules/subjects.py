"""What a call was for, since one tool may do many things, and only a like call is a retry."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from grader.trajectory._rules import words
from grader.trajectory._types import ToolCall, Turn

_MOST_SIDE_BY_SIDE = 100
_COMMANDS = ("command", "cmd")
_LEAD_IN = re.compile(
    r"^\W*((\w+=\S*|sudo|env|time|timeout \w+|npx|(uv|poetry) run|\S*python[\d.]*( -m)?|"
    r"(ba|z)?sh( -l?c)?) +[\"']?)*"
)
_HAS_SUBCOMMANDS = ("git", "go", "cargo", "npm", "yarn", "pip", "docker", "kubectl", "terraform")
# Looking around often fails, and whatever the agent does next is its answer to that.
_LOOKS = re.compile(
    r"cd|ls|cat|find|e?grep|rg|head|tail|sed|which|test|diff|stat|echo|git (diff|log)"
)
_READS = re.compile(r"(?i)(^|_)(cat|view|tail|grep)|(read|open|get)_?(file|log|source)")
_A_PAIR = re.compile(r"\b(\w{2,30})(?=,? and (?:to |the )?(\w{2,30}))")


def with_subjects(turns: Sequence[Turn]) -> Iterator[Turn]:
    """The same turns, but a result's name may be as in `bash (pytest)`. See `tool_of`."""
    waiting: list[ToolCall] = []
    asked = ""
    for turn in turns:
        asked = turn.content if turn.role == "user" else asked
        waiting = [*turn.tool_calls[:_MOST_SIDE_BY_SIDE]] or waiting
        results = []
        for result in turn.tool_results:
            fits = (c for c in waiting if c.name == result.name and result.id in (c.id, None))
            if call := next(fits, None):
                waiting.remove(call)
            subject = call and (_program_run_by(call) or _one_of_a_pair(call, asked))
            name = f"{result.name} ({subject})" if subject else result.name
            results.append(dataclasses.replace(result, name=name))
        yield dataclasses.replace(turn, tool_results=tuple(results)) if results else turn


def tool_of(name: str) -> str:
    return name.partition(" (")[0]


def reads_a_file(name: str) -> bool:
    """What it gives is then somebody's text, and not the tool's own report."""
    return bool(_READS.search(tool_of(name)))


def _program_run_by(call: ToolCall) -> str | None:
    written = (str(value) for name, value in words.leaves(call.arguments) if name in _COMMANDS)
    steps = re.split(r"&&|;|\n", " ".join(written)[:2000])
    for step in reversed(steps):
        program, action, *_ = *_LEAD_IN.sub("", step).split()[:2], "", ""
        program = program.rpartition("/")[2].strip("\"'")
        program += f" {action}" * (program in _HAS_SUBCOMMANDS)
        if program and not _LOOKS.fullmatch(program):
            return program[:60]
    return None


def _one_of_a_pair(call: ToolCall, asked: str) -> str | None:
    """After "mail Ann and Bob", a mail to Bob is no retry of the one to Ann."""
    if not (pairs := _A_PAIR.findall(words.plain(asked))):
        return None
    passed = {s for _, value in words.leaves(call.arguments) for s in words.stems(str(value)[:60])}
    named = ([word for word in pair if words.stem(word) in passed] for pair in pairs)
    return next((each[0] for each in named if len(each) == 1), None)
