"""The pushes of a feed."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from . import replies, wire

_MAX_UNREAD_BYTES = 64 << 20


class FeedReset(NamedTuple):
    """Forget this key; its content follows as changes."""

    key: bytes
    """The sorted set."""


class FeedPosition(NamedTuple):
    """The copies equal the server's keys at one committed moment."""

    position: bytes
    """Where `zfeed` can resume."""


FeedPush = FeedReset | replies.FeedChangesPush | FeedPosition
"""One push of a feed."""

DECODERS: dict[int, Callable[[bytes], FeedPush]] = {
    replies.FEED_RESET_PUSH: lambda frame: FeedReset(replies.feed_reset_push(frame)),
    replies.FEED_CHANGES_PUSH: replies.feed_changes_push,
    replies.FEED_POSITION_PUSH: lambda frame: FeedPosition(replies.feed_position_push(frame)),
}


class Backlog:
    """The frames of the pushes that have arrived and are unread. None may be dropped."""

    def __init__(self) -> None:
        self._frames: deque[bytes] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._frames)

    def push(self, frame: bytes) -> bool:
        """Keeps a frame, and returns False if too much is unread already."""
        if self._bytes > _MAX_UNREAD_BYTES:
            return False
        self._frames.append(frame)
        self._bytes += len(frame)
        return True

    def pop(self) -> FeedPush:
        """The oldest push."""
        frame = self._frames.popleft()
        self._bytes -= len(frame)
        return DECODERS[wire.IDS.unpack_from(frame)[0]](frame)
