"""The examples in the manual run. Those for Spark are in test_spark.py."""

import pytest
from support import REPOSITORY, run_examples


def test_the_python_page(server, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    scope = run_examples("python.md", server, lambda code: "spark" not in code)
    assert f"```text\n{scope['fit']}\n```" in (REPOSITORY / "docs" / "python.md").read_text()


def test_the_clients_page(server):
    fit = run_examples("clients.md", server, lambda code: True)["fit"]
    assert fit.params == pytest.approx({"(Intercept)": 0, "x": 1.1})
