"""Every Python example in the manual runs. Those for Spark run in test_spark.py."""

import re

import pytest
from support import PYTHON_PAGE, REPOSITORY, run_examples

import gramian

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text() and page.name != "spark.md"],
    ids=lambda page: page.name,
)
def test_the_examples(server, monkeypatch, tmp_path, page):
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    monkeypatch.chdir(tmp_path)  # for the files that a page writes
    scope = run_examples(page, server)
    if page == PYTHON_PAGE:
        assert f"```text\n{scope['fit']}\n```" in page.read_text()
    if page.name == "clients.md":
        assert scope["fit"].params == pytest.approx({"(Intercept)": 0, "x": 1.1})


def test_the_page_lists_every_keyword():
    section = PYTHON_PAGE.read_text().partition("### Keywords")[2].partition("\n## ")[0]
    tables = "".join(line for line in section.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`(\w+)`", tables)) == set(gramian.Spec.__annotations__)
