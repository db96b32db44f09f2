"""What differs between the losses in how a result is shown."""

from typing import NamedTuple

import numpy as np

from gramian.v1 import model_pb2, summary_pb2


class Loss(NamedTuple):
    title: str  # with a place for the loss's parameter
    statistic: str = "t"
    ratios: str = ""  # what the exponentials of the coefficients are, if they mean anything
    validation_error: str = "mean deviance"


_SQUARED = Loss("", validation_error="mean squared error")

LOSSES = {
    model_pb2.LOSS_UNSPECIFIED: _SQUARED,
    model_pb2.LOSS_SQUARED: _SQUARED,
    model_pb2.LOSS_HUBER: Loss("Huber, k = {:g}", validation_error="mean absolute error"),
    model_pb2.LOSS_QUANTILE: Loss("quantile {:g}", validation_error="mean doubled pinball loss"),
    model_pb2.LOSS_LOGISTIC: Loss("logistic", "z", "odds ratios"),
    model_pb2.LOSS_PROBIT: Loss("probit", "z"),
    model_pb2.LOSS_POISSON: Loss("Poisson", "z", "rate ratios"),
    model_pb2.LOSS_QUASIPOISSON: Loss("quasi-Poisson", "t", "rate ratios"),
    model_pb2.LOSS_NEGATIVE_BINOMIAL: Loss("negative binomial", "z", "rate ratios"),
    model_pb2.LOSS_GAMMA: Loss("gamma", "t", "ratios of means"),
    model_pb2.LOSS_TWEEDIE: Loss("Tweedie, power {:g}", "t", "ratios of means"),
}


@np.errstate(over="ignore")
def exponentiated(summary: summary_pb2.Summary) -> list[summary_pb2.Coefficient]:
    """Each coefficient and the ends of its interval as ratios. The test of 0 is that of a ratio of 1."""

    def ratio(c: summary_pb2.Coefficient) -> summary_pb2.Coefficient:
        ends = {field: np.exp(getattr(c, field)) for field in ("estimate", "lower", "upper") if c.HasField(field)}
        return summary_pb2.Coefficient(name=c.name, p_value=c.p_value if c.HasField("p_value") else None, **ends)

    return [ratio(c) for c in summary.coefficients]
