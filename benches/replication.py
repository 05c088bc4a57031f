#!/usr/bin/env python3
"""Pipelined ZADD with a synchronous replica beside Valkey with an asynchronous one, failover time, and
the longest wait of a request during a reshard.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it. Both servers of a pair
and the load share this machine. Each row pairs settings that keep data equally safe on one node.
"""

import argparse
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from io import BufferedRWPair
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
RUNS = 5
FAILOVER_TARGET_SECONDS = 5
RESHARD_TARGET_MS = 100
RESHARD_DEPTH = 64

Process = subprocess.Popen[bytes]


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

    def start(self, program: Path, flags: str) -> Process:
        folder, quiet = self.enter_context(tempfile.TemporaryDirectory()), subprocess.DEVNULL
        command = [str(program), *flags.split()]
        process = self.enter_context(subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet))
        self.callback(process.kill)
        return process

    def start_cluster(self) -> str:
        """Returns the flags that name a new cluster with one shard."""
        url = f"http://127.0.0.1:{free_ports(1)[0]}"
        urls = f"--listen-client-urls {url} --advertise-client-urls {url}"
        self.start(peer("etcd/bin/etcd"), f"{urls} --listen-peer-urls http://127.0.0.1:0")
        cluster = f"--etcd {url} --cluster bench"
        init = [str(ZEDLINE), "cluster", "init", *cluster.split()]
        wait_until("etcd is up", lambda: subprocess.run(init, capture_output=True).returncode == 0)
        return cluster

    def start_shard(self, cluster: str, shard: int, durability: str) -> tuple[Process, int, int]:
        """Returns the primary, its port, and the port of its in-sync replica."""
        primary, replica = free_ports(2)
        flags = f"serve {cluster} --shard {shard} --durability {durability} --sbe 127.0.0.1:0"
        process = self.start(ZEDLINE, f"{flags} --resp 127.0.0.1:{primary}")
        wait_until("there is a primary", lambda: "role:master" in ask(primary, "INFO replication"))
        self.start(ZEDLINE, f"{flags} --resp 127.0.0.1:{replica}")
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


def rate(port: int, load: tuple[int, int], seconds: float, replica: int | None = None) -> float:
    """ZADDs a second, giving new scores to the members of a set of 100,000."""
    flags = f"--workload zadd --connections {load[0]} --depth {load[1]} --seconds {seconds}"
    command = [str(ZEDLINE), "bench", "--json", "--connect", f"redis://127.0.0.1:{port}", *flags.split()]
    measured = float(json.loads(subprocess.check_output(command))["ops_per_second"])
    # A replica of Zedline confirms writes before it applies them, so what it has left to do counts too.
    ended = time.monotonic()
    if replica:
        ask(replica, "DBSIZE")
    return measured * seconds / (seconds + time.monotonic() - ended)


def compare_throughput(seconds: float) -> None:
    print("| Durability | Connections | Depth | Zedline, sync | Valkey, async | Lead (target: 2) |")
    print("|---|--:|--:|--:|--:|--:|")
    for durability in VALKEY_FLAGS:
        with Servers() as servers:
            _, primary, replica = servers.start_shard(servers.start_cluster(), 0, durability)
            valkey = servers.start_valkey(durability)
            for load in LOADS:
                # The two take turns, since the machine's speed drifts.
                runs = [
                    (rate(primary, load, seconds, replica), rate(valkey, load, seconds)) for _ in range(RUNS)
                ]
                ours, theirs = map(statistics.median, zip(*runs, strict=True))
                figures = f"{ours:,.0f}/s | {theirs:,.0f}/s | {ours / theirs:.2f}"
                print(f"| {durability} | {load[0]} | {load[1]} | {figures} |", flush=True)
            if "in_sync:1" not in ask(replica, "INFO replication"):
                sys.exit("the replica fell out of sync, so the figures are void")


