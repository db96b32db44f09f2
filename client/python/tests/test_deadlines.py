import contextlib
import os
import signal

import pytest
from support import line

import gramian

CALLS = {
    "unary": lambda client: client.predict("m", line(3)),
    "client stream": lambda client: client.fit("y ~ x", line(500_000)),
    "acknowledged stream": lambda client: client.partial_fit("m", (line(50_000) for _ in range(1000))),
    "server stream": lambda client: client._connection.stream("ExportModel").exchange([b"\n\x01m"]),
}


@contextlib.contextmanager
def stopped(server):
    os.kill(server.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server.pid, signal.SIGCONT)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_deadline_ends_a_call_to_a_stopped_server(server, remote, call):
    remote.fit("y ~ x", line(10), "m")
    with stopped(server), pytest.raises(gramian.DeadlineExceeded), gramian.deadline(0.2):
        call(remote)
    assert len(remote.predict("m", line(3))) == 3


def test_a_deadline_ends_the_retries_and_names_their_cause(server, remote):
    server.kill()
    remote._connection.retry_seconds = 1e6
    with pytest.raises(TimeoutError, match=r"the deadline passed: .*connect"), gramian.deadline(0.5):
        remote.models()


def test_an_inner_deadline_cannot_outlast_an_outer_one(client):
    with pytest.raises(gramian.DeadlineExceeded), gramian.deadline(0), gramian.deadline(60):
        client.models()
    with gramian.deadline(60):
        assert client.fit("y ~ x", line(10)).rows == 10


def test_a_timeout_argument_is_pointed_to_deadline(client):
    with pytest.raises(TypeError, match=r"gramian\.deadline"):
        client.fit("y ~ x", line(10), timeout=1)


def test_a_deadline_is_one_error_whichever_side_sees_it_first(remote):
    rows = line(2_000_000)
    for milliseconds in range(1, 30):
        with pytest.raises(gramian.DeadlineExceeded), gramian.deadline(milliseconds / 1000):
            remote.fit("y ~ poly(x, 5)", rows, loss="quantile")
