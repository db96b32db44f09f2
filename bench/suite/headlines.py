"""The kinds of work in the users' table and the README's chart."""

from dataclasses import dataclass

from suite.measure import Row

# Each label, and the work of the rows that it stands for.
WORKS = {
    "Least squares, 1M × 100": "Python estimator, 1,000,000 × 100, stored by row",
    "Least squares, 100 × 10": "Python estimator, 100 × 10",
    "Least squares in Go, 2M × 10": "Solver, 2,000,000 × 10",
    "Least squares in Go, 1M × 100": "Solver, 1,000,000 × 100",
    "Least squares in Go, 50k × 1,000": "Solver, 50,000 × 1,000",
    "Streamed from Go and stored, 1M × 100": "Go client, durable PartialFit, 1,000,000 × 100",
    "Streamed from Go and stored, 50k × 1,000": "Go client, durable PartialFit, 50,000 × 1,000",
    "Three factors, 830 levels, 1M rows": "Python, factors of 30 + 200 + 600 levels, 1,000,000 rows",
    "Ridge, 150k × 300": "Python, Ridge, 150,000 × 300",
    "Lasso, 150k × 300": "Python, Lasso, 150,000 × 300",
    "Sparse ridge, 300k × 1,500": "Python, sparse Ridge, 300,000 × 1,500, 6 values a row",
    "Logistic, 1M × 50": "Python, logistic, 1,000,000 × 50",
    "Logistic lasso, 1M × 50": "Python, logistic lasso, 1,000,000 × 50",
    "Poisson, 1M × 50": "Python, Poisson, 1,000,000 × 50",
    "Negative binomial, 1M × 50": "Python, negative binomial, 1,000,000 × 50",
    "Gamma, 1M × 50": "Python, gamma, 1,000,000 × 50",
    "Tweedie, 1M × 50": "Python, Tweedie, 1,000,000 × 50",
    "Huber, 1M × 20": "Python, Huber, 1,000,000 × 20",
    "Quantile, 1M × 20": "Python, quantile 0.9, 1,000,000 × 20",
    "Three fixed effects, 2M × 5": "Python, effects of 200,000 + 20,000 + 20 levels, 2,000,000 × 5",
    "Poisson, two fixed effects, 1M × 5": "Python, Poisson, effects of 50,000 + 500 levels, 1,000,000 × 5",
    "Random slopes, 1M rows": "Python, random slopes of 20,000 levels, 1,000,000 rows",
    "Crossed random intercepts, 75k rows": "Python, crossed random intercepts of 3,000 + 1,000 levels, 75,000 rows",
    "Logistic, random intercepts, 200k rows": "Python, logistic, random intercepts of 5,000 levels, 200,000 rows",
    "Three smooths, 1M rows": "Python, three smooths, 1,000,000 rows",
    "10k groups from Go, 1M rows": "FitStream, 1,000,000 rows in 10,000 interleaved groups",
    "Rolling fits, 200k windows": "Python, rolling fits, 100 groups of 2,000 steps, from a frame to a frame",
    "Live logistic, refit after 1,000 rows": "Live logistic, 1,000,000 × 20: adding 1,000 rows and an exact Predict",
    "Live logistic, ingest of 1M × 20": "Live logistic, 1,000,000 × 20: durable batches of 1,000, pipelined",
    "Prediction intervals, 1M × 20": "Python, Predict with intervals, 1,000,000 × 20",
    "Influence, 1M × 20": "Python, Diagnose, 1,000,000 × 20",
    "One-row predictions, 16 callers": "One-row Predict, 16 callers",
    "Command: fit a CSV file, 2M × 10": "`gramian fit`, CSV of 2,000,000 × 10 (208 MB)",
    "Command: that fit's memory": "`gramian fit`, CSV of 2,000,000 × 10 (208 MB): peak memory",
    "Command: predict a CSV file, 1M × 7": "`gramian predict`, CSV of 1,000,000 × 7",
    "Spark, least squares, 3M × 30": "Spark, least squares, 3,000,000 × 30",
    "Spark, logistic, 3M × 30": "Spark, logistic, 3,000,000 × 30",
}


@dataclass(frozen=True)
class Headline:
    label: str
    peer: Row  # the fastest
    shortcuts: list[Row]  # that are faster still


def choose(rows: list[Row]) -> list[Headline]:
    return [headline(label, [row for row in rows if row.work == work]) for label, work in WORKS.items()]


def headline(label: str, rows: list[Row]) -> Headline:
    peers = [row for row in rows if row.role == "peer"]
    if not peers:
        raise SystemExit(f"No peer has a stored figure for {WORKS[label]!r}: run its case, or change {__file__}")
    peer = min(peers, key=lambda row: row.advantage)
    return Headline(label, peer, [row for row in rows if row.role == "shortcut" and row.advantage < peer.advantage])
