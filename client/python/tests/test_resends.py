"""No row is lost or counted twice, whatever happens to the connection."""

import threading

import numpy as np
import pytest
from support import estimates, least_squares, line, take, wait_for

import gramian


def rows_in(client):
    return sum(model.rows for model in client.models())


def test_batches_whose_acknowledgements_were_lost_count_once(proxy, remote):
    data = line(50)

    def frames():
        proxy.dropping_replies = False
        yield take(data, 0, 10)
        wait_for(lambda: rows_in(remote) == 10)
        proxy.dropping_replies = True
        yield take(data, 10, 20)
        yield take(data, 20, 30)
        wait_for(lambda: rows_in(remote) == 30)
        proxy.cut()
        yield take(data, 30, 50)

    with gramian.connect(proxy.address) as client:
        receipt = client.partial_fit("m", frames(), "y ~ x")
    assert (receipt.batches, receipt.rows, rows_in(remote)) == (4, 50, 50)
    assert receipt.duplicates >= 2
    assert estimates(remote.summary("m")) == pytest.approx(least_squares(data["y"], data["x"]))


def test_a_fit_whose_reply_was_lost_counts_once(proxy, remote):
    class LoseTheReply(dict):
        def __getitem__(self, name):  # the columns are first read after the formula is described
            proxy.dropping_replies = proxy.cuts == 0
            return super().__getitem__(name)

    def cut_once_stored():
        wait_for(lambda: rows_in(remote) == 100)
        proxy.cut()

    cutter = threading.Thread(target=cut_once_stored)
    cutter.start()
    with gramian.connect(proxy.address) as client:
        fit = client.fit("y ~ x", LoseTheReply(line(100)), "m")
    cutter.join()
    assert (fit.duplicate, fit.rows) == (True, 100)


def test_a_delete_whose_reply_was_lost_succeeds(server, remote, monkeypatch):
    remote.fit("y ~ x", line(5), "m")
    with gramian.connect(server.address) as client:
        once = client._connection.once

        def lose_the_first_reply(method, request):
            reply = once(method, request)
            if method == "DeleteModel":
                monkeypatch.undo()
                raise gramian.Unavailable("the connection broke")
            return reply

        monkeypatch.setattr(client._connection, "once", lose_the_first_reply)
        client.delete_model("m")
    assert remote.models() == []


@pytest.mark.parametrize(
    "go_back",
    [
        lambda client: client.copy("m", "before", if_exists="replace"),
        lambda client: client.update_model("m", positions={"log": 0}),
    ],
)
def test_going_back_is_not_repeated_over_later_rows(server, remote, monkeypatch, go_back):
    remote.fit("y ~ x", line(5), "before")
    remote.copy("m", "before")
    remote.partial_fit("m", line(10), position=("log", 0, 10))
    with gramian.connect(server.address) as client:
        once = client._connection.once

        def lose_the_reply_while_the_log_is_replayed(method, request):
            reply = once(method, request)
            if method in ("CopyModel", "UpdateModel"):
                monkeypatch.undo()
                remote.partial_fit("m", line(10), position=("log", 0, 10))
                raise gramian.Unavailable("the connection broke")
            return reply

        monkeypatch.setattr(client._connection, "once", lose_the_reply_while_the_log_is_replayed)
        with pytest.raises(gramian.Unavailable):
            go_back(client)
    assert dict(remote.model("m").positions) == {"log": 10}


def test_a_fit_cut_in_the_middle_starts_again(proxy, remote):
    with gramian.connect(proxy.address) as client:
        proxy.cut_after = 2_500_000
        assert client.fit("y ~ x", line(300_000), "m").rows == 300_000
        assert proxy.cuts == 1
        proxy.cut_after = proxy.bytes_sent + 2_500_000
        with pytest.raises(gramian.Unavailable):
            client.fit(None, iter([line(300_000)]), "m", if_exists="add")  # an iterator cannot start again
    assert rows_in(remote) == 300_000


