package infer

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/plan"
)

// Diagnosis is a second pass over fitted rows. It is not safe for concurrent use.
type Diagnosis struct {
	plan   *plan.Plan
	scorer scorer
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
	fit  *Fit
	rows int64

	// For HC errors. check is the Gram matrix of the fit's basis and of the deviance
	// residuals. For the fitted rows it is the identity, and the deviance.
	meat  *covariance.Meat
	check *mat.SymDense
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
	return &Diagnosis{plan: p, scorer: scorer{design: d, fits: fits}, passes: map[string]*diagnosed{}}, nil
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
	d := g.scorer.design
	table, err := d.Bind(t, d.Summing.Inputs)
	if err != nil {
		return nil, err
	}
	n := table.Rows
	r := &Residuals{nans(n), nans(n), nans(n), nans(n), nans(n), nans(n), nans(n), nil}
	r.Problems, err = g.scorer.each(ctx, d.Summing, table, func(row int) *Problem { return g.diagnose(r, row) })
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (g *Diagnosis) diagnose(out *Residuals, row int) *Problem {
	s, f := &g.scorer, g.scorer.fit
	if problem := s.checkEstimable(f.estimate.Factor.Null); problem != nil {
		limit, separated := s.limit()
		if !separated || limit != s.frame.Response[s.row] {
			return problem
		}
		s.unmatchedRows--
		out.Fitted[row], out.Residuals[row] = limit, 0
		return nil
	}
	r := s.residual()
	out.Fitted[row], out.Residuals[row], out.Leverages[row] = r.fitted, r.value, r.leverage
	out.Standardized[row], out.Studentized[row], out.CooksDistances[row] = f.influence(r)
	if f.loss == nil {
		out.LOOResiduals[row] = r.value / r.oneMinusLeverage
	}

	p := g.passOf(f)
	p.rows++
	if kind := g.plan.Covariance; kind.ByRow() {
		p.meat.AddRow(s.Loadings, math.Sqrt(r.frequency)*r.score*kind.Inflation(r.leverage, r.ofEffects))
		floats.Scale(math.Sqrt(r.frequency*r.curvature), s.Loadings)
		s.Loadings = append(s.Loadings, math.Sqrt(r.frequency)*r.deviance)
		p.check.SymRankOne(p.check, 1, mat.NewVecDense(len(s.Loadings), s.Loadings))
	}
	return nil
}

func (g *Diagnosis) passOf(f *Fit) *diagnosed {
	p := g.passes[f.sample.group]
	if p == nil {
		p = &diagnosed{fit: f}
		if rank := f.estimate.Factor.Rank(); g.plan.Covariance.ByRow() {
			p.meat, p.check = &covariance.Meat{Matrix: make([]float64, rank*rank)}, mat.NewSymDense(rank+1, nil)
		}
		g.passes[f.sample.group] = p
	}
	return p
}

// Summaries returns those of the groups that the rows belonged to, sorted by
// key. It refuses HC errors unless the rows were exactly the fitted ones.
func (g *Diagnosis) Summaries(ctx context.Context) ([]*Summary, error) {
	if f := g.scorer.fits[""].Fit; f != nil {
		g.passOf(f)
	}
	robust := g.plan.Covariance.ByRow()
	if unmatchedRows := g.scorer.unmatchedRows; robust && unmatchedRows > 0 {
		return nil, design.Refuse(design.RowsDiffer, "%d rows cannot be among those fitted; robust errors need exactly the rows that were fitted", unmatchedRows)
	}
	var summaries []*Summary
	for _, group := range slices.Sorted(maps.Keys(g.passes)) {
		p := g.passes[group]
		f := *p.fit
		if robust {
			if err := p.checkRows(); err != nil {
				return nil, err
			}
			if err := f.useMeat(ctx, g.plan, p.meat); err != nil {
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
		where = " of group " + design.List(design.GroupValues(group))
	}
	if p.rows != e.Rows {
		return design.Refuse(design.RowsDiffer, "the second pass had %d rows%s and the fit %d; robust errors need exactly the rows that were fitted", p.rows, where, e.Rows)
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
			if !(math.Abs(p.check.At(k, l)-want) <= tolerance) {
				return design.Refuse(design.RowsDiffer, "the second pass had as many rows%s as the fit, but other values; robust errors need exactly the rows that were fitted", where)
			}
		}
	}
	return nil
}
