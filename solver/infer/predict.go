package infer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/plan"
)

// Interval is the kind of interval to put around a prediction.
type Interval int

// The kinds of Interval.
const (
	NoInterval         Interval = iota
	ConfidenceInterval          // for the mean response
	PredictionInterval          // for a new observation, of the weight in its row
)

// Extras say what to give beside the values.
type Extras struct {
	Interval Interval
	Scores   bool
}

// Prediction answers every row of a table, in order. A row without an answer
// has NaN and a Problem.
type Prediction struct {
	Values []float64
	// With an interval: the standard errors of the means, and the interval's
	// ends. Under ridge they are the Bayesian ones, from σ²·Leverages.
	StdErrors, Lower, Upper []float64
	// With an interval, x'(X'X)⁻¹x. Under ridge, always, x'(X'X + Ridge·I)⁻¹x.
	Leverages []float64
	// With scores or a prediction interval: the standard errors of new observations.
	PredictionStdErrors []float64
	// With scores: the responses minus the values, and those over PredictionStdErrors.
	Residuals, ZScores []float64
	// For a spec with time: the start of the newest step that each row's fit used.
	NewestTimes []float64
	Problems    []Problem
	Notes       design.Notes
}

// Predict answers rows with this fit alone.
func (f *Fit) Predict(ctx context.Context, t design.Table, extras Extras) (*Prediction, error) {
	p, err := NewPredictor(f.estimate.Design, t, extras, f.plan.Options)
	if err != nil {
		return nil, err
	}
	if err := p.Answer(ctx, p.Groups(), f.Only()); err != nil {
		return nil, err
	}
	return p.Prediction(), nil
}

// A Predictor answers a table some groups at a time, so that the fits of all
// its groups need not be in memory together.
type Predictor struct {
	design    *design.Design
	model     *design.Model
	table     *design.BoundTable
	interval  Interval
	hasErrors bool      // standard errors are wanted, and the options have them
	weights   []float64 // the rows' precisions, if their errors need them and the table has them
	responses []float64 // for scores
	splines   []splineRange
	answers   Prediction

	groups    []string
	rowGroups []int32          // indexes into groups; -1 for a row without one
	rows      map[string][]int // by group, once some are asked for apart
}

// NewPredictor checks a table and the options that its fits will be solved under.
func NewPredictor(d *design.Design, t design.Table, extras Extras, o plan.Options) (*Predictor, error) {
	checked, err := plan.New(d, o)
	if err != nil {
		return nil, err
	}
	m, interval := checked.Model, extras.Interval
	obstacle := checked.CheckIntervals(interval != ConfidenceInterval)
	switch {
	case interval < NoInterval || interval > PredictionInterval:
		return nil, design.Refuse(design.BadOptions, "interval %d is unknown", interval)
	case interval != NoInterval && obstacle != nil:
		return nil, obstacle.Refusal()
	}
	p := &Predictor{design: d, model: m, interval: interval, hasErrors: extras != Extras{} && obstacle == nil}
	if p.table, err = d.Bind(t, m.Predicting.Inputs); err != nil {
		return nil, err
	}
	if p.groups, p.rowGroups, err = d.Groups(t); err != nil {
		return nil, err
	}
	p.splines = splineRanges(d, m)
	p.allocate(extras, checked.Estimator.Traits().HasPrior)
	if extras.Scores {
		if p.responses, err = d.Responses(m, t, p.table.Rows); err != nil {
			return nil, err
		}
		if obstacle != nil {
			p.note(design.NoteNoScores, "there are residuals but no z-scores, since "+obstacle.Refusal().Message)
		}
	}
	if p.hasErrors && p.answers.PredictionStdErrors != nil {
		return p, p.readWeights(t)
	}
	return p, nil
}

// allocate makes the lists that are wanted. The others stay nil, and are not filled in.
func (p *Predictor) allocate(extras Extras, hasPrior bool) {
	a, n := &p.answers, p.table.Rows
	a.Values = nans(n)
	if extras.Interval != NoInterval {
		a.StdErrors, a.Lower, a.Upper = nans(n), nans(n), nans(n)
	}
	if p.design.Spec().Loss == nil && len(p.model.Formula.Effects) < 2 && (extras.Interval != NoInterval || hasPrior) {
		a.Leverages = nans(n)
	}
	if extras.Interval == PredictionInterval || extras.Scores {
		a.PredictionStdErrors = nans(n)
	}
	if extras.Scores {
		a.Residuals, a.ZScores = nans(n), nans(n)
	}
	if p.design.Spec().Time.Column != "" {
		a.NewestTimes = nans(n)
	}
}

func (p *Predictor) readWeights(t design.Table) (err error) {
	p.weights, err = p.design.Precisions(t, p.table.Rows)
	if spec := p.design.Spec(); p.weights == nil && spec.Weights != "" && !spec.FrequencyWeights {
		p.answers.Notes.Add(design.NoteUnitWeight, "the rows have no column %q, so their errors are for observations of weight 1", spec.Weights)
	}
	return err
}

// Groups returns the keys of the table's groups. Answer must be given each once.
func (p *Predictor) Groups() []string { return p.groups }

// Answer answers the rows of some groups. The first call also reports the rows
// that have no group.
func (p *Predictor) Answer(ctx context.Context, groups []string, fits Fits) error {
	table, place := p.table, func(row int) int { return row }
	if len(groups) < len(p.groups) {
		rows := p.takeRows(groups)
		var chosen design.Buffer
		for _, row := range rows {
			chosen.Append(p.table, p.model.Predicting.Inputs, row, row+1, len(rows))
		}
		table, place = chosen.Table(), func(row int) int { return rows[row] }
	}
	s := &scorer{design: p.design, fits: fits}
	problems, err := s.each(ctx, p.model.Predicting, table, func(row int) *Problem { return p.answer(s, place(row)) })
	for _, problem := range problems {
		problem.Row = place(problem.Row)
		p.answers.Problems = append(p.answers.Problems, problem)
	}
	return err
}

