#!/usr/bin/env python3
"""Resident bytes for each member, field, element or entry, beside Redis and Valkey.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it.
"""

import argparse
import random
import re
import socket
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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
    "all the same": lambda _rng, _number: 0,
}

GIVEN_NAMES = ["ana", "ben", "chen", "david", "elena", "fatima", "george", "hiro", "isabel", "john", "maria"]
SURNAMES = ["ali", "brown", "garcia", "ivanova", "kim", "mueller", "nguyen", "patel", "rossi", "smith"]
DOMAINS = ["example.com", "example.org", "mail.example.net", "post.example"]


def user_id(_rng: random.Random, number: int) -> str:
    """Distinct seven-digit numbers, in a scattered order."""
    return f"user:{1_000_000 + number * 7_654_321 % 9_000_000}"


def email_address(rng: random.Random, number: int) -> str:
    return f"{rng.choice(GIVEN_NAMES)}.{rng.choice(SURNAMES)}{number}@{rng.choice(DOMAINS)}"


# Each gives a member, from its number.
Names = Callable[[random.Random, int], str]
NAMES: dict[str, Names] = {
    "10 bytes": lambda rng, _: rng.randbytes(5).hex(),
    "16 bytes": lambda rng, _: rng.randbytes(8).hex(),
    "200 bytes": lambda rng, _: rng.randbytes(100).hex(),
    "`user:1234567`": user_id,
    "UUIDs as text": lambda rng, _: str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
    "e-mail addresses": email_address,
}

