"""Connections over blocking sockets."""

import selectors
import socket
import ssl
import time
from collections.abc import Coroutine, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Any, TypeVar

from .transport import (
    CHUNK_BYTES,
    Address,
    BrokenError,
    Connection,
    Listener,
    PushHandler,
    Selector,
    readable,
    tune,
)

T = TypeVar("T")

# Any socket's buffer takes this much, so sending it never waits for the server.
_SMALL_BYTES = 4 << 10
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
# A reader of pushes takes at most this many chunks at once, so that a busy server cannot hold it.
_MAX_CHUNKS = 64
_LONGEST_WAIT_SECONDS = 3600.0


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine of the core on blocking sockets, where nothing suspends it."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking call was suspended")


class BlockingConnection(Connection):
    """One thread at a time may use it, and any may close it."""

    def __init__(self, stream: socket.socket, on_push: PushHandler | None) -> None:
        super().__init__(on_push)
        self.socket = stream

    async def exchange(self, frames: list[bytes], timeout: float | None) -> list[Any]:
        answers = self._decoder.answers = []
        try:
            if self.socket.gettimeout() != timeout:
                self.socket.settimeout(timeout)
            # A server that hangs up on a request says why first, so go on and read that.
            with suppress(ConnectionError):
                self._send(b"".join(frames), timeout)
            while len(answers) < len(frames):
                self._receive()
        except BaseException as cause:
            # After a timeout or an interrupt, the next reply would be that of an earlier request.
            self.close()
            if not isinstance(cause, Exception):
                raise
            if len(answers) < len(frames):
                raise BrokenError(cause, answers) from None
        self._heard_at = time.monotonic()
        return answers

    def close(self) -> None:
        self.is_closed = True
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def receive_pushes(self) -> None:
        """Takes what has arrived, without waiting. A failure closes the connection, for its owner to see."""
        try:
            self.socket.setblocking(False)
            for _ in range(_MAX_CHUNKS):
                self._receive()
        except _WOULD_BLOCK:
            pass
        except BaseException as cause:
            self.close()
            if not isinstance(cause, Exception):
                raise

    def _quiet_socket(self) -> socket.socket:
        return self.socket

    def _send(self, data: bytes, timeout: float | None) -> None:
        if len(data) <= _SMALL_BYTES:
            self.socket.sendall(data)
            return
        self.socket.setblocking(False)
        try:
            self._send_while_receiving(memoryview(data), timeout)
        finally:
            self.socket.settimeout(timeout)

    def _send_while_receiving(self, unsent: memoryview, timeout: float | None) -> None:
        """Takes replies as they come, so that neither side waits for the other to read."""
        with Selector() as selector:
            selector.register(self.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while unsent:
                if not selector.select(timeout):
                    raise TimeoutError("timed out")
                with suppress(*_WOULD_BLOCK):
                    while True:
                        self._receive()
                with suppress(*_WOULD_BLOCK):
                    unsent = unsent[self.socket.send(unsent[:CHUNK_BYTES]) :]

    def _receive(self) -> None:
        received = self.socket.recv(CHUNK_BYTES)
        if not received:
            raise ConnectionError("the server closed the connection")
        self._decoder.feed(received)


class BlockingSignal:
    """The thread that waits for pushes reads them itself."""

    def notify(self) -> None:
        """Nobody else can be waiting."""

    async def wait(self, connections: Iterable[BlockingConnection], timeout: float | None) -> None:
        """Waits for input, and reads it."""
        watched = list(connections)
        # Without a socket, nothing would say that the client has been closed.
        longest = _LONGEST_WAIT_SECONDS if watched else 0.1
        # A socket that has been closed cannot be waited for.
        with suppress(ValueError):
            if readable(
                [each.socket for each in watched], longest if timeout is None else min(timeout, longest)
            ):
                for each in watched:
                    each.receive_pushes()


class Blocking:
    """The runtime of `Client`, whose threads take turns."""

    async def connect(
        self, address: Address, tls: ssl.SSLContext | None, timeout: float, listener: Listener | None
    ) -> Connection:
        """Opens a connection."""
        return BlockingConnection(_open_socket(address, tls, timeout), listener and listener.on_push)

    async def sleep(self, seconds: float) -> None:
        """Pauses the thread."""
        time.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[Any]:
        """No lock is needed, as there are no concurrent tasks."""
        return nullcontext()

    def signal(self) -> BlockingSignal:
        """A new signal."""
        return BlockingSignal()


def _open_socket(address: Address, tls: ssl.SSLContext | None, timeout: float) -> socket.socket:
    if address.scheme == "unix":
        with socket.socket(socket.AF_UNIX) as local:
            local.settimeout(timeout)
            local.connect(address.host)
            return local.dup()
    remote = socket.create_connection((address.host, address.port), timeout)
    tune(remote)
    return remote if tls is None else tls.wrap_socket(remote, server_hostname=address.host)
