package solver_test

import "cmp"

// refusal says why the engine must refuse a cell, or is "" if it must answer.
func (c cell) refusal() string { return cmp.Or(refusedByMathematics(c), notYet(c)) }

func refusedByMathematics(c cell) string {
	switch {
	case c.has(penalised) && c.has(robust):
		return "a penalised fit has no standard errors"
	case c.has(standardized) && !c.has(penalised):
		return "standardize scales a penalty, and there is none"
	}
	return ""
}

// notYet lists the cells that the oracle answers and the engine does not.
func notYet(c cell) string {
	// Stored sums tell only the labels of the partition apart.
	beyondThePartition := c.has(twoEffects|twoWays) || c.has(oneEffect|oneWay) && !c.has(partitioned)
	switch {
	case c.has(otherLoss) && c.has(absorbed):
		return "only least squares absorbs effects"
	case c.has(otherLoss) && c.has(lasso|elasticNet):
		return "only least squares has the lasso"
	case c.has(otherLoss) && c.has(standardized):
		return "only least squares standardizes"
	case c.has(otherLoss) && c.has(subModel):
		return "only least squares has sub-models"
	case c.has(otherLoss) && c.has(timed):
		return "only least squares has a time"
	case c.has(huber|quantile) && c.has(ridge):
		return "Huber and quantile fits have no ridge"
	case c.has(huber|quantile) && c.has(hc|clustered):
		return "Huber and quantile fits have only classical errors"
	case c.has(huber|quantile) && c.has(partitioned):
		return "Huber and quantile fits have no partition"
	case beyondThePartition && c.has(timed):
		return "effects and clusters beyond the partition have no time"
	case beyondThePartition && c.has(clustered) && c.has(subModel):
		return "a sub-model has no effects or clusters beyond the partition under clustered errors"
	case c.has(decay) && c.has(absorbed):
		return "effects do not decay"
	case c.has(decay) && c.has(hc):
		return "HC errors do not decay"
	}
	return ""
}

// errorsNotYet reports whether the engine gives a cell's estimates, but a note in place of their errors.
func errorsNotYet(c cell) bool { return c.has(twoEffects) && c.has(hc2|hc3) && c.has(subModel) }
