package multipass

import (
	"context"
	"slices"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
)

// levels has each cell's level in every role that a column can have. One column may have several, and is numbered once.
type levels struct {
	pass.Levels
	by pass.By

	effects    []effects.Factor
	ownEffects []effects.Factor // of the design's own model, if that is absorbed beside a sub-model
	clusters   []effects.Factor
	random     pass.Groupings
}

// fitsOwnModelToo reports whether the fit of a sub-model also records the design's own
// model. Under the squared loss, that lets a read have it, or any sub-model of the same effects.
func fitsOwnModelToo(p *plan.Plan) bool {
	d := p.Design
	return d.Spec().Loss == nil && !d.Summable() && p.Model.Text != d.Model.Text && len(d.Model.Random) == 0
}

// clusterColumns returns those that need a pass. Their meat is found whatever the covariance, so that any read can have it.
func clusterColumns(p *plan.Plan) []formula.Effect {
	if p.Design.Summable() || p.Design.Spec().Loss != nil && !p.Estimator.Traits().HasStdErrors {
		return nil
	}
	return p.Design.ClusterColumns()
}

// groupings returns those of the random terms that need a pass and, if there are any, the crossing of them all.
func groupings(p *plan.Plan) (terms, cell []formula.Effect) {
	if p.Design.Summable() || len(p.Model.Random) == 0 {
		return nil, nil
	}
	var all []string
	for _, t := range p.Model.Random {
		terms, all = append(terms, formula.Effect(t.Grouping)), design.JoinLevels(all, t.Grouping)
	}
	return terms, []formula.Effect{all}
}

// chooseLevels says which the plan's passes need.
func chooseLevels(p *plan.Plan) *levels {
	l := &levels{by: pass.By{Folds: p.DrawnFolds, Steps: p.Covariance == covariance.NeweyWest && !p.Design.Summable()}}
	l.want(p.Model.Formula.Effects...)
	if fitsOwnModelToo(p) {
		l.want(p.Design.Model.Formula.Effects...)
	}
	terms, cell := groupings(p)
	l.want(terms...)
	l.by.Keyed = len(l.by.Columns)
	l.want(cell...)
	l.want(clusterColumns(p)...)
	if p.ValidatesRows() && p.DrawnFolds == 0 {
		l.want(formula.Effect{p.Design.Spec().PartitionBy})
	}
	return l
}

func (l *levels) want(crossings ...formula.Effect) {
	for _, columns := range crossings {
		if l.find(columns) < 0 {
			l.by.Columns = append(l.by.Columns, columns)
		}
	}
}

func (l *levels) find(columns formula.Effect) int {
	return slices.IndexFunc(l.by.Columns, func(other []string) bool { return slices.Equal(other, columns) })
}

func (l *levels) wanted() bool { return l.by.RowBytes() > 0 }

// number makes a pass, unless no levels are wanted.
func (l *levels) number(ctx context.Context, p *plan.Plan, source source, plain *estimate.System) error {
	if !l.wanted() {
		return nil
	}
	found, err := source.Number(ctx, plain.Coding, l.by)
	if err != nil {
		return err
	}
	l.Levels = *found
	l.effects, l.clusters = l.factors(p.Model.Formula.Effects), l.factors(clusterColumns(p))
	if terms, cell := groupings(p); terms != nil {
		l.random = pass.NewGroupings(l.factors(terms), l.factors(cell)[0])
	}
	if fitsOwnModelToo(p) {
		l.ownEffects = l.factors(p.Design.Model.Formula.Effects)
	}
	if p.ValidatesRows() && p.DrawnFolds == 0 {
		l.Folds = l.Columns[l.find(formula.Effect{p.Design.Spec().PartitionBy})]
	}
	return nil
}

func (l *levels) factors(crossings []formula.Effect) (factors []effects.Factor) {
	for _, columns := range crossings {
		factors = append(factors, l.Columns[l.find(columns)])
	}
	return factors
}

// keys returns the spelt levels of some effects or groupings.
func (l *levels) keys(crossings []formula.Effect) (keys [][]byte) {
	for _, columns := range crossings {
		keys = append(keys, l.Keys[l.find(columns)])
	}
	return keys
}
