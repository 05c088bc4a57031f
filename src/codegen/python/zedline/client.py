"""The blocking client, its pipelines and its transactions."""

import threading
import weakref
from collections.abc import Coroutine, Iterator
from types import TracebackType
from typing import Any, Self, TypeVar

from . import errors, frames, requests, wire
from .base import BaseClient
from .batches import Batch, raised, settle
from .commands import Commands, QueuedStatefulCommands
from .connection import Blocking, run
from .pushes import FeedPush
from .records import MessagePush, WatchPush
from .session import Session
from .shards import ask_every_shard, connect_to_shards
from .values import Pending

T = TypeVar("T")


class Client(BaseClient, Commands):
    """A client of a server or a cluster, with a method for each request. Threads that share it take turns.

    A refused request raises a subclass of `ServerError`, and a failed connection `OSError`. The next call
    connects again. A write is never sent twice: if its reply is lost, it raises `OutcomeUnknownError`.
    """

    _runtime = Blocking()

    def _set_up(self) -> None:
        self._session = Session(self._nodes)
        self._turn = threading.Lock()
        run(self._nodes.start())
        # Its parts refer to each other, so they would keep the sockets open until a garbage collection.
        weakref.finalize(self, self._nodes.close).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections, and wakes a thread that waits on one."""
        self._nodes.close()

    def pipeline(self) -> "Pipeline":
        """Requests to send together. Other clients' requests may run between them."""
        return Pipeline(self)

    def transaction(self) -> "Transaction":
        """Requests to run atomically. Call `watch` first to make them depend on keys staying unchanged."""
        return Transaction(self)

    def shards(self) -> list[Self]:
        """A new client for each shard of a cluster, or one for a server that stands alone.

        Their requests about all keys, such as `scan`, concern only that shard. Close them after use.
        """
        return [self._around(nodes) for nodes in self._in_turn(connect_to_shards(self._nodes))]

    def next_push(self, timeout: float | None = None) -> WatchPush | None:
        """The next state of a set that `zwatch` named; None if `timeout` seconds pass first."""
        return self._in_turn(self._session.pushes.watches.next(timeout))

    def pushes(self) -> Iterator[WatchPush]:
        """Every further state of the sets that `zwatch` named."""
        return iter(self.next_push, None)

    def next_feed_push(self, timeout: float | None = None) -> FeedPush | None:
        """The next push of the feed that `zfeed` began; None if `timeout` seconds pass first."""
        return self._in_turn(self._session.pushes.feed.next(timeout))

    def feed_pushes(self) -> Iterator[FeedPush]:
        """Every further push of the feed."""
        return iter(self.next_feed_push, None)

    def next_message(self, timeout: float | None = None) -> MessagePush | None:
        """The next message for `subscribe`; None if `timeout` seconds pass first.

        After a reconnection it raises `MessagesLostError` once, and can then be called again.
        """
        return self._in_turn(self._session.pushes.subscriptions.next(timeout))

    def messages(self) -> Iterator[MessagePush]:
        """Every further message."""
        return iter(self.next_message, None)

    def _submit(self, frame: bytes) -> Any:
        (outcome,) = self._in_turn(self._session.run_plain([frame]))
        if not isinstance(outcome, Exception):
            return outcome
        if isinstance(outcome, errors.CrossSlotError) and not self._session.is_queueing():
            outcome = self._in_turn(ask_every_shard(self._nodes, frame, outcome))
        return raised(outcome)

    def _submit_special(self, frame: bytes) -> Any:
        return raised(self._in_turn(self._session.run([frame]))[0])

    def _in_turn(self, work: Coroutine[Any, Any, T]) -> T:
        with self._turn:
            return run(work)


class Pipeline(Batch, QueuedStatefulCommands):
    """Queues requests until `execute`, or until its `with` block ends without an exception."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._session, self._in_turn = client._session, client._in_turn

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None and self._frames:
            self.execute()
        self._take()

    def execute(self, *, raise_on_error: bool = True) -> list[Any]:
        """Sends the queued requests and returns their replies.

        A refused request does not stop the others. Once all have run, the first error is raised; with
        `raise_on_error=False` refusals stand in the list instead.
        """
        queued, pending, is_plain = self._take()
        outcomes = self._in_turn(self._run(queued, is_plain))
        return settle(pending, outcomes, raise_on_error=raise_on_error)

    def _run(self, queued: list[bytes], is_plain: bool) -> Coroutine[Any, Any, list[Any]]:
        return self._session.run_plain(queued) if is_plain and queued else self._session.run(queued)


class Transaction(Pipeline):
    """A pipeline that runs atomically.

    If a watched key has changed, `execute` raises `WatchError`; if a request is refused while it is queued,
    it raises that error. In both cases nothing has run.
    """

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, trace)
        if self._session.is_watching() and not self._session.nodes.is_closed:
            # Its watched keys would cancel the next transaction.
            self._in_turn(self._session.run([requests.unwatch()]))

    def _run(self, queued: list[bytes], is_plain: bool) -> Coroutine[Any, Any, list[Any]]:
        return self._session.transact(queued)

    def _submit_special(self, frame: bytes) -> Pending[Any]:
        if frames.traits(frame).is_stateful and wire.template_id(frame) != requests.UNWATCH:
            raise errors.Error("this request changes its connection, and has no place in a transaction")
        return self._submit(frame)
