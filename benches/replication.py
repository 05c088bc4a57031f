#!/usr/bin/env python3
"""Pipelined ZADD with a synchronous replica beside Valkey with an asynchronous one, and failover time.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it. Both servers of a pair
and the load share this machine. Each row pairs settings that keep data equally safe on one node.
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from compare import free_ports
from servers import ZEDLINE, peer

VALKEY_FLAGS = {
    "none": "--appendonly no",
    "write": "--appendonly yes --appendfsync everysec",
    "sync": "--appendonly yes --appendfsync always",
}
# Connections, and the commands that each sends before it reads.
LOADS = [(4, 128), (50, 16), (1, 128)]
FAILOVER_TARGET_SECONDS = 5


def ask(port: int, line: str) -> str:
    """The start of a server's reply, or nothing if there is no server."""
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
            connection.sendall(f"{line}\r\n".encode())
            return connection.recv(1 << 16).decode()
    except OSError:
        return ""


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting until {what}")
        time.sleep(0.01)


class Servers(ExitStack):
    """Processes that end with the `with` block, each in a folder of its own."""

    def start(self, program: Path, flags: str) -> subprocess.Popen[bytes]:
        folder, quiet = self.enter_context(tempfile.TemporaryDirectory()), subprocess.DEVNULL
        command = [str(program), *flags.split()]
        process = self.enter_context(subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet))
        self.callback(process.kill)
        return process

    def start_zedline(self, durability: str) -> tuple[subprocess.Popen[bytes], int, int]:
        """Returns the primary, its port, and the port of its in-sync replica."""
        etcd, primary, replica = free_ports(3)
        url = f"http://127.0.0.1:{etcd}"
        urls = f"--listen-client-urls {url} --advertise-client-urls {url}"
        self.start(peer("etcd/bin/etcd"), f"{urls} --listen-peer-urls http://127.0.0.1:0")
        cluster = f"--etcd {url} --cluster bench"
        init = [str(ZEDLINE), "cluster", "init", *cluster.split()]
        wait_until("etcd is up", lambda: subprocess.run(init, capture_output=True).returncode == 0)
        flags = f"serve {cluster} --shard 0 --durability {durability} --sbe 127.0.0.1:0 --resp 127.0.0.1:"
        process = self.start(ZEDLINE, f"{flags}{primary}")
        wait_until("there is a primary", lambda: "role:master" in ask(primary, "INFO replication"))
        self.start(ZEDLINE, f"{flags}{replica}")
        wait_until("the replica is in sync", lambda: "in_sync:1" in ask(replica, "INFO replication"))
        return process, primary, replica

    def start_valkey(self, durability: str) -> int:
        """Returns the primary's port."""
        primary, replica = free_ports(2)
        flags = f"--bind 127.0.0.1 --repl-diskless-sync-delay 0 {VALKEY_FLAGS[durability]} --port"
        self.start(peer("valkey/bin/valkey-server"), f"{flags} {primary} --save")
        wait_until("Valkey is up", lambda: "PONG" in ask(primary, "PING"))
        self.start(
            peer("valkey/bin/valkey-server"), f"{flags} {replica} --replicaof 127.0.0.1 {primary} --save"
        )
        wait_until("its replica follows", lambda: "link_status:up" in ask(replica, "INFO replication"))
        return primary


def rates(port: int, seconds: float) -> list[float]:
    """ZADDs a second under each load, giving new scores to the members of a set of 100,000."""

    def rate(connections: int, depth: int) -> float:
        flags = f"--workload zadd --connections {connections} --depth {depth} --seconds {seconds}"
        command = [str(ZEDLINE), "bench", "--json", "--connect", f"redis://127.0.0.1:{port}", *flags.split()]
        return float(json.loads(subprocess.check_output(command))["ops_per_second"])

    return [rate(*load) for load in LOADS]


def compare_throughput(seconds: float) -> None:
    print("| Durability | Connections | Depth | Zedline, sync | Valkey, async | Lead (target: over 1) |")
    print("|---|--:|--:|--:|--:|--:|")
    for durability in VALKEY_FLAGS:
        with Servers() as servers:
            _, primary, replica = servers.start_zedline(durability)
            ours = rates(primary, seconds)
            if "in_sync:1" not in ask(replica, "INFO replication"):
                sys.exit("the replica fell out of sync, so the figures are void")
        with Servers() as servers:
            theirs = rates(servers.start_valkey(durability), seconds)
        for (connections, depth), our, their in zip(LOADS, ours, theirs, strict=True):
            figures = f"{our:,.0f}/s | {their:,.0f}/s | {our / their:.2f}"
            print(f"| {durability} | {connections} | {depth} | {figures} |")


def failover_seconds(delay: float) -> float:
    """From killing a primary, at default settings, to the first write that its replica acknowledges."""
    with Servers() as servers:
        process, _, replica = servers.start_zedline("sync")
        time.sleep(delay)
        killed = time.monotonic()
        process.kill()
        wait_until("writes resume", lambda: ask(replica, "ZADD board 1 a").startswith(":"))
        return time.monotonic() - killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.7, help="for each figure; 0 leaves them out")
    parser.add_argument("--failovers", type=int, default=4, help="how many to time")
    options = parser.parse_args()
    if options.seconds:
        compare_throughput(options.seconds)
    # The kills are spread over the half second between two renewals of the lease.
    if times := [failover_seconds(0.5 * turn / options.failovers) for turn in range(options.failovers)]:
        figures = f"{statistics.median(times):.2f} s, at worst {max(times):.2f} s in {len(times)} failovers"
        print(f"\nWrites resume after a median of {figures} (target: {FAILOVER_TARGET_SECONDS} s).")


if __name__ == "__main__":
    main()
