"""Watches, feeds and subscriptions. Each kind has its own connections, and renews them when it is read."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from math import inf
from typing import Any, Generic, TypeVar

from . import errors, frames, replies, requests, wire
from .batches import raised
from .delivery import RETRY_PAUSE_SECONDS, deliver, deliver_over, timeout_for
from .nodes import Lane, Nodes, is_transient
from .records import FeedChangesPush, FeedPositionPush, FeedResetPush, MessagePush, WatchPush
from .transport import Connection, Listener

FeedPush = FeedResetPush | FeedChangesPush | FeedPositionPush
"""One push of a feed."""

P = TypeVar("P")
T = TypeVar("T", bound=Hashable)

_MAX_UNREAD_BYTES = 64 << 20


class Source(ABC, Generic[T, P]):
    """The pushes `P` about some topics `T`."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._signal, self._lock = nodes.runtime.signal(), nodes.runtime.lock()
        self._lane = Lane(nodes, Listener(self._keep, self._signal))
        # Each topic, with the connection that its pushes come on.
        self._topics: dict[T, Connection] = {}

    async def change(self, frame: bytes) -> Any:
        """The outcome of a request that starts or ends some pushes."""
        async with self._lock:
            try:
                return await self._change(frame)
            except BaseException:
                # It is unknown what the server has done, so start again from the topics.
                self._lane.close()
                raise
            finally:
                self._signal.notify()

    async def next(self, timeout: float | None) -> P | None:
        """The oldest push; None if there is none within `timeout` seconds."""
        deadline, has_waited = time.monotonic() + (inf if timeout is None else timeout), False
        while True:
            async with self._lock:
                self._nodes.check_open()
                if not self._has_push():
                    await self._renew_patiently(deadline)
                if self._has_push():
                    return self._pop()
            left = deadline - time.monotonic()
            if left <= 0 and has_waited:
                return None
            await self._signal.wait(set(self._topics.values()), None if left == inf else max(left, 0))
            has_waited = True

    def clear(self) -> None:
        """Ends all pushes."""
        self._topics.clear()
        self._lane.close()
        while self._has_push():
            with suppress(errors.MessagesLostError):
                self._pop()

    def wake(self) -> None:
        """Wakes the waiting readers, so that they see that the client is closed."""
        self._signal.notify()

    async def _renew_patiently(self, deadline: float) -> None:
        deadline = min(deadline, time.monotonic() + self._nodes.patience)
        while lost := self._lost():
            try:
                await self._renew(lost)
            except BaseException as failure:
                if not isinstance(failure, Exception):
                    self._lane.close()
                    raise
                if time.monotonic() >= deadline or self._nodes.is_closed or not is_transient(failure):
                    raise
                await self._nodes.runtime.sleep(RETRY_PAUSE_SECONDS)

    def _lost(self) -> list[T]:
        return [topic for topic, connection in self._topics.items() if connection.is_closed]

    async def _deliver(self, frame: bytes) -> Any:
        return (await deliver(self._lane, [frame]))[0]

    async def _start(self, frame: bytes, topics: list[T]) -> Any:
        outcome = await self._deliver(frame)
        if not isinstance(outcome, Exception) and self._lane.latest is not None:
            self._topics.update(dict.fromkeys(topics, self._lane.latest))
        return outcome

    @abstractmethod
    async def _change(self, frame: bytes) -> Any: ...

    @abstractmethod
    async def _renew(self, lost: list[T]) -> None: ...

    @abstractmethod
    def _keep(self, frame: bytes) -> None: ...

    @abstractmethod
    def _has_push(self) -> bool: ...

    @abstractmethod
    def _pop(self) -> P: ...


class Watches(Source[bytes, WatchPush]):
    """A push holds a whole state, so only the latest for each key is kept."""

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        self._requests: dict[bytes, bytes] = {}
        self._latest: dict[bytes, WatchPush] = {}

    async def _change(self, frame: bytes) -> Any:
        key = frames.strings(frame)[-1][0]
        if wire.template_id(frame) == requests.ZWATCH:
            outcome = await self._start(frame, [key])
            if not isinstance(outcome, Exception):
                self._requests[key] = frame
            return outcome
        self._topics.pop(key, None)
        self._requests.pop(key, None)
        outcome = await self._deliver(frame)
        self._latest.pop(key, None)
        return outcome

    async def _renew(self, lost: list[bytes]) -> None:
        for key in lost:
            raised(await self._start(self._requests[key], [key]))

    def _keep(self, frame: bytes) -> None:
        push = replies.watch_push(frame)
        self._latest[push.key] = push

    def _has_push(self) -> bool:
        return bool(self._latest)

    def _pop(self) -> WatchPush:
        return self._latest.pop(next(iter(self._latest)))


