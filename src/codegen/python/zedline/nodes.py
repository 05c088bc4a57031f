"""The servers that a client knows: how to connect to them, and which holds which keys."""

import ssl
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from . import errors, requests
from .frames import SLOTS
from .records import Hello, SlotHolder
from .schema import SCHEMA_VERSION
from .transport import Address, BrokenError, Connection, Listener, Runtime
from .values import Text

CONNECT_TIMEOUT_SECONDS = 10.0
PATIENCE_SECONDS = 15.0

# With other nodes to turn to, a frozen one is given up soon.
_CLUSTER_CONNECT_TIMEOUT_SECONDS = 2.0
_CLUSTER_TIMEOUT_SECONDS = 5.0

_UNENCRYPTED = "the password would be sent unencrypted: add an sbe:// URL to allow that, or use TLS"


@dataclass
class Login:
    """What each new connection starts with. Requests such as `auth` change it."""

    user: Text
    password: Text = field(repr=False)
    name: Text
    replica_reads: bool = False
    whole_cluster: bool = True
    """Whether requests about all keys mean those of every shard."""


class Nodes:
    """A client's settings and its slot map. Every connection is opened here."""

    server: Hello
    """What the server said to the latest connection."""

    def __init__(
        self,
        runtime: Runtime,
        urls: str | Iterable[str],
        login: Login,
        tls: ssl.SSLContext | None,
        timeout: float | None,
    ) -> None:
        self._seeds = [Address.parse(url) for url in ([urls] if isinstance(urls, str) else urls)]
        schemes = {seed.scheme for seed in self._seeds}
        if not schemes:
            raise ValueError("expected one or more URLs")
        self._tls = tls or (ssl.create_default_context() if "sbes" in schemes else None)
        if self._tls is not None and "sbe" in schemes:
            raise ValueError("TLS is asked for, but sbe:// is not encrypted: use sbes://")
        self.runtime, self.login = runtime, login
        self._may_send_password = self._tls is not None or "sbe" in schemes
        self.is_cluster = len(self._seeds) > 1
        if self.is_cluster and login.password and not self._may_send_password:
            raise ValueError(f"a cluster's nodes are reached over TCP, and {_UNENCRYPTED}")
        self.timeout = timeout or (_CLUSTER_TIMEOUT_SECONDS if self.is_cluster else None)
        self.patience = PATIENCE_SECONDS
        """How long a call goes on looking for a primary."""
        self.is_closed = False
        self.lanes: set[Lane] = set()
        """The lanes that may have open connections."""
        self.main = Lane(self)
        # The next to ask for a map comes first.
        self._known = list(self._seeds)
        self._primaries: list[Address | None] = [None] * SLOTS
        # The distinct primaries of the latest map; empty if it lacks one.
        self._shards: list[Address] = []
        self._map_is_stale = self.is_cluster
        self._map_lock = runtime.lock()

    async def start(self) -> None:
        """Connects for the first time, and raises any failure at once."""
        try:
            await (self._fetch_map() if self.is_cluster else self.main.connection(self._seeds[0]))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Closes every connection, for good."""
        self.is_closed = True
        for lane in list(self.lanes):
            lane.close()

    def check_open(self) -> None:
        """Raises after `close`."""
        if self.is_closed:
            raise ConnectionError("the client is closed")

    def check_password(self, password: Text) -> None:
        """Raises unless a password may go to the nodes that a cluster names.

        A local URL does not say whether they use TLS, so it is no permission for plain text.
        """
        if password and not self._may_send_password:
            raise errors.InvalidError(f"another node of the cluster is needed, but {_UNENCRYPTED}")

    def owner(self, slot: int | None) -> Address:
        """Where to send a request. Those without a key stay with one shard, also through a failover."""
        if slot is None and len(self._seeds) == 1:
            return self._seeds[0]
        return self._primaries[slot or 0] or self._known[0]

    def follow(self, redirect: errors.MovedError) -> Address:
        """Notes a redirect and returns the node that it names, or raises why it cannot be followed."""
        slot, _, host_and_port = str(redirect).partition(" ")
        address = self._primaries[int(slot)] = self._address(host_and_port)
        self.is_cluster = self._map_is_stale = True
        if address not in self._shards:
            self._shards = []
        return address

    def invalidate_map(self, address: Address | None) -> None:
        """Marks the slot map as stale. The node that failed, if it is known, is asked last for the next."""
        self._map_is_stale = True
        self._known.sort(key=lambda each: each == address)

    async def refresh_map(self) -> None:
        """Fetches a new map if one is needed. If no node has one, the old one stays."""
        if self._map_is_stale:
            async with self._map_lock:
                with suppress(OSError, errors.ServerError):
                    if self._map_is_stale:
                        await self._fetch_map()
                self._map_is_stale = False

    def for_shard(self, primary: bytes | None) -> "Nodes":
        """The same settings for the shard of the node at `HOST:PORT`, or for a server that stands alone."""
        address = self._seeds[0] if primary is None else self._address(primary.decode())
        login = replace(self.login, whole_cluster=False)
        shard = Nodes(self.runtime, address.url(), login, self._tls, self.timeout)
        shard.patience = self.patience
        return shard

    def shards(self) -> list[Address]:
        """Each shard's primary, by the latest map."""
        if not self._shards:
            raise errors.ClusterDownError("a shard has no primary")
        return self._shards

    async def connect(self, address: Address, listener: Listener | None) -> Connection:
        """Opens a connection and authenticates."""
        timeout = self.timeout or CONNECT_TIMEOUT_SECONDS
        if self.is_cluster:
            timeout = min(timeout, _CLUSTER_CONNECT_TIMEOUT_SECONDS)
        if address not in self._seeds:
            self.check_password(self.login.password)
        login = self.login
        greeting = [requests.hello(login.user, login.password, login.name, whole_cluster=login.whole_cluster)]
        greeting += [requests.replica_reads(allow=True)] * login.replica_reads
        self.check_open()
        connection = await self.runtime.connect(address, self._tls, timeout, listener)
        try:
            self.server = (await ask(connection, greeting, timeout))[0]
            if self.server.schema_version < SCHEMA_VERSION:
                raise errors.Error("the server is older than this client: generate the client from it")
            self.check_open()
        except BaseException:
            connection.close()
            raise
        return connection

    async def _fetch_map(self) -> None:
        candidates = list(self._known)
        for address in candidates:
            try:
                # A connection of its own, since one in use may be waiting or in a transaction.
                with closing(await self.connect(address, None)) as connection:
                    timeout = self.timeout or _CLUSTER_TIMEOUT_SECONDS
                    self._adopt((await ask(connection, [requests.slot_map()], timeout))[0])
                return
            except (OSError, errors.ServerError) as failure:
                self.invalidate_map(address)
                if address is candidates[-1] or not is_transient(failure):
                    raise

    def _adopt(self, holders: list[SlotHolder]) -> None:
        named = [self._address(holder.address.decode()) for holder in holders]
        self._primaries, self._map_is_stale = [None] * SLOTS, False
        for (first, last, is_primary, _), address in zip(holders, named, strict=True):
            if is_primary:
                self._primaries[first : last + 1] = [address] * (last + 1 - first)
        primaries = (address for holder, address in zip(holders, named, strict=True) if holder.is_primary)
        self._shards = list(dict.fromkeys(primaries)) if all(self._primaries) else []
        still_known = [each for each in self._known if each in named or each in self._seeds]
        self._known = list(dict.fromkeys(still_known + named))

    def _address(self, host_and_port: str) -> Address:
        self.check_password(self.login.password)
        host, _, port = host_and_port.rpartition(":")
        return Address("sbe" if self._tls is None else "sbes", host.strip("[]"), int(port))


