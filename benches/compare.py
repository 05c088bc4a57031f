#!/usr/bin/env python3
"""Every data command through every interface, beside Redis and Valkey, on many shapes of data.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it. It prints
Markdown, worst lead first. `zedline bench` makes the load and checks every reply. No server writes to
disk. Each case changes one thing about the first, and the filters are regular expressions. The peers
have only ordinary sorted sets, so those stand in for the other kinds. Commands that the peers lack are
listed with Zedline's time alone, slowest first.
"""

import argparse
import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

from compare_cases import CASES, Case
from compare_report import PEERS, Cell, Timing, chart, markdown

ROOT = Path(__file__).resolve().parent.parent

# The server's main thread gets one CPU, and the load the others.
CPUS = sorted(os.sched_getaffinity(0))
SERVER_CPUS, LOAD_CPUS = CPUS[-1:], CPUS[:-1] or CPUS

# For each interface, the transport that reaches Zedline and the mode of `zedline bench`.
# The peers get the same mode over RESP.
INTERFACES = {
    "resp2": ("resp", "plain"),
    "resp3": ("resp", "resp3"),
    "multi": ("resp", "multi"),
    "lua": ("resp", "lua"),
    "sbe": ("sbe", "plain"),
    "ring": ("ring", "plain"),
}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def serve(name: str, zedline: Path | None, flags: str) -> Iterator[dict[str, str]]:
    """Runs a fresh `zedline`, or else the peer of that name, and yields its URL for each transport."""
    resp, sbe = free_ports(2)
    with tempfile.TemporaryDirectory() as folder:
        urls = {"resp": f"redis://127.0.0.1:{resp}", "sbe": f"sbe://127.0.0.1:{sbe}"}
        urls["ring"] = f"ring:{folder}/socket"
        if zedline:
            ports = f"--resp 127.0.0.1:{resp} --sbe 127.0.0.1:{sbe}"
            command = [str(zedline), "serve", *f"--durability none {ports} {flags}".split()]
        else:
            program = Path(os.environ["ZEDLINE_PEERS"], name, "bin", f"{name}-server").resolve()
            command = [str(program), "--bind", "127.0.0.1", "--port", str(resp), "--save", ""]
        # Pinned before it starts, so that all its threads are, and it sees how many cores it has.
        log, pin = Path(folder, "log"), partial(os.sched_setaffinity, 0, SERVER_CPUS)
        with (
            log.open("w") as output,
            subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, preexec_fn=pin) as process,
        ):
            try:
                while not re.search("is listening|Ready to accept", log.read_text()):
                    if process.poll() is not None:
                        sys.exit(f"{name} did not start: {log.read_text()}")
                    time.sleep(0.005)
                yield urls
            finally:
                process.kill()


