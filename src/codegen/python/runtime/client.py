"""The client, its pipelines and its transactions."""

import itertools
import ssl
from collections.abc import Iterator
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from . import errors, requests, wire
from .commands import Commands, QueuedCommands
from .connection import CONNECT_TIMEOUT_SECONDS, DEFAULT_PORT, Connection, open_socket
from .feed import FeedPush
from .replies import WatchPush
from .schema import SCHEMA_VERSION
from .values import Pending, Text


class Client(Commands):
    """One connection to a server, with a method for each request.

    A refused request raises a subclass of `ServerError`, and the connection stays usable. A connection that
    fails or times out raises `OSError` and is closed; nothing is retried, for the request may have run.
    """

    def __init__(
        self,
        url: str = f"sbe://127.0.0.1:{DEFAULT_PORT}",
        *,
        password: Text = "",
        name: Text = "",
        tls: ssl.SSLContext | None = None,
        timeout: float | None = None,
    ) -> None:
        """Connects and authenticates.

        Args:
            url: `sbe://HOST:PORT`, `sbes://HOST:PORT` for TLS, or `unix:PATH`.
            password: The server's password, if it has one.
            name: A name for CLIENT LIST.
            tls: For `sbes://`; by default the certificate is verified against the system's authorities.
            timeout: How many seconds the server may stay silent; None for no limit.
        """
        self._ids = itertools.count(1)
        self._connection = Connection(open_socket(url, tls, timeout or CONNECT_TIMEOUT_SECONDS))
        try:
            self.server = self.hello(password=password, client_name=name)
            if self.server.schema_version < SCHEMA_VERSION:
                raise errors.Error("the server is older than this client: generate the client from it")
            self._connection.set_timeout(timeout)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection."""
        self._connection.close()

    def pipeline(self) -> "Pipeline":
        """Requests to send together. Other clients' requests may run between them."""
        return Pipeline(self._connection, self._ids)

    def transaction(self) -> "Transaction":
        """Requests to run atomically. Call `watch` first to make them depend on keys staying unchanged."""
        return Transaction(self._connection, self._ids)

    def next_push(self, timeout: float | None = None) -> WatchPush | None:
        """The next state of a set that `zwatch` named; None if `timeout` seconds pass first."""
        return self._connection.next_push(timeout)

    def pushes(self) -> Iterator[WatchPush]:
        """Every further state of the sets that `zwatch` named."""
        return iter(self.next_push, None)

    def next_feed_push(self, timeout: float | None = None) -> FeedPush | None:
        """The next push of the feed that `zfeed` began; None if `timeout` seconds pass first."""
        return self._connection.next_feed_push(timeout)

    def _submit(self, correlation_id: int, frame: bytes) -> Any:
        (reply,) = self._connection.exchange((correlation_id,), frame, _WATCHING.get(_template(frame)))
        if isinstance(reply, errors.ServerError):
            raise reply
        return reply


class Pipeline(QueuedCommands):
    """Queues requests until `execute`, or until its `with` block ends without an exception."""

    def __init__(self, connection: Connection, ids: Iterator[int]) -> None:
        self._connection = connection
        self._ids = ids
        self._frames = bytearray()
        self._queued: dict[int, Pending[Any]] = {}
        self._watching: bool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None and self._queued:
            self.execute()
        self._frames, self._queued, self._watching = bytearray(), {}, None

    def execute(self, *, raise_on_error: bool = True) -> list[Any]:
        """Sends the queued requests and returns their replies.

        A refused request does not stop the others. Once all have run, the first error is raised; with
        `raise_on_error=False` errors stand in the list instead.
        """
        frames, queued = bytes(self._frames), self._queued
        self._frames, self._queued = bytearray(), {}
        outcomes = self._run(list(queued), frames)
        for pending, outcome in zip(queued.values(), outcomes, strict=True):
            pending.outcome = outcome
        if raise_on_error:
            _raise_first_error(outcomes)
        return outcomes

    def _run(self, correlation_ids: list[int], frames: bytes) -> list[Any]:
        watching, self._watching = self._watching, None
        return self._connection.exchange(correlation_ids, frames, watching)

    def _submit(self, correlation_id: int, frame: bytes) -> Pending[Any]:
        self._frames += frame
        self._watching = _WATCHING.get(_template(frame), self._watching)
        pending: Pending[Any] = Pending()
        self._queued[correlation_id] = pending
        return pending


class Transaction(Pipeline):
    """A pipeline that runs atomically.

    If a watched key has changed, `execute` raises `WatchError`; if a request is refused while it is queued,
    it raises that error. In both cases nothing has run.
    """

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, trace)
        if self._connection.is_watching():
            # Its watched keys would cancel the next transaction. A failed connection has none.
            with suppress(OSError):
                unwatch_id = next(self._ids)
                self._connection.exchange([unwatch_id], requests.unwatch(unwatch_id), False)

    def _run(self, correlation_ids: list[int], frames: bytes) -> list[Any]:
        first, last = next(self._ids), next(self._ids)
        *queueing, outcomes = self._connection.exchange(
            [first, *correlation_ids, last], requests.multi(first) + frames + requests.exec(last), False
        )
        _raise_first_error([*queueing, outcomes])
        if outcomes is None:
            raise errors.WatchError("a watched key changed")
        return list(outcomes)

    def _submit(self, correlation_id: int, frame: bytes) -> Pending[Any]:
        if _template(frame) in _UNQUEUED:
            raise errors.Error("this request would run at once, and has no place in a transaction")
        return super()._submit(correlation_id, frame)


def _template(frame: bytes) -> int:
    return int(wire.IDS.unpack_from(frame)[0])


# Whether keys are watched after each of these.
_WATCHING = {
    _template(requests.watch(0, ())): True,
    _template(requests.unwatch(0)): False,
    _template(requests.reset(0)): False,
}

# The server acts on these even while it queues, which would leave the rest of a transaction to run unguarded.
_UNQUEUED = {
    _template(frame)
    for frame in (
        requests.multi(0),
        requests.exec(0),
        requests.discard(0),
        requests.watch(0, ()),
        requests.reset(0),
        requests.quit(0),
    )
}


def _raise_first_error(outcomes: list[Any]) -> None:
    for outcome in outcomes:
        if isinstance(outcome, errors.ServerError):
            raise outcome
