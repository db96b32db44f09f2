"""A private server, from the bundled binary, that lives no longer than this process."""

import collections
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO
from urllib.parse import quote

import grpc

from _gramian_command import BINARY
from gramian import _ring
from gramian._connection import Connection
from gramian._errors import Error, Unavailable

_READY = "listening on "
# A socket's whole path must fit in about 100 bytes.
_LONGEST_TEMPORARY_PATH = 70
# Through a ring, a message costs as much as copying a megabyte or two.
_RING_MESSAGE_BYTES = 8_000_000


class LocalConnection(Connection):
    """Starts a server and connects to it.

    The server stops when its standard input closes, which the system does for us however this process ends.
    """

    def __init__(self, flags: Sequence[str] = ()) -> None:
        roomy = sys.platform == "win32" or len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH
        folder = Path(tempfile.mkdtemp(prefix="gramian-", dir=None if roomy else "/tmp"))  # mode 0700
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _stop)
        with _ring.create() as (ring, descriptors):
            self._process, token = _start(folder, flags, self._log, descriptors)
        super().__init__("", token)
        self.ring = ring
        if ring and not flags:  # which may lower the server's limits
            self.message_bytes = _RING_MESSAGE_BYTES
        self._stop = weakref.finalize(self, _stop, self._channels, self._process, self._log, folder)
        #: The models that no result refers to any more, each after the id of the process that made it.
        self.unreferenced: collections.deque[tuple[int, str]] = collections.deque()
        _running.add(self)
        assert self._process.stdout
        line = self._process.stdout.readline().decode().strip()
        if not line.startswith(_READY):
            error = Error(f"the private server did not start: {self._last_words()}")
            self._stop()
            raise error
        self.address = quote(line.removeprefix(_READY), safe=":/")  # gRPC reads an address as a URI

    @property
    def alive(self) -> bool:
        return self._stop.alive and self._process.poll() is None

    def close(self) -> None:
        super().close()
        self.ring = None
        self._stop()

    def is_transient(self, error: Error) -> bool:
        """A private server that has gone does not come back."""
        if isinstance(error, Unavailable):
            raise Unavailable(f"the private server has stopped: {self._last_words() or error}") from None
        return super().is_transient(error)

    def _last_words(self) -> str:
        if self._log.closed:
            return ""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        return self._log.read().decode(errors="replace").strip()

    def _disown(self) -> None:
        """Runs in a forked child, which may use the server but must neither stop it nor keep it alive."""
        self._stop.detach()
        self.ring = None
        assert self._process.stdin
        self._process.stdin.close()


def _start(
    folder: Path, flags: Sequence[str], log: IO[bytes], ring: Sequence[int]
) -> tuple["subprocess.Popen[bytes]", str | None]:
    command = [
        str(BINARY),
        "serve",
        "--one-user",
        "--stop-on-stdin-close",
        "--scratch-store",
        str(folder / "models.db"),
        *(f"--ring={descriptor}" for descriptor in ring),
        *flags,
    ]
    token, creation_flags = None, 0
    if sys.platform == "win32":
        token = secrets.token_urlsafe(32)
        (folder / "tokens").write_text(f"{token} write\n")
        command += ["--listen", "127.0.0.1:0", "--tokens", str(folder / "tokens")]
        creation_flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        command += ["--listen", f"unix:{folder / 'socket'}"]
        # The shell removes the folder even if this process is killed.
        command = ["/bin/sh", "-c", '"$@"; rm -rf -- "$0"', str(folder), *command]
    process = subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        pass_fds=ring,
        # These variables configure the user's own servers and traces, and could open a port.
        env={name: value for name, value in os.environ.items() if not name.startswith(("GRAMIAN_", "OTEL_"))},
        # Ctrl-C goes to a whole process group, and is meant for the call in progress alone.
        start_new_session=True,
        creationflags=creation_flags,
    )
    return process, token


def _stop(channels: dict[int, grpc.Channel], process: "subprocess.Popen[bytes]", log: IO[bytes], folder: Path) -> None:
    for channel in channels.values():  # or the server would wait for it to say goodbye
        channel.close()
    with log, process:  # closes the pipes, then waits
        pass
    shutil.rmtree(folder, ignore_errors=True)


_private: dict[int, LocalConnection] = {}
_private_locks: dict[int, threading.Lock] = {}


def private() -> LocalConnection:
    """The one private server of this process, for work that needs no set-up. It is started when needed."""
    process = os.getpid()
    with _private_locks.setdefault(process, threading.Lock()):
        if process not in _private or not _private[process].alive:
            _private[process] = LocalConnection()
        return _private[process]


def _disown_all() -> None:
    for connection in _running:
        connection._disown()


_running: "weakref.WeakSet[LocalConnection]" = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
