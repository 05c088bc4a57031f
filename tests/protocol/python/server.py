"""A server process for the Python tests. ZEDLINE_BIN names the program."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serve(*flags: str, folder: str | None = None, address: str = "127.0.0.1:0") -> Iterator[str]:
    """Runs a server, by default with no files and on a free port, and yields its HOST:PORT."""
    command = [os.environ["ZEDLINE_BIN"], "serve", "--resp", "off", "--sbe", address, *flags]
    command += ["--dir", folder] if folder else ["--durability", "none"]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as child:
        printed = Path(log.name).read_text
        try:
            while not (listening := re.search(r"is listening.* sbe=(\S+)\s", printed())):
                assert child.poll() is None, printed()
                time.sleep(0.01)
            yield listening[1]
        finally:
            child.kill()
