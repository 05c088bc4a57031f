"""What the blocking client and the asyncio client share."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from .nodes import Login, Nodes
from .records import Hello
from .transport import DEFAULT_URL, Runtime
from .values import Text


class BaseClient(ABC):
    """A client's settings."""

    _runtime: Runtime

    def __init__(
        self,
        url: str | Iterable[str] = DEFAULT_URL,
        *,
        user: Text = "",
        password: Text = "",
        name: Text = "",
        tls: ssl.SSLContext | None = None,
        timeout: float | None = None,
        replica_reads: bool = False,
    ) -> None:
        """A `Client` connects and authenticates now, and an `AsyncClient` when it is awaited or entered.

        Args:
            url: `sbe://HOST:PORT`, `sbes://HOST:PORT` for TLS, or `unix:PATH`; or several nodes of a cluster.
            user: Who to authenticate as; empty for the default user.
            password: The password, if the server asks for one.
            name: A name for CLIENT LIST.
            tls: For `sbes://`; by default the certificate is verified against the system's authorities.
            timeout: How many seconds the server may stay silent, beyond the wait of a blocking call.
            replica_reads: Whether a replica that `url` names may answer reads, which may then be stale.
        """
        self._nodes = Nodes(self._runtime, url, Login(user, password, name, replica_reads), tls, timeout)
        self._set_up()

    @classmethod
    def _around(cls, nodes: Nodes) -> Self:
        client = cls.__new__(cls)
        client._nodes = nodes
        client._set_up()
        return client

    @property
    def server(self) -> Hello:
        """What the server said when the client last connected."""
        return self._nodes.server

    @abstractmethod
    def _set_up(self) -> None: ...
