"""What the pipelines and transactions of both clients share."""

from typing import Any

from . import errors, frames, requests
from .commands import QueuedCommands
from .delivery import REFUSALS, deliver, deliver_over, is_write, timeout_for
from .nodes import Lane
from .transport import Connection
from .values import Pending


class Batch(QueuedCommands):
    """Requests that wait to be sent together."""

    def __init__(self) -> None:
        self._frames: list[bytes] = []
        self._pending: list[Pending[Any]] = []
        self._is_plain = True

    def _submit(self, frame: bytes) -> Pending[Any]:
        pending: Pending[Any] = Pending()
        self._frames.append(frame)
        self._pending.append(pending)
        return pending

    def _submit_special(self, frame: bytes) -> Pending[Any]:
        self._is_plain = False
        return self._submit(frame)

    def _take(self) -> tuple[list[bytes], list[Pending[Any]], bool]:
        """Empties it. Returns the frames, where their replies go, and whether none of them is special."""
        taken = self._frames, self._pending, self._is_plain
        self._frames, self._pending, self._is_plain = [], [], True
        return taken


def settle(pending: list[Pending[Any]], outcomes: list[Any], *, raise_on_error: bool) -> list[Any]:
    """Hands out a batch's outcomes. A failed connection is always raised, an unknown outcome first."""
    failures = []
    for each, outcome in zip(pending, outcomes, strict=True):
        each.outcome = outcome
        if isinstance(outcome, Exception) and (raise_on_error or not isinstance(outcome, errors.ServerError)):
            failures.append(outcome)
    if failures:
        raise min(failures, key=_priority)
    return outcomes


def raised(outcome: Any) -> Any:
    """An outcome, unless it is an exception."""
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _priority(failure: Exception) -> tuple[bool, bool]:
    """Sorts an unknown outcome first, then other connection failures, then refusals."""
    return not isinstance(failure, errors.OutcomeUnknownError), isinstance(failure, errors.ServerError)


class Guard:
    """The keys that are watched on a lane, and the transaction that depends on them."""

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.connection: Connection | None = None
        """Where the first keys were watched. If it has closed since, the transaction must fail."""
        self._slot: int | None = None

    async def watch(self, frame: bytes) -> Any:
        """The outcome of a `Watch`."""
        slot = frames.slot(frame)
        if self.connection is not None and self.lane.nodes.is_cluster and slot != self._slot:
            return errors.CrossSlotError("the watched keys are in different hash slots")
        (outcome,) = await deliver(self.lane, [frame])
        latest = self.lane.latest
        if self.connection is None and not isinstance(outcome, Exception):
            self.connection, self._slot = latest, slot
        elif self.connection is not None and latest is not None and latest is not self.connection:
            # The keys are split between two connections, so neither can guard the transaction.
            self.connection.close()
            latest.close()
        return outcome

    async def unwatch(self) -> None:
        """Forgets the keys. A connection that fails has forgotten them too."""
        connection, self.connection = self.connection, None
        if connection is not None and connection.is_usable():
            await deliver_over(connection, [requests.unwatch()], timeout_for(self.lane, 0))

    async def transact(self, queued: list[bytes]) -> list[Any]:
        """Runs requests atomically and returns their outcomes, or raises why it could not."""
        batch = [requests.multi(), *queued, requests.exec()]
        connection, self.connection = self.connection, None
        if connection is None:
            outcomes = await deliver(self.lane, batch, is_atomic=True)
        elif connection.is_usable():
            outcomes = await deliver_over(connection, batch, timeout_for(self.lane, 0))
            self._check_guarded(outcomes, has_writes=any(map(is_write, queued)))
        else:
            raise errors.WatchError("the connection that watched the keys was lost")
        if isinstance(outcomes[-1], list):
            return outcomes[-1]
        if failures := [each for each in outcomes if isinstance(each, Exception)]:
            raise min(failures, key=_priority)
        raise errors.WatchError("a watched key changed")

    def _check_guarded(self, outcomes: list[Any], *, has_writes: bool) -> None:
        """Raises a conflict where starting again from the `Watch` would help."""
        if isinstance(outcomes[-1], OSError):
            if not has_writes:
                raise errors.WatchError("the connection that watched the keys was lost")
            return
        for refusal in (each for each in outcomes if type(each) in REFUSALS):
            if isinstance(refusal, errors.MovedError) and not str(refusal).startswith(f"{self._slot} "):
                raise errors.CrossSlotError("the transaction is in another hash slot than its watched keys")
            raise errors.WatchError("the node that watched the keys no longer serves them") from refusal
