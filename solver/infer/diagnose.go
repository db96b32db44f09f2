package infer

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
)

// Diagnosis is a second pass over fitted rows. It is not safe for concurrent use.
type Diagnosis struct {
	plan *plan.Plan
	fits Fits
	// unmatchedRows counts the rows that their group's fit cannot have had.
	unmatchedRows int64

	mu     sync.Mutex
	passes map[string]*diagnosed // by group
}

// Residuals holds the diagnostics of a table's rows, as R defines them. Under
// frequency weights they are those of one of the rows that a row stands for.
// An undefined value is NaN.
type Residuals struct {
	Fitted         []float64
	Residuals      []float64 // the response minus the fitted value, unweighted and on the response's scale
	Leverages      []float64
	LOOResiduals   []float64 // of least-squares fits that each leave the row out
	Standardized   []float64 // R's rstandard
	Studentized    []float64 // R's rstudent
	CooksDistances []float64
	Problems       []Problem
}

// diagnosed is what one group's rows add up to.
type diagnosed struct {
	fit *Fit

	// For HC errors. check is the Gram matrix of the fit's basis and of the deviance
	// residuals. For the fitted rows it is the identity, and the deviance.
	rows        int64
	meat, check linalg.Symmetric
	saturated   bool // a row has a leverage of 1, so there is no meat
}

// Diagnose starts a second pass. The fits must have been solved under the same
// options, but for an HC covariance, which this pass then gives them. The caller
// may add to the fits until their rows come.
func Diagnose(d *design.Design, o plan.Options, fits Fits) (*Diagnosis, error) {
	p, err := plan.New(d, o)
	if err != nil {
		return nil, err
	}
	if err := p.CheckDiagnose(); err != nil {
		return nil, err
	}
	return &Diagnosis{plan: p, fits: fits, passes: map[string]*diagnosed{}}, nil
}

// Diagnose diagnoses rows with this fit alone.
func (f *Fit) Diagnose(ctx context.Context, t design.Table) (*Residuals, error) {
	o := f.plan.Options
	o.Covariance, o.Lags = covariance.Classical, nil // residuals do not depend on it
	g, err := Diagnose(f.estimate.Design, o, f.Only())
	if err != nil {
		return nil, err
	}
	return g.Add(ctx, t)
}

// Add diagnoses the rows of one table. It needs every column that was summed,
// even for a sub-model, since they decide which rows were fitted.
func (g *Diagnosis) Add(ctx context.Context, t design.Table) (*Residuals, error) {
	table, err := newGroupedTable(g.plan.Design, g.plan.Design.Summing.Listing(g.plan.Model.Response), t)
	if err != nil {
		return nil, err
	}
	n, rows := table.table.Rows, table.choose(table.groups)
	out := &Residuals{nans(n), nans(n), nans(n), nans(n), nans(n), nans(n), nans(n), nil}
	scorers := make([]scorer, rows.workers())
	if g.plan.Covariance.ByRow() {
		scorers = scorers[:1] // each would need meats of its own
	}
	err = rows.split(ctx, len(scorers), func(ctx context.Context, i int, part share) error {
		s := &scorers[i]
		s.share, s.fits = part, g.fits
		return s.each(ctx, func() { g.diagnoseBlock(s, out) })
	})
	if err != nil {
		return nil, err
	}
	for i := range scorers {
		out.Problems = append(out.Problems, scorers[i].problems...)
		g.unmatchedRows += scorers[i].unmatchedRows
	}
	sortByRow(out.Problems)
	return out, nil
}

func (g *Diagnosis) diagnoseBlock(s *scorer, out *Residuals) {
	f, spec, kind := s.fit, s.design.Spec(), g.plan.Covariance
	s.checkEstimable(f.estimate.Factor.Null, func(i int, limit float64) bool {
		if limit != s.frame.Response[s.run.From+i] {
			return false
		}
		out.Fitted[s.row(i)], out.Residuals[s.row(i)] = limit, 0
		return true
	})
	if !slices.Contains(s.answered, true) {
		return
	}
	p, linear, rank := g.passOf(f), s.Fitted(), f.estimate.Hat.Rank()
	var loadings, scores, checked []float64
	if kind.ByRow() {
		n := len(s.answered)
		loadings, scores, checked = s.scratch.Floats(n*rank), s.scratch.Floats(n * rank)[:0], s.scratch.Floats(n * (rank + 1))[:0]
	}
	squares, r := s.Whiten(loadings), &residual{}
	s.forAnswered(func(i, row int) {
		s.describe(r, &spec, i, linear.At(i), squares[i])
		out.Fitted[row], out.Residuals[row], out.Leverages[row] = r.fitted, r.value, r.leverage
		out.Standardized[row], out.Studentized[row], out.CooksDistances[row] = f.influence(r)
		if f.loss == nil {
			out.LOOResiduals[row] = r.value / r.oneMinusLeverage
		}
		if !kind.ByRow() {
			return
		}
		own, multiplier := loadings[i*rank:][:rank], math.Sqrt(r.frequency)*r.score*kind.Inflation(r.leverage, r.ofEffects)
		p.rows, p.saturated = p.rows+1, p.saturated || math.IsNaN(multiplier)
		scores = appendScaled(scores, multiplier, own)
		checked = append(appendScaled(checked, math.Sqrt(r.frequency*r.curvature), own), math.Sqrt(r.frequency)*r.deviance)
	})
	if len(scores) > 0 {
		estimate.AddOuterProducts(p.meat, scores, &s.workspace)
	}
	if len(checked) > 0 {
		estimate.AddOuterProducts(p.check, checked, &s.workspace)
	}
}

