"""A summary's random terms and curves, as rows."""

import itertools
from typing import NamedTuple

from gramian.v1 import summary_pb2


class Variation(NamedTuple):
    """How one term varies over the levels of a factor."""

    factor: str
    levels: int
    term: str
    variance: float
    std_dev: float
    correlations: dict[str, float]  # with the terms before it


class Point(NamedTuple):
    """A partial effect at one value of its input."""

    term: str
    level: str
    input: float
    estimate: float
    lower: float
    upper: float


def variations(summary: summary_pb2.Summary) -> list[Variation]:
    rows = []
    for effect in summary.random_effects:
        pairs = dict(zip(itertools.combinations(effect.terms, 2), effect.correlations, strict=False))
        for term, std_dev in zip(effect.terms, effect.std_devs, strict=True):
            correlations = {earlier: value for (earlier, later), value in pairs.items() if later == term}
            rows.append(Variation(effect.name, effect.levels, term, std_dev**2, std_dev, correlations))
    return rows


def points(summary: summary_pb2.Summary) -> list[Point]:
    return [
        Point(effect.terms, effect.level, *numbers)
        for effect in summary.partial_effects
        for numbers in zip(effect.inputs, effect.values, effect.lower, effect.upper, strict=True)
    ]
