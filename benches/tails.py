#!/usr/bin/env python3
"""How long other clients wait while one client grows, shrinks, deletes and expires large data. Linux only.

Each scenario has a fresh `zedline serve` with its default threads and `--durability sync`. Files go to
$TMPDIR, which should be a real disk. One process times reads of an unrelated key. Another times small writes,
and beside each a bare fdatasync on the same disk. A wait ends when the kernel receives the reply, so it
leaves out the time that a probe takes to wake. The load is built beforehand, while nothing is timed.
"""

import argparse
import gc
import mmap
import multiprocessing
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, pairwise
from multiprocessing.connection import Connection
from pathlib import Path

from batches import BATCH, build, encode
from compare import free_ports
from servers import ZEDLINE, is_listening

BATCHES_IN_FLIGHT = 2
READ_PAUSE_S = 0.0003
WRITE_PAUSE_S = 0.004
MS = 1_000_000
SO_TIMESTAMPNS = 35

# For each probe, every wait's start in Unix nanoseconds and its length, in turn.
Waits = dict[str, "array[int]"]


@dataclass(frozen=True)
class Kind:
    """Templates of commands, as batches.py fills them in."""

    add: str
    remove: str
    size: str


NAME, SERIAL = "@" * 16, "%" * 10
SORTED_SET = Kind(f"ZADD sorted ######### {NAME}", f"ZREM sorted {NAME}", "ZCARD sorted")
STRINGS = Kind(f"SET {NAME} value", f"DEL {NAME}", "DBSIZE")
COLLECTIONS = {
    "Sorted set": SORTED_SET,
    "Hash": Kind(f"HSET hash {NAME} value-##########", f"HDEL hash {NAME}", "HLEN hash"),
    "Plain set": Kind(f"SADD plain {NAME}", f"SREM plain {NAME}", "SCARD plain"),
    "List": Kind(f"RPUSH list {NAME}", "LPOP list", "LLEN list"),
    "Stream": Kind(f"XADD stream {SERIAL}-1 field {NAME}", f"XDEL stream {SERIAL}-1", "XLEN stream"),
}


def connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    return connection


def time_request(connection: socket.socket, request: bytes) -> tuple[int, int]:
    started = time.time_ns()
    connection.send(request)
    reply, stamps, _, _ = connection.recvmsg(64, 64)
    assert reply in (b"$-1\r\n", b":0\r\n", b":1\r\n"), reply
    seconds, nanoseconds = struct.unpack("ll", stamps[0][2]) if stamps else (0, time.time_ns())
    return started, seconds * 1000 * MS + nanoseconds - started


def probe_reads(control: Connection, connections: list[socket.socket]) -> Waits:
    waits, request, turns = array("q"), encode("GET unrelated"), cycle(connections)
    while not control.poll():
        waits.extend(time_request(next(turns), request))
        time.sleep(READ_PAUSE_S)
    return {"read": waits}


def probe_writes(control: Connection, connections: list[socket.socket]) -> Waits:
    writes, syncs = array("q"), array("q")
    # Each of them changes the data, and a pair leaves no key behind.
    requests = [encode("SADD written member"), encode("SREM written member")]
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes(4096))
        os.fsync(file.fileno())
        while not control.poll():
            for request in requests:
                writes.extend(time_request(connections[0], request))
                time.sleep(WRITE_PAUSE_S)
                started = time.time_ns()
                os.pwrite(file.fileno(), request, 0)
                os.fdatasync(file.fileno())
                syncs.extend((started, time.time_ns() - started))
                time.sleep(WRITE_PAUSE_S)
    return {"write": writes, "fdatasync": syncs}


class Probe:
    """A process that measures between two messages, and answers the second with its waits."""

    def __init__(
        self, measure: Callable[[Connection, list[socket.socket]], Waits], connections: list[socket.socket]
    ) -> None:
        self.control, theirs = multiprocessing.Pipe()

        def serve() -> None:
            gc.disable()
            while theirs.recv():
                waits = measure(theirs, connections)
                theirs.recv()
                theirs.send(waits)

        self.process = multiprocessing.get_context("fork").Process(target=serve, daemon=True)
        self.process.start()
        theirs.close()


