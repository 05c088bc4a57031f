"""A socket that carries frames."""

import selectors
import socket
import ssl
import threading
import time
from collections.abc import Sequence, Sized
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from . import errors, feed, replies, wire

DEFAULT_PORT = 7379
CONNECT_TIMEOUT_SECONDS = 10.0

_CHUNK_BYTES = 64 << 10
# Any socket's buffer takes this much, so sending it never waits for the server.
_SMALL_BYTES = 4 << 10
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_PUSHES = {replies.WATCH_PUSH, *feed.DECODERS}
_URL_FORMS = "expected sbe://HOST:PORT, sbes://HOST:PORT or unix:PATH"


def open_socket(url: str, tls: ssl.SSLContext | None, timeout: float) -> socket.socket:
    """Connects to a URL. Errors never quote it, since someone may have put a password there."""
    if tls is not None and not url.startswith("sbes://"):
        raise ValueError("tls needs an sbes:// URL")
    if url.startswith("unix:"):
        with socket.socket(socket.AF_UNIX) as local:
            local.settimeout(timeout)
            local.connect(url.removeprefix("unix:"))
            return local.dup()
    parts = urlsplit(url)
    if parts.scheme not in ("sbe", "sbes") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError(_URL_FORMS)
    if "@" in parts.netloc:
        raise ValueError("give the password as an argument, not in the URL")
    port = DEFAULT_PORT if parts.port is None else parts.port
    remote = socket.create_connection((parts.hostname, port), timeout)
    remote.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A client that only waits for pushes would never notice that its server's machine has gone.
    remote.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, seconds in (("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 10)):
        if hasattr(socket, name):
            remote.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), seconds)
    if parts.scheme == "sbe":
        return remote
    return (tls or ssl.create_default_context()).wrap_socket(remote, server_hostname=parts.hostname)


class Connection:
    """Sends requests, matches their replies, and sets pushes aside. Threads take turns."""

    def __init__(self, stream: socket.socket) -> None:
        self._socket = stream
        self._input = bytearray()
        # A push holds a whole state, so only the latest for each key is worth keeping.
        self._pushes: dict[bytes, replies.WatchPush] = {}
        self._feed = feed.Backlog()
        self._lock = threading.Lock()
        self._watcher: threading.Thread | None = None

    def is_watching(self) -> bool:
        """Whether the calling thread has keys watched."""
        return self._watcher is threading.current_thread()

    def set_timeout(self, seconds: float | None) -> None:
        """Limits how long the server may stay silent."""
        self._socket.settimeout(seconds)

    def close(self) -> None:
        """Closes the socket, and wakes a thread that waits on it."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def exchange(self, correlation_ids: Sequence[int], frames: bytes, watching: bool | None) -> list[Any]:
        """Sends requests and returns their replies, with errors as exceptions that are not raised.

        `watching` says whether they leave keys watched, or is None if they change nothing about that.
        """
        with self._lock:
            self._check_open()
            if watching is not None:
                # The server keeps one set of watched keys, which any thread's transaction would use up.
                if self._watcher is not None and self._watcher.is_alive() and not self.is_watching():
                    raise errors.Error("another thread is watching keys: give each thread its own client")
                self._watcher = threading.current_thread() if watching else None
            try:
                # A server that hangs up on a request says why first, so go on and read that.
                with suppress(ConnectionError):
                    self._send(frames)
                return [self._read_reply(each) for each in correlation_ids]
            except BaseException:
                # After a time-out or an interrupt, the next reply would be that of an earlier request.
                self.close()
                raise

    def next_push(self, timeout: float | None) -> replies.WatchPush | None:
        """The oldest watch's latest state; None if there is none within `timeout` seconds."""
        with self._lock:
            has_one = self._await_push(self._pushes, timeout)
            return self._pushes.pop(next(iter(self._pushes))) if has_one else None

    def next_feed_push(self, timeout: float | None) -> feed.FeedPush | None:
        """The feed's next push; None if there is none within `timeout` seconds."""
        with self._lock:
            return self._feed.pop() if self._await_push(self._feed, timeout) else None

    def _await_push(self, kept: Sized, timeout: float | None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        self._check_open()
        usual_timeout = self._socket.gettimeout()
        try:
            while len(kept) == 0:
                self._socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0))
                frame = self._read_frame()
                if not self._keep_push(frame):
                    raise _unexpected(frame)
        except (TimeoutError, *_WOULD_BLOCK) as error:
            # The system's own time-out, which has a number, means that the connection is lost.
            if isinstance(error, TimeoutError) and error.errno is not None:
                raise
            return False
        finally:
            with suppress(OSError):
                self._socket.settimeout(usual_timeout)
        return True

    def _check_open(self) -> None:
        if self._socket.fileno() < 0:
            raise ConnectionError("the connection is closed")

    def _send(self, frames: bytes) -> None:
        if len(frames) <= _SMALL_BYTES:
            self._socket.sendall(frames)
            return
        timeout = self._socket.gettimeout()
        self._socket.setblocking(False)
        try:
            self._send_while_receiving(memoryview(frames), timeout)
        finally:
            self._socket.settimeout(timeout)

    def _send_while_receiving(self, unsent: memoryview, timeout: float | None) -> None:
        """Takes replies as they come, so that neither side waits for the other to read."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while unsent:
                if not selector.select(timeout):
                    raise TimeoutError("timed out")
                with suppress(*_WOULD_BLOCK):
                    while True:
                        self._receive()
                with suppress(*_WOULD_BLOCK):
                    unsent = unsent[self._socket.send(unsent[:_CHUNK_BYTES]) :]

    def _receive(self) -> None:
        received = self._socket.recv(_CHUNK_BYTES)
        if not received:
            raise ConnectionError("the server closed the connection")
        self._input += received

    def _read_frame(self) -> bytes:
        while len(self._input) < wire.FRAMING.size:
            self._receive()
        length, encoding = wire.FRAMING.unpack_from(self._input)
        if encoding != wire.ENCODING or length < wire.IDS.size:
            raise ConnectionError("the server does not speak SBE on this port")
        while len(self._input) < length:
            self._receive()
        frame = bytes(self._input[:length])
        del self._input[:length]
        return frame

    def _read_reply(self, correlation_id: int | None) -> Any:
        while True:
            frame = self._read_frame()
            template_id, answered_id = wire.IDS.unpack_from(frame)
            if template_id not in _PUSHES:
                break
            self._keep_push(frame)
        if correlation_id not in (answered_id, None) or template_id not in replies.DECODERS:
            raise _unexpected(frame)
        reply = replies.DECODERS[template_id](frame)
        return [self._read_reply(None) for _ in range(reply)] if template_id == replies.EXEC_REPLY else reply

    def _keep_push(self, frame: bytes) -> bool:
        """Sets a frame aside if it is a push, and returns whether it is."""
        template_id = wire.IDS.unpack_from(frame)[0]
        if template_id == replies.WATCH_PUSH:
            push = replies.watch_push(frame)
            self._pushes[push.key] = push
        elif template_id not in feed.DECODERS:
            return False
        elif not self._feed.push(frame):
            self.close()
            raise ConnectionError("more than 64 MiB of the feed's pushes are unread")
        return True


def _unexpected(frame: bytes) -> errors.ServerError | ConnectionError:
    """An error that answers no request is the server's reason for closing the connection."""
    template_id, correlation_id = wire.IDS.unpack_from(frame)
    if template_id == replies.ERROR_REPLY:
        return replies.error_reply(frame)
    return ConnectionError(f"unexpected message {template_id} for request {correlation_id}")
