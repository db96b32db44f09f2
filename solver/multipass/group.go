package multipass

import (
	"context"
	"errors"
	"math"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// group is one group's rows, as the fit of a frozen design sees them. Its System is their
// plain sum, without any separated rows, whose centred columns all coefficients here are for.
type group struct {
	*estimate.System
	ctx     context.Context
	options infer.Options
	parts   estimate.Selection
	found   infer.Findings
	mu      sync.Mutex // for what a pass's visits add up

	escapes  [][]dd.Float // the rows that these separate are in no pass
	escaping []string     // the terms that they move

	resume func() (*pass, bool)
	yield  func(*pass) bool
	wanted *pass
	err    error
}

// pass is what a group wants of the next one.
type pass struct {
	visit func(*block) // is called from any goroutine
	sums  bool         // visit fills in the working weights and response, for total
	thin  int          // as in sum.Reweighing
	total *sum.Sum
}

func newGroup(ctx context.Context, d *design.Design, parts sum.Parts, o infer.Options) (*group, error) {
	selected, err := o.Steps(d).Select(d, parts)
	if err != nil {
		return nil, err
	}
	system, err := estimate.NewSystem(ctx, d, d.Model, selected)
	if system == nil {
		return nil, err
	}
	g := &group{System: system, ctx: ctx, options: o, parts: selected}
	return g, g.fail(err)
}

// systemTriangles is what a system takes: its Gram matrix, and two for its factor.
const systemTriangles = 3

// triangleBytes is the size of a triangle of double-doubles for all the columns.
func (g *group) triangleBytes() int64 { return 17 * int64(g.Gram.N) * int64(g.Gram.N) / 2 }

// forgetBasis lets go of most of the plain factor, for a fit that solves only other systems.
func (g *group) forgetBasis() { g.Factor = g.Factor.Relations() }

func (g *group) grouped() bool   { return len(g.Design.Spec().GroupBy) > 0 }
func (g *group) frequency() bool { return g.Design.Spec().FrequencyWeights }

var errAbandoned = errors.New("the fit was abandoned")

// visit makes a pass, over one row in thin.
func (g *group) visit(thin int, visit func(*block)) error {
	if !g.yield(&pass{visit: visit, thin: thin}) {
		return errAbandoned
	}
	return nil
}

// resum makes a pass, and returns the sum of the rows under the working weights
// and response that visit gives them.
func (g *group) resum(thin int, visit func(*block)) (*sum.Sum, error) {
	p := &pass{visit: visit, sums: true, thin: thin}
	if !g.yield(p) {
		return nil, errAbandoned
	}
	return p.total, nil
}

// reweigh is resum for that sum's system.
func (g *group) reweigh(visit func(*block)) (*estimate.System, error) {
	total, err := g.resum(1, visit)
	if err != nil {
		return nil, err
	}
	return g.Reweighed(g.ctx, total)
}

// add adds a visit's part of a total. Its order hardly moves a double-double.
func (g *group) add(total *dd.Float, part float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	*total = total.Add(dd.New(part))
}

// block is some of a group's rows in a pass.
type block struct {
	estimate.Block
	frame   *design.Frame
	centre  float64
	y       []float64 // the response
	target  []float64 // the response less its offset
	offsets []float64 // nil means 0
	weights []float64 // nil means 1
	trials  []float64 // of a response of successes and failures; they multiply the weights

	workingWeights, workingResponse []float64
}

func (g *group) block(f *design.Frame, r design.Run, weights, response []float64) *block {
	scaled := func(column []float64) []float64 { return g.ScaledColumn(g.Design.Response(), r.Slice(column), f) }
	return &block{
		Block: g.Block(f, r), frame: f, centre: g.ResponseCentre(),
		y: scaled(f.Response), target: scaled(f.Values[g.Design.Response()][0]), offsets: r.Slice(f.Offset), weights: r.Slice(f.Weights),
		trials: r.Slice(f.Trials()), workingWeights: weights, workingResponse: response,
	}
}

// weight is that of a row's loss.
func (b *block) weight(i int) float64 {
	if b.trials != nil {
		return b.givenWeight(i) * b.trials[i]
	}
	return b.givenWeight(i)
}

// givenWeight is a row's value in the column of weights.
func (b *block) givenWeight(i int) float64 {
	if b.weights == nil {
		return 1
	}
	return b.weights[i]
}

// precision is a row's weight, without any frequency.
func (g *group) precision(b *block, i int) float64 {
	switch {
	case !g.frequency():
		return b.weight(i)
	case b.trials != nil:
		return b.trials[i]
	}
	return 1
}

func (b *block) offset(i int) float64 {
	if b.offsets == nil {
		return 0
	}
	return b.offsets[i]
}

func (b *block) floats() []float64 { return b.frame.Scratch.Floats(b.Rows) }

// times returns each row's product with w, which leaves out the response's centre.
func (b *block) times(w []float64) []float64 {
	products := b.floats()
	b.Times(products, w)
	return products
}

func (b *block) residuals(w []float64) []float64 {
	r := b.times(w)
	for i := range r {
		r[i] = (b.target[i] - b.centre) - r[i]
	}
	return r
}

// leastWeight keeps a working weight positive, and is too small to move a fit.
const leastWeight = 1e-30

func rounded(w []dd.Float) []float64 { return linalg.Rounded(w, len(w)) }

func difference(a, b []dd.Float) []dd.Float {
	d := linalg.Scaled(b, dd.New(-1))
	linalg.AddScaled(d, dd.New(1), a)
	return d
}

// length returns the norm of a combination of a system's columns, as if the
// rows' own weights had a mean of 1.
func (g *group) length(s *estimate.System, w []dd.Float) float64 {
	return math.Sqrt(math.Abs(s.Gram.Quadratic(w).Hi) * g.N / g.Weight)
}

// noise bounds the length of what rounding adds to the fitted values of w.
func (g *group) noise(s *estimate.System, w []dd.Float) float64 {
	norms := s.Gram.Norms()
	size := math.Abs(g.ResponseCentre()) * math.Sqrt(s.Weight)
	for j, x := range w {
		size += math.Abs(x.Hi) * norms[j]
	}
	return 1e-15 * size * math.Sqrt(g.N/g.Weight)
}

// newFit starts the findings of some coefficients.
func (g *group) newFit(w []dd.Float, iterations int) *infer.LossFit {
	nan := math.NaN()
	return &infer.LossFit{
		Centred: w, Coefficients: g.Report(w), Iterations: iterations, Covariances: map[string][]float64{},
		Scale: nan, Deviance: nan, NullDeviance: nan, LogLikelihood: nan,
	}
}
