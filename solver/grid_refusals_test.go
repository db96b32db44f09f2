package solver_test

// refusal says why a cell has no answer, or is "".
func (c cell) refusal() string {
	switch {
	case c.has(penalised) && c.has(robust):
		return "a penalised fit has no standard errors"
	case c.has(standardized) && !c.has(penalised):
		return "standardize scales a penalty, and there is none"
	case c.has(quantile) && c.has(ridge|elasticNet):
		return "a squared norm makes it no linear program"
	case c.has(quantile) && c.has(absorbed):
		return "a linear program has no projection to absorb by"
	}
	return ""
}
