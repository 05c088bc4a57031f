#!/usr/bin/env python3
"""Measures many clients that each wait for their replies, and a reader beside a synced writer.

Clients on the same machine cost as much as the server does. So the server is suspended while a thousand
connections send, and is timed alone, from waking it to the kernel's time stamp on its last reply.

Needs Linux, target/release/zedline, and the peers in $ZEDLINE_PEERS. Files go to $TMPDIR, which should be
a real disk. Name parts (one_core, two_cores, synced, beside_a_writer) to run only those.
"""

import json
import os
import random
import resource
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from durability import MILLION, Command, Server, filled, redis, redis_syncing, zedline
from servers import ZEDLINE, peer

CONNECTIONS = 1000
BURSTS = 21
SO_TIMESTAMPNS = 35
# A request, and the lines in its reply.
ZSCORE = ("ZSCORE board {member}", 2)
ZADD = ("ZADD board {score} {member}", 1)


def with_flags(command: Command, flags: str) -> Command:
    return lambda port, folder: [*command(port, folder), *flags.split()]


def as_valkey(command: Command) -> Command:
    return lambda port, folder: [str(peer("valkey/bin/valkey-server")), *command(port, folder)[1:]]


def on_cores(command: Command, cores: int) -> Command:
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    return lambda port, folder: ["taskset", "-c", cpus, *command(port, folder)]


def encode(template: str) -> bytes:
    member, score = f"mem:{random.randrange(MILLION):012}", random.randrange(MILLION)
    words = template.format(member=member, score=score).encode().split()
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def arrival_ns(client: socket.socket, lines: int) -> int:
    """Reads so many lines, and returns when the last reached the socket."""
    while True:
        received, [(_, _, stamp)], _, _ = client.recvmsg(1 << 16, socket.CMSG_SPACE(16))
        assert received and b"-" not in received, received
        lines -= received.count(b"\n")
        if lines == 0:
            seconds, nanoseconds = struct.unpack("qq", stamp)
            return int(seconds * 10**9 + nanoseconds)


class Crowd:
    """Connections to a server, which is suspended except during a burst."""

    def __init__(self, server: Server, stack: ExitStack) -> None:
        self.process = server.process
        address = ("127.0.0.1", server.port)
        self.clients = [stack.enter_context(socket.create_connection(address)) for _ in range(CONNECTIONS)]
        for client in self.clients:
            client.sendall(encode("PING"))
            client.recv(16)
            client.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.suspend()

    def suspend(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def burst_ns(self, request: tuple[str, int], depth: int) -> float:
        """The time for each request."""
        template, lines = request
        for client in self.clients:
            client.sendall(b"".join(encode(template) for _ in range(depth)))
        started_ns = time.time_ns()
        self.process.send_signal(signal.SIGCONT)
        # Reading early would take a core from the server.
        time.sleep(0.04 + 0.008 * depth)
        ended_ns = max(arrival_ns(client, lines * depth) for client in self.clients)
        self.suspend()
        return (ended_ns - started_ns) / (CONNECTIONS * depth)


def compare(servers: dict[str, Command], cores: int, rows: list[tuple[tuple[str, int], int]]) -> None:
    print(f"\n| ns a request, {cores} core(s) | {' | '.join(servers)} | Lead |")
    with ExitStack() as stack:
        started = (stack.enter_context(filled(on_cores(it, cores), MILLION)) for it in servers.values())
        crowds = [Crowd(server, stack) for server in started]
        for request, depth in rows:
            bursts = [[crowd.burst_ns(request, depth) for crowd in crowds] for _ in range(BURSTS)]
            medians = [statistics.median(times) for times in zip(*bursts, strict=True)]
            cells = " | ".join(f"{median:,.0f}" for median in medians)
            lead = min(medians[1:]) / medians[0]
            print(f"| `{request[0].split()[0]}`, depth {depth} | {cells} | {lead:.2f}x |", flush=True)


def in_memory(cores: int, threaded: dict[str, Command]) -> None:
    ours = with_flags(zedline, "--durability none")
    rows = [(ZSCORE, 1), (ZADD, 1), (ZSCORE, 16), (ZADD, 16)]
    compare({"Zedline": ours, "Redis": redis, "Valkey": as_valkey(redis), **threaded}, cores, rows)


def one_core() -> None:
    in_memory(1, {})


def two_cores() -> None:
    in_memory(2, {f"Redis, {count} threads": with_flags(redis, f"--io-threads {count}") for count in [2, 3]})


def synced() -> None:
    theirs = with_flags(redis_syncing, "--auto-aof-rewrite-percentage 0")
    threaded = {f"Redis, {count} threads": with_flags(theirs, f"--io-threads {count}") for count in [2, 3]}
    compare({"Zedline": zedline, "Redis": theirs, "Valkey": as_valkey(theirs), **threaded}, 2, [(ZADD, 1)])


@contextmanager
def lone_client(server: Server, workload: str, seconds: int) -> Iterator["subprocess.Popen[bytes]"]:
    flags = f"--connect redis://127.0.0.1:{server.port} --workload {workload} --seconds {seconds}"
    command = [str(ZEDLINE), "bench", "--members", "1000", "--depth", "1", "--json", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
        yield client
        client.send_signal(signal.SIGINT)


def read_us(server: Server) -> float:
    with lone_client(server, "zscore", 1) as reader:
        return float(json.loads(reader.communicate()[0])["p50_ns"] / 1000)


def beside_a_writer() -> None:
    alone, beside = [], []
    with filled(zedline, 0) as server:
        for _ in range(5):
            alone.append(read_us(server))
            with lone_client(server, "zadd", 60):
                beside.append(read_us(server))
    alone_us, beside_us = statistics.median(alone), statistics.median(beside)
    print(f"\nZSCORE: {alone_us:.1f} us alone, {beside_us:.1f} us beside another key's synced writer", end="")
    print(f", {beside_us / alone_us:.2f}x (target: under 1.5x)")


if __name__ == "__main__":
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for part in [one_core, two_cores, synced, beside_a_writer]:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
