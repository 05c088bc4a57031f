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


def order(rng: random.Random, number: int, levels: int) -> str:
    return f"{100 + rng.randrange(levels) / 100} {number:016} {rng.randrange(1, 1000)}"


def sample(rng: random.Random, number: int) -> str:
    return f"{1_800_000_000 * 10**9 + number * 10**6 + rng.randrange(10**6)} {number:08} {rng.random():.17f}"


# ZL.ADD's options, and a score, a member and a value from an entry's number. The peers have no such sets.
Rows = tuple[str, Callable[[random.Random, int], str]]
ROWS: dict[str, Rows] = {
    "Orders with 16-byte ids, at 1,000 prices": ("FIFO ASC", lambda rng, number: order(rng, number, 1000)),
    "The same at a million prices": ("FIFO DESC", lambda rng, number: order(rng, number, MEMBERS)),
    "Samples with 8-byte ids, about 1 ms apart": ("INT64", sample),
}

HASH_SIZES = [5, 20, 100, 129, 300, 512, 513, 1000, 100_000, 2_400_000]
# Each gives a field's name and value from its number, and says how many fields are stored in all.
Fields = tuple[Callable[[int], str], int]
FIELDS: dict[str, Fields] = {
    "16-byte values": (lambda number: f"field{number:03} v{number:015}", MEMBERS),
    "counters": (lambda number: f"f{number} {number % 100}", MEMBERS),
    "integers for both": (lambda number: f"{number} {1_800_000_000 + number}", MEMBERS),
    "300-byte values": (lambda number: f"field{number:03} v{number:0299}", MEMBERS // 5),
}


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


def commands_for_rows(options: str, row: Callable[[random.Random, int], str]) -> list[str]:
    rng = random.Random(1)
    batches = (range(first, first + PAIRS_PER_COMMAND) for first in range(0, MEMBERS, PAIRS_PER_COMMAND))
    return [f"ZL.ADD set {options} WITHVALUES {' '.join(row(rng, n) for n in batch)}" for batch in batches]


def commands_for_hashes(size: int, field: Callable[[int], str], hashes: int) -> list[str]:
    starts = range(0, size, PAIRS_PER_COMMAND)
    pairs = [" ".join(map(field, range(size)[start : start + PAIRS_PER_COMMAND])) for start in starts]
    return [f"HSET hash:{key} {some}" for key in range(hashes) for some in pairs]


def bytes_per_member(name: str, commands: list[str], members: int) -> float:
    with serve(name, ZEDLINE, "") as urls:
        url = urlsplit(urls["resp"])
        with socket.create_connection((url.hostname, url.port or 0)) as connection:
            empty = resident(connection)
            for first in range(0, len(commands), 20):
                if b"-" in (replies := call(connection, commands[first : first + 20])):
                    raise SystemExit(f"{name} refused a command: {replies!r}")
            return (resident(connection) - empty) / members


def print_row(shape: str, commands: list[str], members: int = MEMBERS) -> None:
    figures = [f"{bytes_per_member(name, commands, members):.1f}" for name in ["zedline", *PEERS]]
    print(f"| {shape} | {' | '.join(figures)} |", flush=True)


def print_rows_with_values() -> None:
    print("\n| Entries with values | Zedline | With expiries |\n|---|--:|--:|")
    for name, (kind, row) in ROWS.items():
        commands = (commands_for_rows(options, row) for options in [kind, f"{kind} PX 86400000"])
        figures = [f"{bytes_per_member('zedline', some, MEMBERS):.1f}" for some in commands]
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    print("| Members a set | Member bytes | Scores | Zedline | Redis | Valkey |\n|--:|--:|---|--:|--:|--:|")
    for set_size, member_bytes, scores in SHAPES:
        print_row(f"{set_size:,} | {member_bytes} | {scores}", commands_for(set_size, member_bytes, scores))
    print_rows_with_values()
    print("\n| Fields a hash | Fields | Zedline | Redis | Valkey |\n|--:|---|--:|--:|--:|")
    for name, (field, total) in FIELDS.items():
        for size in (size for size in HASH_SIZES if size <= 3 * total):
            hashes = max(1, total // size)
            print_row(f"{size:,} | {name}", commands_for_hashes(size, field, hashes), size * hashes)


if __name__ == "__main__":
    main()
