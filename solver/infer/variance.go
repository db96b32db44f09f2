package infer

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/vec"
)

// variance is the covariance of the response's coordinates in the factor's
// orthonormal basis, where it is well conditioned and float64 is enough. Every
// estimate is a combination of those coordinates, by its loadings.
type variance interface {
	// stdError is NaN for an estimate whose variance is all rounding.
	stdError(loadings []float64) float64
	times(loadings []float64) []float64
	// from is the variance of the coordinates from the k-th on.
	from(k int) variance
	// along is that of the coordinates along orthonormal directions, by rows.
	along(directions *mat.Dense) variance
	// wald returns z'V⁻¹z, or NaN if V is singular.
	wald(z []float64) float64
}

// underflows reports whether a sum of squares may have lost some.
func underflows(squares float64) bool { return squares < 1e-280 }

// norm returns a vector's length. It pays for the care of floats.Norm only where squares would leave the range.
func norm(u []float64) float64 {
	if squares := floats.Dot(u, u); !underflows(squares) && vec.Finite(squares) {
		return math.Sqrt(squares)
	}
	return floats.Norm(u, 2)
}

// hypot is norm for two numbers.
func hypot(x, y float64) float64 {
	if squares := x*x + y*y; !underflows(squares) && vec.Finite(squares) {
		return math.Sqrt(squares)
	}
	return math.Hypot(x, y)
}

// spherical is σ, for a variance of σ² times the identity.
type spherical float64

func (s spherical) stdError(u []float64) float64 { return float64(s) * norm(u) }
func (s spherical) from(int) variance            { return s }
func (s spherical) along(*mat.Dense) variance    { return s }
func (s spherical) wald(z []float64) float64     { return math.Pow(floats.Norm(z, 2)/float64(s), 2) }

func (s spherical) times(u []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(u)), float64(s*s), u)
}

// sandwich is a variance of any shape.
type sandwich struct {
	matrix *mat.SymDense
	noise  float64 // the standard error that rounding alone could give a coordinate
}

func (s sandwich) stdError(u []float64) float64 {
	length := norm(u)
	if length == 0 {
		return 0
	}
	direction, squares := floats.ScaleTo(make([]float64, len(u)), 1/length, u), 0.0
	upper := s.matrix.RawSymmetric()
	for k, x := range direction {
		row := upper.Data[k*upper.Stride:][k:len(u)]
		squares += x * (2*floats.Dot(row, direction[k:]) - x*row[0])
	}
	spread := math.Sqrt(squares)
	if !(spread > s.noiseAlong(direction)) {
		return math.NaN() // it would pass any test
	}
	return length * spread
}

// noiseAlong is the standard error that rounding alone could give a combination. It
// allows for what cancellation can leave of the entries that the combination meets.
func (s sandwich) noiseAlong(combination []float64) float64 {
	upper, size := s.matrix.RawSymmetric(), 0.0
	for k, x := range combination {
		size += math.Abs(x) * math.Sqrt(math.Abs(upper.Data[k*upper.Stride+k]))
	}
	return max(1e-7*size, s.noise*norm(combination))
}

func (s sandwich) times(u []float64) []float64 {
	product := make([]float64, len(u))
	mat.NewVecDense(len(u), product).MulVec(s.matrix, mat.NewVecDense(len(u), u))
	return product
}

func (s sandwich) from(k int) variance {
	return sandwich{s.matrix.SliceSym(k, s.matrix.SymmetricDim()).(*mat.SymDense), s.noise}
}

func (s sandwich) along(directions *mat.Dense) variance {
	var product mat.Dense
	product.Product(directions, s.matrix, directions.T())
	q, _ := product.Dims()
	restricted := sandwich{matrix: mat.NewSymDense(q, product.RawMatrix().Data)}
	for i := range q {
		restricted.noise = max(restricted.noise, s.noiseAlong(directions.RawRowView(i)))
	}
	return restricted
}

func (s sandwich) wald(z []float64) float64 {
	// Correlations tell a singular matrix from one whose variances lie far apart.
	spreads, correlations := make([]float64, len(z)), mat.NewSymDense(len(z), nil)
	for k := range z {
		spreads[k] = math.Sqrt(s.matrix.At(k, k))
		for l := range k + 1 {
			correlations.SetSym(k, l, s.matrix.At(k, l)/spreads[k]/spreads[l])
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(correlations) || !(factor.Cond() < 1e12) {
		return math.NaN()
	}
	var inverse mat.TriDense
	if err := inverse.InverseTri(factor.RawU()); err != nil {
		return math.NaN()
	}
	// Each column gives a combination that is independent of the others, with a standard error of 1.
	statistic, combination := 0.0, make([]float64, len(z))
	for k := range z {
		floats.Div(mat.Col(combination, k, &inverse), spreads)
		if !(s.noiseAlong(combination) < 1) {
			return math.NaN()
		}
		statistic += math.Pow(floats.Dot(combination, z), 2)
	}
	return statistic
}
