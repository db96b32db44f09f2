"""Memory that is shared with a private server, through which the values of tables bypass the socket.

server/internal/ring describes a reference, and how tickets keep the two sides out of each other's way.
"""

import contextlib
import itertools
import mmap
import os
import struct
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The kinds of a column in a reference.
IN_MESSAGE, NUMBERS, CODES = range(3)
_TYPES = {NUMBERS: "<f8", CODES: "<u4"}

_SLOTS = 8
_SLOTS_OF_A_CALL = 4
# Room for the largest message. Only the pages that have been written take memory.
_SLOT_BYTES = 16 << 20
# The socket is as quick for less.
_FEWEST_BYTES = 64 << 10
# A matrix that lies row by row is transposed in blocks that stay in the cache.
_CACHED_VALUES, _FEWEST_ROWS = 40_000, 64
_HEADER_BYTES = 16
_TICKET, _READERS = range(2)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.01


class Slot:
    """The room for one table."""

    def __init__(self, memory: mmap.mmap, start: int, ticket: int) -> None:
        self._memory = memory
        self._start = start
        self._ticket = ticket
        self._end = start + _HEADER_BYTES
        self._kinds = bytearray()

    def put(self, kind: int, values: NDArray[Any]) -> None:
        """Adds a column for each of the array's. NumPy copies without the GIL."""
        rows, columns = values.shape
        room: NDArray[Any] = np.ndarray(values.shape, _TYPES[kind], self._memory, self._end, order="F")
        by_row = columns > 1 and abs(values.strides[1]) < abs(values.strides[0])
        step = max(_FEWEST_ROWS, _CACHED_VALUES // columns) if by_row else rows
        for start in range(0, rows, step):
            room[start : start + step] = values[start : start + step]
        self._kinds += bytes([kind]) * columns
        self._end += room.nbytes + -room.nbytes % 8

    def skip(self) -> None:
        """Adds a column whose values are in the message."""
        self._kinds.append(IN_MESSAGE)

    def reference(self, rows: int) -> bytes:
        return struct.pack("<3Q", self._start, self._ticket, rows) + self._kinds


class Ring:
    """An anonymous file, which the system frees when both processes have gone."""

    def __init__(self, descriptor: int) -> None:
        os.ftruncate(descriptor, _SLOTS * _SLOT_BYTES)
        self._memory = mmap.mmap(descriptor, 0)
        self._headers: NDArray[Any] = np.ndarray((_SLOTS, 2), "<u8", self._memory, strides=(_SLOT_BYTES, 8))
        self._holders: list[Callable[[], Lease | None]] = [lambda: None] * _SLOTS
        self._tickets = itertools.count(1)
        self._lock = threading.Lock()
        self._process = os.getpid()

    def take(self, lease: "Lease") -> Slot | None:
        """A free slot. A call waits only for its own to be read, so none can hold up another."""
        pause = _SHORTEST_PAUSE
        while os.getpid() == self._process and not lease.ended:
            with self._lock:
                holders = [self._holder(index) for index in range(_SLOTS)]
                held = holders.count(lease)
                free = [i for i, holder in enumerate(holders) if not (holder or self._headers[i, _READERS])]
                if claimed := free and held < _SLOTS_OF_A_CALL:
                    index, ticket = free[0], next(self._tickets)
                    self._headers[index, _TICKET] = ticket
                    self._holders[index] = weakref.ref(lease)
            if claimed:
                with self._lock:  # a barrier: the new ticket is visible before we look for a reader of the old
                    if not self._headers[index, _READERS]:
                        return Slot(self._memory, index * _SLOT_BYTES, ticket)
                    self._headers[index, _TICKET] = 0
            elif held:
                time.sleep(pause)
                pause = min(1.5 * pause, _LONGEST_PAUSE)
            else:
                break
        return None

    def _holder(self, index: int) -> "Lease | None":
        lease = self._holders[index]()
        return lease if lease and not lease.closed and self._headers[index, _TICKET] else None


class Lease:
    """One call's use of a ring. Its slots are free once the server has read them, or it is closed or forgotten."""

    def __init__(self, ring: Ring | None) -> None:
        self._ring = ring
        #: The server will read no more. Any thread may say so.
        self.ended = False
        self.closed = False

    def slot(self, size: int) -> Slot | None:
        """Room for so many bytes, or None if they should go through the socket."""
        return self._ring.take(self) if self._ring and _FEWEST_BYTES <= size <= _SLOT_BYTES - _HEADER_BYTES else None

    def close(self) -> None:
        """Only the thread that fills the slots knows that it has stopped."""
        self.ended = self.closed = True


@contextlib.contextmanager
def create() -> Iterator[tuple[Ring | None, list[int]]]:
    """A ring and the descriptor for its server to inherit, or neither if this system has none to give."""
    with contextlib.ExitStack() as stack:
        ring = None
        with contextlib.suppress(OSError):
            if sys.platform == "linux" and hasattr(os, "memfd_create"):
                descriptor = os.memfd_create("gramian-ring")
                stack.callback(os.close, descriptor)
                ring = Ring(descriptor) if descriptor > 2 else None  # the server's standard streams have those
        yield ring, [descriptor] if ring else []
