"""Real servers on loopback, and a proxy that breaks connections."""

import contextlib
import re
import socket
import subprocess
import threading
import time
from pathlib import Path

import numpy as np

from _gramian_command import BINARY

REPOSITORY = Path(__file__).parents[3]


class Server:
    def __init__(self, folder, *flags):
        self._command = [BINARY, "serve", "--stop-on-stdin-close", "--store", folder / "models.db", *flags]
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        command = [*self._command, "--listen", self.address]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = self._process.pid
        self.address = self._process.stdout.readline().split()[-1]

    def kill(self):
        self._process.kill()
        self._process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


class Proxy:
    """Forwards to a server. It can hold back replies, and cut the connections that are open."""

    def __init__(self, target):
        host, port = target.split(":")
        self._target = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.dropping_replies = False
        self.cut_after = None
        self.bytes_sent = 0
        self.cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.cuts += 1
        self.cut_after = None
        sockets, self._sockets = self._sockets, []
        for end in sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.dropping_replies = False

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += near, far
                threading.Thread(target=self._copy, args=(near, far, True), daemon=True).start()
                threading.Thread(target=self._copy, args=(far, near, False), daemon=True).start()

    def _copy(self, source, sink, is_request):
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                self.bytes_sent += len(data) if is_request else 0
                if self.cut_after is not None and self.bytes_sent > self.cut_after:
                    self.cut()
                elif is_request or not self.dropping_replies:
                    sink.sendall(data)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def line(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, rows)
    return {"x": x, "y": 1 + 2 * x + rng.normal(size=rows) * x}


def take(data, start, stop):
    return {name: values[start:stop] for name, values in data.items()}


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0]


def estimates(fit):
    return list(fit.params.values())


PYTHON_PAGE = REPOSITORY / "docs" / "python.md"


def run_examples(page, server, **scope):
    """Runs a page's Python blocks in order, against a test server, and returns their variables.

    A block that opens with a comment on what it needs is left out.
    """
    blocks = re.findall(r"^```python\n(?!# Needs )(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    for code in blocks:
        exec(code.replace("127.0.0.1:50051", server.address), scope)  # noqa: S102
    return scope