@dataclass
class Report:
    # The waits of each scenario's phases.
    phases: list[tuple[str, str, Waits]] = field(default_factory=list)
    memory: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Bench:
    """One scenario's server, with the connection that loads it and the probes."""

    def __init__(self, scenario: str, items: int, report: Report, pid: int, port: int) -> None:
        self.scenario, self.items, self.report, self.pid = scenario, items, report, pid
        self.connection = connect(port)
        self.call("PING")
        # By this order of connecting, one reader shares the load's thread and one does not.
        readers, writer = [connect(port), connect(port)], connect(port)
        self.probes = [Probe(probe_reads, readers), Probe(probe_writes, [writer])]
        self.empty_bytes = self.resident_bytes()

    def call(self, line: str) -> str:
        self.connection.sendall(encode(line))
        with self.connection.makefile("rb") as replies:
            reply = replies.readline()
            assert reply and not reply.startswith(b"-"), (line, reply)
            body = replies.read(int(reply[1:]) + 2) if reply.startswith(b"$") else reply[1:]
            return body.decode().strip()

    def send(self, batches: list[bytearray]) -> None:
        """Pipelines them. Each ends with an `ECHO !`, whose replies are counted."""
        unanswered = 0
        for number, batch in enumerate(batches, 1):
            self.connection.sendall(batch)
            unanswered += 1
            while unanswered >= (BATCHES_IN_FLIGHT if number < len(batches) else 1):
                replies = self.connection.recv(1 << 16)
                assert replies and b"\n-" not in replies, replies[:200]
                unanswered -= replies.count(b"!")

    def expect(self, line: str, count: int) -> None:
        assert (found := int(self.call(line))) == count, f"{line} gave {found}, and not {count}"

    def wait_for(self, line: str, count: int) -> None:
        while int(self.call(line)) > count:
            time.sleep(0.05)

    def settle(self) -> None:
        """Waits until the server has finished freeing and saving, and has given memory back."""
        earlier_bytes = 0
        while True:
            time.sleep(0.25)
            resident_bytes = self.resident_bytes()
            is_saving = "rdb_bgsave_in_progress:1" in self.call("INFO persistence")
            if not is_saving and abs(resident_bytes - earlier_bytes) < 1 << 20:
                return
            earlier_bytes = resident_bytes

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        for probe in self.probes:
            probe.control.send(True)
        yield
        self.settle()
        for probe in self.probes:
            probe.control.send(False)
        waits = {kind: found for probe in self.probes for kind, found in probe.control.recv().items()}
        self.report.phases.append((self.scenario, name, waits))

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def extra_bytes(self) -> int:
        return self.resident_bytes() - self.empty_bytes


@contextmanager
def started(zedline: Path, scenario: str, items: int, report: Report) -> Iterator[Bench]:
    [port] = free_ports(1)
    command = [str(zedline), "serve", "--durability", "sync", "--sbe", "off", "--resp", f"127.0.0.1:{port}"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "--dir", folder], stderr=subprocess.DEVNULL) as server,
    ):
        try:
            while not is_listening(port):
                if server.poll() is not None:
                    sys.exit(f"{zedline} did not start")
                time.sleep(0.02)
            bench = Bench(scenario, items, report, server.pid, port)
            yield bench
            for probe in bench.probes:
                probe.process.kill()
        finally:
            server.kill()


def idle(bench: Bench) -> None:
    with bench.phase("no load"):
        time.sleep(3)
    # A server that grows cannot avoid page faults, and in a virtual machine some of them are slow.
    with mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        times = array("q", [time.perf_counter_ns()])
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1
            times.append(time.perf_counter_ns())
    faults = [later - earlier for earlier, later in pairwise(times)]
    slow, longest_us = sum(fault > MS for fault in faults), max(faults) // 1000
    bench.report.notes.append(f"Page faults in a fresh GiB: {slow} over 1 ms, the longest {longest_us:,} µs.")


