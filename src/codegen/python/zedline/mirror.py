"""A local copy of some sorted sets, which a feed keeps exact."""

import itertools
import math
import ssl
import time
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Self

from . import errors, requests
from .batches import raised
from .connection import Blocking, run
from .nodes import CONNECT_TIMEOUT_SECONDS, Login, Nodes, is_transient
from .pushes import Feed, FeedPush
from .records import FeedChangesPush, FeedPositionPush, FeedResetPush
from .schema import SetKind
from .transport import DEFAULT_URL
from .values import Text

_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1.0
# For more changes than this, sorting once is quicker than shifting a long list for each.
_MAX_SINGLE_CHANGES = 1000

# Which way later arrivals sort among their ties. In other kinds of set, members break ties.
_ARRIVAL_SIGNS: dict[int, int] = {
    SetKind.FIFO_ASCENDING: 1,
    SetKind.INT64_FIFO_ASCENDING: 1,
    SetKind.FIFO_DESCENDING: -1,
    SetKind.INT64_FIFO_DESCENDING: -1,
}

_Place = tuple[float, int, bytes]
"""What orders an entry: its score, its arrival and its member."""


class MirroredSet:
    """The copy of one sorted set. It iterates as `(member, score, value)`, in the order of ZRANGE."""

    def __init__(self) -> None:
        self._entries: dict[bytes, tuple[_Place, float]] = {}
        self._order: list[_Place] = []
        self._arrivals = itertools.count(1)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, member: Text) -> bool:
        return _encoded(member) in self._entries

    def __iter__(self) -> Iterator[tuple[bytes, float, float]]:
        return map(self._row, self._order)

    def __reversed__(self) -> Iterator[tuple[bytes, float, float]]:
        return map(self._row, reversed(self._order))

    def get(self, member: Text) -> tuple[float, float] | None:
        """A member's score and value. The scores of an INT64 set are exact `int`s."""
        entry = self._entries.get(_encoded(member))
        return None if entry is None else (entry[0][0], entry[1])

    def _row(self, place: _Place) -> tuple[bytes, float, float]:
        return place[2], place[0], self._entries[place[2]][1]

    def _apply(self, pushes: list[FeedPush]) -> None:
        batches = [push for push in pushes if isinstance(push, FeedChangesPush)]
        if isinstance(pushes[0], FeedResetPush):
            self._entries, self._order = {}, []
        keeps_order = sum(len(batch.changes) for batch in batches) <= _MAX_SINGLE_CHANGES
        for batch in batches:
            sign = _ARRIVAL_SIGNS.get(batch.kind, 0)
            for member, score, value in batch.changes:
                old = self._entries.get(member)
                if old is not None and old[0][0] == score:
                    self._entries[member] = old[0], value or 0.0
                    continue
                if old is not None:
                    del self._entries[member]
                    if keeps_order:
                        del self._order[bisect_left(self._order, old[0])]
                if score is not None:
                    place = score, sign * next(self._arrivals), member
                    self._entries[member] = place, value or 0.0
                    if keeps_order:
                        insort(self._order, place)
        if not keeps_order:
            self._order = sorted(place for place, _ in self._entries.values())


class Mirror:
    """Copies of some sorted sets, as they were on the server at one committed moment.

    `mirror[key]` is a `MirroredSet`. The copies change only within `advance`, which also connects again
    whenever the connection is lost. One thread at a time may use a mirror.
    """

    def __init__(
        self,
        url: str | Iterable[str] = DEFAULT_URL,
        keys: Iterable[Text] | None = None,
        *,
        user: Text = "",
        password: Text = "",
        name: Text = "",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """Connects as `Client` does, and returns once the sets are copied. A failure until then is raised."""
        if keys is None or isinstance(keys, str | bytes):
            raise TypeError("keys must be a list of keys")
        self._nodes = Nodes(Blocking(), url, Login(user, password, name), tls, CONNECT_TIMEOUT_SECONDS)
        # The mirror tries again by itself: within the caller's timeout, and from its own position.
        self._nodes.patience = 0
        self._feed = Feed(self._nodes, renews=False)
        self._sets = {_encoded(key): MirroredSet() for key in keys}
        # Each key's pushes since the last position. Only the first can be a reset.
        self._staged: dict[bytes, list[FeedPush]] = {}
        self._is_connected = False
        self._pause = _FIRST_PAUSE_SECONDS
        self._retry_at = 0.0
        self.position = b""
        """The position that the copies are at."""
        self.failure: Exception | None = None
        """Why the copies may be stale: the last failure, until a position has followed it."""
        try:
            self._read_to_position(math.inf)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getitem__(self, key: Text) -> MirroredSet:
        return self._sets[_encoded(key)]

    def close(self) -> None:
        """Closes the connection. The copies stay as they are."""
        self._nodes.close()

    def advance(self, timeout: float | None = None) -> bool:
        """Moves the copies to the next position; returns False if `timeout` seconds pass first.

        It raises only for a refusal that trying again would not change, such as a wrong password.
        """
        if self._nodes.is_closed:
            raise errors.Error("the mirror is closed")
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            if not self._is_connected:
                time.sleep(max(min(self._retry_at, deadline) - time.monotonic(), 0))
                if self._retry_at > deadline:
                    return False
            try:
                return self._read_to_position(deadline)
            except (OSError, errors.ServerError) as failure:
                self._disconnect()
                self.failure, self._retry_at = failure, time.monotonic() + self._pause
                self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
                if self._nodes.is_closed or not _is_transient(failure):
                    raise
            except BaseException:
                # An interrupt may have lost a push, so go on from the last position.
                self._disconnect()
                raise

    def _read_to_position(self, deadline: float) -> bool:
        if not self._is_connected:
            raised(run(self._feed.change(requests.zfeed(list(self._sets), self.position))))
            self._is_connected = True
        while True:
            push = run(self._feed.next(deadline - time.monotonic()))
            if push is None:
                return False
            if isinstance(push, FeedPositionPush):
                # If this is interrupted halfway, no position describes the copies, and they are sent again.
                self.position = b""
                for key, pushes in self._staged.items():
                    self._sets[key]._apply(pushes)
                self._staged.clear()
                self.position, self.failure, self._pause = push.position, None, _FIRST_PAUSE_SECONDS
                return True
            if isinstance(push, FeedResetPush):
                self._staged.pop(push.key, None)
            self._staged.setdefault(push.key, []).append(push)

    def _disconnect(self) -> None:
        self._feed.clear()
        self._is_connected = False
        self._staged.clear()


def _is_transient(failure: Exception) -> bool:
    """A limit here is that on connections, since the same feed was accepted before."""
    return is_transient(failure) or isinstance(failure, errors.LimitError)


def _encoded(text: Text) -> bytes:
    return text.encode() if isinstance(text, str) else text