class Lane:
    """At most one connection to each node. Whatever must not hold up other requests has a lane of its own."""

    def __init__(self, nodes: Nodes, listener: Listener | None = None) -> None:
        self.nodes = nodes
        self.listener = listener
        self.latest: Connection | None = None
        """The connection that was last handed out."""
        self._connections: dict[Address, Connection] = {}
        self._locks = defaultdict[Address, Any](nodes.runtime.lock)
        self._failures: dict[Address, tuple[float, Exception]] = {}

    def usable(self, address: Address) -> Connection | None:
        """The connection to a node, unless it must be opened."""
        connection = self._connections.get(address)
        self.latest = connection if connection is not None and connection.is_usable() else None
        return self.latest

    async def connection(self, address: Address) -> Connection:
        """The connection to a node, opened if need be. Tasks that wait for one attempt share its failure."""
        asked_at = time.monotonic()
        async with self._locks[address]:
            if connection := self.usable(address):
                return connection
            if address in self._failures and self._failures[address][0] > asked_at:
                raise self._failures[address][1]
            try:
                connection = await self.nodes.connect(address, self.listener)
            except Exception as failure:
                self._failures[address] = time.monotonic(), failure
                raise
            self.latest = self._connections[address] = connection
            self.nodes.lanes.add(self)
            return connection

    def close(self, *, but: Connection | None = None) -> None:
        """Closes its connections. It opens new ones if it is used again."""
        for connection in list(self._connections.values()):
            if connection is not but:
                connection.close()
        if but is None:
            self.nodes.lanes.discard(self)


def is_transient(failure: Exception) -> bool:
    """Whether trying again later could help."""
    if isinstance(failure, ssl.SSLCertVerificationError):
        return False
    return isinstance(failure, OSError | errors.MovedError | errors.ClusterDownError | errors.LoadingError)


async def ask(connection: Connection, frames: list[bytes], timeout: float | None) -> list[Any]:
    """An exchange that raises whatever goes wrong."""
    try:
        answers = await connection.exchange(frames, timeout)
    except BrokenError as broken:
        answers = [*broken.answers, broken.cause]
    for answer in answers:
        if isinstance(answer, Exception):
            raise answer
    return answers
