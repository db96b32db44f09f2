package report

import (
	"cmp"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// lossWords is how a loss is spoken of.
type lossWords struct {
	name      string // "" for least squares
	parameter string // what goes between the name and a parameter that the user chooses
	ratio     string // what an exponentiated slope is, under a log or logit link
	normal    bool   // there is no scale to estimate, so the tests are z
	estimates string // the field that it estimates beside the coefficients
}

const dispersion, theta = "dispersion", "theta"

var losses = map[pb.Loss]lossWords{
	pb.Loss_LOSS_HUBER:             {name: "Huber", parameter: ", k = "},
	pb.Loss_LOSS_QUANTILE:          {name: "quantile", parameter: " "},
	pb.Loss_LOSS_LOGISTIC:          {name: "logistic", ratio: "odds ratios", normal: true},
	pb.Loss_LOSS_PROBIT:            {name: "probit", normal: true},
	pb.Loss_LOSS_POISSON:           {name: "Poisson", ratio: "rate ratios", normal: true},
	pb.Loss_LOSS_QUASIPOISSON:      {name: "quasi-Poisson", ratio: "rate ratios", estimates: dispersion},
	pb.Loss_LOSS_NEGATIVE_BINOMIAL: {name: "negative binomial", ratio: "rate ratios", normal: true, estimates: theta},
	pb.Loss_LOSS_GAMMA:             {name: "gamma", ratio: "ratios of means", estimates: dispersion},
	pb.Loss_LOSS_TWEEDIE:           {name: "Tweedie", parameter: ", power ", ratio: "ratios of means", estimates: dispersion},
}

// lossName returns "" for least squares.
func lossName(loss pb.Loss, parameter *float64) string {
	words := losses[loss]
	if parameter == nil || words.parameter == "" {
		return words.name
	}
	return words.name + words.parameter + Exact(*parameter)
}

// LossWord spells a loss as its flag does.
func LossWord(loss pb.Loss) string { return enumWord(cmp.Or(loss, pb.Loss_LOSS_SQUARED), "LOSS_") }

// statisticName returns the letter of a fit's tests.
func statisticName(s *pb.Summary) string {
	if losses[s.Loss].normal {
		return "z"
	}
	return "t"
}

// HasRatios reports whether a loss has the log or the logit link, under which exponentiated slopes are ratios.
func HasRatios(loss pb.Loss) bool { return losses[loss].ratio != "" }

// ValidationError names what cross-validation measures under a loss.
func ValidationError(loss pb.Loss) string {
	switch loss {
	case pb.Loss_LOSS_UNSPECIFIED, pb.Loss_LOSS_SQUARED:
		return "mean squared error"
	case pb.Loss_LOSS_HUBER:
		return "mean absolute error"
	case pb.Loss_LOSS_QUANTILE:
		return "mean doubled pinball loss"
	}
	return "mean deviance"
}

// Ratios names a loss's exponentiated coefficients, as in "odds ratios".
func Ratios(loss pb.Loss) string { return losses[loss].ratio }