func appendScaled(dst []float64, scale float64, x []float64) []float64 {
	dst = append(dst, x...)
	floats.Scale(scale, dst[len(dst)-len(x):])
	return dst
}

func (g *Diagnosis) passOf(f *Fit) *diagnosed {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.passes[f.sample.group]
	if p == nil {
		p = &diagnosed{fit: f}
		if rank := f.estimate.Factor.Rank(); g.plan.Covariance.ByRow() {
			p.meat, p.check = linalg.NewSymmetric(rank), linalg.NewSymmetric(rank+1)
		}
		g.passes[f.sample.group] = p
	}
	return p
}

// hcMeat returns that of the rows so far.
func (p *diagnosed) hcMeat() *covariance.Meat {
	if p.saturated {
		return &covariance.Meat{}
	}
	rank := p.meat.N
	meat := &covariance.Meat{Matrix: make([]float64, rank*rank)}
	for k := range rank {
		for l, product := range p.meat.Row(k) {
			meat.Matrix[l*rank+k] = product.Hi
		}
	}
	return meat
}

// Summaries returns those of the groups that the rows belonged to, sorted by
// key. It refuses HC errors unless the rows were exactly the fitted ones.
func (g *Diagnosis) Summaries(ctx context.Context) ([]*Summary, error) {
	if f := g.fits[""].Fit; f != nil {
		g.passOf(f)
	}
	robust := g.plan.Covariance.ByRow()
	if robust && g.unmatchedRows > 0 {
		return nil, refusal.New(refusal.RowsDiffer, "%d rows cannot be among those fitted; robust errors need exactly the rows that were fitted", g.unmatchedRows)
	}
	var summaries []*Summary
	for _, group := range slices.Sorted(maps.Keys(g.passes)) {
		p := g.passes[group]
		f := *p.fit
		if robust {
			if err := p.checkRows(); err != nil {
				return nil, err
			}
			if err := f.useMeat(ctx, g.plan, p.hcMeat()); err != nil {
				return nil, err
			}
		}
		summaries = append(summaries, f.Summary())
	}
	return summaries, nil
}

// useMeat replaces the fit's covariance with that of another plan.
func (f *Fit) useMeat(ctx context.Context, p *plan.Plan, meat *covariance.Meat) error {
	f.plan = p
	u, q := &f.errors, f.estimate.Equation()
	if u.errorDF == 0 {
		return nil
	}
	u.df, u.variance, u.notes, u.clusters = u.errorDF, spherical(u.unit), nil, nil
	if u.normal {
		u.df = normalDF
	}
	err := u.useMeat(ctx, p.Covariance, meat, q)
	u.setCritical(p.ConfidenceLevel)
	return err
}

// checkRows compares the sums of the two passes, which is all that can be
// known of rows that were not kept, and all that the errors depend on.
func (p *diagnosed) checkRows() error {
	e, where := p.fit.estimate, ""
	if group := p.fit.sample.group; group != "" {
		where = " of group " + note.JoinNames(design.GroupValues(group))
	}
	if p.rows != e.Rows {
		return refusal.New(refusal.RowsDiffer, "the second pass had %d rows%s and the fit %d; robust errors need exactly the rows that were fitted", p.rows, where, e.Rows)
	}
	rank := e.Factor.Rank()
	norms, slack := make([]float64, rank+1), make([]float64, rank+1)
	for k, unit := range e.Factor.Basis {
		norms[k], slack[k] = 1, e.Rounding(unit)
	}
	norms[rank], slack[rank] = math.Sqrt(e.RSS.Hi), 2*e.Rounding(e.Residual(e.Centred))
	precision := 1e-10
	if l := p.fit.loss; l != nil { // its information is a step behind its coefficients
		precision, norms[rank], slack[rank] = 1e-4, math.Sqrt(l.deviance), 1e-4
	}
	for k := range norms {
		for l := range k + 1 {
			if p.fit.loss != nil && k == rank && l < rank {
				continue // only the residuals of least squares are orthogonal to the columns
			}
			want := 0.0
			if k == l {
				want = norms[k] * norms[k]
			}
			tolerance := precision*norms[k]*norms[l] + slack[k]*norms[l] + slack[l]*(norms[k]+slack[k])
			if !(math.Abs(p.check.At(k, l).Hi-want) <= tolerance) {
				return refusal.New(refusal.RowsDiffer, "the second pass had as many rows%s as the fit, but other values; robust errors need exactly the rows that were fitted", where)
			}
		}
	}
	return nil
}
