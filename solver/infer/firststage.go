package infer

import (
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/note"
)

// FirstStage tests that the instruments have no bearing on one instrumented
// column, beyond the exogenous terms, under the covariance in use.
type FirstStage struct {
	Term       string
	DF         int
	FStatistic float64
	PValue     float64
}

// weakF is Staiger and Stock's rule of thumb.
const weakF = 10

func (r *read) testFirstStages(f *Fit) error {
	stages := f.estimate.FirstStages()
	weak := false
	for _, stage := range stages {
		u, err := r.findUncertainty(stage.Equation)
		if err != nil {
			return err
		}
		test := FirstStage{Term: stage.Column, DF: len(stage.Excluded), FStatistic: math.NaN()}
		if u.known() && test.DF > 0 && stage.RSS.Hi > 0 {
			test.FStatistic = u.fStatistic(stage.Excluded, u.from(stage.Rank()-test.DF))
			if math.IsNaN(test.FStatistic) {
				f.notes.Add(note.NoTest, "too few rows, clusters or time steps bear on the instruments of %s to give a first-stage F", test.Term)
			}
		}
		test.PValue = dist.FPValue(test.FStatistic, float64(test.DF), u.df)
		if test.FStatistic < weakF {
			weak = true
			f.notes.Add(note.WeakInstruments,
				"the instruments are weak for %s: their first-stage F is %.3g, under %d, so its estimate may be biased and its interval too narrow",
				test.Term, test.FStatistic, weakF)
		}
		f.firstStages = append(f.firstStages, test)
	}
	if len(stages) == 0 {
		return nil
	}
	if err := f.testInstruments(r.ctx, stages); err != nil || weak {
		return err
	}
	f.noteJointWeakness(stages)
	return nil
}

// noteJointWeakness finds instruments that move each instrumented column, but all of them alike.
func (f *Fit) noteJointWeakness(stages []estimate.FirstStage) {
	if statistic := f.instrumentTests.CraggDonald; statistic < weakF {
		var columns []string
		for _, stage := range stages {
			columns = append(columns, stage.Column)
		}
		f.notes.Add(note.WeakInstruments,
			"the instruments are weak for %s: their Cragg-Donald statistic is %.3g, under %d, so the estimates may be biased and their intervals too narrow",
			note.JoinNames(columns), statistic, weakF)
	}
}

// InstrumentTests are those of a two-stage fit, under classical errors. One that is undefined is NaN.
type InstrumentTests struct {
	Sargan, SarganPValue       float64
	WuHausman, WuHausmanPValue float64
	CraggDonald                float64
}

func (f *Fit) testInstruments(ctx context.Context, stages []estimate.FirstStage) (err error) {
	e, t := f.estimate, &InstrumentTests{}
	sargan := e.Sargan()
	t.Sargan, t.SarganPValue = sargan.Statistic, dist.FPValue(sargan.Statistic/sargan.DF, sargan.DF, normalDF)
	hausman, err := e.WuHausman(ctx)
	if err != nil {
		return err
	}
	t.WuHausman, t.WuHausmanPValue = hausman.Statistic, dist.FPValue(hausman.Statistic, hausman.DF, hausman.ResidualDF)
	inexact := slices.ContainsFunc(stages, func(s estimate.FirstStage) bool { return s.RSS.Hi > 0 })
	if t.CraggDonald, err = e.CraggDonald(ctx); !vec.Finite(t.CraggDonald) || !inexact {
		t.CraggDonald = math.NaN()
	}
	if math.IsNaN(t.WuHausman) && f.errors.errorDF > 0 && e.RSS.Hi > 0 {
		f.notes.Add(note.NoTest, "there is no Wu-Hausman test, since the instruments leave nothing of the instrumented terms, or those leave nothing of the response")
	}
	f.instrumentTests = t
	return err
}
