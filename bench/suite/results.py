"""The stored figures, from which every page is written."""

import json
from dataclasses import asdict, dataclass, field

from suite.measure import HOME, Row

PATH = HOME / "results.json"


@dataclass(frozen=True)
class Case:
    rows: list[Row]
    turns: int
    seconds: int | None = None  # that the whole case took


@dataclass
class Results:
    hardware: str
    versions: dict[str, str]
    accuracy: dict[str, dict[str, float]]  # the correct digits, by file and program
    cases: dict[str, Case] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        return [row for case in self.cases.values() for row in case.rows]

    def save(self) -> None:
        PATH.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n")


def load() -> Results:
    stored = json.loads(PATH.read_text())
    for name, case in stored["cases"].items():
        stored["cases"][name] = Case(**case | {"rows": [Row(**row) for row in case["rows"]]})
    return Results(**stored)
