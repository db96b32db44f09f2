package plot

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func isBinomial(loss pb.Loss) bool {
	return loss == pb.Loss_LOSS_LOGISTIC || loss == pb.Loss_LOSS_PROBIT
}

// hasLink reports whether a loss is one of glm's families, whose mean is not the linear predictor.
func hasLink(loss pb.Loss) bool {
	switch loss {
	case pb.Loss_LOSS_UNSPECIFIED, pb.Loss_LOSS_SQUARED, pb.Loss_LOSS_HUBER, pb.Loss_LOSS_QUANTILE:
		return false
	}
	return true
}

// link returns the linear predictor of a mean.
func link(loss pb.Loss, mean float64) float64 {
	switch {
	case !hasLink(loss) || math.IsNaN(mean):
		return mean
	case loss == pb.Loss_LOSS_LOGISTIC:
		return math.Log(mean / (1 - mean))
	case loss == pb.Loss_LOSS_PROBIT:
		return distuv.UnitNormal.Quantile(max(0, min(mean, 1)))
	}
	return math.Log(mean)
}

// variance is a family's at a mean, but for the dispersion. parameter is the summary's.
func variance(loss pb.Loss, parameter, mean float64) float64 {
	switch loss {
	case pb.Loss_LOSS_LOGISTIC, pb.Loss_LOSS_PROBIT:
		return mean * (1 - mean)
	case pb.Loss_LOSS_POISSON, pb.Loss_LOSS_QUASIPOISSON:
		return mean
	case pb.Loss_LOSS_NEGATIVE_BINOMIAL:
		return mean + mean*mean/parameter
	case pb.Loss_LOSS_GAMMA:
		return mean * mean
	case pb.Loss_LOSS_TWEEDIE:
		return math.Pow(mean, parameter)
	}
	return 1
}

// linkScale says what a coefficient adds to.
func linkScale(loss pb.Loss, response string) string {
	switch {
	case !hasLink(loss):
		return response
	case loss == pb.Loss_LOSS_LOGISTIC:
		return "the log odds"
	case loss == pb.Loss_LOSS_PROBIT:
		return "the probit"
	}
	return "the log of the mean"
}
