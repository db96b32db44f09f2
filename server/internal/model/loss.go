package model

import (
	"cmp"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
)

// solverLoss returns nil for the squared loss.
func solverLoss(spec *gramianv1.ModelSpec) (design.Loss, error) {
	loss := spec.GetLoss()
	switch {
	case spec.HuberK != nil && loss != gramianv1.Loss_LOSS_HUBER:
		return nil, Errorf(BadSpec, "huber_k needs the Huber loss").Naming("huber_k")
	case spec.Quantile != nil && loss != gramianv1.Loss_LOSS_QUANTILE:
		return nil, Errorf(BadSpec, "quantile needs the quantile loss")
	case spec.TweediePower != nil && loss != gramianv1.Loss_LOSS_TWEEDIE:
		return nil, Errorf(BadSpec, "tweedie_power needs the Tweedie loss").Naming("tweedie_power")
	case spec.HuberK != nil && spec.GetHuberK() == 0: // the solver would take it for the default
		return nil, Errorf(BadSpec, "huber_k must be positive, such as 1.345, not 0").Naming("huber_k")
	case spec.Quantile != nil && spec.GetQuantile() == 0:
		return nil, Errorf(BadSpec, "quantile must be between 0 and 1, such as 0.9, not 0")
	case spec.TweediePower != nil && spec.GetTweediePower() == 0:
		return nil, Errorf(BadSpec, "tweedie_power must be from 1 to 2, such as 1.5, not 0").Naming("tweedie_power")
	}
	switch loss {
	case gramianv1.Loss_LOSS_HUBER:
		return multipass.Huber{K: spec.GetHuberK()}, nil
	case gramianv1.Loss_LOSS_QUANTILE:
		return multipass.Quantile{Tau: spec.GetQuantile()}, nil
	case gramianv1.Loss_LOSS_LOGISTIC:
		return multipass.Logistic{}, nil
	case gramianv1.Loss_LOSS_POISSON:
		return multipass.Poisson{}, nil
	case gramianv1.Loss_LOSS_QUASIPOISSON:
		return multipass.QuasiPoisson{}, nil
	case gramianv1.Loss_LOSS_NEGATIVE_BINOMIAL:
		return multipass.NegativeBinomial{}, nil
	case gramianv1.Loss_LOSS_GAMMA:
		return multipass.Gamma{}, nil
	case gramianv1.Loss_LOSS_TWEEDIE:
		return multipass.Tweedie{Power: spec.GetTweediePower()}, nil
	case gramianv1.Loss_LOSS_PROBIT:
		return multipass.Probit{}, nil
	}
	return nil, CheckEnum("loss", loss)
}

// Loss returns the model's, and its parameter if it has one.
func (d *Definition) Loss() (loss gramianv1.Loss, parameter *float64) {
	if l, ok := d.Design.Spec().Loss.(interface{ Parameter() float64 }); ok {
		parameter = new(l.Parameter())
	}
	return cmp.Or(d.Spec.GetLoss(), gramianv1.Loss_LOSS_SQUARED), parameter
}
