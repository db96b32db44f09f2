package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/note"
)

// answerer fills in a share of a predictor's answers, on one goroutine.
type answerer struct {
	scorer
	of      *Predictor
	notes   note.Notes
	splines []splineRange
}

func (a *answerer) answerBlock() {
	p, e := a.of, a.fit.estimate
	relations := e.Relations
	if p.hasErrors {
		relations = e.Hat.Null // the minimum norm gives a value, but no error for it
	}
	a.checkEstimable(relations, a.answerLimit)
	linear := a.Fitted()
	leverages, stdErrors := a.spreads()
	a.addValues(linear, leverages)
	a.checkSplines()
	a.noteNewLevels()
	if p.answers.Leverages != nil {
		a.forAnswered(func(i, row int) { p.answers.Leverages[row] = leverages[i] })
	}
	if p.answers.NewestTimes != nil && e.Rows > 0 {
		newest := a.design.Spec().Time.Span(a.fit.sample.lastStep).Start
		a.forAnswered(func(_, row int) { p.answers.NewestTimes[row] = newest })
	}
	if p.hasErrors {
		a.forAnswered(func(i, row int) { a.addErrors(row, linear.Rounded(i), stdErrors[i]) })
	}
	if p.responses != nil {
		a.forAnswered(func(i, row int) { a.addScore(row, linear.At(i)) })
	}
}

func (a *answerer) addValues(linear kernel.Wide, leverages []float64) {
	values := a.of.answers.Values
	a.forAnswered(func(i, row int) {
		value, _ := a.mean(linear.Rounded(i))
		if vec.Finite(value) && vec.Finite(leverages[i]) {
			values[row] = value
		} else {
			a.refuse(i, InvalidValue, "the prediction or its leverage is too large for a float64")
		}
	})
}

// mean turns a linear predictor into an answer, and gives the slope of that.
func (a *answerer) mean(eta float64) (mean, slope float64) {
	if a.of.link {
		return eta, 1
	}
	return a.fit.mean(eta)
}

// spreads returns the rows' leverages and the standard errors of their linear predictors, or 0 for what is not wanted.
func (a *answerer) spreads() (leverages, stdErrors []float64) {
	u := &a.fit.errors
	stdErrors = a.scratch.Zeros(len(a.answered))
	switch {
	case a.of.hasErrors && a.fit.estimate.Mixed != nil:
		leverages = a.PosteriorVariances()
		for i, variance := range leverages {
			stdErrors[i] = u.unit * math.Sqrt(variance)
		}
	case a.of.hasErrors && u.known():
		leverages = a.whitenWithErrors(stdErrors)
	case a.of.hasErrors || a.of.answers.Leverages != nil:
		leverages = a.Whiten(nil)
	default:
		return stdErrors, stdErrors
	}
	for i := range leverages {
		ofLevel := a.LevelLeverage(i)
		if leverages[i] += ofLevel; ofLevel > 0 {
			stdErrors[i] = hypot(stdErrors[i], u.unit*math.Sqrt(ofLevel))
		}
	}
	return leverages, stdErrors
}

// whitenWithErrors is Whiten, and sets each row's standard error. Mostly that needs no more than the sums of squares.
func (a *answerer) whitenWithErrors(stdErrors []float64) (squares []float64) {
	variance, rank := a.fit.errors.variance, a.fit.estimate.Hat.Rank()
	sigma, isSpherical := variance.(spherical)
	if isSpherical {
		squares = a.Whiten(nil)
		for i, sum := range squares {
			stdErrors[i] = float64(sigma) * math.Sqrt(sum)
		}
		if !slices.ContainsFunc(squares, underflows) {
			return squares
		}
	}
	loadings := a.scratch.Floats(len(stdErrors) * rank)
	squares = a.Whiten(loadings)
	for i, sum := range squares {
		if !isSpherical || underflows(sum) {
			stdErrors[i] = variance.stdError(loadings[i*rank:][:rank])
		}
	}
	return squares
}

// answerLimit answers a row that goes with the separated ones.
func (a *answerer) answerLimit(i int, limit float64) bool {
	a.of.answers.Values[a.row(i)] = limit
	if low, _ := a.fit.loss.Range(); a.of.link && limit == low {
		a.of.answers.Values[a.row(i)] = math.Inf(-1)
	} else if a.of.link {
		a.of.answers.Values[a.row(i)] = math.Inf(1)
	}
	addOnce(&a.notes, note.Separated, "some values are limits, without intervals: the fit left out rows like theirs, whose response it predicts exactly")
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
	if !vec.Finite(u.critical*ofMean) || !u.tellsOfSigma(a.fit.estimate) {
		a.noteNoErrors("their fit has too few rows or clusters to estimate the error from")
		return
	}
	spread := ofMean
	if out.PredictionStdErrors != nil {
		out.PredictionStdErrors[row] = hypot(ofMean, u.sigma/math.Sqrt(a.weight(row)))
	}
	switch a.of.interval {
	case NoInterval:
		return
	case PredictionInterval:
		spread = out.PredictionStdErrors[row]
	}
	_, slope := a.mean(eta)
	lower, _ := a.mean(eta - u.critical*spread)
	upper, _ := a.mean(eta + u.critical*spread)
	out.StdErrors[row], out.Lower[row], out.Upper[row] = math.Abs(slope)*ofMean, min(lower, upper), max(lower, upper)
}

// weight returns a new observation's precision, or NaN.
func (a *answerer) weight(row int) float64 {
	if a.of.weights == nil {
		return 1
	}
	if weight := a.of.weights[row]; weight > 0 && vec.Finite(weight) {
		return weight
	}
	a.noteNoErrors("their weight is not a positive number")
	return math.NaN()
}

// addScore takes the linear predictor, whose last digits count if it is the row's value.
func (a *answerer) addScore(row int, linear dd.Float) {
	p, out := a.of, &a.of.answers
	if math.IsNaN(p.responses[row]) {
		addOnce(&a.notes, note.NoScores, "some values have no residual: their response is missing, is not a finite number, or is not one that the model takes")
		return
	}
	value := linear
	if out.Values[row] != linear.Hi {
		value = dd.New(out.Values[row])
	}
	response := a.fit.estimate.Scaled(p.model.Response, p.responses[row])
	out.Residuals[row] = dd.New(response).Sub(value).Hi
	if out.PredictionStdErrors[row] == 0 {
		addOnce(&a.notes, note.NoScores, "some values have no z-score: their fit is exact")
		return
	}
	out.ZScores[row] = out.Residuals[row] / out.PredictionStdErrors[row]
}

func (a *answerer) noteNoErrors(cause string) {
	if a.of.interval != NoInterval {
		addOnce(&a.notes, note.NoIntervals, "some values have no interval: "+cause)
	}
	if a.of.responses != nil {
		addOnce(&a.notes, note.NoScores, "some values have no z-score: "+cause)
	}
}
