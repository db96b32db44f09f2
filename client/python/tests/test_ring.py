"""Rows reach a private server through shared memory, with the answers that the socket gives."""

import concurrent.futures
import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gramian.v1 import model_pb2, service_pb2
from support import estimates, least_squares, line, take

import gramian
from gramian import _ring
from gramian._data._source import Reading, Source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a ring")

ROWS = 30_001  # so that codes end in the middle of a word
FORMULA = "flag ~ f + a + b + single + whole + text + y"


@pytest.fixture
def taken(monkeypatch):
    """Whether each table that asked for a slot got one."""
    outcomes, take_slot = [], _ring.Ring.take

    def record(ring, lease):
        slot = take_slot(ring, lease)
        outcomes.append(bool(slot))
        return slot

    monkeypatch.setattr(_ring.Ring, "take", record)
    return outcomes


@pytest.fixture
def chopping(client, monkeypatch):
    """A client whose tables go round the ring many times."""
    monkeypatch.setattr(client._connection, "message_bytes", 100_000)
    return client


def mixed():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(ROWS, 3))
    return {
        "f": pd.Categorical.from_codes(rng.integers(-1, 3, ROWS), ["p", "q", "r", "unused"]),
        "a": matrix[:, 2],
        "b": matrix[:, 1],
        "y": matrix[:, 0],
        "single": rng.normal(size=ROWS).astype(np.float32),
        "whole": rng.integers(0, 100, ROWS),
        "text": rng.choice(["u", "v"], ROWS),
        "flag": rng.random(ROWS) < 0.5,
    }


def request_of(data, lease):
    reading = Reading([model_pb2.Input(name=name) for name in data], "")
    (piece,) = Source(data).pieces(reading)
    return piece.request(service_pb2.FitRequest(spec={"formula": "y ~ x"}), lease)


@pytest.mark.filterwarnings("ignore::gramian.UnansweredRowsWarning")
@pytest.mark.parametrize("options", [{}, {"covariance": "HC3"}, {"loss": "logistic"}])
def test_every_answer_is_the_sockets(chopping, monkeypatch, taken, options):
    def answers(data):
        fit = chopping.fit(FORMULA, data, **options)
        per_row = [fit.predict(data, "confidence").lower, fit.diagnose(data).residuals]
        return np.concatenate([estimates(fit), [fit.rows, fit.skipped_rows], *per_row])

    through_ring = answers(mixed())
    assert taken.count(True) > 50
    assert all(taken)
    monkeypatch.setattr(chopping._connection, "ring", None)
    np.testing.assert_array_equal(through_ring, answers(mixed()))


def test_a_batch_is_known_again_through_the_socket(client, model_id, monkeypatch, taken):
    client.partial_fit(model_id, mixed(), FORMULA, batch_id="one")
    monkeypatch.setattr(client._connection, "ring", None)
    assert client.partial_fit(model_id, mixed(), batch_id="one").duplicates == 1
    assert taken == [True]


def test_frames_may_share_their_arrays(chopping, model_id):
    data = line(400_000)

    def frames():
        reused = line(20_000)
        for start in range(0, 400_000, 20_000):
            for name, values in take(data, start, start + 20_000).items():
                reused[name][:] = values
            yield reused

    chopping.partial_fit(model_id, frames(), "y ~ x")
    intercept, slope = least_squares(data["y"], data["x"])
    np.testing.assert_allclose(chopping.predict(model_id, frames()), intercept + slope * data["x"])


def test_more_threads_than_slots_amid_abandoned_calls(chopping, taken):
    def failing(data):
        yield data
        raise KeyboardInterrupt

    def work(seed):
        data = line(100_000, seed)
        with pytest.raises(KeyboardInterrupt):
            chopping.fit("y ~ x", failing(data))
        fit = chopping.fit("y ~ x", data)
        with contextlib.suppress(gramian.DeadlineExceeded), gramian.deadline(0.001 * seed):
            fit.predict(data)
        intercept, slope = least_squares(data["y"], data["x"])
        np.testing.assert_allclose(fit.predict(data), intercept + slope * data["x"])

    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(24)))
    taken.clear()
    work(0)
    assert all(taken)


def test_an_abandoned_request_cannot_read_its_successors_rows(client):
    connection = client._connection
    with contextlib.closing(_ring.Lease(connection.ring)) as lease:
        abandoned = request_of(line(9000), lease)
    with contextlib.closing(_ring.Lease(connection.ring)) as lease:
        successor = request_of(line(9000, seed=1), lease)
        with pytest.raises(gramian.InvalidInput, match="no longer there"):
            connection.once("Fit", abandoned)
        assert service_pb2.FitResponse.FromString(connection.once("Fit", successor)).rows == 9000


def test_slots_are_spared_while_in_use_and_then_the_socket_serves():
    with gramian.local() as client:
        ring = client._connection.ring
        ring._headers[0, _ring._READERS] = 1
        leases = [_ring.Lease(ring) for _ in range(_ring._SLOTS)]
        assert [bool(lease.slot(1 << 20)) for lease in leases] == [True] * (_ring._SLOTS - 1) + [False]
        assert client.fit("y ~ x", line(ROWS)).rows == ROWS
        del leases[0]
        assert leases[-1].slot(1 << 20)


def test_another_server_refuses_a_reference(client, remote):
    with pytest.raises(gramian.InvalidInput, match=r"table\.ring is only for the Python package"):
        remote._connection.once("Fit", request_of(line(9000), _ring.Lease(client._connection.ring)))


def test_a_refused_piece_is_sent_again(chopping, monkeypatch):
    data = line(50_000)
    fit = chopping.fit("y ~ x", data)
    expected, refusals = fit.predict(data).values, iter([False, True, True])
    reply = gramian._connection.Call.reply

    def busy(call):
        answer = reply(call)
        if next(refusals, False):
            raise gramian.LimitExceeded("try again later", "BUSY")
        return answer

    monkeypatch.setattr(gramian._connection.Call, "reply", busy)
    np.testing.assert_array_equal(fit.predict(data), expected)


def test_it_has_no_name_and_goes_with_its_client():
    def mapped():
        return [entry for entry in Path("/proc/self/maps").read_text().splitlines() if "gramian-ring" in entry]

    before = mapped()
    with gramian.local() as client:
        client.fit("y ~ x", line(100_000))
        (entry,) = set(mapped()) - set(before)
        assert entry.endswith("/memfd:gramian-ring (deleted)")
    assert entry not in mapped()


@pytest.mark.parametrize(
    "setting",
    [
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26, 1 << 26)); client = gramian.local()",
        "os.close(0); os.close(1); client = gramian.local()",
        "client = gramian.local()\nif os.fork(): sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))",
    ],
    ids=["no room", "no standard streams", "forked"],
)
def test_the_socket_stands_in(setting):
    fit = "client.fit('y ~ x', support.line(100_000))"
    script = (
        f"import gramian, os, sys, support\n{setting}\nassert {fit}.rows == 100_000 and not client._connection.ring"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True, timeout=60)
