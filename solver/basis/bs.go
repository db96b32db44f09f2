package basis

import "fmt"

// maxDegree bounds the work per row, which grows with the degree's square.
const maxDegree = 20

var bsFactory = Factory{Params: []string{"df", "knots", "degree", "intercept", "Boundary.knots"}, New: newBSpline}

// bSpline has the columns of R's splines::bs.
type bSpline struct {
	labels
	knots
	dropped int
}

func newBSpline(c *Call) (Basis, error) {
	degree, drop := c.CountOr("degree", 3), dropped(c)
	if degree > maxDegree {
		return nil, fmt.Errorf("degree must be at most %d", maxDegree)
	}
	k, err := readKnots(c, degree, degree+1-drop)
	if err != nil {
		return nil, err
	}
	return bSpline{numbered(k.splines() - drop), k, drop}, nil
}

func (b bSpline) Expand(x []float64, columns [][]float64) {
	for _, column := range columns {
		clear(column[:len(x)])
	}
	var values [maxDegree + 1]float64
	for i, v := range x {
		first := b.eval(values[:], v, 0) - b.dropped
		for r, value := range values[:b.degree+1] {
			if first+r >= 0 {
				columns[first+r][i] = value
			}
		}
	}
}
