package infer

import (
	"fmt"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/plan"
)

// A row is not asked for the variables that a lasso has dropped from its group's fit.

// dropped lists those variables.
func (f *Fit) dropped() []int {
	var directions [][]dd.Float
	for _, escape := range f.separation().Escapes {
		directions = append(directions, escape.Columns)
	}
	return f.estimate.Dropped(directions...)
}

// mayLack returns the variables that a table has no columns for, if the fits may turn out not to need them.
func mayLack(p *plan.Plan, t design.Table) []int {
	if p.Lasso == 0 && !p.LassoCV {
		return nil
	}
	return p.Design.Lacking(t, p.Model.Regressors)
}

// A cohort is some groups whose fits read the same variables.
type cohort struct {
	groups []string
	needs  design.Needs
}

// cohorts returns at least one. It refuses a table that lacks a column which one of the fits needs.
func (p *Predictor) cohorts(groups []string, fits Fits) ([]cohort, error) {
	needs := p.model.Predicting
	all, index := []cohort{{needs: p.design.Without(needs, p.lacking)}}, map[string]int{}
	for _, group := range groups {
		dropped, i := p.lacking, 0
		if fit := fits[group].Fit; fit != nil && fit.answers() {
			dropped = fit.dropped()
		}
		if !slices.Equal(dropped, p.lacking) {
			name := fmt.Sprint(dropped)
			if i = index[name]; i == 0 {
				i, index[name], all = len(all), len(all), append(all, cohort{needs: p.design.Without(needs, dropped)})
				if err := p.design.CheckBound(p.table, all[i].needs); err != nil {
					return nil, err
				}
			}
		}
		all[i].groups = append(all[i].groups, group)
	}
	return all, nil
}
