"""The state of the blocking client's connection, and what becomes of it when that breaks."""

import threading
from itertools import groupby
from typing import Any

from . import errors, frames, requests, wire
from .batches import Guard
from .delivery import deliver, deliver_over, timeout_for
from .nodes import Nodes
from .pushes import Pushes
from .transport import Connection

_AUTHENTICATES = {requests.HELLO, requests.AUTH}
_USES_WATCHED_KEYS = {requests.WATCH, requests.UNWATCH, requests.MULTI, requests.RESET}
_ENDS_TRANSACTION = {requests.EXEC, requests.DISCARD, requests.RESET}


class Session:
    """Runs any request, stateful ones too. One thread at a time may use it."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.pushes = nodes, Pushes(nodes)
        self._guard = Guard(nodes.main)
        self._watcher = threading.current_thread()
        # Between `Multi` and `Exec`. On any other connection, a request would run by itself.
        self._queueing_on: Connection | None = None

    def is_watching(self) -> bool:
        """Whether the calling thread has keys watched."""
        return self._guard.connection is not None and self._watcher is threading.current_thread()

    def is_queueing(self) -> bool:
        """Whether `multi` has started a transaction."""
        return self._queueing_on is not None

    async def run_plain(self, batch: list[bytes], waits: float = 0.0) -> list[Any]:
        """The outcomes of requests that are not stateful."""
        if self._queueing_on is None:
            return await deliver(self.nodes.main, batch, waits=waits)
        if self._queueing_on.is_usable():
            return await deliver_over(self._queueing_on, batch, timeout_for(self.nodes.main, waits))
        return [ConnectionError("the transaction's connection was lost: call exec or discard")] * len(batch)

    async def run(self, batch: list[bytes]) -> list[Any]:
        """The outcomes of any requests."""
        outcomes: list[Any] = []
        for is_stateful, run in groupby(batch, lambda frame: frames.traits(frame).is_stateful):
            part = list(run)
            if is_stateful:
                outcomes += [await self._run_stateful(frame) for frame in part]
            else:
                outcomes += await self.run_plain(part, max(map(frames.waiting_seconds, part)))
        return outcomes

    async def transact(self, queued: list[bytes]) -> list[Any]:
        """Runs requests atomically."""
        if self._queueing_on is not None:
            raise errors.Error("`multi` has already started a transaction")
        await self._claim_watched_keys()
        return await self._guard.transact(queued)

    async def _claim_watched_keys(self) -> None:
        """The server keeps one set of watched keys, which any thread's transaction would use up."""
        if self._guard.connection is not None and not self.is_watching():
            if self._watcher.is_alive():
                raise errors.Error("another thread is watching keys: give each thread its own client")
            await self._guard.unwatch()
        self._watcher = threading.current_thread()

    async def _run_stateful(self, frame: bytes) -> Any:
        self.nodes.check_open()
        kind = wire.template_id(frame)
        if source := self.pushes.sources.get(kind):
            return await source.change(frame)
        if kind in _AUTHENTICATES and self.nodes.is_cluster:
            self.nodes.check_password(frames.strings(frame)[-1][1])
        if kind in _USES_WATCHED_KEYS:
            await self._claim_watched_keys()
        if self._queueing_on is not None:
            (outcome,) = await self.run_plain([frame])
            if kind in _ENDS_TRANSACTION:
                self._queueing_on = self._guard.connection = None
        elif kind == requests.WATCH:
            return await self._guard.watch(frame)
        elif kind == requests.UNWATCH:
            await self._guard.unwatch()
            return True
        elif kind == requests.MULTI:
            return await self._start_queueing(frame)
        else:
            (outcome,) = await self.run_plain([frame])
        if not isinstance(outcome, Exception):
            self._remember(kind, frame)
        return outcome

    async def _start_queueing(self, multi: bytes) -> Any:
        watching = self._guard.connection
        if watching is not None and not watching.is_usable():
            self._guard.connection = None
            return errors.WatchError("the connection that watched the keys was lost")
        self._queueing_on = watching
        (outcome,) = await self.run_plain([multi])
        self._queueing_on = None if isinstance(outcome, Exception) else watching or self.nodes.main.latest
        return outcome

    def _remember(self, kind: int, frame: bytes) -> None:
        """Records a change of login, so that later connections repeat it."""
        nodes, current = self.nodes, self._queueing_on or self.nodes.main.latest
        match kind:
            case requests.HELLO:
                nodes.login.user, nodes.login.password, nodes.login.name = frames.strings(frame)[-1]
            case requests.AUTH:
                nodes.login.user, nodes.login.password = frames.strings(frame)[-1]
            case requests.REPLICA_READS:
                nodes.login.replica_reads = bool(frame[wire.FIELDS_AT])
            case requests.RESET:
                self._guard.connection, nodes.login.replica_reads = None, False
                for source in self.pushes.sources.values():
                    source.clear()
            case requests.QUIT:
                nodes.close()
            case _:
                return
        nodes.main.close(but=current)
