"""Keeping a number of actors alive. One that Ray has no room for yet holds up no job."""

import contextlib
import dataclasses
import os
import queue
import threading
import time
from collections.abc import Mapping
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from grader._api.cluster.remote import Actor, Started
from grader._core import wording
from grader._core.errors import SandboxError
from grader._engine.lender import Lender
from grader._engine.shelf import cache_folder
from grader._sandbox import stamp

# How long there may be no worker at all: enough for an autoscaler to bring a node.
PATIENCE_SECONDS = 300
_SECONDS_BETWEEN_LOOKS = 0.1
_REMEDY = "Each node needs this version of eval-harness, and a sandbox that works."


@dataclasses.dataclass(eq=False)
class Seat:
    actor: Any
    holds: object = None  # The problem that it was last sent.


class Hiring:
    def __init__(self, size: int, sandbox: str, choices: Mapping[str, str | None]) -> None:
        self.seats: Lender[Seat] = Lender()
        self.refusals: tuple[str, ...] = ()
        self.first: Started | None = None
        self._wanted, self._sandbox = size, sandbox
        self._terms = choices, _variables(), stamp.of_the_grader()
        self._kind: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Actor)
        self._starting: dict[Any, Any] = {}  # Actors, by the answer that is awaited.
        self._working: set[Seat] = set()
        self._lost: queue.SimpleQueue[Seat] = queue.SimpleQueue()
        self._last_staffed = time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_up, daemon=True)

    def begin(self) -> Started:
        """Returns once one actor works. Its sandbox is then the one for all."""
        while self.first is None:
            self._step()
            if self.is_deserted():
                raise SandboxError(f"ray: {self.why_deserted()}")
        self._thread.start()
        return self.first

    def lose(self, borrowed: Seat) -> None:
        self.seats.retire(borrowed)
        self._lost.put(borrowed)

    def is_deserted(self) -> bool:
        return not self._wanted or time.monotonic() - self._last_staffed > PATIENCE_SECONDS

    def why_deserted(self) -> str:
        if self.refusals:
            return f"no node can grade: {'; '.join(self.refusals)}. {_REMEDY}"
        return f"no node has had a free CPU for {PATIENCE_SECONDS} s. See `ray status`."

    def end(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        for actor in (*self._starting.values(), *(seat.actor for seat in self.seats.close())):
            _kill(actor)

    def _keep_up(self) -> None:
        while not self._stopping.is_set():
            try:
                self._step()
            except Exception:  # The connection is failing. Waiting jobs must still be told.
                self._stopping.wait(1)
            if self.is_deserted():
                self.seats.turn_away()

    def _step(self) -> None:
        while not self._lost.empty():
            self._working.remove(seat := self._lost.get())
            _kill(seat.actor)
        if self._working:
            self._last_staffed = time.monotonic()
        while len(self._working) + len(self._starting) < self._wanted:
            self._start(self._kind.remote())
        if not self._starting:
            self._stopping.wait(_SECONDS_BETWEEN_LOOKS)
            return
        for answer in ray.wait([*self._starting], timeout=_SECONDS_BETWEEN_LOOKS)[0]:
            self._admit(self._starting.pop(answer), answer)

    def _start(self, actor: Any) -> None:
        self._starting[actor.start.remote(self._sandbox, *self._terms)] = actor

    def _admit(self, actor: Any, answer: Any) -> None:
        try:
            started: Started = ray.get(answer)
        except RayError as error:
            _kill(actor)
            # Its replacement would land on the same node. One that merely died is replaced.
            if isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False):
                self._wanted -= 1
                self.refusals = (*dict.fromkeys((*self.refusals, _last_words(error))),)
            return
        self.first = self.first or started
        self._sandbox = self.first.sandbox.name
        if started.sandbox.name != self._sandbox:
            self._start(actor)
            return
        self._working.add(seat := Seat(actor))
        self._last_staffed = time.monotonic()
        self.seats.add(seat)


def _variables() -> dict[str, str]:
    """The caller's settings. The cache's folder is each node's own affair."""
    names = ("EVAL_HARNESS_IMAGE", "EVAL_HARNESS_RUNTIME")
    variables = {name: os.environ[name] for name in names if name in os.environ}
    return variables if cache_folder() else {**variables, "EVAL_HARNESS_CACHE": "off"}


def _last_words(error: RayError) -> str:
    cause = error.cause if isinstance(error, RayTaskError) else error
    lines = str(cause).strip().splitlines() or [type(cause).__name__]
    return wording.clip(lines[-1], 300).rstrip(".")


def _kill(actor: Any) -> None:
    with contextlib.suppress(Exception):  # It is dead already, or the cluster is.
        ray.kill(actor)
