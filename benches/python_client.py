#!/usr/bin/env python3
"""The generated Python clients on Zedline, against redis-py on Redis.

    cargo build --release && ZEDLINE_PEERS=... python3 benches/python_client.py

The first run installs redis-py and hiredis into a virtual environment under target/.
"""

import argparse
import asyncio
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from compare import ROOT
from servers import ZEDLINE, redis_resp, running, zedline_sbe

ENVIRONMENT = ROOT / "target/python-client-bench"
PACKAGES = ["redis==8.2.1", "hiredis==3.5.0"]
MEMBERS, DEPTH, TASKS, TARGET = 10_000, 100, 64, 2.0
OURS, PLAIN, HIREDIS = "zedline", "redis-py", "redis-py with hiredis"


class Workload(NamedTuple):
    """`style` is how requests are sent, `entries` the length of a range or 0 for ZADD."""

    style: str
    entries: int
    rivals: tuple[str, ...] = (HIREDIS,)


WORKLOADS = {
    "blocking, a 1,000-entry scored range": Workload("blocking", 1000, (PLAIN, HIREDIS)),
    f"asyncio, ZADD in pipelines of {DEPTH}": Workload("pipeline", 0),
    f"asyncio, ZADD from {TASKS} tasks": Workload("tasks", 0),
    "asyncio, a 100-entry scored range": Workload("alone", 100),
    f"asyncio, that range in pipelines of {DEPTH}": Workload("pipeline", 100),
    f"asyncio, that range from {TASKS} tasks": Workload("tasks", 100),
}


def connect(client: str, port: int, *, is_blocking: bool) -> Any:
    if client == OURS:
        import zedline

        return (zedline.Client if is_blocking else zedline.AsyncClient)(f"sbe://127.0.0.1:{port}")

    if client == PLAIN:
        sys.modules["hiredis"] = None  # type: ignore[assignment]  # Makes importing it fail.
    import redis.asyncio
    import redis.utils

    assert redis.utils.HIREDIS_AVAILABLE is (client == HIREDIS)
    return (redis.Redis if is_blocking else redis.asyncio.Redis)(host="127.0.0.1", port=port)


def requester(client: str, entries: int, members: list[bytes]) -> Callable[[Any], Any]:
    """A function that makes one request on a client or a pipeline."""
    if entries == 0:
        dice = random.Random(2)
        updates = itertools.cycle([{member: dice.uniform(0, 1e6)} for member in members])
        return lambda target: target.zadd("board", next(updates))
    if client == OURS:
        return lambda target: target.zrange_by_rank("board", 0, entries - 1, with_scores=True)
    return lambda target: target.zrange("board", 0, entries - 1, withscores=True)


def batcher(
    client: str, connection: Any, style: str, request: Callable[[Any], Any]
) -> Callable[[], Awaitable[Any]]:
    """A function that makes some requests, and returns their replies."""

    async def blocking() -> Any:
        return [request(connection)]

    async def alone() -> Any:
        return [await request(connection)]

    async def pipeline() -> Any:
        queue = connection.pipeline() if client == OURS else connection.pipeline(transaction=False)
        for _ in range(DEPTH):
            request(queue)
        return await queue.execute()

    async def one_task() -> Any:
        return [await request(connection) for _ in range(10)]

    async def tasks() -> Any:
        return list(itertools.chain(*await asyncio.gather(*(one_task() for _ in range(TASKS)))))

    return {"blocking": blocking, "alone": alone, "pipeline": pipeline, "tasks": tasks}[style]


async def measure(client: str, port: int, workload: Workload, seconds: float) -> float:
    """The median microseconds for each request, in one round."""
    dice = random.Random(1)
    scores = {b"player:%d" % dice.getrandbits(30): round(dice.uniform(0, 1e6), 2) for _ in range(MEMBERS)}
    connect(client, port, is_blocking=True).zadd("board", scores)
    connection = connect(client, port, is_blocking=workload.style == "blocking")
    batch = batcher(client, connection, workload.style, requester(client, workload.entries, list(scores)))
    expected = sorted(scores.items(), key=lambda entry: entry[::-1])[: workload.entries]
    for reply in await batch():
        assert list(map(tuple, reply)) == expected if expected else reply == 0
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        requests = len(await batch())
        times.append((time.perf_counter() - start) * 1e6 / requests)
    return statistics.median(times)


def compare_clients(rounds: int, seconds: float) -> None:
    python = ENVIRONMENT / "bin/python"
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *PACKAGES], check=True
    )
    print(f"Median time for each request, Python {sys.version.split()[0]}; the target is {TARGET}x.")
    with (
        tempfile.TemporaryDirectory() as folder,
        running(zedline_sbe) as zedline_port,
        running(redis_resp) as redis_port,
    ):
        subprocess.run([ZEDLINE, "codegen", "--lang", "python", "--out", folder], check=True)
        for name, workload in WORKLOADS.items():
            medians: dict[str, list[float]] = {client: [] for client in (OURS, *workload.rivals)}
            # A process for each round of each client, in turns, so that noise affects all alike.
            for client in list(medians) * rounds:
                port = zedline_port if client == OURS else redis_port
                command = [
                    str(python),
                    __file__,
                    f"--seconds={seconds}",
                    "--measure",
                    client,
                    str(port),
                    name,
                ]
                output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": folder})
                medians[client].append(float(output))
            report(name, medians)


def report(name: str, medians: dict[str, list[float]]) -> None:
    print(name)
    ours = statistics.median(medians[OURS])
    for client, rounds in medians.items():
        median = statistics.median(rounds)
        ratio = "" if client == OURS else f"  zedline is {median / ours:.2f}x as fast"
        print(f"  {client:22}{median:8.1f} us (rounds {min(rounds):.1f} to {max(rounds):.1f}){ratio}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.4, help="the length of a round")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if job := options.measure:
        print(asyncio.run(measure(job[0], int(job[1]), WORKLOADS[job[2]], options.seconds)))
    else:
        compare_clients(options.rounds, options.seconds)
