"""Figures as text, and as Markdown tables."""

from tabulate import tabulate

from suite.measure import Row

SPEED_HEADER = ["Work", "Gramian", "Against", "Theirs", "Ratio", "Target"]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float, unit: str) -> str:
    if unit == "s":
        prefixes = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
        unit = next((name for name, size in prefixes.items() if value >= size), "ns")
        value /= prefixes[unit]
    return rounded(value) + (unit if unit in ("/s", "%") else f" {unit}")


def verdict(row: Row) -> str:
    advantage, unit = row.advantage, row.unit
    if unit == "standard errors":  # ours is only rounding, so a ratio says nothing
        return ""
    if round(advantage, 2) == 1:
        return "level"
    better, worse = ("less", "more") if unit in ("KiB", "MiB") else ("faster", "slower")
    return f"{rounded(advantage)}× {better}" if advantage >= 1 else f"{rounded(1 / advantage)}× {worse}"


def cells(row: Row) -> list[str]:
    theirs = ratio = target = ""
    if row.theirs is not None:
        theirs, ratio = amount(row.theirs, row.unit), verdict(row)
    if row.target is not None:
        if row.theirs is None:
            target = amount(row.target, row.unit)
        else:
            target = f"{row.target:g}×" if row.target >= 1 else f"within {1 / row.target:.3g}×"
        target += ": met" if row.met else ": **missed**"
    return [row.work, amount(row.ours, row.unit), row.against, theirs, ratio, target]


def speed_lines(rows: list[Row]) -> list[list[str]]:
    lines = [cells(row) for row in rows]
    for above, row, line in zip(rows, rows[1:], lines[1:], strict=False):
        if row.work == above.work:
            line[:2] = "", ""
    return lines


def accuracy_table(files: dict[str, dict[str, float]]) -> tuple[list[str], list[list[str]]]:
    lines = [[name, *(f"{value:.1f}" for value in digits.values())] for name, digits in files.items()]
    return ["File", *next(iter(files.values()))], lines


def markdown(header: list[str], lines: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(line)} |" for line in (header, *lines))
    return "\n".join([head, "|---" * len(header) + "|", *body])


def aligned(header: list[str], lines: list[list[str]]) -> str:
    """For a terminal."""
    return str(tabulate(lines, header, disable_numparse=True))


def fill(page: str, name: str, text: str) -> str:
    """Replaces what stands between a pair of markers."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    return f"{page[: page.index(start)]}{start}\n\n{text}\n\n{page[page.index(end) :]}"
