#!/usr/bin/env python3
"""Times `zedline import` and `export` on one large sorted set and on many small ones."""

import random
import subprocess
import tempfile
import time
from pathlib import Path

from servers import ZEDLINE, running, zedline_sbe

MEMBERS = 2_000_000
SMALL_SETS = 200_000


def small_sets() -> bytes:
    """A dump of sets of five members each, without a checksum."""
    entries = b"".join(b"\x08member:%d" % index + bytes(8) for index in range(5))
    keys = (b"\x05\x0aset:%06d\x05" % index + entries for index in range(SMALL_SETS))
    return b"REDIS0009" + b"".join(keys) + b"\xff" + bytes(8)


def measure(folder: Path, url: str) -> None:
    def run(line: str) -> float:
        start = time.perf_counter()
        command = [str(ZEDLINE), *line.split(), "--connect", url]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    def report(line: str, count: int, unit: str) -> None:
        print(f"{line:30} {count / run(line):12,.0f} {unit}/s")

    report("import large.csv --key large", MEMBERS, "members")
    report("export out.csv --key large", MEMBERS, "members")
    report("export large.rdb", MEMBERS, "members")
    run("cli FLUSHALL")
    report("import large.rdb", MEMBERS, "members")
    run("cli FLUSHALL")
    report("import small.rdb", SMALL_SETS, "keys")
    report("export small-again.rdb", SMALL_SETS, "keys")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, running(zedline_sbe) as port:
        folder, scores = Path(name), random.Random(1)
        rows = (f"member:{index:09},{scores.randrange(10**6)}\n" for index in range(MEMBERS))
        (folder / "large.csv").write_text("".join(rows))
        (folder / "small.rdb").write_bytes(small_sets())
        measure(folder, f"sbe://127.0.0.1:{port}")


if __name__ == "__main__":
    main()
