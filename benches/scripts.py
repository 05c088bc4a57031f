#!/usr/bin/env python3
"""Lua scripts and the commands that replace them, against Redis; due entries; idle watches.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it.
Neither server writes to disk. Requests are encoded before the clock starts and sent as one
pipeline, and a command must reply exactly as the script that it is compared with.
"""

import hashlib
import random
import resource
import socket
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from servers import redis_resp, running, zedline_resp

Words = tuple[object, ...]

MEMBERS = 100_000
REQUESTS = 40_000
ROUNDS = 3
WATCHERS = 1000
END = b"end of the pipeline\r\n"

WINDOW = """
local now, window = tonumber(ARGV[1]), tonumber(ARGV[2])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - window)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
redis.call('ZADD', KEYS[1], ARGV[1], ARGV[4])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1"""
RANK = """
local found = redis.call('ZREVRANK', KEYS[1], ARGV[1], 'WITHSCORE')
if not found then return {false} end
return {{found[1], redis.call('ZCOUNT', KEYS[1], '(' .. found[2], '+inf'), found[2]}}"""
AROUND = """
local rank = redis.call('ZREVRANK', KEYS[1], ARGV[1])
if not rank then return false end
local first = math.max(rank - ARGV[2], 0)
return {first, redis.call('ZREVRANGE', KEYS[1], first, rank + ARGV[3], 'WITHSCORES')}"""
ADD_CAPPED = """
redis.call('ZADD', KEYS[1], ARGV[2], ARGV[3])
local excess = redis.call('ZCARD', KEYS[1]) - ARGV[1]
return excess > 0 and redis.call('ZPOPMIN', KEYS[1], excess) or {}"""
POP = """
local found = redis.call('ZRANGEBYSCORE', KEYS[1], ARGV[1], ARGV[2], 'WITHSCORES', 'LIMIT', 0, 1)
if found[1] then redis.call('ZREM', KEYS[1], found[1]) end
return found"""
POP_DUE = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'WITHSCORES', 'LIMIT', 0, 1)
if due[1] and ARGV[1] then redis.call('ZADD', KEYS[1], now + ARGV[1], due[1])
elseif due[1] then redis.call('ZREM', KEYS[1], due[1]) end
return due"""
STATS = """
local found = redis.call('ZRANGEBYSCORE', KEYS[1], ARGV[1], ARGV[2], 'WITHSCORES')
local count, sum = #found / 2, 0
for i = 2, #found, 2 do sum = sum + found[i] end
return {count, tostring(sum), found[2], found[#found], {found[2 * math.ceil(ARGV[3] * count)]}}"""


def encode(*words: object) -> bytes:
    parts = [str(word).encode() for word in words]
    bulks = b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)
    return b"*%d\r\n%s" % (len(parts), bulks)


def connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def read_to_end(connection: socket.socket) -> list[bytes]:
    chunks, tail = [], b""
    while tail != END:
        chunk = connection.recv(1 << 18)
        if not chunk:
            raise ConnectionError("the server closed the connection")
        chunks.append(chunk)
        tail = (tail + chunk[-len(END) :])[-len(END) :]
    return chunks


def pipeline(connection: socket.socket, requests: bytes) -> tuple[float, bytes]:
    """The seconds that the requests took, and their replies."""
    requests += encode("ECHO", END.decode().strip())
    sender = threading.Thread(target=connection.sendall, args=(requests,))
    started = time.perf_counter()
    sender.start()
    chunks = read_to_end(connection)
    seconds = time.perf_counter() - started
    sender.join()
    replies = b"".join(chunks)
    assert b"\r\n-" not in b"\r\n" + replies, replies[:200]
    return seconds, replies


def member(number: int) -> str:
    return f"member:{number:09}"


def board() -> bytes:
    """Replaces all data with one set, in which every score is shared by two members."""
    requests = [encode("FLUSHALL")]
    for first in range(0, MEMBERS, 1000):
        numbers = range(first, first + 1000)
        pairs = [word for n in numbers for word in (n * 7919 % MEMBERS // 2, member(n))]
        requests.append(encode("ZADD", "board", *pairs))
    return b"".join(requests)


@dataclass
class Workload:
    name: str
    script: str
    # For the request with this number: a key, and the script's arguments.
    arguments: Callable[[int], Words]
    # The command for those, or None to run the script on both servers.
    command: Callable[..., Words] | None
    requests: int = REQUESTS


def workloads(rng: random.Random) -> list[Workload]:
    def window(n: int) -> Words:
        return (f"limit:{rng.randrange(1000)}", 1_800_000_000 + n // 200, 60, 15, n)

    def score_range(_: int) -> Words:
        low = rng.randrange(MEMBERS // 2 - 50)
        return ("board", low, low + 49, 0.5)

    return [
        Workload("sliding-window script", WINDOW, window, None),
        Workload("GOBLIN.ZWINDOW", WINDOW, window, lambda *a: ("GOBLIN.ZWINDOW", *a)),
        Workload(
            "ZL.RANK",
            RANK,
            lambda _: ("board", member(rng.randrange(MEMBERS))),
            lambda key, *a: ("ZL.RANK", key, "DESC", *a),
        ),
        Workload(
            "ZL.AROUND 5 5",
            AROUND,
            lambda _: ("board", member(rng.randrange(MEMBERS)), 5, 5),
            lambda key, *a: ("ZL.AROUND", key, "DESC", *a),
        ),
        Workload(
            "ZL.ADDCAPPED",
            ADD_CAPPED,
            lambda n: ("board", MEMBERS, rng.randrange(MEMBERS), member(MEMBERS + n)),
            lambda key, *a: ("ZL.ADDCAPPED", key, "HIGHEST", *a),
        ),
        Workload(
            "ZL.POP",
            POP,
            lambda _: ("board", "-inf", MEMBERS),
            lambda key, *a: ("ZL.POP", key, "MIN", *a),
        ),
        Workload(
            "ZL.POPDUE", POP_DUE, lambda _: ("board",), lambda key: ("ZL.POPDUE", key)
        ),
        Workload(
            "ZL.POPDUE LEASE",
            POP_DUE,
            lambda _: ("board", 60_000),
            lambda key, lease: ("ZL.POPDUE", key, "LEASE", lease),
        ),
        Workload(
            "ZL.STATS of 100",
            STATS,
            score_range,
            lambda key, low, high, q: ("ZL.STATS", key, low, high, "QUANTILES", q),
            REQUESTS // 8,
        ),
    ]


def report(name: str, figures: str, target: str, is_met: bool) -> None:
    print(
        f"{name:24}{figures:52}target {target:8}{'met' if is_met else 'MISSED'}",
        flush=True,
    )


def compare(
    workload: Workload, ours: socket.socket, redis: socket.socket, data: bytes
) -> None:
    digest = hashlib.sha1(workload.script.encode()).hexdigest()
    calls = [workload.arguments(number) for number in range(workload.requests)]
    scripts = b"".join(encode("EVALSHA", digest, 1, *call) for call in calls)
    command = workload.command
    commands = (
        b"".join(encode(*command(*call)) for call in calls) if command else scripts
    )

    def run(connection: socket.socket, requests: bytes) -> tuple[float, bytes]:
        pipeline(connection, data + encode("SCRIPT", "LOAD", workload.script))
        return pipeline(connection, requests)

    rounds = [(run(ours, commands), run(redis, scripts)) for _ in range(ROUNDS)]
    assert all(left[1] == right[1] for left, right in rounds), (
        f"{workload.name}: replies differ"
    )
    rate, peer = (len(calls) / min(pair[side][0] for pair in rounds) for side in (0, 1))
    target = 5 if command else 1.5
    figures = f"{rate:10,.0f}/s, Redis {peer:8,.0f}/s: {rate / peer:5.1f}x"
    report(workload.name, figures, f"{target}x", rate / peer >= target)


def measure_due_delay(port: int) -> None:
    delays_ms = []
    with connect(port) as worker, connect(port) as producer:
        for _ in range(200):
            worker.sendall(encode("ZL.POPDUE", "jobs", "BLOCK", 0))
            due_ms = int(time.time() * 1000) + 5
            producer.sendall(encode("ZADD", "jobs", due_ms, "job"))
            assert b"job" in worker.recv(1024)
            delays_ms.append(time.time() * 1000 - due_ms)
            producer.recv(1024)
    median = statistics.median(delays_ms)
    figures = f"median {median:.2f} ms late, from {min(delays_ms):.2f} to {max(delays_ms):.2f}"
    report("due entry to a worker", figures, "2 ms", median <= 2)


def measure_watches(port: int, rng: random.Random) -> None:
    adds = b"".join(
        encode("ZADD", "board", rng.randrange(MEMBERS), member(rng.randrange(MEMBERS)))
        for _ in range(MEMBERS)
    )
    with ExitStack() as stack:
        writer, *watchers = (
            stack.enter_context(connect(port)) for _ in range(WATCHERS + 1)
        )
        keys = b"".join(encode("ZADD", f"other:{n}", 1, "a") for n in range(WATCHERS))
        pipeline(writer, board() + keys + adds)

        def seconds(command: str, *arguments: object) -> float:
            end = encode("ECHO", END.decode().strip())
            for number, watcher in enumerate(watchers):
                watcher.sendall(
                    encode("HELLO", 3) + encode(command, f"other:{number}", *arguments)
                )
            for watcher in watchers:
                watcher.recv(1 << 16)
                watcher.sendall(end)
                read_to_end(watcher)
            return min(pipeline(writer, adds)[0] for _ in range(2))

        ratios = [
            seconds("ZL.WATCH", "DESC", 10) / seconds("ZL.UNWATCH") for _ in range(21)
        ]
    low, median, high = ((ratio - 1) * 100 for ratio in statistics.quantiles(ratios))
    figures = f"{median:+.1f}% time, quartiles {low:+.1f}% and {high:+.1f}%"
    report(f"ZADD, {WATCHERS} watchers", figures, "3%", median < 3)


def measure_watch_counts(port: int, rng: random.Random) -> None:
    """Every watch is on one key, with a count of its own, and every write is outside them all."""
    low = [encode("ZADD", "board", -rng.randrange(1, MEMBERS), "low") for _ in range(REQUESTS)]
    with ExitStack() as stack:
        writer, *watchers = (stack.enter_context(connect(port)) for _ in range(WATCHERS + 1))
        pipeline(writer, board())

        def seconds(count: int) -> float:
            for take, watcher in enumerate(watchers[:count], 1):
                watcher.sendall(encode("HELLO", 3) + encode("ZL.WATCH", "board", "DESC", take))
                watcher.recv(1 << 16)
            return min(pipeline(writer, b"".join(low))[0] for _ in range(9))

        one, many = seconds(1), seconds(WATCHERS)
    figures = f"{many / REQUESTS * 1e9:.0f} ns, and {one / REQUESTS * 1e9:.0f} ns with one"
    report(f"ZADD, {WATCHERS} counts", figures, "1.2x", many < 1.2 * one)


def main() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4096), most_files))
    rng, data = random.Random(1), board()
    with running(zedline_resp) as port:
        with (
            running(redis_resp) as peer,
            connect(port) as ours,
            connect(peer) as redis,
        ):
            for workload in workloads(rng):
                compare(workload, ours, redis, data)
        measure_due_delay(port)
        measure_watches(port, rng)
        measure_watch_counts(port, rng)


if __name__ == "__main__":
    main()
