"""Starts the servers that the benchmarks measure."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from compare import ROOT, free_ports

ZEDLINE = ROOT / "target/release/zedline"


def peer(path: str) -> Path:
    """A program that .ci/run installs, such as `redis/bin/redis-server`."""
    return Path(os.environ["ZEDLINE_PEERS"], path).resolve()


def zedline_resp(port: int) -> list[str]:
    return [str(ZEDLINE), "serve", "--durability", "none", "--sbe", "off", "--resp", f"127.0.0.1:{port}"]


def zedline_sbe(port: int) -> list[str]:
    return [str(ZEDLINE), "serve", "--durability", "none", "--resp", "off", "--sbe", f"127.0.0.1:{port}"]


def redis_resp(port: int) -> list[str]:
    return [str(peer("redis/bin/redis-server")), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command: Callable[[int], list[str]]) -> Iterator[int]:
    """Runs a server in an empty folder, on any CPU, and yields its port."""
    [port], quiet = free_ports(1), subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command(port), cwd=folder, stdout=quiet, stderr=quiet) as process,
    ):
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"{command(port)[0]} did not start")
                time.sleep(0.02)
            yield port
        finally:
            process.kill()