def failover_seconds(delay: float) -> float:
    """From killing a primary, at default settings, to the first write that its replica acknowledges."""
    with Servers() as servers:
        process, _, replica = servers.start_shard(servers.start_cluster(), 0, "sync")
        time.sleep(delay)
        killed = time.monotonic()
        process.kill()
        wait_until("writes resume", lambda: ask(replica, "ZADD board 1 a").startswith(":"))
        return time.monotonic() - killed


class Writer:
    """Sends pipelines, each for one key, and follows redirects."""

    def __init__(self, servers: Servers, port: int) -> None:
        self.servers, self.first_port = servers, port
        self.ports: dict[str, int] = {}
        self.streams: dict[int, BufferedRWPair] = {}

    def run(self, key: str, lines: list[str]) -> None:
        while lines:
            port = self.ports.get(key, self.first_port)
            if port not in self.streams:
                connection = self.servers.enter_context(socket.create_connection(("127.0.0.1", port)))
                self.streams[port] = self.servers.enter_context(connection.makefile("rwb"))
            stream = self.streams[port]
            stream.write("".join(f"{line}\n" for line in lines).encode())
            stream.flush()
            replies = [(line, stream.readline().decode()) for line in lines]
            lines = [line for line, reply in replies if not reply.startswith(":")]
            for _, reply in replies:
                if reply.startswith("-MOVED"):
                    self.ports[key] = int(reply.rsplit(":", 1)[1])
                elif not reply.startswith(":"):
                    sys.exit(f"a write got {reply!r}")


def time_reshard(members: int, sets: int) -> None:
    """Grows a cluster from one shard to two, each with a replica, while a client gives members new scores."""
    with Servers() as servers:
        cluster, size = servers.start_cluster(), members // sets
        writer = Writer(servers, servers.start_shard(cluster, 0, "sync")[1])
        servers.start_shard(cluster, 1, "sync")
        # The first of these is in a slot that moves.
        keys = [f"a{number or ''}" for number in range(sets)]
        for key in keys:
            batches = (range(first, min(first + 1000, size)) for first in range(0, size, 1000))
            writer.run(key, [f"ZADD {key} " + " ".join(f"{n} {n:016}" for n in batch) for batch in batches])
        started, waits = time.monotonic(), []
        reshard = servers.start(ZEDLINE, f"cluster reshard {cluster} --shards 2")
        while reshard.poll() is None:
            key, chosen = random.choice(keys), random.choices(range(size), k=RESHARD_DEPTH)
            lines = [f"ZADD {key} {random.randrange(size)} {member:016}" for member in chosen]
            sent = time.monotonic()
            writer.run(key, lines)
            waits.append(time.monotonic() - sent)
        seconds = time.monotonic() - started
        if reshard.returncode:
            sys.exit("the reshard failed")
    rate = len(waits) * RESHARD_DEPTH / seconds
    print(f"| {members:,} | {sets:,} | {seconds:.1f} s | {rate:,.0f}/s | {max(waits) * 1000:.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each run; 0 leaves them out")
    parser.add_argument("--failovers", type=int, default=4, help="how many to time")
    parser.add_argument("--members", type=int, default=10_000_000, help="to reshard; 0 leaves that out")
    options = parser.parse_args()
    if options.seconds:
        compare_throughput(options.seconds)
    # The kills are spread over the half second between two renewals of the lease.
    if times := [failover_seconds(0.5 * turn / options.failovers) for turn in range(options.failovers)]:
        figures = f"{statistics.median(times):.2f} s, at worst {max(times):.2f} s in {len(times)} failovers"
        print(f"\nWrites resume after a median of {figures} (target: {FAILOVER_TARGET_SECONDS} s).")
    if options.members:
        print(f"\n| Members | Sets | Reshard | Writes | Longest wait (target: {RESHARD_TARGET_MS} ms) |")
        print("|--:|--:|--:|--:|--:|")
        for sets in (1, max(options.members // 1000, 1)):
            time_reshard(options.members, sets)


if __name__ == "__main__":
    main()