def test_a_resumed_stream_does_not_feed_a_replacement(proxy, remote):
    remote.fit("y ~ x", line(5), "m")

    def frames():
        yield line(10)
        proxy.cut()
        remote.fit("y ~ x", line(3), "m", if_exists="replace")
        yield line(10, 1)

    with gramian.connect(proxy.address) as client, pytest.raises(gramian.Aborted):
        client.partial_fit("m", frames())
    assert rows_in(remote) == 3


def test_ids_and_positions_outlast_the_program(client, model_id):
    data = line(30)
    assert client.partial_fit(model_id, take(data, 0, 10), "y ~ x", batch_id="one").duplicates == 0
    batches = [gramian.Batch(take(data, 0, 10), id="one"), gramian.Batch(take(data, 10, 30), position=("log", 0, 20))]
    assert client.partial_fit(model_id, batches).duplicates == 1
    assert client.partial_fit(model_id, take(data, 15, 20), position=("log", 5, 10)).duplicates == 1
    with pytest.raises(gramian.AlreadyExists):
        client.partial_fit(model_id, take(data, 0, 9), batch_id="one")
    model = client.model(model_id)
    assert (model.rows, dict(model.positions)) == (30, {"log": 20})


def test_a_position_moves_back_for_a_replay(client, model_id):
    client.partial_fit(model_id, line(10), "y ~ x", position=("log", 0, 10))
    assert dict(client.update_model(model_id, positions={"log": 4}).positions) == {"log": 4}
    assert client.partial_fit(model_id, line(6), position=("log", 4, 10)).duplicates == 0
    assert client.model(model_id).rows == 16


def test_a_small_fit_without_an_id_keeps_what_a_stored_one_does(client, model_id):
    data, settings = line(10) | {"t": list(range(10))}, {"time": "t", "step": 1, "retention": 3}
    assert client.fit("y ~ x", data, **settings).rows == client.fit("y ~ x", data, model_id, **settings).rows == 4


def test_replies_say_what_retention_took(client, model_id):
    data = line(20) | {"t": np.arange(20)}
    fit = client.fit("y ~ x", take(data, 0, 10), model_id, time="t", step=1, retention=3)
    assert 0 < fit.expired_rows == 10 - client.model(model_id).rows
    receipt = client.partial_fit(model_id, take(data, 10, 20))
    assert (receipt.expired_rows, receipt.skipped_rows) == (10, 0)


def test_a_large_frame_counts_wholly_or_not_at_all(client, model_id):
    large = line(1_200_000)
    assert client.partial_fit(model_id, [line(5), large, line(5)], "y ~ x").rows == 1_200_010
    large["y"][-1] = np.inf
    with pytest.raises(gramian.InvalidInput, match=r"^batch 1, row 1199999: "):
        client.partial_fit(model_id, [line(5), large, line(5)])
    assert client.model(model_id).rows == 1_200_015


def test_far_more_batches_than_fit_in_the_window(client, model_id):
    assert client.partial_fit(model_id, (line(1, seed) for seed in range(3000)), "y ~ x").batches == 3000
    assert client.model(model_id).rows == 3000


def test_frames_before_a_failure_are_counted(client, model_id):
    def frames():
        yield from (line(10), line(10, 1))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        client.partial_fit(model_id, frames(), "y ~ x")
    with pytest.raises(gramian.InvalidInput, match=r"^batch 1: column 'x'"):
        client.partial_fit(model_id, [line(10), {"x": 1, "y": [1]}])
    assert client.model(model_id).rows == 30


def test_retries_end(server):
    with gramian.connect(server.address, retry_seconds=0.2) as client:
        server.kill()
        with pytest.raises(gramian.Unavailable):
            client.models()
    with pytest.raises(gramian.Unavailable, match=f"cannot reach {server.address}"):
        gramian.connect(server.address)
