"""The gRPC channel: security, typed errors, retries, and streams that the calling thread drives."""

import contextlib
import contextvars
import functools
import ipaddress
import os
import queue
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message

from gramian import _deadline
from gramian._errors import DeadlineExceeded, Error, Unavailable, from_status
from gramian._ring import Lease, Ring

T = TypeVar("T")
M = TypeVar("M", bound=Message)
FilePath = str | os.PathLike[str]

_SERVICE = "/gramian.v1.RegressionService/"
_CONNECT_SECONDS = 20
_RECENT_REPLIES = 64
_TIMER_SECONDS = 0.005  # gRPC counts whole milliseconds
_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    # Notices a server that vanished in mid-call without closing the connection.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's own retries would keep a copy of each request, and give up on large ones.
    "grpc.enable_retries": 0,
    "grpc.use_local_subchannel_pool": 1,
}

# gRPC restarts its epoll thread in a forked child, and aborts the child when that closes its files before an
# exec, as PySpark's launcher does. With poll it only logs a remark, which the second setting silences.
_FORK_SETTINGS = {"GRPC_POLL_STRATEGY": "poll", "GRPC_VERBOSITY": "ERROR"} if sys.platform == "linux" else {}


@functools.cache
def _start_grpc() -> None:
    """gRPC reads its settings from the environment once, so they need not stay there for child processes."""
    added = {name: value for name, value in _FORK_SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        grpc.insecure_channel("unix:never-connected").close()
    finally:
        for name in added:
            os.environ.pop(name, None)


def is_local(address: str) -> bool:
    if address.startswith("unix:"):
        return True
    host = urlsplit(f"//{address}").hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def tls_credentials(ca: FilePath | None, cert: FilePath | None, key: FilePath | None) -> grpc.ChannelCredentials:
    if (cert is None) != (key is None):
        raise ValueError("mutual TLS needs both cert and key")
    _start_grpc()
    authority, chain, secret = (Path(path).read_bytes() if path else None for path in (ca, cert, key))
    return grpc.ssl_channel_credentials(authority, secret, chain)


def _error(failure: grpc.RpcError) -> Error:
    """The server resets a call at its deadline, and that may arrive before our own timer fires."""
    if failure.code() == grpc.StatusCode.CANCELLED and _deadline.seconds_left() < _TIMER_SECONDS:
        return DeadlineExceeded("the deadline passed")
    return from_status(failure)


class Connection:
    """A channel to one server. Safe for threads; after a fork, the child opens its own."""

    def __init__(
        self,
        address: str,
        token: str | None = None,
        credentials: grpc.ChannelCredentials | None = None,
        retry_seconds: float = 60,
    ) -> None:
        _start_grpc()
        self.address = address
        self.retry_seconds = retry_seconds
        self._metadata = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._credentials = credentials
        self._channels: dict[int, grpc.Channel] = {}
        self._recent: dict[tuple[str, bytes], bytes] = {}
        self.closed = False
        #: Only a private server has one.
        self.ring: Ring | None = None
        #: The size to cut tables to, if not the usual one.
        self.message_bytes: int | None = None

    def close(self) -> None:
        self.closed = True
        if channel := self._channels.pop(os.getpid(), None):
            channel.close()

    def _channel(self) -> grpc.Channel:
        if self.closed:
            raise Error("the client is closed")
        if channel := self._channels.get(os.getpid()):
            return channel
        options = [*_CHANNEL_OPTIONS.items(), ("grpc.enable_http_proxy", int(not is_local(self.address)))]
        if self._credentials:
            channel = grpc.secure_channel(self.address, self._credentials, options)
        else:
            channel = grpc.insecure_channel(self.address, options)
        return self._channels.setdefault(os.getpid(), channel)

    def check(self) -> None:
        """Fails at once, with the cause, if no connection can be made."""
        try:
            with _deadline.deadline(_CONNECT_SECONDS):
                self._unary("/grpc.health.v1.Health/Check", b"")
        except Unavailable as error:
            raise type(error)(f"cannot reach {self.address}: {error}") from None

    def once(self, method: str, request: bytes) -> bytes:
        return self._unary(_SERVICE + method, request)

    def repeat(self, method: str, request: bytes) -> bytes:
        """Makes a unary call that is safe to repeat."""
        return self.retry(lambda: self.once(method, request))

    def begin(self, method: str, request: Callable[[Lease], bytes]) -> "Call":
        """Starts a unary call, and does not wait for it."""
        lease = Lease(self.ring)
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel().unary_unary(_SERVICE + method)
        return Call(send.future(request(lease), _deadline.timeout(), self._metadata), lease)

    def recall(self, method: str, request: bytes) -> bytes:
        """Makes a unary call whose reply never changes, unless it was made lately."""
        if (reply := self._recent.get((method, request))) is None:
            if len(self._recent) >= _RECENT_REPLIES:
                self._recent.clear()
            reply = self._recent[method, request] = self.repeat(method, request)
        return reply

    def call(self, method: str, request: Message, reply: type[M], repeatable: bool = True) -> M:
        return reply.FromString((self.repeat if repeatable else self.once)(method, request.SerializeToString()))

    def pages(self, method: str, request: Any, reply: type[M]) -> Iterator[M]:
        """Makes a call again for each page after the first."""
        while True:
            page: Any = self.call(method, request, reply)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def replies(self, method: str, request: Message) -> list[bytes]:
        """Makes a call that is safe to repeat, and whose answer is a stream."""
        return self.retry(lambda: self.stream(method).exchange([request.SerializeToString()]))

    def retry(self, attempt: Callable[[], T], repeatable: bool = True) -> T:
        """Repeats an attempt, with growing pauses, for as long as the server is away or busy."""
        give_up, pause = None, 0.05
        while True:
            try:
                return attempt()
            except DeadlineExceeded:
                raise
            except Error as error:
                now = time.monotonic()
                give_up = give_up or now + self.retry_seconds
                if not (self.is_transient(error) and repeatable and now < give_up):
                    raise
                time.sleep(min(pause * random.uniform(0.5, 1.5), give_up - now, _deadline.seconds_left()))
                if not _deadline.seconds_left():
                    raise DeadlineExceeded(f"the deadline passed: {error}", error.reason, error.metadata) from None
            pause = min(2 * pause, 2)

    def is_transient(self, error: Error) -> bool:
        return isinstance(error, Unavailable) or error.reason == "BUSY"

    def stream(self, method: str, service: str = _SERVICE) -> "Stream":
        return Stream(self._channel().stream_stream(service + method), self._metadata, Lease(self.ring))

    def _unary(self, path: str, request: bytes) -> bytes:
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel().unary_unary(path)
        try:
            return method(request, _deadline.timeout(), self._metadata)
        except grpc.RpcError as failure:
            raise _error(failure) from None


class Call:
    """A unary call in progress."""

    def __init__(self, future: "grpc.Future[bytes]", lease: Lease) -> None:
        self._future = future
        self._lease = lease

    def reply(self) -> bytes:
        try:
            return self._future.result()
        except grpc.RpcError as failure:
            raise _error(failure) from None
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._future.cancel()
        self._lease.close()


class Stream:
    """A streaming call of any shape, as a context manager.

    The caller's iterators run in the caller's thread, so their exceptions and Ctrl-C surface as usual. Leaving
    the block cancels an unfinished call, which the server then does not commit. Replies are read as they come,
    since a server that cannot send stops receiving.
    """

    _UNSENT = 2

    def __init__(
        self,
        method: "grpc.StreamStreamMultiCallable[bytes, bytes]",
        metadata: tuple[tuple[str, str], ...],
        lease: Lease,
    ) -> None:
        self.lease = lease
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | Error | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(self._UNSENT)
        self._ended = False
        self._call = method(self._outgoing(), _deadline.timeout(), metadata)
        context = contextvars.copy_context()  # which has the deadline
        threading.Thread(target=context.run, args=(self._read,), name="gramian-replies", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._call.cancel()
        self.lease.close()
        self._requests.put(None)

    def send(self, request: bytes) -> bool:
        """Queues a request. False means that the call has ended, and `receive` will say why."""
        if not self._ended:
            self._room.acquire()
            self._requests.put(request)
        return not self._ended

    def close_send(self) -> None:
        self._requests.put(None)

    def ready(self) -> bool:
        """Whether `receive` would return at once."""
        return not self._replies.empty()

    def receive(self) -> bytes | None:
        """The next reply, or None after the last."""
        reply = self._replies.get()
        if isinstance(reply, Error):
            raise reply
        return reply

    def exchange(self, requests: Iterable[bytes]) -> list[bytes]:
        """Sends every request and returns every reply."""
        with self:
            for request in requests:
                if not self.send(request):
                    break
            self.close_send()
            return list(iter(self.receive, None))

    def _outgoing(self) -> Iterator[bytes]:
        for request in iter(self._requests.get, None):
            self._room.release()
            yield request

    def _read(self) -> None:
        outcome: Error | None = Error("the call was cancelled")
        try:
            for reply in self._call:
                self._replies.put(reply)
            outcome = None
        except grpc.RpcError as failure:
            outcome = _error(failure)
        finally:
            self._replies.put(outcome)
            self._ended = self.lease.ended = True
            self._room.release()
