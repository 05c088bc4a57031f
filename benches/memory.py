#!/usr/bin/env python3
"""Resident bytes for each member or field, beside Redis and Valkey, a million at a time.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it.
"""

import random
import re
import socket
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from compare import serve
from compare_report import PEERS
from servers import ZEDLINE

MEMBERS = 1_000_000
PAIRS_PER_COMMAND = 100

# Each gives a member's score, from its number.
Scores = Callable[[random.Random, int], float]
SCORES: dict[str, Scores] = {
    "32-bit integers": lambda rng, _: rng.getrandbits(32),
    "ratings": lambda rng, _: rng.randrange(600, 3000),
    "rising times": lambda _, number: 1_800_000_000 + number / 4,
}

# Members in a set, bytes in a member, and scores.
SHAPES = [
    (MEMBERS, 16, "32-bit integers"),
    (MEMBERS, 10, "ratings"),
    (MEMBERS, 16, "rising times"),
    (MEMBERS, 200, "32-bit integers"),
    (1000, 16, "32-bit integers"),
    (100, 16, "32-bit integers"),
    (40, 16, "32-bit integers"),
    (10, 16, "32-bit integers"),
]
HASH_SIZES = [4, 20, 100, 1000]


def call(connection: socket.socket, commands: list[str]) -> bytes:
    connection.sendall("".join(f"{command}\r\n" for command in [*commands, "ECHO done"]).encode())
    replies = b""
    while not replies.endswith(b"done\r\n"):
        replies += connection.recv(1 << 16)
    return replies


def resident(connection: socket.socket) -> int:
    time.sleep(0.4)  # the peers sample it ten times a second
    return int(re.findall(rb"used_memory_rss:(\d+)", call(connection, ["INFO memory"]))[0])


def commands_for(set_size: int, member_bytes: int, scores: str) -> list[str]:
    rng, step = random.Random(1), min(set_size, PAIRS_PER_COMMAND)

    def pair(number: int) -> str:
        return f"{SCORES[scores](rng, number)} {rng.randbytes(member_bytes // 2).hex()}"

    return [
        f"ZADD set:{first // set_size} {' '.join(map(pair, range(first, first + step)))}"
        for first in range(0, MEMBERS, step)
    ]


def commands_for_hashes(fields: int) -> list[str]:
    pairs = " ".join(f"field{number:03} {number:016}" for number in range(fields))
    return [f"HSET hash:{key} {pairs}" for key in range(MEMBERS // fields)]


def bytes_per_member(name: str, commands: list[str]) -> float:
    with serve(name, ZEDLINE, "") as urls:
        url = urlsplit(urls["resp"])
        with socket.create_connection((url.hostname, url.port or 0)) as connection:
            empty = resident(connection)
            for first in range(0, len(commands), 20):
                if b"-" in (replies := call(connection, commands[first : first + 20])):
                    raise SystemExit(f"{name} refused a command: {replies!r}")
            return (resident(connection) - empty) / MEMBERS


def print_row(shape: str, commands: list[str]) -> None:
    figures = " | ".join(f"{bytes_per_member(name, commands):.1f}" for name in ["zedline", *PEERS])
    print(f"| {shape} | {figures} |", flush=True)


def main() -> None:
    print("| Members a set | Member bytes | Scores | Zedline | Redis | Valkey |\n|--:|--:|---|--:|--:|--:|")
    for set_size, member_bytes, scores in SHAPES:
        print_row(f"{set_size:,} | {member_bytes} | {scores}", commands_for(set_size, member_bytes, scores))
    print("\n| Fields a hash | Zedline | Redis | Valkey |\n|--:|--:|--:|--:|")
    for fields in HASH_SIZES:
        print_row(f"{fields:,}", commands_for_hashes(fields))


if __name__ == "__main__":
    main()
