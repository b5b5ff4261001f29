"""One way to ask any model, with tools, retries, tokens and cost."""

from grader._core.errors import ProviderError
from grader.providers._connect import connect
from grader.providers._scripted import Scripted
from grader.providers._types import Message, Provider, Reply, Tool, ToolCall

__all__ = [
    "Message",
    "Provider",
    "ProviderError",
    "Reply",
    "Scripted",
    "Tool",
    "ToolCall",
    "connect",
]
