"""What the client's core needs from a kind of I/O, and the decoding that both kinds share.

The core, which is everything above a connection, is made of coroutines that do no I/O themselves. On asyncio
they are awaited. With blocking sockets nothing ever suspends them, so they run to their end in one step.
"""

import selectors
import socket
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from struct import Struct
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from . import replies, wire

DEFAULT_PORT = 7379
DEFAULT_URL = f"sbe://127.0.0.1:{DEFAULT_PORT}"
CHUNK_BYTES = 64 << 10

# A server cannot restart faster than this, so a busy connection needs no liveness check.
_IDLE_SECONDS = 0.002
_URL_FORMS = "expected sbe://HOST:PORT, sbes://HOST:PORT or unix:PATH"
# A frame's length, its encoding, and the two bytes of its template id.
_HEAD = Struct(">IH2x2s")
_RESULTS = {
    template_id.to_bytes(2, "little"): decode
    for template_id, decode in replies.DECODERS.items()
    if template_id not in {replies.ERROR_REPLY, replies.EXEC_REPLY, *replies.PUSHES}
}

Selector: type[selectors.BaseSelector] = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Address(NamedTuple):
    """Where a server listens."""

    scheme: str
    host: str
    """Or the path of a Unix socket."""
    port: int

    @staticmethod
    def parse(url: str) -> "Address":
        """Errors never quote the URL, since someone may have put a password there."""
        if url.startswith("unix:"):
            return Address("unix", url.removeprefix("unix:"), 0)
        parts = urlsplit(url)
        if parts.scheme not in ("sbe", "sbes") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise ValueError(_URL_FORMS)
        if "@" in parts.netloc:
            raise ValueError("give the password as an argument, not in the URL")
        return Address(parts.scheme, parts.hostname, DEFAULT_PORT if parts.port is None else parts.port)

    def url(self) -> str:
        """The URL that `parse` reads as this address."""
        if self.scheme == "unix":
            return f"unix:{self.host}"
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class BrokenError(Exception):
    """A connection failed after requests were sent."""

    def __init__(self, cause: Exception, answers: list[Any]) -> None:
        self.cause = cause
        self.answers = answers
        """The replies that came before that."""


class Socket(Protocol):
    """A socket, or asyncio's stand-in for one."""

    def fileno(self) -> int:
        """Its descriptor."""

    def setsockopt(self, level: int, option: int, value: int, /) -> None:
        """Sets an option."""


PushHandler = Callable[[bytes], None]
"""Takes a push's frame. It raises `ConnectionError` to have the connection closed."""


class Connection(ABC):
    """Sends requests and matches their replies."""

    def __init__(self, on_push: PushHandler | None) -> None:
        self.is_closed = False
        self._decoder = Decoder(on_push)
        self._carries_pushes = on_push is not None
        self._heard_at = 0.0

    @abstractmethod
    async def exchange(self, frames: list[bytes], timeout: float | None) -> list[Any]:
        """Returns the replies, with refusals as exceptions that are not raised; or raises `BrokenError`."""

    @abstractmethod
    def close(self) -> None:
        """Closes the socket, and fails whatever waits on it."""

    @abstractmethod
    def _quiet_socket(self) -> Socket | None:
        """The socket, unless replies are due on it."""

    def is_usable(self) -> bool:
        """Whether it is open. One that has been idle has input only if the server has closed it."""
        if self.is_closed:
            return False
        is_idle = time.monotonic() - self._heard_at > _IDLE_SECONDS and not self._carries_pushes
        if is_idle and (quiet := self._quiet_socket()) and readable([quiet], 0):
            self.close()
        return not self.is_closed


class Signal(Protocol):
    """Wakes whoever waits for pushes."""

    def notify(self) -> None:
        """Says that there is something new to look at."""

    async def wait(self, connections: Iterable[Any], timeout: float | None) -> None:
        """Returns when a push may have come on one of the connections, or one may have closed."""


class Runtime(Protocol):
    """Blocking sockets, or asyncio."""

    async def connect(
        self, address: Address, tls: ssl.SSLContext | None, timeout: float, listener: "Listener | None"
    ) -> Connection:
        """Opens a connection."""

    async def sleep(self, seconds: float) -> None:
        """Pauses."""

    def lock(self) -> AbstractAsyncContextManager[Any]:
        """A new lock between tasks."""

    def signal(self) -> Signal:
        """A new signal."""


class Listener(NamedTuple):
    """Where a connection's pushes go."""

    on_push: PushHandler
    signal: Signal


class Decoder:
    """Turns a connection's bytes into replies."""

    def __init__(self, on_push: PushHandler | None) -> None:
        self.answers: list[Any] = []
        """The replies so far, for the connection to take. A transaction's are one list."""
        self._on_push = on_push
        self._partial = bytearray()
        self._needed = 0
        self._executed: list[Any] = []
        self._executed_count = 0

    def feed(self, chunk: bytes) -> None:
        """Raises why the connection must close: `ConnectionError`, or the server's own reason."""
        if self._partial:
            self._partial += chunk
            if len(self._partial) < self._needed:
                return
            chunk = bytes(self._partial)
            self._partial.clear()
        start, size = 0, len(chunk)
        while size - start >= _HEAD.size:
            length, encoding, kind = _HEAD.unpack_from(chunk, start)
            if encoding != wire.ENCODING or length < wire.FIELDS_AT:
                raise ConnectionError("the server does not speak SBE on this port")
            if length > size - start:
                self._needed = length
                break
            frame = chunk[start : start + length]
            start += length
            if (decode := _RESULTS.get(kind)) and not self._executed_count:
                self.answers.append(decode(frame))
            else:
                self._accept(frame)
        else:
            self._needed = _HEAD.size
        if start < size:
            self._partial += chunk[start:]

    def _accept(self, frame: bytes) -> None:
        template_id, correlation_id = wire.IDS.unpack_from(frame)
        if template_id in replies.PUSHES and self._on_push is not None:
            self._on_push(frame)
            return
        if template_id in replies.PUSHES or template_id not in replies.DECODERS:
            raise ConnectionError(f"the server sent the unexpected message {template_id}")
        reply = replies.DECODERS[template_id](frame)
        if template_id == replies.ERROR_REPLY and correlation_id != wire.CORRELATION_ID:
            raise reply
        if template_id == replies.EXEC_REPLY:
            self._executed, self._executed_count = [], reply
        elif self._executed_count:
            self._executed.append(reply)
            self._executed_count -= 1
        else:
            self.answers.append(reply)
            return
        if not self._executed_count:
            self.answers.append(self._executed)


def readable(sockets: Iterable[Socket], timeout: float | None) -> bool:
    """Waits until one of the sockets has input, and returns whether one has."""
    with Selector() as selector:
        for each in sockets:
            selector.register(each, selectors.EVENT_READ)
        return bool(selector.select(timeout))


def tune(tcp: Socket) -> None:
    """Sets the options of a TCP socket."""
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A client that only waits for pushes would never notice that its server's machine has gone.
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, seconds in (("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 10)):
        if hasattr(socket, name):
            tcp.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), seconds)