def grow_and_shrink(bench: Bench, kind: Kind, expire: str | None, delete: str) -> float:
    """Leaves no data behind. Returns the seconds that adding all the items takes."""
    items, tenth = bench.items, bench.items // 10
    adds, removals = build(kind.add, items), build(kind.remove, items - tenth)
    with bench.phase("a tenth is added"):
        bench.send(adds[: tenth // BATCH])
    each = [bench.extra_bytes() / tenth]
    with bench.phase("the rest is added"):
        bench.send(adds[tenth // BATCH :])
    bench.expect(kind.size, items)
    each.append(bench.extra_bytes() / items)
    with bench.phase("nine tenths are removed"):
        bench.send(removals)
    bench.expect(kind.size, tenth)
    each.append(bench.extra_bytes() / tenth)
    if expire:
        with bench.phase("the key expires"):
            bench.expect(expire, 1)
    with bench.phase("all is added again"):
        started_s = time.time()
        bench.send(adds)
        adding_s = time.time() - started_s
    with bench.phase(f"`{delete.split()[0]}`"):
        bench.call(delete)
    bench.expect("DBSIZE", 0)
    figures = " | ".join(f"{figure:.1f}" for figure in each)
    bench.report.memory.append(f"| {bench.scenario} | {figures} | {bench.extra_bytes() / 1e6:.0f} |")
    return adding_s


def collection(kind: Kind) -> Callable[[Bench], object]:
    key = kind.size.split()[1]
    return partial(grow_and_shrink, kind=kind, expire=f"PEXPIRE {key} 50", delete=f"DEL {key}")


def strings(bench: Bench) -> None:
    adding_s = grow_and_shrink(bench, STRINGS, None, "FLUSHALL")
    # This leaves time to build the load and to send it.
    due_s = time.time() + 2 * adding_s + 2
    adds = build(f"{STRINGS.add} PXAT {due_s:.0f}###", bench.items)
    with bench.phase("keys with expiries are added"):
        bench.send(adds)
    with bench.phase("all expire within a second"):
        bench.wait_for(STRINGS.size, 0)


def members(bench: Bench) -> None:
    adds = build(f"ZL.ADD sorted PX 2### ######### {NAME}", bench.items // 10)
    bench.call("ZADD sorted 0 lasting")
    with bench.phase("a tenth is added with expiries"):
        bench.send(adds)
    with bench.phase("they expire"):
        time.sleep(3)
        bench.expect(SORTED_SET.size, 1)
    adds, twentieth = build(SORTED_SET.add, bench.items), bench.items // 20
    bench.send(adds)
    bench.call(f"ZREMRANGEBYRANK sorted {twentieth} {-twentieth - 1}")
    bench.settle()
    each = bench.extra_bytes() / (2 * twentieth)
    bench.report.memory.append(f"| Sorted set, by `ZREMRANGEBYRANK` | | | {each:.1f} | |")


def snapshots(bench: Bench) -> None:
    kinds, share = [*COLLECTIONS.values(), STRINGS], bench.items // 5
    for kind in kinds:
        bench.send(build(kind.add, share))
    bench.settle()
    with bench.phase("`SAVE` of every type"):
        bench.call("SAVE")
    loads = [build(kind.remove, share // 10) for kind in kinds]
    with bench.phase("`BGSAVE` under writes"):
        bench.call("BGSAVE")
        bench.send([batch for batches in zip(*loads, strict=True) for batch in batches])
    with bench.phase("`FLUSHALL` of every type"):
        bench.call("FLUSHALL")


SCENARIOS: dict[str, Callable[[Bench], object]] = {
    "Idle": idle,
    **{name: collection(kind) for name, kind in COLLECTIONS.items()},
    "Strings": strings,
    "Expiring members": members,
    "Snapshots": snapshots,
}


def print_waits(report: Report, shows_phases: bool) -> None:
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for scenario, phase, waits in report.phases:
        for kind, found in waits.items():
            rows[f"{scenario}: {phase}" if shows_phases else scenario][kind] += found[1::2]
    print("| Waits in µs | Read, 99% | 99.9% | Longest | Over 1 ms ", end="")
    print("| Write, 99% | Longest | `fdatasync`, 99% | Longest |\n|---|" + "--:|" * 8)
    for name, row in rows.items():
        reads, writes, syncs = (sorted(row[kind]) for kind in ("read", "write", "fdatasync"))
        cells = percentiles(reads, 0.99, 0.999, 1)
        cells.append(f"{sum(wait > MS for wait in reads):,} of {len(reads):,}")
        cells += percentiles(writes, 0.99, 1) + percentiles(syncs, 0.99, 1)
        print(f"| {name} | {' | '.join(cells)} |")


def percentiles(ascending: list[int], *fractions: float) -> list[str]:
    return [f"{ascending[int((len(ascending) - 1) * fraction)] // 1000:,}" for fraction in fractions]


def long_waits(report: Report) -> Iterator[str]:
    for scenario, phase, waits in report.phases:
        for kind, found in waits.items():
            for start, wait in zip(found[::2], found[1::2], strict=True):
                if wait > MS:
                    yield f"{start},{wait},{kind},{scenario}: {phase}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zedline", type=Path, default=ZEDLINE, help="the server's program")
    parser.add_argument("--items", type=int, default=10_000_000, help=f"a multiple of {50 * BATCH}")
    parser.add_argument("--scenario", default="", help=f"a regular expression for: {', '.join(SCENARIOS)}")
    parser.add_argument("--phases", action="store_true", help="print a row for each phase")
    parser.add_argument("--waits", type=Path, help="list each wait over 1 ms here, with its Unix time in ns")
    options, report = parser.parse_args(), Report()
    if options.items <= 0 or options.items % (50 * BATCH):
        parser.error(f"--items must be a multiple of {50 * BATCH}")
    # This way a `timeout` too stops the server and deletes its files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    for name, run in SCENARIOS.items():
        if re.search(options.scenario, name, re.IGNORECASE):
            with started(options.zedline.resolve(), name, options.items, report) as bench:
                run(bench)
    print_waits(report, options.phases)
    if report.memory:
        print("\n| Resident bytes an item | A tenth, fresh | All | A tenth, left | MB left when empty |")
        print("|---|--:|--:|--:|--:|", *report.memory, sep="\n")
    for note in report.notes:
        print(f"\n{note}")
    if options.waits:
        options.waits.write_text("".join(long_waits(report)))


if __name__ == "__main__":
    main()
