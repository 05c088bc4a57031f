"""The servers that conversations are held with. Each method without an underscore can be a step's `do`."""

import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from proxy import HOST, Proxy
from steps import PASSWORD

T = TypeVar("T")

ZEDLINE = os.environ.get("ZEDLINE_BIN", str(Path(__file__).resolve().parents[2] / "target/debug/zedline"))
PEERS = Path(os.environ.get("ZEDLINE_PEERS", Path.home() / ".cache/zedline/peers"))
# Long enough for a client to count its connection as idle.
IDLE_SECONDS = 0.1


def eventually(what: str, attempt: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + 60
    while not (found := attempt()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return found


class Node:
    """A server with a password, whose data outlives its process."""

    def __init__(self, folder: Path, stack: ExitStack, *flags: str) -> None:
        folder.mkdir()
        (folder / "password").write_text(PASSWORD)
        self._log, self.socket = folder / "log", folder / "socket"
        self.cli_flags: list[str] = []
        self._command = [ZEDLINE, "serve", "--dir", str(folder / "data"), *flags]
        self._command += ["--password-file", str(folder / "password"), "--socket", str(self.socket)]
        self._command += ["--resp", f"{HOST}:0", "--sbe", f"{HOST}:0"]
        self.start()
        stack.callback(self.kill)

    def start(self) -> None:
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stderr=log)

        def ports() -> dict[str, str]:
            assert self.process.poll() is None, self._log.read_text()
            line = re.search(r"is listening.*\n", self._log.read_text())
            return dict(re.findall(rf"(resp|sbe)={HOST}:(\d+)", line[0])) if line else {}

        found = eventually("the server listens", ports)
        self.resp_port, self.sbe_port = int(found["resp"]), int(found["sbe"])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def run(self, *words: str) -> Any:
        """Runs a command as another client would, following redirects. An error comes as text."""
        command = [
            str(PEERS / "redis/bin/redis-cli"),
            "-c",
            "-2",
            "--json",
            "-h",
            HOST,
            "-p",
            str(self.resp_port),
        ]
        command += self.cli_flags
        variables = {**os.environ, "REDISCLI_AUTH": PASSWORD}
        printed = subprocess.run(
            [*command, *words], env=variables, capture_output=True, text=True, timeout=60
        )
        try:
            return json.loads(printed.stdout)
        except ValueError:
            return printed.stdout + printed.stderr


class Single:
    """One server, behind a proxy."""

    def __init__(self, folder: Path, stack: ExitStack, *flags: str) -> None:
        self._node, self._proxy = Node(folder, stack, *flags), Proxy()
        self._proxy.target_port = self._node.sbe_port
        stack.callback(self._proxy.close)

    def urls(self) -> list[str]:
        return [f"sbe://{HOST}:{self._proxy.port}"]

    def run(self, *words: str) -> Any:
        return self._node.run(*words)

    def reset(self) -> None:
        if self._node.process.poll() is not None:
            self.start()
        self._proxy.drop_connections()
        assert self.run("FLUSHALL") == "OK"

    def stop(self) -> None:
        self._node.kill()
        self.drop_connections()

    def start(self) -> None:
        self._node.start()
        self._proxy.target_port = self._node.sbe_port
        eventually("the data is loaded", lambda: isinstance(self.run("DBSIZE"), int))

    def restart(self) -> None:
        self.stop()
        self.start()

    def drop_connections(self) -> None:
        self._proxy.drop_connections()
        time.sleep(IDLE_SECONDS)

    def hang_up_after(self, text: str) -> None:
        self._proxy.lose_reply_to(text.encode(), hangs_up=True)

    def fall_silent_after(self, text: str) -> None:
        self._proxy.lose_reply_to(text.encode(), hangs_up=False)

    def be_loading_for(self, text: str) -> None:
        self._proxy.refuse_as_loading(text.encode())


class Tls(Single):
    """One server with TLS. A program finds its authority in the variable TLS_CA."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        subprocess.run([Path(__file__).with_name("certificates.sh"), folder.parent], check=True)
        authority, certificate, key = (str(folder.with_name(f"{name}.pem")) for name in ("ca", "cert", "key"))
        super().__init__(folder, stack, "--tls-cert", certificate, "--tls-key", key)
        self._node.cli_flags = ["--tls", "--cacert", authority]
        os.environ["TLS_CA"] = authority

    def urls(self) -> list[str]:
        return [f"sbes://{HOST}:{self._proxy.port}"]


class Unix(Single):
    """One server, reached by its Unix socket."""

    SCHEME = "unix"

    def urls(self) -> list[str]:
        return [f"{self.SCHEME}:{self._node.socket}"]

    def drop_connections(self) -> None:
        for client in re.findall(r"^id=(\d+) .*name=conversation", self.run("CLIENT", "LIST"), re.MULTILINE):
            self.run("CLIENT", "KILL", "ID", client)
        time.sleep(IDLE_SECONDS)


class Ring(Unix):
    """One server, reached through shared memory."""

    SCHEME = "ring"


class Cluster:
    """An etcd, and two shards of two nodes each."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        folder.mkdir()
        url = f"http://{HOST}:{_free_port()}"
        command = [str(PEERS / "etcd/bin/etcd"), "--data-dir", str(folder / "etcd"), "--unsafe-no-fsync"]
        command += ["--listen-client-urls", url, "--advertise-client-urls", url]
        command += ["--listen-peer-urls", f"http://{HOST}:0"]
        stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)
        self._flags = ["--etcd", url, "--cluster", "conversations"]
        self._password_file = folder / "0/password"
        eventually("etcd is up", lambda: self._command("init", "--shards", "2").returncode == 0)
        self._nodes = [Node(folder / str(n), stack, *self._flags, "--shard", str(n % 2)) for n in range(4)]

    def urls(self) -> list[str]:
        return [f"sbe://{HOST}:{node.sbe_port}" for node in self._nodes]

    def primary_url(self, shard: int, *, is_local: bool) -> str:
        node = self._primary(shard)
        return f"unix:{node.socket}" if is_local else f"sbe://{HOST}:{node.sbe_port}"

    def run(self, *words: str) -> Any:
        return next(node for node in self._nodes if node.process.poll() is None).run(*words)

    def reset(self) -> None:
        for node in self._nodes:
            if node.process.poll() is not None:
                node.start()
        eventually("all are in sync", lambda: len(self._in_sync()) == len(self._nodes))
        for shard in (0, 1):
            self._flush(shard)

    def kill_primary(self, shard: int) -> None:
        self._primary(shard).kill()
        time.sleep(IDLE_SECONDS)

    def kill_replica(self, shard: int) -> None:
        primary = self._primary(shard)
        next(node for node in self._nodes[shard::2] if node is not primary).kill()
        eventually("the primary has noticed", lambda: primary.run("WAIT", "0", "0") == 0)

    def reshard(self, shards: int) -> None:
        done = self._command("reshard", "--shards", str(shards), "--password-file", str(self._password_file))
        assert done.returncode == 0, done.stderr

    def switch_over(self, shard: int) -> None:
        done = self._command("switchover", "--shard", str(shard))
        assert done.returncode == 0, done.stderr
        time.sleep(IDLE_SECONDS)

    def _flush(self, shard: int) -> None:
        eventually("the shard is empty", lambda: self._primary(shard).run("FLUSHALL") == "OK")

    def _primary(self, shard: int) -> Node:
        def find() -> Node | None:
            ports = [int(port) for role, port in self._in_sync() if role == "primary"]
            return next((node for node in self._nodes[shard::2] if node.sbe_port in ports), None)

        return eventually("the shard has a primary", find)

    def _in_sync(self) -> list[tuple[str, str]]:
        """The role and the SBE port of each node that is in sync."""
        status = self._command("status", "--password-file", str(self._password_file)).stdout
        found = re.findall(r"(primary|replica) +yes .*:(\d+) *$", status, re.MULTILINE)
        return [each for each in found if int(each[1]) in [node.sbe_port for node in self._nodes]]

    def _command(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([ZEDLINE, "cluster", *words, *self._flags], capture_output=True, text=True)


def _free_port() -> int:
    """A port that is left in TIME_WAIT, so that only a program that names it can get it."""
    with socket.create_server((HOST, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])
