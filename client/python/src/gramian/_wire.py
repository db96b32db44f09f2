"""Protobuf's wire format for the few fields that hold bulk data.

A packed `repeated double` has the same bytes as a NumPy array, so these fields are written and read whole,
where the protobuf library would visit each element.
"""

import functools
import math
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Bytes and byte views of arrays, which `b"".join` copies once into a message.
Pieces = list[Any]

_LENGTH_DELIMITED = 2
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type


def nested(field: int, pieces: Pieces) -> Pieces:
    return [_header(field, sum(map(len, pieces))), *pieces]


def packed(field: int, array: NDArray[Any]) -> Pieces:
    return [_header(field, array.nbytes), array.data.cast("B")] if array.size else []


@functools.lru_cache(maxsize=4096)
def _header(field: int, size: int) -> bytes:
    encoded = bytearray([field << 3 | _LENGTH_DELIMITED])
    while size > 0x7F:
        encoded.append(size & 0x7F | 0x80)
        size >>= 7
    encoded.append(size)
    return bytes(encoded)


def varints(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Encodes integers, padding each to the width of the widest so that NumPy can do them all at once."""
    unsigned = values.astype(np.uint64)
    width = max(1, -(-int(unsigned.max(initial=0)).bit_length() // 7))
    encoded = np.empty((len(unsigned), width), np.uint8)
    for digit in range(width):
        encoded[:, digit] = unsigned >> np.uint64(7 * digit)
    encoded[:, :-1] |= 0x80
    return encoded


def split(message: bytes, numbers: Container[int]) -> tuple[dict[int, Floats], bytes]:
    """Parts a reply into views of some packed doubles, by their field numbers, and the rest. Each is in one run."""
    arrays, rest, at = {}, [], 0
    while at < len(message):
        start = at
        tag, at = _varint(message, at)
        size, at = _extent(message, at, tag & 7)
        if tag >> 3 in numbers:
            arrays[tag >> 3] = np.frombuffer(message, "<f8", size // 8, at)
        else:
            rest.append(message[start : at + size])
        at += size
    return arrays, b"".join(rest)


def _extent(message: bytes, at: int, kind: int) -> tuple[int, int]:
    """The size of a field's content, and where that starts."""
    if kind in _FIXED_BYTES:
        return _FIXED_BYTES[kind], at
    value, after = _varint(message, at)
    return (value, after) if kind == _LENGTH_DELIMITED else (after - at, at)


def _varint(message: bytes, at: int) -> tuple[int, int]:
    """The number that starts at a place, and the place after it."""
    value = shift = 0
    while message[at] > 0x7F:
        value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
    return value | message[at] << shift, at + 1


def optional(message: Any, field: str) -> float:
    """A number that may be absent, as NaN."""
    return float(getattr(message, field)) if message.HasField(field) else math.nan
