#!/usr/bin/env python3
"""Pipelined ZADD on a key that has one feed, beside the same on a key that has none.

    cargo build --release && python3 benches/feed.py

Every ZADD changes a score. The server has no log, which would hide a part of the feed's cost. The consumer is
another process, which reads its pushes and drops them.
"""

import argparse
import multiprocessing
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from compare import free_ports
from scripts import encode
from servers import ZEDLINE, running

MEMBERS, DEPTH, BATCHES, ROUNDS = 100_000, 1000, 200, 9


def resp(line: str) -> bytes:
    return encode(*line.split())


def ask(port: int, line: str) -> str:
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(resp(line) + resp("QUIT"))
        return link.makefile().read()


def connect(port: int, is_sbe: bool) -> socket.socket:
    from zedline import requests

    link = socket.create_connection(("127.0.0.1", port))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.sendall(requests.hello() if is_sbe else resp("HELLO 3"))
    link.recv(1 << 16)
    return link


def drain(link: socket.socket) -> None:
    room = bytearray(1 << 20)
    while link.recv_into(room):
        pass


@contextmanager
def consumer(port: int, is_sbe: bool, key: str) -> Iterator[None]:
    from zedline import requests

    with connect(port, is_sbe) as link:
        link.sendall(requests.zfeed([key]) if is_sbe else resp(f"ZL.FEED KEYS {key}"))
        process = multiprocessing.get_context("fork").Process(target=drain, args=[link], daemon=True)
        process.start()
        yield
        process.kill()


def load(is_sbe: bool, key: str) -> list[bytes]:
    """Batches that write every member twice, to different scores."""
    from zedline import requests

    draw = random.Random(1)
    members = [f"mem:{number:012}" for number in range(MEMBERS)]
    draw.shuffle(members)
    writes = [(member, 2 * draw.randrange(10**6) + odd) for odd in (0, 1) for member in members]
    frames = [requests.zadd(key, [it]) if is_sbe else resp(f"ZADD {key} {it[1]} {it[0]}") for it in writes]
    return [b"".join(frames[start : start + DEPTH]) for start in range(0, DEPTH * BATCHES, DEPTH)]


def nanoseconds_each(link: socket.socket, batches: list[bytes], reply_bytes: int) -> float:
    room, start = bytearray(DEPTH * reply_bytes), time.perf_counter_ns()
    for batch in batches:
        link.sendall(batch)
        link.recv_into(room, len(room), socket.MSG_WAITALL)
    return (time.perf_counter_ns() - start) / (DEPTH * len(batches))


def measure(program: str, is_sbe: bool, kind: str, loads: dict[str, list[bytes]]) -> str:
    [sbe_port] = free_ports(1)
    flags = ["--durability", "none", "--sbe", f"127.0.0.1:{sbe_port}", "--resp"]
    with running(lambda port: [program, "serve", *flags, f"127.0.0.1:{port}"]) as resp_port:
        for key in loads:
            ask(resp_port, f"ZL.ADD {key} {kind} 0 first")
        port, reply_bytes = (sbe_port, 30) if is_sbe else (resp_port, 4)
        with connect(port, is_sbe) as link, consumer(port, is_sbe, "with"):
            rounds = [
                [nanoseconds_each(link, batches, reply_bytes) for batches in loads.values()]
                for _ in range(1 + ROUNDS)
            ][1:]
            time.sleep(0.1)
            stats = ask(resp_port, "INFO stats")
    assert f"total_feed_changes_encoded:{(1 + ROUNDS) * DEPTH * BATCHES}\n" in stats, stats
    without, with_feed = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratios = sorted(fed / plain for plain, fed in rounds)
    return (
        f"| {'SBE' if is_sbe else 'RESP3'} | {kind or 'ordinary'} | {without:.0f} | {with_feed:.0f} "
        f"| {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}) |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(ZEDLINE))
    program = parser.parse_args().program
    with tempfile.TemporaryDirectory() as client:
        subprocess.run([program, "codegen", "--lang", "python", "--out", client], check=True)
        sys.path.append(client)
        print("| Protocol | Kind | No feed, ns | One feed, ns | Ratio |\n|---|---|---|---|---|")
        for is_sbe in (True, False):
            loads = {key: load(is_sbe, key) for key in ("none", "with")}
            for kind in ("", "FIFO ASC"):
                print(measure(program, is_sbe, kind, loads), flush=True)


if __name__ == "__main__":
    main()
