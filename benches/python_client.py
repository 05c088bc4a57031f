#!/usr/bin/env python3
"""A 1,000-entry scored range: the generated Python client on Zedline, against redis-py on Redis.

    cargo build --release && ZEDLINE_PEERS=... python3 benches/python_client.py

The first run installs redis-py and hiredis into a virtual environment under target/.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from typing import Any

from compare import ROOT
from servers import ZEDLINE, redis_resp, running, zedline_sbe

ENVIRONMENT = ROOT / "target/python-client-bench"
PACKAGES = ["redis==8.2.1", "hiredis==3.5.0"]
ENTRIES, MEMBERS, ROUNDS, ROUND_SECONDS, TARGET = 1000, 10_000, 5, 0.4, 2.0
CLIENTS = ["zedline", "redis-py", "redis-py with hiredis"]


def connect(client: str, port: int, scores: dict[bytes, float]) -> Callable[[], Any]:
    """Loads the set, and returns a function that reads the range."""
    if client == "zedline":
        import zedline

        ours = zedline.Client(f"sbe://127.0.0.1:{port}")
        ours.zadd("board", scores)
        return lambda: ours.zrange_by_rank("board", 0, ENTRIES - 1, with_scores=True)

    if client == "redis-py":
        sys.modules["hiredis"] = None  # type: ignore[assignment]  # Makes importing it fail.
    import redis.utils

    assert redis.utils.HIREDIS_AVAILABLE is (client != "redis-py")
    theirs = redis.Redis("127.0.0.1", port)
    theirs.zadd("board", dict(scores.items()))
    return lambda: theirs.zrange("board", 0, ENTRIES - 1, withscores=True)


def measure(client: str, port: int) -> float:
    """The median microseconds of a read in one round."""
    dice = random.Random(1)
    scores = {b"player:%d" % dice.getrandbits(30): round(dice.uniform(0, 1e6), 2) for _ in range(MEMBERS)}
    read = connect(client, port, scores)
    expected = sorted(scores.items(), key=lambda entry: entry[::-1])[:ENTRIES]
    assert [tuple(entry) for entry in read()] == expected
    times: list[float] = []
    end = time.perf_counter() + ROUND_SECONDS
    while (start := time.perf_counter()) < end:
        read()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times)


def compare_clients() -> None:
    python = ENVIRONMENT / "bin/python"
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *PACKAGES], check=True
    )
    medians: dict[str, list[float]] = {client: [] for client in CLIENTS}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(zedline_sbe) as zedline_port,
        running(redis_resp) as redis_port,
    ):
        subprocess.run([ZEDLINE, "codegen", "--lang", "python", "--out", folder], check=True)
        # A process for each round of each client, in turns, so that a slow spell hits all alike.
        for client in CLIENTS * ROUNDS:
            port = zedline_port if client == "zedline" else redis_port
            command = [str(python), __file__, "--measure", client, str(port)]
            output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": folder})
            medians[client].append(float(output))
    report(medians)


def report(medians: dict[str, list[float]]) -> None:
    print(f"Median time to read {ENTRIES} scored entries, Python {sys.version.split()[0]}:")
    ours = statistics.median(medians["zedline"])
    for client, rounds in medians.items():
        median = statistics.median(rounds)
        ratio = "" if client == "zedline" else f"  zedline is {median / ours:.2f}x as fast"
        target = f" (target {TARGET}x)" if client == "redis-py" else ""
        print(f"{client:22}{median:7.0f} us (rounds {min(rounds):.0f} to {max(rounds):.0f}){ratio}{target}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    if job := parser.parse_args().measure:
        print(measure(job[0], int(job[1])))
    else:
        compare_clients()
