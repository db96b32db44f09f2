import pytest
from support import line

import gramian


def feed(client, model_id, first, seed=None, **settings):
    rows = line(100, first if seed is None else seed)
    return client.partial_fit(model_id, rows, "y ~ x", position=("log", first, first + 100), **settings)


@pytest.fixture
def rolled_back(client, model_id):
    """A model that had offsets 0 to 200, and has 0 to 100."""
    feed(client, model_id, 0)
    client.copy(f"{model_id}-saved", model_id)
    feed(client, model_id, 100)
    client.copy(model_id, f"{model_id}-saved", if_exists="replace")
    return model_id


def test_a_rollback_between_two_calls_loses_no_row(client, rolled_back):
    with pytest.raises(gramian.FailedPrecondition, match="read on from 100") as refusal:
        feed(client, rolled_back, 200)
    for first in range(int(refusal.value.metadata["position"]), 400, 100):
        feed(client, rolled_back, first)
    model = client.model(rolled_back)
    assert (model.rows, list(model.gaps)) == (400, [])


def test_the_new_uid_lets_a_log_skip_ahead_and_the_gap_shows(client, rolled_back):
    feed(client, rolled_back, 200, uid=client.model(rolled_back).uid)
    assert [(gap.source, gap.first, gap.end) for gap in client.model(rolled_back).gaps] == [("log", 100, 200)]


def test_an_import_at_a_position_learns_of_a_rollback(client, rolled_back):
    epoch = client.fit("y ~ x", line(10)).export()
    with pytest.raises(gramian.FailedPrecondition) as refusal:
        client.import_model(rolled_back, epoch, if_exists="add", position=("log", 200, 201))
    uid = refusal.value.metadata["uid"]
    assert (
        client.import_model(rolled_back, epoch, if_exists="add", position=("log", 200, 201), uid=uid).model.rows == 110
    )


def test_other_rows_at_the_same_offsets_are_refused(client, model_id):
    feed(client, model_id, 0)
    assert feed(client, model_id, 0).duplicates == 1
    with pytest.raises(gramian.FailedPrecondition, match="new source name"):
        feed(client, model_id, 0, seed=1)


@pytest.mark.parametrize("expected", ["uid", "version"])
def test_a_repeated_rollback_discards_nothing(client, rolled_back, expected):
    settings = {expected: getattr(client.model(rolled_back), expected)}
    client.copy(rolled_back, f"{rolled_back}-saved", if_exists="replace", **settings)
    feed(client, rolled_back, 100)
    with pytest.raises(gramian.Aborted):
        client.copy(rolled_back, f"{rolled_back}-saved", if_exists="replace", **settings)
    assert client.model(rolled_back).rows == 200
