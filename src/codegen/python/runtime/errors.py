"""What a request can raise. A failed connection raises Python's own `OSError`."""

from .schema import ErrorCode


class Error(Exception):
    """The base of this package's exceptions."""


class WatchError(Error):
    """A transaction did nothing, because a key that `watch` named had changed."""


class ServerError(Error):
    """The server refused a request. Each code that this client knows has a subclass."""

    code: int = ErrorCode.INVALID


def from_code(code: int, text: str) -> ServerError:
    """The exception for an error reply."""
    known = (each for each in ServerError.__subclasses__() if each.code == code)
    error = next(known, ServerError)(text)
    error.code = code
    return error