@dataclass
class Comparison:
    options: argparse.Namespace
    failures: int = 0
    # Cases that differ only in Zedline's own flags share the peers' runs.
    runs: dict[tuple[object, ...], list[tuple[str, str, Timing]]] = field(default_factory=dict)

    def bench(
        self, url: str, arguments: list[str], workloads: list[str], modes: set[str]
    ) -> dict[tuple[str, str], Timing]:
        """The timings by workload and mode. A failure is printed, and leaves out the rest."""
        command = [self.options.load, "bench", "--json", "--connect", url, *arguments]
        command += ["--workload", ",".join(workloads), "--mode", ",".join(sorted(modes))]
        command += ["--seconds", str(self.options.seconds)]
        pin = partial(os.sched_setaffinity, 0, LOAD_CPUS)
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, preexec_fn=pin)
        self.failures += result.returncode != 0
        return {
            (row["workload"], row["mode"]): Timing(1e9 / row["ops_per_second"], row["server_cpu_ns_per_op"])
            for row in map(json.loads, result.stdout.splitlines())
        }

    def measure(
        self, name: str, arguments: list[str], workloads: list[str], interfaces: list[str]
    ) -> Iterator[tuple[str, str, Timing]]:
        """One server's timings, each with its workload and interface."""
        routes = {interface: INTERFACES[interface] for interface in interfaces}
        if name in PEERS:
            routes = {interface: ("resp", mode) for interface, (_, mode) in routes.items()}
            listing = [self.options.load, "bench", "--list-common"]
            common = subprocess.check_output(listing, text=True).split()
            workloads = [each for each in workloads if each in common and (name, each) != ("valkey", "delex")]
        if not workloads:
            return
        transports = sorted({transport for transport, _ in routes.values()})
        flags = self.options.serve + (" --socket socket" if "ring" in transports else "")
        program = {"zedline": self.options.zedline, "before": self.options.before}.get(name)
        with serve(name, program, flags) as urls:
            for transport in transports:
                modes = {interface: mode for interface, (used, mode) in routes.items() if used == transport}
                timings = self.bench(urls[transport], arguments, workloads, set(modes.values()))
                for (workload, mode), timing in timings.items():
                    yield from ((workload, face, timing) for face, used in modes.items() if used == mode)

    def run(self, case: Case, all_workloads: list[str]) -> list[Cell]:
        options = self.options
        workloads = [name for name in all_workloads if re.fullmatch(case.workloads, name)]
        workloads = [name for name in workloads if re.fullmatch(options.workload, name)]
        usual = "resp2" if options.quick and case.name != "base" else case.interfaces
        interfaces = [name for name in INTERFACES if re.fullmatch(options.interface or usual, name)]
        servers = ["zedline", *(["before"] if options.before else []), *PEERS]
        cells: dict[tuple[str, str], Cell] = {}
        for repeat, server in product(range(options.repeat), servers if workloads and interfaces else []):
            print(f"{time.strftime('%T')} {case.name}: {server}", file=sys.stderr)
            arguments = case.arguments(is_peer=server in PEERS)
            run = (repeat, server, *arguments, *workloads, *interfaces)
            if run not in self.runs:
                self.runs[run] = list(self.measure(server, arguments, workloads, interfaces))
            for workload, interface, timing in self.runs[run]:
                cell = cells.setdefault((workload, interface), Cell(case.name, workload, interface, {}))
                cell.timings[server] = min(timing, cell.timings.get(server, timing))
        return [cell for cell in cells.values() if "zedline" in cell.timings]


def absolute(path: str) -> Path:
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="short runs, and fewer interfaces and cases")
    parser.add_argument("--case", help=f"part of: {'; '.join(case.name for case in CASES)}")
    parser.add_argument("--workload", default=".*", help="a whole name from `zedline bench --list`")
    parser.add_argument("--interface", help=f"all of one of: {', '.join(INTERFACES)}")
    parser.add_argument("--seconds", type=float, help="for each cell and server [0.2, or 0.01 if quick]")
    parser.add_argument("--repeat", type=int, default=1, help="keep the best of this many runs")
    parser.add_argument(
        "--by-cpu", action="store_true", help="rank by CPU lead, which is steadier under load"
    )
    parser.add_argument("--worst", type=int, help="print only this many rows of each table")
    parser.add_argument("--chart", type=Path, help="draw the headline rows, as in docs/performance.svg")
    parser.add_argument("--zedline", type=absolute, default=ROOT / "target/release/zedline")
    parser.add_argument("--load", type=absolute, help="the binary that makes the load [--zedline]")
    parser.add_argument("--before", type=absolute, help="an earlier server to measure too, and to rank by")
    parser.add_argument("--serve", default="", help="more flags for `zedline serve`")
    options = parser.parse_args()
    options.load = options.load or options.zedline
    options.seconds = options.seconds or (0.01 if options.quick else 0.2)
    return options


def main() -> None:
    options = parse_arguments()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16_384), most_files))
    workloads = subprocess.check_output([options.load, "bench", "--list"], text=True).split()
    cases = [case for case in CASES if re.search(options.case or "", case.name)]
    if options.quick and not options.case:
        cases = [case for case in cases if not case.is_slow_to_load()]
    comparison = Comparison(options)
    cells = [cell for case in cases for cell in comparison.run(case, workloads)]
    if not cells:
        sys.exit("nothing was measured")
    flags = {case.name: " ".join(case.arguments()) for case in cases}
    print(markdown(cells, flags, options.worst, Cell.cpu_lead if options.by_cpu else Cell.lead))
    if options.chart:
        options.chart.write_text(chart(cells))
    if comparison.failures:
        sys.exit(f"{comparison.failures} runs failed, so rows are missing")


if __name__ == "__main__":
    main()
