"""What every real provider shares: retries, a bound on calls at once, cost, and hiding the key."""

import abc
import email.utils
import itertools
import random
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from grader._core import wording
from grader._core.errors import ProviderError
from grader.providers._prices import Price
from grader.providers._types import Message, Reply, Tool, as_json, from_json

SECONDS_FOR_A_REPLY = 600
_WORTH_ANOTHER_TRY = (408, 409, 425, 429)
_HOPELESS = (401, 402, 403, 404)
_FIRST_WAIT, _LONGEST_BACKOFF, _LONGEST_WAIT = 0.5, 30.0, 300.0
_LEAST_SECRET = 8  # Local servers are given keys such as "none", which are ordinary words.


class Options(NamedTuple):
    model: str
    key: str | None
    base_url: str | None
    max_tokens: int
    temperature: float | None


class Adapter(abc.ABC):
    """Translates to one SDK, whose own retries are off."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @abc.abstractmethod
    def send(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Reply:
        """Raises whatever the SDK does, or ValueError for a reply that holds no answer."""

    def status_of(self, error: Exception) -> int | None:
        return getattr(error, "status_code", None)


class Hosted:
    def __init__(
        self, name: str, adapter: Adapter, price: Price | None, retries: int, concurrency: int
    ) -> None:
        self.name = name
        self._adapter, self._price, self._retries = adapter, price, retries
        self._room = threading.Semaphore(concurrency)
        self._chance = random.Random()
        self._refusal: str | None = None  # That every later call would get too.

    def complete(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> Reply:
        # A call that is backing off keeps its place, which eases the load on a busy server.
        with self._room:
            for tries in itertools.count(1):
                if self._refusal:
                    raise ProviderError(self._refusal)
                started = time.monotonic()
                try:
                    reply = self._adapter.send(messages, tools)
                    reply = from_json(self._without_the_key(as_json(reply)))
                    break
                except Exception as error:  # SDKs let their HTTP libraries' errors through.
                    wait = self._wait_after(error, tries)
                time.sleep(wait)
        counts = [
            n if type(n) is int and n >= 0 else None
            for n in (reply.input_tokens, reply.output_tokens)
        ]
        cost = self._price and self._price.of(*counts)
        return Reply(
            reply.message, reply.stop, counts[0], counts[1], time.monotonic() - started, cost
        )

    def _wait_after(self, error: Exception, tries: int) -> float:
        status = self._adapter.status_of(error)
        said = wording.clip(" ".join(self._without_the_key(str(error)).split()), 500)
        failure = f"{self.name} {f'answered {status}' if status else 'failed'}: {said}"
        if status in _HOPELESS:
            self._refusal = f"{failure.rstrip('.')}. Check the key and the model's name."
            raise ProviderError(self._refusal) from None
        if status and status < 500 and status not in _WORTH_ANOTHER_TRY:
            raise ProviderError(failure) from None
        asked = _retry_after(getattr(error, "response", None))
        if tries > self._retries or asked > _LONGEST_WAIT:
            raise ProviderError(f"{failure} (tried {wording.count(tries, 'time')})") from None
        backoff = min(_FIRST_WAIT * 2.0 ** min(tries - 1, 20), _LONGEST_BACKOFF)
        return max(asked, backoff * self._chance.uniform(0.5, 1))

    def _without_the_key(self, text: str) -> str:
        key = self._adapter.options.key or ""
        return text.replace(key, "[key]") if len(key) >= _LEAST_SECRET else text


def _retry_after(response: Any) -> float:
    """The header holds seconds or a date."""
    written = getattr(response, "headers", {}).get("retry-after", "")
    if date := email.utils.parsedate_tz(written):
        return email.utils.mktime_tz(date) - time.time()
    try:
        return max(0.0, float(written))
    except ValueError:
        return 0.0
