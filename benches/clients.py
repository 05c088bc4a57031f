#!/usr/bin/env python3
"""Measures the generated clients: the ring against Rust's, and TCP against each language's Redis client.

Needs `cargo build --release --bin zedline --example ring_latency`, ZEDLINE_PEERS as in .ci/run, and each
language's tools. `benches/python_client.py` and `cargo bench --bench handle` measure asyncio and tokio.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from compare import ROOT
from servers import ZEDLINE, redis_resp, running

# The most that a round trip over the ring may take, as a multiple of Rust's.
RING_TARGETS = {"cpp": 1.15, "java": 1.5, "go": 1.5}
PEERS = {"java": "Jedis", "go": "go-redis"}
PEER_TARGET = 3.0
WORKLOADS = {"zadd": "pipelined ZADD", "range": "100-entry range", "pipelined range": "pipelined range"}


@dataclass
class Row:
    language: str
    workload: str
    nanoseconds: float
    against: str
    ratio: str
    target: str
    is_met: bool

    def __str__(self) -> str:
        figures = f"{self.nanoseconds:>8.0f}  {self.against:<28}{self.ratio:<16}{self.target}"
        return f"{self.language:<6}{self.workload:<17}{figures}{'' if self.is_met else '  MISSED'}"


def figures(*command: str | Path) -> dict[str, float]:
    """Runs a program that prints lines of a name, a tab and nanoseconds."""
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {name: float(value) for name, value in (line.split("\t") for line in printed.splitlines())}


def measure(language: str, zedline: Path, seconds: float | None) -> list[Row]:
    """One language, on servers of its own."""
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/socket"
        serve = [str(zedline), "serve", "--durability", "none", "--resp", "off", "--socket", socket, "--sbe"]
        with running(lambda port: [*serve, f"127.0.0.1:{port}"]) as port, running(redis_resp) as redis_port:
            ring, length = f"ring:{socket}", [] if seconds is None else [str(seconds)]
            rust: list[str | Path] = [zedline.parent / "examples/ring_latency", "loop", ring]
            run = ROOT / "benches/clients" / language / "run"
            # The latency between two cores drifts, so Rust is measured both before and after.
            before = figures(*rust)["ring zscore"]
            own = figures(run, zedline, f"sbe://127.0.0.1:{port}", ring, str(redis_port), *length)
            after = figures(*rust)["ring zscore"]

    ratio, most = own["ring zscore"] / ((before + after) / 2), RING_TARGETS[language]
    against = f"Rust {before:.0f}, then {after:.0f}"
    rows = [
        Row(
            language,
            "ring ZSCORE",
            own["ring zscore"],
            against,
            f"{ratio:.2f}x as long",
            f"{most}x",
            ratio <= most,
        )
    ]
    for name, workload in WORKLOADS.items() if language in PEERS else ():
        lead, against = own[f"peer {name}"] / own[name], f"{PEERS[language]} {own[f'peer {name}']:.0f}"
        rows.append(
            Row(
                language,
                workload,
                own[name],
                against,
                f"{lead:.2f}x as fast",
                f"{PEER_TARGET}x",
                lead >= PEER_TARGET,
            )
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=RING_TARGETS, action="append", help="a language to measure; by default all"
    )
    parser.add_argument("--zedline", type=Path, default=ZEDLINE, help="the binary, with examples/ beside it")
    parser.add_argument("--seconds", type=float, help="how long each language measures")
    options = parser.parse_args()
    rows = [
        row
        for language in options.only or RING_TARGETS
        for row in measure(language, options.zedline.resolve(), options.seconds)
    ]
    print(f"{'':<23}{'ns':>8}  {'against, in ns':<28}{'ratio':<16}target", *rows, sep="\n")


if __name__ == "__main__":
    main()
