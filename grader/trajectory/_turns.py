"""Reading turns, from our own shape or from a chat log's messages."""

import contextlib
import json
from collections.abc import Mapping
from typing import cast

from grader._core.errors import InputError
from grader.trajectory import _checked as checked
from grader.trajectory._dialects import Listed, Record, as_chat
from grader.trajectory._types import Role, ToolCall, ToolResult, Turn

MOST_TURNS = 10_000
_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "function": "tool",
}
# A tool's own data may have any other `type`.
_PARTS = ("text", "input_text", "output_text", "image", "input_image", "image_url")
# Other libraries' calls and results, which would pass for words.
_UNREAD_PARTS = ("tool-call", "tool-result", "tool_call", "function_call", "function_response")


def read_turns(listed: Listed) -> tuple[Turn, ...]:
    turns: dict[str, Turn] = {}
    # Logs reuse call ids, so a result is of the latest such call.
    names: dict[str | None, str] = {}
    for path, record in as_chat(listed):
        if len(turns) == MOST_TURNS:
            raise InputError(f"{path}: a trajectory may have {MOST_TURNS:,} turns. Split it.")
        turn = _turn(record, path, f"t{len(turns) + 1}", names)
        if turn.id in turns:
            checked.refuse(f"{path}.id", turn.id, "is an earlier turn's id too. Make it unique.")
        turns[turn.id] = turn
    return tuple(turns.values())


def _turn(record: Record, path: str, usual_id: str, names: dict[str | None, str]) -> Turn:
    written = checked.a_name(record.get("role"), f"{path}.role")
    if not (role := _ROLES.get(written.strip().lower())):
        checked.refuse(f"{path}.role", written, "must be system, user, assistant or tool.")
    calls = [_call(*each) for each in checked.objects(record, path, "toolCalls", "tool_calls")]
    if record.get("function_call") is not None:
        where = f"{path}.function_call"
        calls.append(_call(where, checked.an_object(record["function_call"], where)))
    for call in calls:
        names[call.id] = names[None] = call.name
    given = checked.objects(record, path, "toolResults", "tool_results")
    results = [_result(where, each, names) for where, each in given]
    if role == "tool" and not results:
        results = [_result(path, {**record, "id": record.get("tool_call_id")}, names)]
        content = results[0].content
    elif "content" in record or calls or results or "refusal" in record:
        content = _content(record.get("content"), f"{path}.content", is_data=role == "tool")
    else:
        raise InputError(f"{path}.content: is missing. Add it, even if it is empty.")
    return Turn(
        checked.maybe_a_name(record.get("id"), f"{path}.id") or usual_id,
        cast(Role, role),
        content or _content(record.get("refusal"), f"{path}.refusal", is_data=False),
        tuple(calls),
        tuple(results),
    )


def _content(value: object, path: str, *, is_data: bool) -> str:
    if isinstance(value, list) and value and all(isinstance(each, Mapping) for each in value):
        kinds = [each.get("type") for each in value]
        for kind in (each for each in kinds if each in _UNREAD_PARTS):
            checked.refuse(path, kind, "is not a known part. Write tool_calls and tool turns.")
        if all(kind in _PARTS or (isinstance(kind, str) and not is_data) for kind in kinds):
            texts = (each.get("text", each.get("refusal", f"[{each['type']}]")) for each in value)
            return "\n".join(checked.as_text(each, path) for each in texts)
    if not (is_data or isinstance(value, str | None)):
        checked.refuse(path, value, "is not text.")
    return checked.as_text(value, path)


def _call(path: str, record: Record) -> ToolCall:
    id_ = checked.maybe_a_name(record.get("id"), f"{path}.id")
    for wrapper in ("function", "custom"):
        if wrapper in record:
            record = checked.an_object(record[wrapper], path := f"{path}.{wrapper}")
    arguments = record.get("arguments", record.get("input"))
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError, RecursionError):  # That is the agent's slip to keep.
            arguments = parsed if isinstance(parsed := json.loads(arguments), dict) else arguments
    return ToolCall(
        checked.a_name(record.get("name"), f"{path}.name"),
        checked.plain(arguments or {}, f"{path}.arguments"),
        id_,
    )


def _result(path: str, record: Record, names: Mapping[str | None, str]) -> ToolResult:
    id_ = checked.maybe_a_name(record.get("id"), f"{path}.id")
    name = checked.maybe_a_name(record.get("name"), f"{path}.name")
    content = _content(record.get("content"), f"{path}.content", is_data=True)
    flag = next((each for each in ("isError", "is_error") if each in record), "isError")
    if not isinstance(is_error := record.get(flag), bool | None):
        checked.refuse(f"{path}.{flag}", is_error, "is not true or false.")
    if is_error is None and record.get("status") in ("error", "failed"):
        is_error = True
    if error := record.get("error"):
        is_error, content = True, content or checked.as_text(error, f"{path}.error")
    return ToolResult(name or names.get(id_) or names.get(None, "tool"), content, id_, is_error)
