package reml

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Model is what to fit. A direction is a combination of the Gram matrix's columns.
type Model struct {
	// Gram has the columns with coefficients, and then the response.
	Gram linalg.Symmetric
	// Free are the directions without a penalty, and are orthonormal.
	Free [][]dd.Float
	// Smooths have directions whose coefficients are independent, with one variance for each smooth.
	Smooths [][][]dd.Float
	// Sums and Uncorrelated describe the random terms.
	Sums         *Sums
	Uncorrelated []bool
	// DF is the observations, less the coefficients that have no penalty.
	DF float64
	// Scale is the residual variance, or 0 if that is to be estimated too.
	Scale float64
	// MostColumns bounds those of the border, and of a block.
	MostColumns int
}

// Problem is a model in coordinates where float64 is enough. It never changes.
type Problem struct {
	df         float64
	knownScale bool
	terms      []term // the random ones, and then the smooths
	random     int
	parameters int

	// The border's columns are those of the directions, which are first the free ones, and then the levels of some terms.
	directions [][]dd.Float
	free       int
	border     int
	// response is what the free directions leave of it, over unit.
	response []dd.Float
	unit     float64
	// within is the Gram matrix of what the blocks would leave of the border and the response, if they had no penalty.
	within matrix
	blocks
}

// A term has the same covariance matrix for each of its levels. A smooth has a level for each direction.
type term struct {
	width, levels int
	entries       []entry
	// basis has its columns, as combinations of those that were summed, and coordinates undoes that.
	// An average level has an identity for its Gram matrix.
	basis, coordinates [][]dd.Float
	summed             int // where the latter start in a cell's Gram matrix

	inBlocks bool
	first    int     // its first column in the border
	places   []int32 // or the first of each level, among those of all the blocks
}

// New fails with a *Failure if the terms have too many levels. Reserve is told the memory that a search will take.
func New(ctx context.Context, m Model, reserve func(bytes int64) error) (*Problem, error) {
	p := &Problem{df: m.DF, knownScale: m.Scale > 0, random: len(m.Sums.Terms), free: len(m.Free), unit: math.Sqrt(m.Scale)}
	p.directions = append(p.directions, m.Free...)
	if err := p.addRandomTerms(ctx, m); err != nil {
		return nil, err
	}
	for _, directions := range m.Smooths {
		p.addSmooth(m, directions)
	}
	p.setResponse(m)
	if !(p.unit > 0 && p.unit < math.Inf(1)) {
		return nil, &Failure{Cause: NoResidual}
	}
	arranged, err := p.arrange(m)
	if err != nil {
		return nil, err
	}
	if err := reserve(p.searchBytes()); err != nil {
		return nil, err
	}
	return p, p.eliminate(ctx, m, arranged)
}

func (p *Problem) addTerm(t term, uncorrelated bool) {
	t.width = len(t.basis)
	for i := range t.width {
		for j := range i + 1 {
			if i == j || !uncorrelated {
				t.entries = append(t.entries, entry{p.parameters, i, j})
				p.parameters++
			}
		}
	}
	p.terms = append(p.terms, t)
}

func (p *Problem) addRandomTerms(ctx context.Context, m Model) error {
	total, gramOf := linalg.NewSymmetric(m.Sums.Width()), m.Sums.grams()
	for cell := range m.Sums.cells() {
		linalg.AddScaled(total.Data, dd.New(1), gramOf(cell).Data)
	}
	summed := 0
	for k, sums := range m.Sums.Terms {
		average := linalg.NewSymmetric(sums.Width)
		for i := range sums.Width {
			for j := range i + 1 {
				if i == j || !m.Uncorrelated[k] {
					average.Set(i, j, total.At(summed+i, summed+j).Scale(1/float64(sums.Levels)))
				}
			}
		}
		factor, err := linalg.Factorize(ctx, average, average.Norms())
		if err != nil {
			return err
		}
		p.addTerm(term{levels: sums.Levels, basis: factor.Basis, coordinates: factor.Coordinates, summed: summed}, m.Uncorrelated[k])
		summed += sums.Width
	}
	return nil
}

// addSmooth scales it so that a variance of 1 leaves it about half of its degrees of freedom.
func (p *Problem) addSmooth(m Model, directions [][]dd.Float) {
	first := len(p.directions)
	var norms []float64
	for _, direction := range directions {
		left, norm := m.residual(direction)
		p.directions = append(p.directions, left)
		if norm > 0 {
			norms = append(norms, norm)
		}
	}
	t := term{first: first, levels: len(directions), coordinates: [][]dd.Float{nil}}
	scale := dd.Float{} // the rows tell nothing of it, so it is a straight line
	if len(norms) > 0 {
		typical := stat.GeometricMean(norms, nil)
		scale = dd.New(1 / typical)
		t.basis, t.coordinates[0] = [][]dd.Float{{scale}}, []dd.Float{dd.New(typical)}
	}
	for j := first; j < len(p.directions); j++ {
		p.directions[j] = linalg.Scaled(p.directions[j], scale)
	}
	p.addTerm(t, false)
}

func (p *Problem) setResponse(m Model) {
	response := make([]dd.Float, m.Gram.N)
	response[m.Gram.N-1] = dd.New(1)
	left, norm := m.residual(response)
	if !p.knownScale {
		p.unit = norm / math.Sqrt(p.df)
	}
	p.response = linalg.Scaled(left, dd.New(1).Div(dd.New(p.unit)))
}

// residual returns what the free directions leave of another, and its norm, or 0 if that is only rounding.
func (m Model) residual(direction []dd.Float) (left []dd.Float, norm float64) {
	left = make([]dd.Float, max(len(direction), m.Gram.N-1))
	copy(left, direction)
	products := m.Gram.Times(direction)
	for _, free := range m.Free {
		linalg.AddScaled(left, linalg.Dot(free, products).Neg(), free)
	}
	size := 0.0
	for j, x := range direction {
		size += math.Abs(x.Hi) * math.Sqrt(math.Abs(m.Gram.At(j, j).Hi))
	}
	norm = math.Sqrt(m.Gram.Quadratic(left).Hi)
	if !(norm > 1e-14*size) {
		return left, 0
	}
	return left, norm
}

// borderEntries lists the places in the border of every parameter that has any.
func (p *Problem) borderEntries() (entries []entry) {
	for _, t := range p.terms {
		if !t.inBlocks {
			entries = t.appendEntries(entries, t.first, t.levels)
		}
	}
	return entries
}

// appendEntries appends those of some levels whose columns are together.
func (t *term) appendEntries(entries []entry, first, levels int) []entry {
	for level := range levels {
		at := first + level*t.width
		for _, e := range t.entries {
			entries = append(entries, entry{e.parameter, at + e.i, at + e.j})
		}
	}
	return entries
}

// searchBytes estimates the memory of the border's matrices.
func (p *Problem) searchBytes() int64 {
	matrices := 8
	for _, t := range p.terms {
		if t.inBlocks {
			matrices += len(t.entries)
		}
	}
	return 8 * int64(matrices) * int64(p.border) * int64(p.border)
}
