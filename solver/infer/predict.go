package infer

import (
	"cmp"
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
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
	// Link gives the values, errors and intervals as linear predictors.
	Link bool
}

// Any reports whether there is more to give than values.
func (e Extras) Any() bool { return e.Interval != NoInterval || e.Scores }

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
	Notes       note.Notes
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
	groupedTable
	model     *design.Model
	interval  Interval
	link      bool
	hasErrors bool      // standard errors are wanted, and the options have them
	weights   []float64 // the rows' precisions, if their errors need them and the table has them
	responses []float64 // for scores
	lacking   []int     // see mayLack
	splines   []splineRange
	answers   Prediction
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
		return nil, refusal.New(refusal.BadOptions, "interval %d is unknown", interval)
	case extras.Link && extras.Scores:
		return nil, refusal.New(refusal.BadOptions, "%s cannot be combined with %s: residuals are on the response's scale", refusal.Setting("link"), refusal.Setting("score"))
	case interval != NoInterval && obstacle != nil:
		return nil, obstacle.Refusal()
	}
	p := &Predictor{model: m, interval: interval, link: extras.Link, hasErrors: extras.Any() && obstacle == nil}
	p.lacking = mayLack(checked, t)
	if p.groupedTable, err = newGroupedTable(d, d.Without(m.Predicting, p.lacking), t); err != nil {
		return nil, err
	}
	p.splines = splineRanges(d, m)
	p.allocate(extras, checked.Estimator.Traits().HasPrior)
	if extras.Scores {
		if p.responses, err = d.Responses(m, t, p.table.Rows); err != nil {
			return nil, err
		}
		if obstacle != nil {
			addOnce(&p.answers.Notes, note.NoScores, "there are residuals but no z-scores, since "+obstacle.Refusal().Message)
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
		p.answers.Notes.Add(note.UnitWeight, "the rows have no column %q, so their errors are for observations of weight 1", spec.Weights)
	}
	return err
}

// Groups returns the keys of the table's groups. Answer must be given each once.
func (p *Predictor) Groups() []string { return p.groups }

// Answer answers the rows of some groups. The first call also reports the rows
// that have no group.
func (p *Predictor) Answer(ctx context.Context, groups []string, fits Fits) error {
	cohorts, err := p.cohorts(groups, fits)
	for _, c := range cohorts {
		if len(c.groups) == 0 && len(cohorts) > 1 {
			continue
		}
		p.needs = c.needs
		if err := p.answerRows(ctx, p.choose(c.groups), fits); err != nil {
			return err
		}
	}
	return err
}

func (p *Predictor) answerRows(ctx context.Context, rows share, fits Fits) error {
	answerers := make([]answerer, rows.workers())
	err := rows.split(ctx, len(answerers), func(ctx context.Context, i int, part share) error {
		a := &answerers[i]
		*a = answerer{scorer: scorer{share: part, fits: fits}, of: p, splines: slices.Clone(p.splines)}
		return a.each(ctx, a.answerBlock)
	})
	for i := range answerers {
		p.collect(&answerers[i])
	}
	return err
}

func (p *Predictor) collect(a *answerer) {
	p.answers.Problems = append(p.answers.Problems, a.problems...)
	for _, n := range a.notes {
		addOnce(&p.answers.Notes, n.Code, n.Message)
	}
	for k, r := range a.splines {
		p.splines[k].passed = p.splines[k].passed || r.passed
	}
}

// Prediction returns the answers.
func (p *Predictor) Prediction() *Prediction {
	p.noteExtrapolation()
	sortByRow(p.answers.Problems)
	// The order in which they were met depends on that of the rows.
	slices.SortFunc(p.answers.Notes, func(a, b note.Note) int { return cmp.Compare(a.Code+a.Message, b.Code+b.Message) })
	return &p.answers
}

func addOnce(notes *note.Notes, code, message string) {
	if n := (note.Note{Code: code, Message: message}); !slices.Contains(*notes, n) {
		*notes = append(*notes, n)
	}
}
