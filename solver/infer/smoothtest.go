package infer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dist"
)

// testSmooth is Wood's (2013) test that a smooth is 0. Its Wald statistic is of the smooth's values in the rows, along
// as many of their principal components as it has degrees of freedom: the penalty has flattened the others.
func (s *summariser) testSmooth(i int) (referenceDF, f, p float64) {
	e, nan := s.estimate, math.NaN()
	rank := e.Mixed.AlternativeEDF[len(e.Model.Random)+i] + s.lineDF(i)
	if !s.errors.known() {
		return nan, nan, nan
	}
	if rank < leastDF { // the estimate is 0, and cannot vary
		return 0, 0, 1
	}
	scores := s.principalScores(i)
	if len(scores) == 0 {
		return nan, nan, nan
	}
	rank = min(max(rank, 1), float64(len(scores)))
	whole, fraction := int(rank), rank-math.Floor(rank)
	squares, crossed := floats.Dot(scores[:whole], scores[:whole]), 0.0
	if fraction > 0 {
		squares += fraction * scores[whole] * scores[whole]
		crossed = math.Sqrt(2*fraction*(1-fraction)) * scores[whole-1] * scores[whole]
	}
	// A component has no sign of its own, so the p-value is the mean of those under both.
	f, other := (squares+crossed)/rank, (squares-crossed)/rank
	return rank, f, (dist.FractionalFPValue(f, rank, s.errors.df) + dist.FractionalFPValue(other, rank, s.errors.df)) / 2
}

// lineDF is 1 for a smooth's straight line, or 0 if other terms have that.
func (s *summariser) lineDF(i int) float64 {
	if _, to := s.estimate.SmoothColumns(i); slices.Contains(s.estimate.Aliased, to-1) {
		return 0
	}
	return 1
}

// principalScores returns the components of a smooth's values, each over its standard error, from the most variable
// to the last that is more than rounding.
func (s *summariser) principalScores(i int) (scores []float64) {
	const rounding = 1e-14
	root := s.smoothRoot(i)
	if root == nil {
		return nil
	}
	coefficients, covariance := s.smoothPosterior(i)
	var values, signs mat.VecDense
	values.MulVec(root, coefficients)
	signs.MulVec(root, s.firstCardinalColumn(i))
	covariance.Product(root, mat.DenseCopyOf(covariance), root.T())
	variances, components := eigenOf(covariance)
	for j := len(variances) - 1; j >= 0 && variances[j] > rounding*variances[len(variances)-1]; j-- {
		component := components.ColView(j)
		scores = append(scores, mat.Dot(component, &values)/math.Copysign(math.Sqrt(variances[j]), mat.Dot(component, &signs)))
	}
	return scores
}

// eigenOf returns a symmetric matrix's values, ascending, or none if it fails.
func eigenOf(m *mat.Dense) (values []float64, vectors *mat.Dense) {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.RawMatrix().Rows, m.RawMatrix().Data), true) {
		return nil, nil
	}
	vectors = new(mat.Dense)
	eigen.VectorsTo(vectors)
	return eigen.Values(nil), vectors
}

// smoothRoot returns R such that R'R is the Gram matrix of a smooth's centred columns, apart from a line that other terms have.
// An absorbed effect is not in it either.
func (s *summariser) smoothRoot(i int) mat.Matrix {
	e := s.estimate
	from, to := e.SmoothColumns(i)
	gram, means := mat.NewDense(to-from, to-from, nil), e.SmoothMeans(i)
	centred := func(j, column int) dd.Float { return e.Gram.At(from+j, column).Sub(means[j].Mul(e.Gram.At(0, column))) }
	gram.Apply(func(j, k int, _ float64) float64 { return centred(j, from+k).Sub(means[k].Mul(centred(j, 0))).Hi }, gram)
	if s.lineDF(i) == 0 {
		line, products := mat.NewVecDense(to-from, e.Model.Smooths[i].Shape().Line), new(mat.VecDense)
		if products.MulVec(gram, line); mat.Dot(line, products) > 0 {
			gram.RankOne(gram, -1/mat.Dot(line, products), products, products)
		}
	}
	values, vectors := eigenOf(gram)
	if values == nil {
		return nil
	}
	vectors.Apply(func(_, k int, x float64) float64 { return x * math.Sqrt(max(values[k], 0)) }, vectors)
	return vectors.T()
}

// smoothPosterior returns a smooth's coefficients, and their Bayesian covariance.
func (s *summariser) smoothPosterior(i int) (coefficients *mat.VecDense, covariance *mat.Dense) {
	from, to := s.estimate.SmoothColumns(i)
	coefficients, covariance = mat.NewVecDense(to-from, nil), new(mat.Dense)
	loadings, products := mat.NewDense(to-from, len(s.inverse), nil), mat.NewDense(to-from, len(s.inverse), nil)
	for j := range to - from {
		weights := make([]dd.Float, len(s.estimate.Columns))
		weights[from+j] = dd.New(1)
		c := s.weigh(weights, dd.Float{})
		coefficients.SetVec(j, c.value.Hi)
		loadings.SetRow(j, c.rounded())
		products.SetRow(j, s.errors.times(c.rounded()))
	}
	covariance.Mul(loadings, products.T())
	return coefficients, covariance
}

// firstCardinalColumn returns, as a combination of a smooth's columns, the first of mgcv's, which gives the
// components the signs that they have there. Those columns are the splines that are 1 at one knot and 0 at
// the others, after the Householder reflection that leaves only the first of them with a mean, and without that one.
func (s *summariser) firstCardinalColumn(i int) mat.Vector {
	term, means := &s.estimate.Model.Smooths[i], s.estimate.SmoothMeans(i)
	columns, knots := term.ColumnsAt(term.Knots()), len(term.Knots())
	centred := mat.NewDense(knots, knots-1, nil)
	centred.Apply(func(knot, j int, _ float64) float64 { return columns[j][knot] - means[j].Hi }, centred)
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(centred)
	qr.QTo(&q)
	v := mat.Col(nil, knots-1, &q) // the cardinal splines' means, but for a factor
	v[0] += math.Copysign(1, v[0])
	floats.Scale(-v[1]/math.Abs(v[0]), v)
	v[1]++
	combination := mat.NewVecDense(knots-1, nil)
	_ = qr.SolveVecTo(combination, false, mat.NewVecDense(knots, v)) // any signs will do
	return combination
}
