"""The tables and the chart of compare.py."""

import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

PEERS = ["redis", "valkey"]
# The summary counts the cells whose lead is below each of these.
MARKS = [1, 2, 4]

# The chart's rows: a workload of the base case, and what to call it.
HEADLINES = {
    "zscore": "ZSCORE",
    "zadd": "ZADD, new score",
    "zadd-new": "ZADD, new member",
    "zrank": "ZRANK",
    "zrange": "ZRANGE, 10 entries",
    "zrem": "ZREM",
    "zpopmin": "ZPOPMIN",
}
# Each row's bars: a label, the interface and server, and a colour.
BARS = [
    ("Zedline, SBE", "sbe", "zedline", "#0b5cad"),
    ("Zedline, RESP", "resp2", "zedline", "#4ba3e3"),
    ("Redis", "resp2", "redis", "#d1603d"),
    ("Valkey", "resp2", "valkey", "#8a8f98"),
]


class Timing(NamedTuple):
    """Nanoseconds per request."""

    wall: float
    cpu: float


@dataclass
class Cell:
    case: str
    workload: str
    interface: str
    timings: dict[str, Timing]

    def peers(self) -> list[Timing]:
        return [self.timings[peer] for peer in PEERS if peer in self.timings]

    def lead(self, server: str = "zedline") -> float:
        """How many times as fast as the better peer."""
        return min(peer.wall for peer in self.peers()) / self.timings[server].wall

    def cpu_lead(self, server: str = "zedline") -> float:
        return min(peer.cpu for peer in self.peers()) / max(self.timings[server].cpu, 1)

    def columns(self, servers: list[str]) -> list[str]:
        timings = (self.timings.get(server) for server in servers)
        figures = [f"{timing.wall:,.0f} / {timing.cpu:,.0f}" if timing else "" for timing in timings]
        return [self.workload, self.interface, self.case, *figures]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(cells: list[Cell], lead_of: Callable[[Cell, str], float]) -> str:
    rows = []
    for interface in sorted({cell.interface for cell in cells}):
        leads = [lead_of(cell, "zedline") for cell in cells if cell.interface == interface]
        counts = [len(leads), *(sum(lead < mark for lead in leads) for mark in MARKS)]
        rows.append([interface, *map(str, counts), f"{min(leads):.2f}x", f"{statistics.median(leads):.2f}x"])
    marks = (f"Below {mark}x" for mark in MARKS)
    return table(["Interface", "Cells", *marks, "Worst lead", "Median lead"], rows)


def markdown(
    cells: list[Cell], flags: dict[str, str], worst: int | None, lead_of: Callable[[Cell, str], float]
) -> str:
    """The tables. If an earlier Zedline was measured too, they are sorted by its figures."""
    ours = ["before", "zedline"] if any("before" in cell.timings for cell in cells) else ["zedline"]
    cells = [cell for cell in cells if ours[0] in cell.timings]
    compared = sorted((cell for cell in cells if cell.peers()), key=lambda cell: lead_of(cell, ours[0]))
    alone = sorted((cell for cell in cells if not cell.peers()), key=lambda cell: -cell.timings[ours[0]].cpu)
    servers, names = [*ours, *PEERS], ["Workload", "Interface", "Case"]

    def leads(cell: Cell) -> list[str]:
        return [" → ".join(f"{lead(server):.2f}x" for server in ours) for lead in (cell.lead, cell.cpu_lead)]

    parts = [
        "Times are nanoseconds per request: wall / server CPU, which includes any polling. A lead is over "
        "the better peer. For SBE and the ring the peers use RESP2.",
        summary(compared, lead_of),
        table(
            ["Lead", "CPU lead", *names, *map(str.title, servers)],
            ([*leads(cell), *cell.columns(servers)] for cell in compared[:worst]),
        ),
    ]
    if alone:
        parts.append(table([*names, *map(str.title, ours)], (cell.columns(ours) for cell in alone[:worst])))
    used = {cell.case for cell in cells}
    rows = ([case, f"`{text}`"] for case, text in flags.items() if case in used)
    return "\n\n".join([*parts, table(["Case", "Flags of `zedline bench`"], rows)])


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="11" fill="{colour}"/>'


def chart(cells: list[Cell]) -> str:
    base = {(cell.workload, cell.interface): cell.timings for cell in cells if cell.case == "base"}
    try:
        rates = {
            title: [1000 / base[workload, interface][server].wall for _, interface, server, _ in BARS]
            for workload, title in HEADLINES.items()
        }
    except KeyError as missing:
        sys.exit(f"the chart needs the base case of {missing}")
    left, top, row_height, width = 150, 66, 62, 720
    scale = (width - left - 50) / max(map(max, rates.values()))
    height = top + row_height * len(rates)
    title = "Million requests a second: one set of 100,000 members, pipelined over TCP, no disk"
    shapes = [f"<title>{title}</title>", f'<rect width="{width}" height="{height}" fill="#fff"/>']
    shapes.append(text(12, 24, title, ' font-size="14" font-weight="bold"'))
    for place, (label, _, _, colour) in enumerate(BARS):
        shapes += [bar(left + 125 * place, 38, 11, colour), text(left + 125 * place + 16, 48, label)]
    for row, (label, figures) in enumerate(rates.items()):
        shapes.append(text(left - 10, top + row * row_height + 30, label, ' text-anchor="end"'))
        for place, (rate, (*_, colour)) in enumerate(zip(figures, BARS, strict=True)):
            y = top + row * row_height + 13 * place
            shapes += [
                bar(left, y, rate * scale, colour),
                text(left + rate * scale + 5, y + 10, f"{rate:.2f}"),
            ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
