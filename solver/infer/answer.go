package infer

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
)

// answerer fills in a share of a predictor's answers, on one goroutine.
type answerer struct {
	scorer
	of      *Predictor
	notes   design.Notes
	splines []splineRange
}

// set fills in a row of a list, if the list is wanted.
func set(list []float64, row int, value float64) {
	if list != nil {
		list[row] = value
	}
}

func (a *answerer) answerBlock() {
	p, e := a.of, a.fit.estimate
	relations := e.Relations
	if p.hasErrors {
		relations = e.Hat.Null // the minimum norm gives a value, but no error for it
	}
	a.checkEstimable(relations, a.answerLimit)
	linear, newest := a.Fitted(), math.NaN()
	leverages, stdErrors := a.spreads()
	if p.answers.NewestTimes != nil && e.Rows > 0 {
		newest = a.design.Spec().Time.Span(a.fit.sample.lastStep).Start
	}
	for i, answered := range a.answered {
		if !answered {
			continue
		}
		value, row := linear.At(i), a.row(i)
		eta := value.Hi
		if mean, _ := a.fit.mean(eta); mean != eta {
			value = dd.New(mean)
		}
		if !finite(value.Hi) || !finite(leverages[i]) {
			a.refuse(i, InvalidValue, "the prediction or its leverage is too large for a float64")
			continue
		}
		p.answers.Values[row] = value.Hi
		set(p.answers.Leverages, row, leverages[i])
		set(p.answers.NewestTimes, row, newest)
		if p.hasErrors {
			a.addErrors(row, eta, stdErrors[i])
		}
		if p.responses != nil {
			a.addScore(row, value)
		}
	}
	a.checkSplines()
}

// spreads returns the rows' leverages and the standard errors of their linear predictors, or 0 for what is not wanted.
func (a *answerer) spreads() (leverages, stdErrors []float64) {
	leverages, stdErrors = a.scratch.Zeros(len(a.answered)), a.scratch.Zeros(len(a.answered))
	if !a.of.hasErrors && a.of.answers.Leverages == nil {
		return leverages, stdErrors
	}
	u := &a.fit.errors
	known := a.of.hasErrors && u.known()
	for i, loadings := range a.Loadings() {
		ofLevel := a.LevelLeverage(i)
		leverages[i] = floats.Dot(loadings, loadings) + ofLevel
		if !known {
			continue
		}
		if stdErrors[i] = u.stdError(loadings); ofLevel > 0 {
			stdErrors[i] = math.Hypot(stdErrors[i], u.unit*math.Sqrt(ofLevel))
		}
	}
	return leverages, stdErrors
}

// answerLimit answers a row that goes with the separated ones.
func (a *answerer) answerLimit(i int, limit float64) bool {
	a.of.answers.Values[a.row(i)] = limit
	addOnce(&a.notes, design.NoteSeparated, "some values are limits, without intervals: the fit left out rows like theirs, whose response it predicts exactly")
	if a.of.responses != nil {
		a.addScore(a.row(i), dd.New(limit))
	}
	return true
}

// addErrors takes a linear predictor and its standard error.
func (a *answerer) addErrors(row int, eta, ofMean float64) {
	out, u := &a.of.answers, &a.fit.errors
	if !u.known() {
		a.noteNoErrors(u.notes[0].Message)
		return
	}
	if !finite(u.critical*ofMean) || !u.tellsOfSigma(a.fit.estimate) {
		a.noteNoErrors("their fit has too few rows or clusters to estimate the error from")
		return
	}
	spread := ofMean
	if out.PredictionStdErrors != nil {
		out.PredictionStdErrors[row] = math.Hypot(ofMean, u.sigma/math.Sqrt(a.weight(row)))
	}
	switch a.of.interval {
	case NoInterval:
		return
	case PredictionInterval:
		spread = out.PredictionStdErrors[row]
	}
	_, slope := a.fit.mean(eta)
	lower, _ := a.fit.mean(eta - u.critical*spread)
	upper, _ := a.fit.mean(eta + u.critical*spread)
	out.StdErrors[row], out.Lower[row], out.Upper[row] = math.Abs(slope)*ofMean, min(lower, upper), max(lower, upper)
}

// weight returns a new observation's precision, or NaN.
func (a *answerer) weight(row int) float64 {
	if a.of.weights == nil {
		return 1
	}
	if weight := a.of.weights[row]; weight > 0 && finite(weight) {
		return weight
	}
	a.noteNoErrors("their weight is not a positive number")
	return math.NaN()
}

func (a *answerer) addScore(row int, value dd.Float) {
	p, out := a.of, &a.of.answers
	if math.IsNaN(p.responses[row]) {
		addOnce(&a.notes, design.NoteNoScores, "some values have no residual: their response is missing, is not a finite number, or is not one that the model takes")
		return
	}
	response := a.fit.estimate.Scaled(p.model.Response, p.responses[row])
	out.Residuals[row] = dd.New(response).Sub(value).Hi
	if out.PredictionStdErrors[row] == 0 {
		addOnce(&a.notes, design.NoteNoScores, "some values have no z-score: their fit is exact")
		return
	}
	out.ZScores[row] = out.Residuals[row] / out.PredictionStdErrors[row]
}

func (a *answerer) noteNoErrors(cause string) {
	if a.of.interval != NoInterval {
		addOnce(&a.notes, design.NoteNoIntervals, "some values have no interval: "+cause)
	}
	if a.of.responses != nil {
		addOnce(&a.notes, design.NoteNoScores, "some values have no z-score: "+cause)
	}
}
