package multipass

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// Start is what a fit leaves for the next, whose rows may have other centres and levels.
type Start struct {
	Plain   []dd.Float        `cbor:"Plain"`             // by LossFit.Columns
	Effects []estimate.Floats `cbor:"Effects,omitempty"` // by the levels of Record.Effects
	Random  []estimate.Floats `cbor:"Random,omitempty"`  // by the levels of Record.Random
	// These are of the fit of the intercept alone.
	NullIntercept float64 `cbor:"NullIntercept"`
	NullCurvature float64 `cbor:"NullCurvature"`
}

// A precedent is an earlier fit of a group. The zero value is none.
type precedent struct {
	*Record
	// added, unless nil, has the rows that have come since.
	added *pass.Rows
}

// warmStart is an earlier fit, in a fitter's own columns and levels.
type warmStart struct {
	*Start
	at        pass.Coefficients
	added     *pass.Rows
	theta     float64 // 0 unless the loss has one
	variances estimate.Variances
	// These are of no use in other columns, and are then nil.
	information *estimate.Weighted
	escapes     []pass.Coefficients
	growth      float64 // of the rows' weight since
}

// optimum returns nil for no start.
func (w *warmStart) optimum() *optimum {
	if w == nil {
		return nil
	}
	return &optimum{Coefficients: w.at}
}

// warmFrom returns nil if a precedent has no start for the fitter.
func (f *fitter) warmFrom(earlier precedent) *warmStart {
	r := earlier.Record
	if r == nil || r.Loss == nil || r.Loss.Start == nil || len(r.Loss.Start.Plain) != len(r.Loss.Columns) {
		return nil
	}
	loss, names := r.Loss, f.plain.Names()
	w := &warmStart{Start: loss.Start, added: earlier.added, theta: loss.Theta, variances: loss.Variances, growth: f.plain.Weight / r.Sample.Weight}
	w.at.Columns = f.plain.Recentred(byName(loss.Start.Plain, loss.Columns, names, dd.Float{}))
	w.at.Random = f.randomEffectsFrom(r)
	if f.effects != nil || len(loss.Start.Effects) > 0 {
		return f.withEffectsFrom(r, w)
	}
	unmoved := func(a, b dd.Float) bool { return math.Abs(a.Hi-b.Hi) <= 1e-9*math.Abs(a.Hi) }
	if slices.Equal(names, loss.Columns) && slices.EqualFunc(w.at.Columns, loss.Centred, unmoved) {
		w.information = loss.Information
		if loss.Separation != nil {
			w.escapes = loss.Separation.Escapes
		}
	}
	return w
}

// withEffectsFrom gives a start the record's effects, or returns nil if those are not the fitter's. A new level starts at the mean.
func (f *fitter) withEffectsFrom(r *Record, w *warmStart) *warmStart {
	stored, values := r.EffectsOf(f.plan.Design, f.plan.Model), r.Loss.Start.Effects
	if stored == nil || len(stored.Each) != len(values) || len(values) != len(f.pass.Effects) {
		return nil
	}
	for k, keys := range f.levels.keys(f.plan.Model.Formula.Effects) {
		levels := estimate.SplitKeys(stored.Each[k].Keys)
		mean := stat.Mean(values[k], nil)
		if len(levels) != len(values[k]) || math.IsNaN(mean) {
			return nil
		}
		w.at.Effects = append(w.at.Effects, byName(values[k], levels, estimate.SplitKeys(keys), mean))
	}
	for level := range w.at.Effects[0] { // the effects hold the intercept
		w.at.Effects[0][level] += w.at.Columns[0].Hi
	}
	w.at.Columns[0] = dd.Float{}
	return w
}

// byName returns the values that have some other names.
func byName[T any](values []T, names, wanted []string, absent T) []T {
	if slices.Equal(names, wanted) {
		return slices.Clone(values)
	}
	index := make(map[string]int, len(names))
	for i, name := range names {
		index[name] = i
	}
	found := make([]T, len(wanted))
	for i, name := range wanted {
		found[i] = absent
		if at, known := index[name]; known {
			found[i] = values[at]
		}
	}
	return found
}

// minimiseFrom is minimise from a start, which may be nil.
func (d *descent) minimiseFrom(w *warmStart) (*optimum, error) {
	// A far value among the new rows may make rounding at the start so large that any step passes for the last.
	if w == nil || d.noise(d.plain, w.at) > 1e-3 {
		return d.minimise()
	}
	if err := d.leaveOutAsBefore(w); err != nil {
		return nil, err
	}
	d.latest = w.optimum()
	if d.null.hasIntercept {
		d.null.intercept, d.null.started = w.NullIntercept, true
	}
	if err := d.foretell(w); err != nil {
		return nil, err
	}
	return d.minimise()
}

// leaveOutAsBefore tests the earlier escapes, which is far quicker than finding them again.
func (d *descent) leaveOutAsBefore(w *warmStart) error {
	if d.effects != nil {
		return d.leaveOutEscapingLevels()
	}
	d.aliased = append([]int{}, d.plain.Factor.Aliased...)
	for _, escape := range w.escapes {
		if len(escape.Columns) != len(d.plain.Columns) || len(escape.Effects) > 0 {
			continue
		}
		if err := d.leaveOutNear(escape); err != nil && !errors.Is(err, errRowsLeftOut) {
			return err
		}
	}
	return nil
}

// foretell takes the first step by the earlier information, and so sums only a score. Where
// few rows have changed, that leaves Newton's method nothing but its last step.
func (d *descent) foretell(w *warmStart) error {
	const leastRows, mostChange = 1 << 14, 0.05
	if w.information == nil || !w.information.Gram.Complete(d.plain.Width()) || d.plain.Rows < leastRows || !(math.Abs(w.growth-1) < mostChange) {
		return nil
	}
	grown := estimate.Weighted{Gram: linalg.NewSymmetric(d.plain.Width()), Scales: w.information.Scales, Weight: w.growth * w.information.Weight}
	linalg.AddScaled(grown.Gram.Data, dd.New(w.growth), w.information.Gram.Data)
	hessian, err := d.plain.Reweighed(d.ctx, grown, false)
	if err != nil || !slices.Equal(hessian.Factor.Aliased, d.aliased) {
		return err
	}
	next, err := d.firstStep(&problem{System: hessian}, w)
	const shortStep = 0.1 // of the linear predictor, on average
	if next != nil && d.length(next.problem, next.Minus(w.at)) < shortStep*math.Sqrt(d.plain.N) {
		d.latest = next
	}
	return err
}

// firstStep is a chordStep that reads only the rows which have been added, if it knows them.
func (d *descent) firstStep(hessian *problem, w *warmStart) (*optimum, error) {
	if w.added == nil || d.pass.Select.Masks() || d.penalised() && d.selected.Decayed() {
		return d.chordStep(hessian, w.at, nil)
	}
	// The earlier information has the others' score, which only a penalty keeps from 0.
	others := w.information.Gram.Times(d.plain.Residual(w.at.Columns))[:len(d.plain.Columns)]
	all, null := d.source, *d.null
	d.source, d.null.others = w.added, w.NullCurvature
	defer func() {
		null.intercept = d.null.intercept
		d.source, *d.null = all, null
	}()
	return d.chordStep(hessian, w.at, others)
}
