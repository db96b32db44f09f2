package infer

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/note"
)

// forecaster adds up a fit's errors over the parts of a step.
type forecaster struct {
	fit      *Fit
	total    estimate.Forecast
	stepRows int64
	byRows   bool // since sums cannot tell the errors
}

func (f *forecaster) add(part estimate.Part) {
	f.stepRows += part.Sum.Rows()
	if f.fit == nil || f.byRows {
		return
	}
	e := f.fit.estimate.Forecast(part)
	f.total.Unseen = cmp.Or(f.total.Unseen, e.Unseen)
	if e.Rows > 0 {
		f.total.Total += e.Total
		f.total.Squares += e.Squares
		f.total.Rows += e.Rows
		f.total.Weight += e.Weight
	}
}

// addRows is add for the step's kept rows. Their errors are on the scale of the response.
func (f *forecaster) addRows(ctx context.Context, rows kept.Rows) error {
	if f.fit == nil || !f.byRows {
		return nil
	}
	d := f.fit.estimate.Design
	for t, err := range rows.Reader(d).Tables(nil) {
		if err != nil {
			return err
		}
		scores, err := f.fit.Predict(ctx, t, Extras{Scores: true})
		if err != nil {
			return err
		}
		weights, err := d.Weights(t)
		if err != nil {
			return err
		}
		for row, e := range scores.Residuals {
			if w := weights[row]; !math.IsNaN(e) {
				f.total.Total += w * e
				f.total.Squares += w * e * e
				f.total.Weight += w
				f.total.Rows++
			}
		}
	}
	return nil
}

func (f *forecaster) forecast() *Forecast {
	t := f.total
	if t.Rows == 0 || math.IsInf(t.Squares, 0) {
		return nil
	}
	return &Forecast{Rows: t.Rows, Bias: t.Total / t.Weight, RMSE: math.Sqrt(t.Squares / t.Weight)}
}

// note says what the forecast lacks, if anything.
func (f *forecaster) note(forecast *Forecast, notes *note.Notes) {
	cause := "the fit before cannot predict some rows"
	if unseen := f.total.Unseen; unseen != nil {
		cause = fmt.Sprintf("the fit before had no row with %.80q in column %q", unseen.Level, unseen.Column)
	} else if f.fit == nil {
		cause = "the step before was not solved"
	}
	switch {
	case forecast == nil:
		notes.Add(note.NoForecast, "%s, so there is no forecast", cause)
	case math.IsNaN(forecast.RMSE):
		notes.Add(note.NoForecast, "%s, so the forecast is of %d of the step's %d rows, and has no RMSE", cause, forecast.Rows, f.stepRows)
	case forecast.Rows < f.stepRows:
		notes.Add(note.NoForecast, "%s, so the forecast is of %d of the step's %d rows", cause, forecast.Rows, f.stepRows)
	}
}
