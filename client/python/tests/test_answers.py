"""The answers that the clients in every language must give."""

import json

import numpy as np
import pytest
from support import REPOSITORY, take, wait_for

import gramian

ANSWERS = json.loads((REPOSITORY / "client" / "testdata" / "answers.json").read_text())
FORMULA, DATA = ANSWERS["formula"], ANSWERS["data"]


def close_to(expected):
    return pytest.approx(np.array(expected, float), rel=ANSWERS["relative_tolerance"], abs=0, nan_ok=True)


def check_summary(fit):
    statistics = dict(ANSWERS["summary"])
    coefficients = statistics.pop("coefficients")
    assert [getattr(fit, name) for name in statistics] == close_to(list(statistics.values()))
    assert list(fit.params) == [c["name"] for c in coefficients]
    for field, values in {"estimate": fit.params, "std_error": fit.bse, "p_value": fit.pvalues}.items():
        assert list(values.values()) == close_to([c[field] for c in coefficients])


def test_fit(remote):
    check_summary(remote.fit(FORMULA, DATA))


def test_partial_fit_with_a_restart(server, remote):
    batches = ANSWERS["partial_fit"]["batches"]

    def frames():
        for number, batch in enumerate(batches):
            if number == ANSWERS["partial_fit"]["restart_after"]:
                counted = sum(b["rows"] for b in batches[:number])
                wait_for(lambda counted=counted: [model.rows for model in remote.models()] == [counted])
                server.kill()
                server.start()
            yield take(DATA, batch["first"], batch["end"])

    receipt = remote.partial_fit("harvest", frames(), FORMULA)
    assert receipt.batches == len(batches)
    assert receipt.rows == sum(batch["rows"] for batch in batches)
    assert receipt.skipped_rows == sum(batch["skipped_rows"] for batch in batches)
    check_summary(remote.summary("harvest"))


def test_predict(remote):
    expected = ANSWERS["predict"]
    with pytest.warns(gramian.UnansweredRowsWarning, match="2 of 5 rows"):
        prediction = remote.fit(FORMULA, DATA, "harvest").predict(expected["data"], "prediction")
    for field in ("values", "std_errors", "lower", "upper"):
        assert getattr(prediction, field) == close_to(expected[field])
    assert [{"row": p.row, "reason": f"REASON_{p.reason}"} for p in prediction.problems] == expected["problems"]


def test_error(remote):
    expected = ANSWERS["error"]
    assert expected["code"] == "INVALID_ARGUMENT"
    with pytest.raises(gramian.InvalidInput, match=expected["message_contains"]) as caught:
        remote.fit(expected["formula"], expected["data"])
    assert caught.value.reason == expected["reason"]
    assert expected["metadata"].items() <= caught.value.metadata.items()