# Members in a set, their names, and their scores.
SHAPES = [
    (MEMBERS, "16 bytes", "32-bit integers"),
    (MEMBERS, "10 bytes", "ratings"),
    (MEMBERS, "16 bytes", "rising times"),
    (MEMBERS, "200 bytes", "32-bit integers"),
    *((set_size, "16 bytes", "32-bit integers") for set_size in [1000, 100, 40, 10]),
    *(
        (set_size, names, "32-bit integers")
        for names in ["`user:1234567`", "UUIDs as text", "e-mail addresses"]
        for set_size in [MEMBERS, 100, 10]
    ),
    (MEMBERS, "`user:1234567`", "ratings"),
    (MEMBERS, "`user:1234567`", "all the same"),
    (MEMBERS, "e-mail addresses", "all the same"),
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


@dataclass
class Family:
    """A type of value, and the shapes in which it is measured."""

    command: str
    sizes: list[int]
    # Each gives an item's words from its number, and says how many items are stored in all.
    items: dict[str, tuple[Callable[[int], str], int]]
    items_per_command: int = PAIRS_PER_COMMAND


TEXTS: dict[str, tuple[Callable[[int], str], int]] = {
    "integers": (str, 5 * MEMBERS),
    "16 bytes": (lambda number: f"e{number:015}", MEMBERS),
    "300 bytes": (lambda number: f"e{number:0299}", MEMBERS // 5),
}
FAMILIES = {
    "hash": Family(
        "HSET",
        [1, 5, 20, 100, 129, 300, 512, 513, 1000, 100_000, 2_400_000],
        {
            "16-byte values": (lambda number: f"field{number:03} v{number:015}", MEMBERS),
            "counters": (lambda number: f"f{number} {number % 100}", 2 * MEMBERS),
            "integers for both": (lambda number: f"{number} {1_800_000_000 + number}", MEMBERS),
            "300-byte values": (lambda number: f"field{number:03} v{number:0299}", MEMBERS // 5),
        },
    ),
    "list": Family("RPUSH", [1, 5, 20, 100, 230, 1000, MEMBERS // 5], TEXTS),
    "set": Family("SADD", [1, 5, 20, 128, 129, 512, 513, MEMBERS // 5], TEXTS),
    "stream": Family(
        "XADD",
        [10, 1000, MEMBERS // 5],
        {
            "two counters": (lambda number: f"* sensor {number % 50} reading {number}", MEMBERS // 5),
            "a 300-byte value": (lambda number: f"* payload v{number:0299}", MEMBERS // 5),
        },
        items_per_command=1,
    ),
}
MAX_KEYS = 200_000


def call(connection: socket.socket, commands: list[str]) -> bytes:
    connection.sendall("".join(f"{command}\r\n" for command in [*commands, "ECHO done"]).encode())
    replies = b""
    while not replies.endswith(b"done\r\n"):
        replies += connection.recv(1 << 16)
    return replies


def resident(connection: socket.socket) -> int:
    time.sleep(0.4)  # the peers sample it ten times a second
    return int(re.findall(rb"used_memory_rss:(\d+)", call(connection, ["INFO memory"]))[0])


def commands_for(set_size: int, names: str, scores: str) -> list[str]:
    rng, step = random.Random(1), min(set_size, PAIRS_PER_COMMAND)

    def pair(number: int) -> str:
        return f"{SCORES[scores](rng, number)} {NAMES[names](rng, number)}"

    return [
        f"ZADD set:{first // set_size} {' '.join(map(pair, range(first, first + step)))}"
        for first in range(0, MEMBERS, step)
    ]


def commands_for_rows(options: str, row: Callable[[random.Random, int], str]) -> list[str]:
    rng = random.Random(1)
    batches = (range(first, first + PAIRS_PER_COMMAND) for first in range(0, MEMBERS, PAIRS_PER_COMMAND))
    return [f"ZL.ADD set {options} WITHVALUES {' '.join(row(rng, n) for n in batch)}" for batch in batches]


def commands_for_keys(family: Family, size: int, item: Callable[[int], str], keys: int) -> list[str]:
    step = family.items_per_command
    items = [" ".join(map(item, range(size)[start : start + step])) for start in range(0, size, step)]
    return [f"{family.command} key:{key} {some}" for key in range(keys) for some in items]


@dataclass
class Tables:
    zedline: Path
    rows: re.Pattern[str]

    def bytes_per_member(self, name: str, commands: list[str], members: int) -> float:
        with serve(name, self.zedline if name == "zedline" else None, "") as urls:
            url = urlsplit(urls["resp"])
            with socket.create_connection((url.hostname, url.port or 0)) as connection:
                # The first use of a command loads its code, which is not data.
                call(connection, [*commands[:20], "FLUSHALL"])
                empty = resident(connection)
                step = max(20, 8000 // len(commands[0]))
                for first in range(0, len(commands), step):
                    replies = call(connection, commands[first : first + step])
                    if re.search(rb"^-", replies, re.MULTILINE):
                        raise SystemExit(f"{name} refused a command: {replies!r}")
                return (resident(connection) - empty) / members

    def print_row(self, shape: str, commands: list[str], members: int = MEMBERS) -> None:
        figures = [f"{self.bytes_per_member(name, commands, members):.1f}" for name in ["zedline", *PEERS]]
        print(f"| {shape} | {' | '.join(figures)} |", flush=True)

    def print_sorted_sets(self) -> None:
        print("| Members a set | Members | Scores | Zedline | Redis | Valkey |")
        print("|--:|---|---|--:|--:|--:|")
        for set_size, names, scores in SHAPES:
            shape = f"{set_size:,} | {names} | {scores}"
            if self.rows.search(f"zset | {shape}"):
                self.print_row(shape, commands_for(set_size, names, scores))

    def print_rows_with_values(self) -> None:
        print("\n| Entries with values | Zedline | With expiries |\n|---|--:|--:|")
        for name, (kind, row) in ROWS.items():
            if self.rows.search(f"zset | {name}"):
                commands = (commands_for_rows(options, row) for options in [kind, f"{kind} PX 86400000"])
                figures = [f"{self.bytes_per_member('zedline', some, MEMBERS):.1f}" for some in commands]
                print(f"| {name} | {' | '.join(figures)} |", flush=True)

    def print_other_types(self) -> None:
        print("\n| Type | Items a key | Items | Zedline | Redis | Valkey |\n|---|--:|---|--:|--:|--:|")
        for type_name, family in FAMILIES.items():
            for name, (item, total) in family.items.items():
                for size in (size for size in family.sizes if size <= 3 * total):
                    shape, keys = f"{type_name} | {size:,} | {name}", min(max(1, total // size), MAX_KEYS)
                    if self.rows.search(shape):
                        self.print_row(shape, commands_for_keys(family, size, item, keys), size * keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zedline", type=Path, default=ZEDLINE, help="the program to measure")
    parser.add_argument(
        "--rows", type=re.compile, default="", help="a regular expression, such as 'hash.*counters'"
    )
    options = parser.parse_args()
    tables = Tables(options.zedline.resolve(), options.rows)
    tables.print_sorted_sets()
    tables.print_rows_with_values()
    tables.print_other_types()


if __name__ == "__main__":
    main()
