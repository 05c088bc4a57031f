"""Gets requests to the nodes that can answer them, and decides which may be sent again."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import ceil, inf
from typing import Any

from . import errors, frames, requests, wire
from .nodes import Lane, ask, is_transient
from .transport import Address, BrokenError, Connection

RETRY_PAUSE_SECONDS = 0.05

REFUSALS = frozenset({errors.MovedError, errors.ClusterDownError, errors.LoadingError})
"""The request did not run, and may do so elsewhere or later."""

# Longer than any wait that is meant to end, and short enough for a socket's timeout.
_FOREVER_SECONDS = 20 * 86400


async def deliver(
    lane: Lane, batch: list[bytes], *, waits: float = 0.0, is_atomic: bool = False
) -> list[Any]:
    """The outcome of each request: its reply, or an exception that is not raised.

    Args:
        lane: Whose connections to use.
        batch: The requests' frames.
        waits: How many seconds the server may hold one of them.
        is_atomic: Whether they are a transaction, with its `Multi` and `Exec`.
    """
    if waits and not is_atomic and any(map(_awaits_replicas, batch)):
        return await _deliver_in_stages(lane, batch)
    nodes, timeout = lane.nodes, timeout_for(lane, waits)
    if nodes.is_cluster or (connection := lane.usable(address := nodes.owner(None))) is None:
        return await _Delivery(lane, batch, timeout, is_atomic).finish(range(len(batch)))
    # The usual case needs no bookkeeping.
    try:
        answers, cause = await connection.exchange(batch, timeout), None
        if REFUSALS.isdisjoint(map(type, answers)):
            return answers
    except BrokenError as broken:
        answers, cause = broken.answers, broken.cause
    delivery = _Delivery(lane, batch, timeout, is_atomic)
    return await delivery.finish(delivery.record(address, range(len(batch)), answers, cause))


async def deliver_over(connection: Connection, batch: list[bytes], timeout: float | None) -> list[Any]:
    """`deliver` for requests that depend on the state of one connection, and so are never sent again."""
    try:
        return await connection.exchange(batch, timeout)
    except BrokenError as broken:
        return broken.answers + _failures(batch[len(broken.answers) :], broken.cause)


def timeout_for(lane: Lane, waits: float) -> float | None:
    """How long the server may stay silent."""
    seconds = (lane.nodes.timeout or inf) + waits
    return seconds if seconds < _FOREVER_SECONDS else None


def is_write(frame: bytes) -> bool:
    """Whether running a request twice could differ from running it once."""
    traits = frames.traits(frame)
    # A read that waits may ask for what comes next, so a repeat could skip something.
    return not (traits.is_repeatable or traits.is_stateful) or frames.waiting_seconds(frame) > 0


def _awaits_replicas(frame: bytes) -> bool:
    return wire.template_id(frame) == requests.WAIT_FOR_REPLICAS


async def _deliver_in_stages(lane: Lane, batch: list[bytes]) -> list[Any]:
    """A `WaitForReplicas` is sent only when the requests before it have run, on whichever shards."""
    outcomes: list[Any] = []
    for awaits_replicas, group in groupby(batch, _awaits_replicas):
        stage = list(group)
        if awaits_replicas:
            outcomes += [await _wait_for_replicas(lane, frame) for frame in stage]
        else:
            outcomes += await deliver(lane, stage, waits=max(map(frames.waiting_seconds, stage)))
    return outcomes


async def _wait_for_replicas(lane: Lane, frame: bytes) -> Any:
    nodes = lane.nodes
    if not nodes.is_cluster:
        timeout = timeout_for(lane, frames.waiting_seconds(frame))
        return (await _Delivery(lane, [frame], timeout, is_atomic=False).finish([0]))[0]
    deadline = inf
    while True:
        await nodes.refresh_map()
        try:
            return await _fewest_replicas(lane, frame)
        except (OSError, errors.Error) as failure:
            # A primary that has become a replica answers `Invalid`.
            can_retry = is_transient(failure) or isinstance(failure, errors.InvalidError)
            if not can_retry or nodes.is_closed or time.monotonic() >= deadline:
                return failure
        nodes.invalidate_map(None)
        deadline = min(deadline, time.monotonic() + nodes.patience)
        await nodes.runtime.sleep(RETRY_PAUSE_SECONDS)


async def _fewest_replicas(lane: Lane, frame: bytes) -> int:
    """Asks each shard's primary in turn, all within the request's one time limit."""
    replicas = int.from_bytes(frame[wire.FIELDS_AT : wire.FIELDS_AT + 8], "little")
    deadline, counts = time.monotonic() + frames.waiting_seconds(frame), list[int]()
    for address in lane.nodes.shards():
        connection = await lane.connection(address)
        left = max(deadline - time.monotonic(), 0.001)
        request = requests.wait_for_replicas(replicas, ceil(left * 1000) if left < _FOREVER_SECONDS else 0)
        counts += await ask(connection, [request], timeout_for(lane, left))
    return min(counts)


def _failures(unanswered: list[bytes], cause: Exception) -> list[Any]:
    """The outcomes of requests that were sent before their connection failed."""
    if isinstance(cause, errors.ProtocolError):
        # The server ran nothing from the broken frame on.
        return [cause] * len(unanswered)
    kind = errors.WriteTimeoutError if isinstance(cause, TimeoutError) else errors.OutcomeUnknownError
    unknown = kind(f"the request may or may not have run: {cause}")
    unknown.__cause__ = cause
    return [unknown if is_write(it) or wire.template_id(it) == requests.EXEC else cause for it in unanswered]


class _Delivery:
    """Requests on their way, each known by its place in the batch."""

    def __init__(self, lane: Lane, batch: list[bytes], timeout: float | None, is_atomic: bool) -> None:
        self._lane, self._nodes = lane, lane.nodes
        self._batch, self._timeout, self._is_atomic = batch, timeout, is_atomic
        self._outcomes: list[Any] = [None] * len(batch)
        self._slots: list[int | None] = []
        self._redirected: dict[int, Address] = {}
        self._repeated: set[int] = set()

    async def finish(self, waiting: Sequence[int]) -> list[Any]:
        """Sends the requests that are waiting until each has its outcome, or patience ends."""
        attempts, deadline = 0, inf
        while waiting:
            if self._nodes.is_cluster:
                await self._nodes.refresh_map()
            again: list[int] = []
            for address, part in self._parts(waiting).items():
                again += await self._attempt(address, part)
            waiting, attempts = sorted(again), attempts + 1
            deadline = min(deadline, time.monotonic() + self._nodes.patience)
            if waiting and attempts > 1:
                if time.monotonic() >= deadline:
                    break
                await self._nodes.runtime.sleep(RETRY_PAUSE_SECONDS)
        return self._outcomes

    def record(
        self, address: Address, part: Sequence[int], answers: list[Any], cause: Exception | None
    ) -> list[int]:
        """Notes what one node said, and returns the requests to send again."""
        again: list[int] = []
        if cause is not None:
            self._nodes.invalidate_map(address)
            lost = part if self._is_atomic else part[len(answers) :]
            lost_frames = [self._batch[index] for index in lost]
            is_harmless = not any(map(is_write, lost_frames))
            failures = [cause] * len(lost) if is_harmless else _failures(lost_frames, cause)
            if self._is_atomic:
                answers, failures = [], failures[-1:] * len(lost)
            answers = answers + failures
            is_hang_up = isinstance(cause, OSError) and not isinstance(cause, TimeoutError)
            if is_harmless and is_hang_up and self._repeated.isdisjoint(lost):
                self._repeated.update(lost)
                again += lost
        for index, answer in zip(part, answers, strict=True):
            self._outcomes[index] = answer
        if REFUSALS.isdisjoint(map(type, answers)):
            return again
        return sorted({*again, *self._refused(address, part, set(again))})

    def _refused(self, address: Address, part: Sequence[int], repeated: set[int]) -> list[int]:
        """The requests of a part that were refused, and that can be retried without reordering a slot."""
        refused: list[int] = []
        overtaken: set[int | None] = set()
        for index in reversed(part):
            outcome, slot = self._outcomes[index], self._slot(index)
            if isinstance(outcome, errors.MovedError):
                try:
                    self._redirected[index] = self._nodes.follow(outcome)
                except errors.InvalidError as refusal:
                    self._outcomes[index] = refusal
                    continue
            elif type(outcome) in REFUSALS:
                self._nodes.invalidate_map(address)
            else:
                if index not in repeated and slot is not None and not self._is_atomic:
                    overtaken.add(slot)
                continue
            if slot not in overtaken:
                refused.append(index)
        if not self._is_atomic:
            return refused
        # A transaction has run if `Exec` gave its replies, whatever they are.
        has_run = isinstance(self._outcomes[-1], list)
        return list(part) if refused and not has_run else []

    def _parts(self, waiting: Sequence[int]) -> dict[Address, list[int]]:
        redirected, self._redirected = self._redirected, {}
        if not self._nodes.is_cluster:
            return {self._nodes.owner(None): list(waiting)}
        if self._is_atomic:
            slot = next((slot for slot in map(self._slot, waiting) if slot is not None), None)
            return {next(iter(redirected.values()), None) or self._nodes.owner(slot): list(waiting)}
        # Requests for one slot must stay together to keep their order.
        by_slot = {self._slot(index): address for index, address in redirected.items()}
        parts = defaultdict[Address, list[int]](list)
        for index in waiting:
            slot = self._slot(index)
            named = redirected.get(index) if slot is None else by_slot.get(slot)
            parts[named or self._nodes.owner(slot)].append(index)
        return parts

    async def _attempt(self, address: Address, part: list[int]) -> list[int]:
        try:
            connection = self._lane.usable(address) or await self._lane.connection(address)
        except (OSError, errors.Error) as failure:
            self._nodes.invalidate_map(address)
            for index in part:
                self._outcomes[index] = failure
            can_retry = self._nodes.is_cluster and is_transient(failure) and not self._nodes.is_closed
            return part if can_retry else []
        try:
            answers = await connection.exchange([self._batch[index] for index in part], self._timeout)
        except BrokenError as broken:
            return self.record(address, part, broken.answers, broken.cause)
        return self.record(address, part, answers, None)

    def _slot(self, index: int) -> int | None:
        self._slots = self._slots or list(map(frames.slot, self._batch))
        return self._slots[index]
