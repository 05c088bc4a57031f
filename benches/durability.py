#!/usr/bin/env python3
"""Measures durable writes, snapshots and restarts beside Redis, with redis-benchmark as the load.

Needs target/release/zedline, and Redis in $ZEDLINE_PEERS. Files go to $TMPDIR, which should be a real disk.
Name parts (writes, restart, pauses) to run only those.
"""

import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from compare import free_ports
from servers import ZEDLINE, peer, redis_resp

MILLION = 1_000_000
BATCH = 1000

Command = Callable[[int, str], list[str]]


def zedline(port: int, folder: str) -> list[str]:
    return [str(ZEDLINE), "serve", "--resp", f"127.0.0.1:{port}", "--sbe", "off", "--dir", folder]


def redis(port: int, folder: str) -> list[str]:
    return [*redis_resp(port), "--dir", folder]


def redis_syncing(port: int, folder: str) -> list[str]:
    return [*redis(port, folder), "--appendonly", "yes", "--appendfsync", "always"]


class Server:
    """A server process with one connection."""

    def __init__(self, command: Command, folder: str) -> None:
        [self.port] = free_ports(1)
        self.arguments = command(self.port, folder)

    def start(self) -> None:
        """Returns once the data is loaded."""
        self.process = subprocess.Popen(self.arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            try:
                with socket.create_connection(("127.0.0.1", self.port)) as connection:
                    self.stream = connection.makefile("rwb")
                while self.call("PING") != "+PONG":
                    time.sleep(0.002)
                return
            except ConnectionRefusedError:
                time.sleep(0.001)
        sys.exit(f"{self.arguments[0]} did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def call(self, line: str) -> str:
        self.stream.write(line.encode() + b"\r\n")
        self.stream.flush()
        return str(self.reply())

    def reply(self) -> object:
        line = self.stream.readline().decode().strip()
        if line.startswith("*"):
            return [self.reply() for _ in range(int(line[1:]))]
        return self.stream.read(int(line[1:]) + 2).decode() if line.startswith("$") else line

    def info(self, name: str) -> int:
        return int(re.findall(rf"{name}:(\d+)", self.call("INFO persistence"))[0])

    def memory_kib(self, name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])

    def fill(self, members: int) -> None:
        for start in range(0, members, BATCH):
            self.stream.write(batch_template(start % MILLION).replace(b"#####", b"%05d" % (start // MILLION)))
        self.stream.flush()
        assert all(self.reply() == f":{BATCH}" for _ in range(0, members, BATCH))

    def load(self, members: int, requests: int, clients: int, depth: int) -> "subprocess.Popen[str]":
        """Starts giving random members random scores."""
        flags = ["-p", self.port, "-r", members, "-n", requests, "-c", clients, "-P", depth, "--csv"]
        command = [
            str(peer("redis/bin/redis-benchmark")),
            *map(str, flags),
            "ZADD",
            "board",
            "__rand_int__",
            "mem:__rand_int__",
        ]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)

    def rate(self, requests: int, clients: int, depth: int) -> float:
        output, _ = self.load(MILLION, requests, clients, depth).communicate()
        return float(output.splitlines()[-1].split(",")[1].strip('"'))


@cache
def batch_template(start: int) -> bytes:
    """A ZADD whose members and scores have ##### for their millions."""
    pairs = (
        b"$11\r\n#####%06d\r\n$16\r\nmem:0#####%06d\r\n" % (random.randrange(MILLION), number)
        for number in range(start, start + BATCH)
    )
    return b"*%d\r\n$4\r\nZADD\r\n$5\r\nboard\r\n" % (2 + 2 * BATCH) + b"".join(pairs)


@contextmanager
def filled(command: Command, members: int) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(command, folder)
        server.start()
        try:
            server.fill(members)
            yield server
        finally:
            server.kill()


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def compare(what: str, ours: float, theirs: float, unit: str, target: float) -> None:
    ratio = theirs / ours if unit == "ms" else ours / theirs
    print(f"{what}: {ours:,.0f} {unit} against {theirs:,.0f}, {ratio:.2f}x (target {target}x)", flush=True)


def writes() -> None:
    with filled(zedline, MILLION) as server:
        pipelined, unpipelined = server.rate(3 * MILLION, 4, 256), server.rate(150_000, 50, 1)
    with filled(redis, MILLION) as server:
        compare(
            "pipelined ZADD, Redis with no files", pipelined, server.rate(MILLION // 2, 4, 256), "a second", 2
        )
    with filled(redis_syncing, MILLION) as server:
        server.call("CONFIG SET auto-aof-rewrite-percentage 0")
        compare("50 clients, Redis syncing always", unpipelined, server.rate(100_000, 50, 1), "a second", 1.5)


def save_and_restart(command: Command) -> tuple[float, float]:
    with filled(command, MILLION) as server:
        saves, starts = [], []
        for _ in range(3):
            saves.append(milliseconds(lambda: server.call("SAVE")))
            server.kill()
            starts.append(milliseconds(server.start))
            assert server.call("ZCARD board") == f":{MILLION}"
        return sorted(saves)[1], sorted(starts)[1]


def restart() -> None:
    ours, theirs = save_and_restart(zedline), save_and_restart(redis)
    compare("SAVE of a million members", ours[0], theirs[0], "ms", 3)
    compare("restart with a million members", ours[1], theirs[1], "ms", 4)


def pauses() -> None:
    with filled(zedline, 10 * MILLION) as server:
        server.call("SAVE")
        load = server.load(10 * MILLION, 1000 * MILLION, 4, 64)
        try:
            time.sleep(1)
            assert (
                server.call("CONFIG SET slowlog-log-slower-than 100") == server.call("SLOWLOG RESET") == "+OK"
            )
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # resets the peak
            before_kib = server.memory_kib("VmRSS")
            elapsed_ms = milliseconds(lambda: server.call("SAVE"))
            growth = server.memory_kib("VmHWM") / before_kib - 1
            commands_us = [int(time) for time in re.findall(r"':(\d+)', \[", server.call("SLOWLOG GET -1"))]
            slice_us = server.info("snapshot_longest_slice_usec")
        finally:
            load.kill()
            load.wait()
    print(f"SAVE of 10 million members under writes: {elapsed_ms:,.0f} ms")
    print(f"  longest slice {slice_us} us, longest command {max(commands_us, default=100)} us (target 2,000)")
    print(f"  resident memory +{growth:.1%} of {before_kib >> 10} MiB (target 25%)")


if __name__ == "__main__":
    for part in [writes, restart, pauses]:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
