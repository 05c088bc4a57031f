"""The asyncio client, its pipelines and its transactions."""

import asyncio
from collections.abc import AsyncIterator, Generator
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

from . import errors, frames, requests, wire
from .aio_connection import Asyncio
from .base import BaseClient
from .batches import Batch, Guard, raised, settle
from .commands import AsyncCommands
from .delivery import deliver
from .nodes import Lane
from .pushes import FeedPush, Pushes, Source
from .records import MessagePush, WatchPush
from .shards import ask_every_shard, connect_to_shards

P = TypeVar("P")

_MAX_SPARE_LANES = 16


class AsyncClient(BaseClient, AsyncCommands):
    """A client for asyncio, which connects in `async with` or when it is awaited. Its errors are `Client`'s.

    Tasks share one connection to each node, and their requests are pipelined. Blocking calls, watched keys
    and pushes have connections of their own. A call that is cancelled may still run.
    """

    _runtime = Asyncio()

    def _set_up(self) -> None:
        self._pushes = Pushes(self._nodes)
        self._spare_lanes: list[Lane] = []

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self._nodes.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connections. Calls that still wait fail."""
        self._nodes.close()
        for source in self._pushes.sources.values():
            source.wake()
        # The sockets are released in the next turn of the event loop.
        await asyncio.sleep(0)

    def pipeline(self) -> "AsyncPipeline":
        """Requests to send together. Other clients' requests may run between them."""
        return AsyncPipeline(self)

    def transaction(self) -> "AsyncTransaction":
        """Requests to run atomically."""
        return AsyncTransaction(self)

    async def shards(self) -> list[Self]:
        """A new client for each shard of a cluster, or one for a server that stands alone.

        Their requests about all keys, such as `scan`, concern only that shard. Close them after use.
        """
        return [self._around(nodes) for nodes in await connect_to_shards(self._nodes)]

    async def next_push(self, timeout: float | None = None) -> WatchPush | None:
        """The next state of a set that `zwatch` named; None if `timeout` seconds pass first."""
        return await self._pushes.watches.next(timeout)

    def pushes(self) -> AsyncIterator[WatchPush]:
        """Every further state of the sets that `zwatch` named."""
        return _Reader(self._pushes.watches)

    async def next_feed_push(self, timeout: float | None = None) -> FeedPush | None:
        """The next push of the feed that `zfeed` began; None if `timeout` seconds pass first."""
        return await self._pushes.feed.next(timeout)

    def feed_pushes(self) -> AsyncIterator[FeedPush]:
        """Every further push of the feed."""
        return _Reader(self._pushes.feed)

    async def next_message(self, timeout: float | None = None) -> MessagePush | None:
        """The next message for `subscribe`; None if `timeout` seconds pass first.

        After a reconnection it raises `MessagesLostError` once, and can then be called again.
        """
        return await self._pushes.subscriptions.next(timeout)

    def messages(self) -> AsyncIterator[MessagePush]:
        """Every further message."""
        return _Reader(self._pushes.subscriptions)

    async def _submit(self, frame: bytes) -> Any:
        (outcome,) = await deliver(self._nodes.main, [frame])
        if not isinstance(outcome, Exception):
            return outcome
        if isinstance(outcome, errors.CrossSlotError):
            outcome = await ask_every_shard(self._nodes, frame, outcome)
        return raised(outcome)

    async def _submit_special(self, frame: bytes) -> Any:
        if source := self._pushes.sources.get(wire.template_id(frame)):
            return raised(await source.change(frame))
        return raised((await self._deliver_blocking([frame]))[0])

    async def _deliver_blocking(self, batch: list[bytes]) -> list[Any]:
        waits = max(map(frames.waiting_seconds, batch))
        if not waits:
            return await deliver(self._nodes.main, batch)
        lane = self._borrow_lane()
        try:
            outcomes = await deliver(lane, batch, waits=waits)
        except BaseException:
            # Otherwise the server would go on waiting, and take an entry for nobody.
            lane.close()
            raise
        self._return_lane(lane)
        return outcomes

    def _borrow_lane(self) -> Lane:
        return self._spare_lanes.pop() if self._spare_lanes else Lane(self._nodes)

    def _return_lane(self, lane: Lane) -> None:
        if len(self._spare_lanes) < _MAX_SPARE_LANES:
            self._spare_lanes.append(lane)
        else:
            lane.close()


class _Reader(Generic[P]):
    """Unlike a generator, it can go on after an exception or a cancellation."""

    def __init__(self, source: Source[Any, P]) -> None:
        self._source = source

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> P:
        push = await self._source.next(None)
        assert push is not None
        return push


class AsyncPipeline(Batch):
    """Queues requests until `execute`, or until its `async with` block ends without an exception."""

    def __init__(self, client: AsyncClient) -> None:
        super().__init__()
        self._client = client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None and self._frames:
            await self.execute()
        self._take()

    async def execute(self, *, raise_on_error: bool = True) -> list[Any]:
        """Sends the queued requests and returns their replies, as `Pipeline.execute` does."""
        queued, pending, is_plain = self._take()
        return settle(pending, await self._run(queued, is_plain), raise_on_error=raise_on_error)

    async def _run(self, queued: list[bytes], is_plain: bool) -> list[Any]:
        if not is_plain:
            return await self._client._deliver_blocking(queued)
        return await deliver(self._client._nodes.main, queued) if queued else []


class AsyncTransaction(AsyncPipeline):
    """A pipeline that runs atomically, with the errors of `Transaction`."""

    _guard: Guard | None = None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await super().__aexit__(kind, error, trace)
        guard, self._guard = self._guard, None
        if guard is not None:
            guard.lane.close()

    async def watch(self, keys: wire.Texts) -> bool:
        """Makes `execute` do nothing if one of the keys changes first.

        This takes a connection until `execute`, or until the `async with` block ends.
        """
        guard = self._guard = self._guard or Guard(self._client._borrow_lane())
        try:
            outcome = await guard.watch(requests.watch(keys))
        except BaseException:
            guard.lane.close()
            raise
        return bool(raised(outcome))

    async def _run(self, queued: list[bytes], is_plain: bool) -> list[Any]:
        guard, self._guard = self._guard, None
        if guard is None:
            return await Guard(self._client._nodes.main).transact(queued)
        try:
            return await guard.transact(queued)
        except asyncio.CancelledError:
            guard.lane.close()
            raise
        finally:
            self._client._return_lane(guard.lane)
