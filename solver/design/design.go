// Package design reads a table under a formula: it checks and evaluates the
// rows, and lays out the columns, levels and keys that a sum of them has.
package design

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Design is a spec compiled against the types of its columns.
type Design struct {
	spec         Spec // with the formula resolved
	settings     settings
	Limits       Limits
	inputs       []Input
	inputIndex   map[string]int
	zone         *time.Location
	offsets      []*formula.Expr
	summable     bool
	labelColumns []string
	clusters     []formula.Effect
	awaitsEvent  bool                      // see Unresolved
	compared     map[string]*comparedTexts // by column
	Layout
	Model   *Model // the formula itself, as a read solves it by default
	Summing Needs  // what a row needs to be summed
	Passing Needs  // and the same for a pass, which takes labels as levels
}

// New compiles spec. The sample, which may be nil, gives the columns that "."
// stands for, and the types of those that have a value. A formula that depends
// on all the rows, such as a spline with df=, is refused: see [Resolve].
func New(spec Spec, sample Table) (*Design, error) {
	known := spec.sampled(sample)
	f, err := spec.parse(InputNames(known), Statistics{})
	if err != nil {
		return nil, err
	}
	return compileNew(spec, f, known)
}

// Restore rebuilds a design from its Spec and Inputs.
func Restore(spec Spec, inputs []Input) (*Design, error) {
	f, err := spec.parse(InputNames(inputs), Statistics{})
	if err != nil {
		return nil, err
	}
	d, err := compile(spec, f, inputs)
	if err != nil {
		return nil, err
	}
	d.startWeeksOn(thursday) // as they did before specs said
	return d, nil
}

// Spec returns the design's spec, with its formula resolved. Its slices must not be changed.
func (d *Design) Spec() Spec { return d.spec }

// CheckSpec returns nil when spec, as a caller might type it, sums what this
// design sums. Otherwise it names the difference.
func (d *Design) CheckSpec(spec Spec) error {
	spec.Bases, spec.Limits, spec.KeepRows = d.spec.Bases, d.spec.Limits, d.spec.KeepRows
	f, err := spec.parse(InputNames(d.inputs), Statistics{})
	if err != nil {
		return err
	}
	spec.Formula = f.String()
	if err := cmp.Or(d.settings.difference(spec.settings()), d.spec.Time.checkWeeks(spec.Time)); err != nil {
		return err
	}
	for _, ours := range d.inputs {
		if err := d.checkColumn(ours, spec, spec.ColumnTypes[ours.Name], true); err != nil {
			return err
		}
	}
	return nil
}

// CheckCompatible returns nil when the sums of the two designs can be added.
// Otherwise it names the difference.
func (d *Design) CheckCompatible(other *Design) error {
	if d == other {
		return nil
	}
	if err := d.settings.difference(other.settings); err != nil {
		return err
	}
	if !slices.EqualFunc(d.clusters, other.clusters, slices.Equal) {
		return refusal.New(refusal.SpecDiffers, "the specs differ in %s: what is a column in one is a crossing of columns in the other", refusal.Setting("cluster_by"))
	}
	sameColumns := slices.EqualFunc(d.Variables, other.Variables, func(a, b Variable) bool { return a.Role == b.Role })
	for _, ours := range d.inputs {
		if err := d.checkColumn(ours, other.spec, other.inputs[other.inputIndex[ours.Name]].decided(), sameColumns); err != nil {
			return err
		}
	}
	return cmp.Or(d.spec.Time.checkWeeks(other.spec.Time), d.checkDateKeys(other), d.checkRanks(other))
}

// checkColumn is checkType, but takes datetimes and seconds since 1970 for the same time.
func (d *Design) checkColumn(ours Input, other Spec, theirs InputType, sameColumns bool) error {
	if ours.Name != d.spec.Time.Column {
		return checkType(ours, theirs, sameColumns)
	}
	ourClock, theirClock := d.spec.Time.EpochSeconds, other.Time.EpochSeconds || theirs == Datetime
	switch {
	case ourClock && theirClock:
		return nil
	case ourClock == theirClock, ours.Type == Datetime, theirs == Datetime:
		return checkType(ours, theirs, sameColumns)
	}
	return refusal.New(refusal.SpecDiffers, "the specs differ in time %s: the model has %t, not %t", refusal.Setting("epoch_seconds"), ourClock, theirClock)
}