class Queued(Source[T, P]):
    """Pushes of which none may be dropped. If too many are unread, their connection is closed instead."""

    def __init__(self, nodes: Nodes) -> None:
        super().__init__(nodes)
        self._unread: deque[bytes] = deque()
        self._unread_bytes = 0

    def _keep(self, frame: bytes) -> None:
        if self._unread_bytes > _MAX_UNREAD_BYTES:
            raise ConnectionError("more than 64 MiB of pushes are unread")
        self._unread.append(frame)
        self._unread_bytes += len(frame)

    def _has_push(self) -> bool:
        return bool(self._unread)

    def _pop(self) -> P:
        frame = self._unread.popleft()
        self._unread_bytes -= len(frame)
        push: P = replies.DECODERS[wire.template_id(frame)](frame)
        return push


class Feed(Queued[None, FeedPush]):
    """It resumes only straight after a position. Otherwise the reader would see some changes twice."""

    def __init__(self, nodes: Nodes, *, renews: bool = True) -> None:
        super().__init__(nodes)
        self._renews = renews
        self._keys: list[bytes] = []
        self._after = b""

    async def _change(self, frame: bytes) -> Any:
        self.clear()
        if wire.template_id(frame) == requests.ZUNFEED:
            return True
        self._keys, (self._after,) = frames.strings(frame)
        return await self._start(frame, [None])

    async def _renew(self, lost: list[None]) -> None:
        if not self._renews:
            raise ConnectionError("the feed's connection was lost")
        raised(await self._start(requests.zfeed(self._keys, self._after), lost))

    def _keep(self, frame: bytes) -> None:
        super()._keep(frame)
        is_position = wire.template_id(frame) == replies.FEED_POSITION_PUSH
        self._after = replies.feed_position_push(frame).position if is_position else b""


Subscription = tuple[bool, bytes]
"""Whether it is to a pattern, and the pattern or the channel."""

_GAP = b""


class Subscriptions(Queued[Subscription, MessagePush]):
    """A gap is reported only once the subscriptions are renewed, so that the reader can then catch up."""

    async def _change(self, frame: bytes) -> Any:
        are_patterns, channels = bool(frame[wire.FIELDS_AT]), frames.strings(frame)[0]
        topics = [(are_patterns, channel) for channel in channels]
        is_ending = wire.template_id(frame) == requests.UNSUBSCRIBE
        if is_ending:
            for topic in topics or [topic for topic in self._topics if topic[0] == are_patterns]:
                self._topics.pop(topic, None)
        if lost := self._lost():
            try:
                await self._renew(lost)
            except (OSError, errors.Error) as failure:
                return failure
        return await self._start(frame, [] if is_ending else topics)

    async def _deliver(self, frame: bytes) -> Any:
        """They all stay on one connection for as long as it lasts, whichever node is the primary."""
        if (current := self._lane.latest) and not current.is_closed:
            (outcome,) = await deliver_over(current, [frame], timeout_for(self._lane, 0))
            if not isinstance(outcome, ConnectionError):
                return outcome
        return await super()._deliver(frame)

    async def _renew(self, lost: list[Subscription]) -> None:
        place = len(self._unread)
        try:
            for are_patterns in {kind for kind, _ in lost}:
                topics = [topic for topic in lost if topic[0] == are_patterns]
                frame = requests.subscribe([name for _, name in topics], are_patterns=are_patterns)
                raised(await self._start(frame, topics))
        finally:
            if self._lost() != lost:
                self._unread.insert(place, _GAP)

    def _pop(self) -> MessagePush:
        if self._unread[0] == _GAP:
            self._unread.popleft()
            raise errors.MessagesLostError("the connection was lost, and messages may have been too")
        return super()._pop()


class Pushes:
    """All three kinds."""

    def __init__(self, nodes: Nodes) -> None:
        self.watches, self.feed, self.subscriptions = Watches(nodes), Feed(nodes), Subscriptions(nodes)
        self.sources: dict[int, Source[Any, Any]] = {
            requests.ZWATCH: self.watches,
            requests.ZUNWATCH: self.watches,
            requests.ZFEED: self.feed,
            requests.ZUNFEED: self.feed,
            requests.SUBSCRIBE: self.subscriptions,
            requests.UNSUBSCRIBE: self.subscriptions,
        }
        """The source that handles each request, by its template id."""
