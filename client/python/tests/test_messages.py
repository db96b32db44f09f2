"""What a result prints, and what a mistaken call is told."""

import pytest

import gramian


def test_a_printed_prediction_shows_its_interval(penguins):
    rows = penguins.dropna()
    prediction = gramian.fit("body_mass_g ~ flipper_length_mm", rows).predict(rows, "prediction", score=True)
    lines = str(prediction).splitlines()
    assert lines[0].split()[:3] == ["values", "lower", "upper"]
    assert "..." not in lines[0]
    assert "problem" not in lines[0]
    assert len(lines) < 20


def test_partial_fit_says_how_to_replace_parts(client, model_id, penguins):
    rows = penguins.dropna()
    client.partial_fit(model_id, rows, "body_mass_g ~ flipper_length_mm", partition_by="species")
    gentoos = rows[rows.species == "Gentoo"]
    with pytest.raises(TypeError, match=r"use fit\(None, data, model_id, if_exists="):
        client.partial_fit(model_id, gentoos[:10], if_exists="replace_parts")
    replaced = client.fit(None, gentoos[:10], model_id, if_exists="replace_parts")
    assert replaced.nobs == len(rows) - len(gentoos) + 10
