"""Requests about all keys.

A node refuses them if its cluster has several shards. Only then does the client connect to each, so that they
cost nothing extra anywhere else.
"""

import time
from contextlib import ExitStack, closing
from typing import Any

from . import errors, requests, wire
from .batches import raised
from .delivery import RETRY_PAUSE_SECONDS, deliver
from .frames import SLOTS
from .nodes import Lane, Nodes, is_transient

_CAN_MERGE = frozenset({requests.DBSIZE, requests.MATCH_KEYS})


async def connect_to_shards(nodes: Nodes) -> list[Nodes]:
    """Connects to each shard's primary, or to a server that stands alone. It waits out a failover."""
    deadline = time.monotonic() + nodes.patience
    while True:
        try:
            return await _try_to_connect(nodes)
        except (OSError, errors.Error) as failure:
            if not is_transient(failure) or nodes.is_closed or time.monotonic() >= deadline:
                raise
        await nodes.runtime.sleep(RETRY_PAUSE_SECONDS)


async def ask_every_shard(nodes: Nodes, frame: bytes, refusal: errors.CrossSlotError) -> Any:
    """The merged outcome of a request that one node has refused, or that refusal if there can be none."""
    kind = wire.template_id(frame)
    if kind not in _CAN_MERGE:
        return refusal
    shards, results = await connect_to_shards(nodes), list[Any]()
    try:
        for shard in shards:
            results.append(raised((await deliver(shard.main, [frame]))[0]))
    finally:
        for shard in shards:
            shard.close()
    if kind == requests.MATCH_KEYS:
        return [key for keys in results for key in keys]
    return sum(results)


async def _try_to_connect(nodes: Nodes) -> list[Nodes]:
    shards = [nodes.for_shard(primary) for primary in await _primaries(nodes)]
    with ExitStack() as on_failure:
        for shard in shards:
            on_failure.callback(shard.close)
            await shard.start()
        on_failure.pop_all()
    return shards


async def _primaries(nodes: Nodes) -> list[bytes | None]:
    # A lane of its own, since the main one may be in a transaction.
    with closing(Lane(nodes)) as lane:
        (holders,) = await deliver(lane, [requests.slot_map()])
    if isinstance(holders, errors.InvalidError):
        return [None]
    primaries = [holder for holder in raised(holders) if holder.is_primary]
    if sum(each.last_slot + 1 - each.first_slot for each in primaries) != SLOTS:
        raise errors.ClusterDownError("a shard has no primary")
    return list(dict.fromkeys(each.address for each in primaries))