// parse checks the spec and parses its formula, given the data's columns.
func (s Spec) parse(columns []string, statistics Statistics) (*formula.Formula, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if s.KeepRows && statistics.Quantiles == nil {
		statistics = notYetKnown()
	}
	if len(s.GroupBy) > 0 {
		statistics.Moments = refuseMoments
	}
	f, err := formula.Parse(s.Formula, s.config(columns, statistics))
	if err != nil {
		return nil, formulaError(err)
	}
	return f, s.checkLoss(f)
}

func (s Spec) config(columns []string, statistics Statistics) formula.Config {
	return formula.Config{
		Columns:           s.dotColumns(columns),
		Bases:             s.Bases,
		MaxBytes:          s.Limits.FormulaBytes,
		MaxColumns:        s.Limits.orDefaults().Columns,
		Quantiles:         statistics.Quantiles,
		DistinctQuantiles: statistics.DistinctQuantiles,
		Moments:           statistics.Moments,
		Fold:              s.LevelCase.Apply,
		Ordered:           s.orderedLevels(),
		Zone:              s.Time.zone(),
	}
}

// newReader returns a design that can read columns, and has no layout.
func newReader(spec Spec, reads reader, known []Input) (*Design, error) {
	d := &Design{spec: spec, settings: spec.settings(), Limits: spec.Limits.orDefaults(), zone: spec.Time.zone()}
	return d, d.findInputs(reads, known)
}

// compileNew is compile with the checks that a stored model is spared, so that it always opens.
func compileNew(spec Spec, f *formula.Formula, known []Input) (*Design, error) {
	d, err := compile(spec, f, known)
	if err != nil {
		return nil, err
	}
	if err := f.Check(d.typeOf); err != nil {
		return nil, formulaError(err)
	}
	d.startWeeksOn(monday)
	return d, nil
}

func compile(spec Spec, f *formula.Formula, known []Input) (*Design, error) {
	if err := checkUnused(f, InputNames(known)); err != nil {
		return nil, err
	}
	spec.Formula, spec.GroupBy, spec.ClusterBy = f.String(), slices.Clone(spec.GroupBy), slices.Clone(spec.ClusterBy)
	spec.ColumnTypes, spec.LevelOrders = maps.Clone(spec.ColumnTypes), maps.Clone(spec.LevelOrders)
	spec.Ordered = maps.Clone(spec.Ordered)
	clusters := spec.clusterColumns(InputNames(known))
	d, err := newReader(spec, spec.reads(f, clusters), known)
	if err != nil {
		return nil, err
	}
	d.clusters = clusters
	if spec.Time.Column != "" && d.typeOf(spec.Time.Column) == formula.DatetimeType {
		d.spec.Time.EpochSeconds = true
	}
	d.offsets, d.summable, d.labelColumns = f.Offsets, spec.summable(f), spec.labelColumns(f)
	d.awaitsEvent = spec.KeepRows && d.responseHasLevels(f)
	if d.Layout, err = newLayout(f, d.typeOf, d.Limits.Columns); err != nil {
		return nil, err
	}
	d.findCompared()
	if d.Model, err = d.newModel(f); err != nil {
		return nil, err
	}
	if err := d.CheckWidth(d.Model, make([]int, len(d.Families))); err != nil {
		return nil, err
	}
	d.Summing, d.Passing = d.fitNeeds(d.Partitioned()), d.fitNeeds(false)
	for _, input := range d.Model.Predicting.Inputs {
		d.inputs[input].Predictor = true
	}
	return d, nil
}

// formulaError restates the parser's error as an Error.
func formulaError(err error) error {
	// One that is about the formula takes the parser's position.
	if ours, ok := errors.AsType[*refusal.Error](err); ok && ours.Kind != refusal.BadFormula {
		return ours
	}
	if parse, ok := errors.AsType[*formula.Error](err); ok && parse.Limit != "" {
		return refusal.Exceeds(parse.Limit, int64(parse.Allowed)+1, int64(parse.Allowed), "%v", err)
	}
	return refusal.New(refusal.BadFormula, "%v", err)
}
