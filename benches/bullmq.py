#!/usr/bin/env python3
"""BullMQ on Zedline and on Redis: the server's CPU time for each job, and jobs a second with fsync.

Run `cargo build --release` and `.ci/run queues`, which installs BullMQ, and then this, with
ZEDLINE_PEERS set as .ci/run sets it. One Node process adds the jobs and processes them.
"""

import os
import statistics
import subprocess
from collections.abc import Callable

from compare import ROOT
from servers import ZEDLINE, redis_resp, running, zedline_resp

JOBS = 10_000
ROUNDS = 3

Command = Callable[[int], list[str]]


def synced_zedline(port: int) -> list[str]:
    return [str(ZEDLINE), "serve", "--dir", "data", "--sbe", "off", "--resp", f"127.0.0.1:{port}"]


def synced_redis(port: int) -> list[str]:
    return [*redis_resp(port), "--appendonly", "yes", "--appendfsync", "always"]


def measure(command: Command) -> list[float]:
    """Jobs a second, and the server's CPU microseconds for each."""
    environment = {**os.environ, "NODE_PATH": str(ROOT / "target/queues/node_modules")}
    with running(command) as port:
        program = ["node", str(ROOT / "benches/bullmq.js"), str(port), str(JOBS)]
        return [float(word) for word in subprocess.check_output(program, env=environment).split()]


def main() -> None:
    print("| Writes | Zedline, jobs/s | Redis, jobs/s | Zedline, CPU µs a job | Redis, CPU µs a job |")
    print("|---|--:|--:|--:|--:|")
    pairs = {"In memory": (zedline_resp, redis_resp), "Synced": (synced_zedline, synced_redis)}
    for name, servers in pairs.items():
        rounds = [[measure(server) for server in servers] for _ in range(ROUNDS)]
        places = [(side, figure) for figure in (0, 1) for side in (0, 1)]
        cells = [statistics.median(each[side][figure] for each in rounds) for side, figure in places]
        print(f"| {name} | {' | '.join(f'{cell:,.0f}' for cell in cells)} |")
    print("\nThe targets are half of Redis's CPU time, and more jobs a second when synced.")


if __name__ == "__main__":
    main()
