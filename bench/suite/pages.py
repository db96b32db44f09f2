"""Writes the users' pages, the README's chart and the page of all results, from the stored figures."""

from suite import chart, headlines
from suite.headlines import Headline
from suite.measure import HOME, Row
from suite.report import SPEED_HEADER, accuracy_table, amount, fill, markdown, speed_lines
from suite.results import Results, load

USERS_PAGE = HOME.parent / "docs" / "performance.md"
SPARK_PAGE = HOME.parent / "docs" / "spark.md"
CHART = HOME.parent / "docs" / "images" / "benchmark.svg"
RESULTS_PAGE = HOME / "results.md"

RESULTS = """# Results

`make bench` writes this page from `results.json`. [The README](README.md) says how each case is measured, and where the
time goes in those that miss their targets. {score}

- Hardware: {hardware}
{versions}

## Speed and memory

{speed}

## Correct digits on NIST's files

{accuracy}

## How long each case took

{durations}
"""


def write(results: Results) -> None:
    chosen = headlines.choose(results.rows)
    page = USERS_PAGE.read_text()
    page = fill(page, "speed", beside_the_fastest(chosen))
    page = fill(page, "accuracy", least_digits(results.accuracy))
    page = fill(page, "machine", f"The hardware is {results.hardware}. {score(results)}")
    USERS_PAGE.write_text(page)
    SPARK_PAGE.write_text(fill(SPARK_PAGE.read_text(), "traffic", traffic(results.cases["spark-traffic"].rows)))
    chart.draw(chosen, CHART)
    RESULTS_PAGE.write_text(all_results(results))
    print(f"\n{score(results)} See {RESULTS_PAGE}")


def score(results: Results) -> str:
    met = [row.met for row in results.rows if row.target is not None]
    return f"Of the project's {len(met)} targets, {met.count(True)} are met and {met.count(False)} are missed."


def beside_the_fastest(chosen: list[Headline]) -> str:
    lines = []
    for headline in chosen:
        (_, *figures, _), *shortcuts = speed_lines([headline.peer, *headline.shortcuts])
        lines.append([headline.label, *figures])
        lines += [["", "", f"*{name}*", theirs, ratio] for _, _, name, theirs, ratio, _ in shortcuts]
    return markdown(["Work", "Gramian", "Fastest peer", "Theirs", "Gramian is"], lines)


def traffic(rows: list[Row]) -> str:
    fits: dict[str, list[str]] = {}
    for row in rows:
        fit, _ = row.work.removeprefix("Spark, logistic, ").split(": ")
        fits.setdefault(fit, []).append(amount(row.ours, row.unit).strip())
    header = ["Rows × columns", "Time", "Jobs", "All traffic", "Largest job", "Driver's server"]
    return markdown(header, [[fit, *figures] for fit, figures in fits.items()])


def least_digits(files: dict[str, dict[str, float]]) -> str:
    programs = list(next(iter(files.values())))
    columns = [sorted(digits[program] for digits in files.values()) for program in programs]
    worst = ["The worst file", *(f"{column[0]:.1f}" for column in columns)]
    median = ["The median file", *(f"{column[len(column) // 2]:.1f}" for column in columns)]
    return markdown(["", *programs], [worst, median])


def all_results(results: Results) -> str:
    speed, durations = [], []
    for name, case in results.cases.items():
        first, *rest = speed_lines(case.rows)
        speed += [[f"`{name}`", *first], *(["", *line] for line in rest)]
        if case.seconds is not None:
            durations.append([f"`{name}`", str(case.turns), str(case.seconds)])
    return RESULTS.format(
        score=score(results),
        hardware=results.hardware,
        versions="\n".join(f"- {name}: {text}" for name, text in results.versions.items()),
        speed=markdown(["Case", *SPEED_HEADER], speed),
        accuracy=markdown(*accuracy_table(results.accuracy)),
        durations=markdown(["Case", "Turns", "Seconds"], durations),
    )


if __name__ == "__main__":
    write(load())
