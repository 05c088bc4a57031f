"""A server process for the Python tests. ZEDLINE_BIN names the program."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def serve(*flags: str) -> Iterator[str]:
    """Runs a server with no files on a free port, and yields its HOST:PORT."""
    command = [os.environ["ZEDLINE_BIN"], "serve", "--durability", "none", "--resp", "off"]
    with subprocess.Popen(
        [*command, "--sbe", "127.0.0.1:0", *flags], stderr=subprocess.PIPE, text=True
    ) as child:
        assert child.stderr is not None
        drain = threading.Thread(target=child.stderr.read)
        try:
            address = next(
                found[1] for line in child.stderr if (found := re.search(r"listening.* sbe=(\S+)", line))
            )
            drain.start()
            yield address
        finally:
            child.kill()
            if drain.is_alive():
                drain.join()
