"""What is said to a model and by it, in no vendor's terms."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

Stop = Literal["end", "length", "refused"]


@dataclasses.dataclass(frozen=True)
class Tool:
    """`parameters` is a JSON Schema for an object."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class ToolCall:
    """`arguments` is None if the model didn't write a JSON object."""

    id: str
    name: str
    arguments: Mapping[str, Any] | None


@dataclasses.dataclass(frozen=True)
class Message:
    """A "tool" message gives the result of the call that it `answers`.

    Send a reply's message back as it is: `original` holds what only its provider understands.
    """

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    original: Mapping[str, Any] | None = dataclasses.field(default=None, repr=False, compare=False)


@dataclasses.dataclass(frozen=True)
class Reply:
    """`stop` is "length" if it was cut off. Tokens and cost are None where they aren't known."""

    message: Message
    stop: Stop = "end"
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    cost_usd: float | None = None


def as_json(reply: Reply) -> str:
    return json.dumps(dataclasses.asdict(reply))


def from_json(text: str) -> Reply:
    fields = json.loads(text)
    message = fields.pop("message")
    calls = tuple(ToolCall(**each) for each in message.pop("tool_calls"))
    return Reply(Message(**message, tool_calls=calls), **fields)


class Provider(Protocol):
    """Any number of threads may share one. `name` is NAME:MODEL."""

    name: str

    def complete(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        """Raises ProviderError."""