func (p *Predictor) takeRows(groups []string) (rows []int) {
	if p.rows == nil {
		p.rows = make(map[string][]int, len(p.groups))
		for row, group := range p.rowGroups {
			if group < 0 {
				rows = append(rows, row)
			} else {
				p.rows[p.groups[group]] = append(p.rows[p.groups[group]], row)
			}
		}
	}
	for _, group := range groups {
		rows = append(rows, p.rows[group]...)
	}
	return rows
}

// Prediction returns the answers.
func (p *Predictor) Prediction() *Prediction {
	p.noteExtrapolation()
	slices.SortFunc(p.answers.Problems, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
	return &p.answers
}

// set fills in a row of a list, if the list is wanted.
func set(list []float64, row int, value float64) {
	if list != nil {
		list[row] = value
	}
}

func (p *Predictor) answer(s *scorer, row int) *Problem {
	e, a := s.fit.estimate, &p.answers
	relations := e.Relations
	if p.hasErrors {
		relations = e.Hat.Null // the minimum norm gives a value, but no error for it
	}
	if problem := s.checkEstimable(relations); problem != nil {
		return p.answerLimit(s, row, problem)
	}
	value, leverage := s.Fitted(), 0.0
	if p.hasErrors || a.Leverages != nil {
		leverage = s.Leverage()
	}
	eta := value.Hi
	if mean, _ := s.fit.mean(eta); mean != eta {
		value = dd.New(mean)
	}
	if !finite(value.Hi) || !finite(leverage) {
		return s.problem(InvalidValue, "the prediction or its leverage is too large for a float64")
	}
	a.Values[row] = value.Hi
	p.checkSplines(s)
	set(a.Leverages, row, leverage)
	if a.NewestTimes != nil && e.Rows > 0 {
		a.NewestTimes[row] = p.design.Spec().Time.Span(s.fit.sample.lastStep).Start
	}
	if p.hasErrors {
		p.addErrors(s, row, eta)
	}
	if p.responses != nil {
		p.addScore(s, value, row)
	}
	return nil
}

// answerLimit answers a row that goes with the separated ones. For any other it returns the problem.
func (p *Predictor) answerLimit(s *scorer, row int, problem *Problem) *Problem {
	limit, ok := s.limit()
	if !ok {
		return problem
	}
	p.answers.Values[row] = limit
	p.note(design.NoteSeparated, "some values are limits, without intervals: the fit left out rows like theirs, whose response it predicts exactly")
	if p.responses != nil {
		p.addScore(s, dd.New(limit), row)
	}
	return nil
}

// addErrors works on the scale of the linear predictor, eta.
func (p *Predictor) addErrors(s *scorer, row int, eta float64) {
	a, u := &p.answers, &s.fit.errors
	if !u.known() {
		p.noteNoErrors(u.notes[0].Message)
		return
	}
	ofMean := u.stdError(s.Loadings)
	if leverage := s.LevelLeverage(); leverage > 0 {
		ofMean = math.Hypot(ofMean, u.unit*math.Sqrt(leverage))
	}
	if !finite(u.critical*ofMean) || !u.tellsOfSigma(s.fit.estimate) {
		p.noteNoErrors("their fit has too few rows or clusters to estimate the error from")
		return
	}
	_, slope := s.fit.mean(eta)
	set(a.StdErrors, row, math.Abs(slope)*ofMean)
	spread := ofMean
	if a.PredictionStdErrors != nil {
		a.PredictionStdErrors[row] = math.Hypot(ofMean, u.sigma/math.Sqrt(p.weight(row)))
	}
	if p.interval == PredictionInterval {
		spread = a.PredictionStdErrors[row]
	}
	lower, _ := s.fit.mean(eta - u.critical*spread)
	upper, _ := s.fit.mean(eta + u.critical*spread)
	set(a.Lower, row, min(lower, upper))
	set(a.Upper, row, max(lower, upper))
}

// weight returns a new observation's precision, or NaN.
func (p *Predictor) weight(row int) float64 {
	if p.weights == nil {
		return 1
	}
	if weight := p.weights[row]; weight > 0 && finite(weight) {
		return weight
	}
	p.noteNoErrors("their weight is not a positive number")
	return math.NaN()
}

func (p *Predictor) addScore(s *scorer, value dd.Float, row int) {
	if math.IsNaN(p.responses[row]) {
		p.note(design.NoteNoScores, "some values have no residual: their response is missing, is not a finite number, or is not one that the model takes")
		return
	}
	a := &p.answers
	response := s.fit.estimate.Scaled(p.model.Response, p.responses[row])
	a.Residuals[row] = dd.New(response).Sub(value).Hi
	if a.PredictionStdErrors[row] == 0 {
		p.note(design.NoteNoScores, "some values have no z-score: their fit is exact")
		return
	}
	a.ZScores[row] = a.Residuals[row] / a.PredictionStdErrors[row]
}

func (p *Predictor) noteNoErrors(cause string) {
	if p.interval != NoInterval {
		p.note(design.NoteNoIntervals, "some values have no interval: "+cause)
	}
	if p.responses != nil {
		p.note(design.NoteNoScores, "some values have no z-score: "+cause)
	}
}

// note adds a note once.
func (p *Predictor) note(code, message string) {
	if note := (design.Note{Code: code, Message: message}); !slices.Contains(p.answers.Notes, note) {
		p.answers.Notes = append(p.answers.Notes, note)
	}
}
