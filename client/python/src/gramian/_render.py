"""Has the bundled binary print or draw messages, so that Python shows what the command line shows."""

import io
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence

from google.protobuf import any_pb2, proto
from google.protobuf.message import Message

from _gramian_command import BINARY
from gramian._errors import Error, InvalidInput

_BAD_INPUT = 2


def render(arguments: Sequence[str], messages: Iterable[Message]) -> bytes:
    """The output of `gramian render ARGUMENTS`. It needs no server."""
    stream = io.BytesIO()
    for message in messages:
        packed = any_pb2.Any()
        packed.Pack(message)
        proto.serialize_length_prefixed(packed, stream)
    creation_flags = 0
    if sys.platform == "win32":
        creation_flags = subprocess.CREATE_NO_WINDOW
    done = subprocess.run(
        [BINARY, "render", *arguments],
        input=stream.getvalue(),
        capture_output=True,
        # These variables stand for flags.
        env={name: value for name, value in os.environ.items() if not name.startswith("GRAMIAN_")},
        creationflags=creation_flags,
        check=False,
    )
    if not done.returncode:
        return done.stdout
    sentence = done.stderr.decode(errors="replace").strip().removeprefix("gramian: ")
    raise InvalidInput(sentence, "BAD_OPTIONS") if done.returncode == _BAD_INPUT else Error(sentence)
