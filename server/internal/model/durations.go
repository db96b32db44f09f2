package model

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
)

// length is a length of time in milliseconds and in calendar months. Each is NaN
// if its units do not measure it. Years are both.
type length struct{ milliseconds, months float64 }

const dayMilliseconds = 86_400_000

// units has no "M", which some mean for minutes and others for months.
var units = map[string]length{
	"y":   {365 * dayMilliseconds, 12},
	"Y":   {365 * dayMilliseconds, 12},
	"mo":  {math.NaN(), 1},
	"w":   {7 * dayMilliseconds, math.NaN()},
	"W":   {7 * dayMilliseconds, math.NaN()},
	"d":   {dayMilliseconds, math.NaN()},
	"D":   {dayMilliseconds, math.NaN()},
	"h":   {3_600_000, math.NaN()},
	"H":   {3_600_000, math.NaN()},
	"m":   {60_000, math.NaN()},
	"min": {60_000, math.NaN()},
	"s":   {1000, math.NaN()},
	"ms":  {1, math.NaN()},
}

var lengthPart = regexp.MustCompile(`^\s*(\d{1,15}(?:\.\d+)?)\s*([A-Za-z]+)\s*`)

// parseLength reads numbers with units, such as "30d" or "1h 30m".
func parseLength(text string) (total length, ok bool) {
	for {
		part := lengthPart.FindStringSubmatch(text)
		if part == nil {
			return length{}, false
		}
		unit, known := units[part[2]]
		if !known {
			return length{}, false
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		total.milliseconds += count * unit.milliseconds
		total.months += count * unit.months
		text = text[len(part[0]):]
		if text == "" {
			return total, true
		}
	}
}

func (l length) seconds() float64 { return l.milliseconds / 1000 }

// clock reads lengths of time in the units of a model's time column. It never
// guesses: "30d" means nothing for a column of years, nor "30" for dates.
type clock struct {
	time      *gramianv1.Time
	datetimes bool // the column holds them
}

func clockOf(spec *gramianv1.ModelSpec, sample design.Table) clock {
	name := spec.GetTime().GetColumn()
	declared := slices.Contains(spec.GetDatetimeColumns(), name) || spec.GetColumnTypes()[name] == gramianv1.InputType_INPUT_TYPE_DATETIME
	seen := slices.ContainsFunc(sample, func(c design.Column) bool { return c.Name == name && c.Type == design.Datetime })
	return clock{spec.GetTime(), declared || seen}
}

func (c clock) inMonths() bool { return c.time.GetMonths() > 0 }

func (c clock) inSeconds() bool {
	return c.datetimes || c.time.GetEpochSeconds() || c.time.GetZone() != "" || c.inMonths()
}

// read returns the number that a setting's text stands for.
func (c clock) read(setting, text string) (float64, error) {
	refuse := func(problem string, args ...any) *Error {
		return Errorf(BadOptions, "%s %.40q "+problem, append([]any{setting, text}, args...)...)
	}
	if c.time.GetColumn() == "" {
		return 0, refuse("needs a model fitted with time and step").Naming(setting, "time", "step")
	}
	if x, ok := finiteNumber(text); ok && (x == 0 || !c.datetimes && !c.inMonths()) {
		return x, nil
	}
	if !c.inSeconds() {
		return 0, refuse("is no number, and column %q holds plain numbers: give one in its units, or set epoch_seconds if they are seconds since 1970",
			c.time.GetColumn()).Naming(setting, "epoch_seconds")
	}
	l, ok := parseLength(text)
	switch {
	case c.inMonths() && (!ok || math.IsNaN(l.months)):
		return 0, refuse("must be in months or years, as the step is, such as 6mo or 2y").Naming(setting)
	case c.inMonths():
		return l.months, nil
	case !ok:
		return 0, refuse("is not a length such as 30d or 1h30m; the units are y, mo, w, d, h, m (minutes), s and ms").Naming(setting)
	case math.IsNaN(l.milliseconds):
		return 0, refuse("is in months, which needs a step in months, such as 1mo; or give days, such as 90d").Naming(setting, "step")
	}
	return l.seconds(), nil
}

func finiteNumber(text string) (float64, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// either returns a setting that may be given as a number or as text.
func (c clock) either(setting string, number *float64, text *string) (*float64, error) {
	if text == nil {
		return number, nil
	}
	if number != nil {
		return nil, givenTwice(setting)
	}
	x, err := c.read(setting, *text)
	return &x, err
}

func givenTwice(setting string) error {
	return Errorf(BadOptions, "%s is given both as a number and as %[1]s_text; give one", setting).Naming(setting)
}

// readStep puts a step, or months, in place of the clock's step_text. Years are
// calendar months, unless existing has steps of that many times 365 days.
func (c clock) readStep(existing *gramianv1.Time) (err error) {
	t, text := c.time, c.time.GetStepText()
	if t.GetStep() != 0 || t.GetMonths() != 0 {
		return givenTwice("step")
	}
	t.StepText = nil
	l, _ := parseLength(text)
	switch {
	case l.seconds() > 0 && math.Abs(l.seconds()-existing.GetStep()) <= 1e-15*l.seconds() && c.inSeconds():
		t.Step = existing.GetStep()
	case l.months > 0 && c.inSeconds():
		if l.months != math.Trunc(l.months) {
			return Errorf(BadOptions, "step %.40q must be a whole number of months", text).Naming("step")
		}
		t.Months = int32(min(l.months, math.MaxInt32))
	default:
		t.Step, err = c.read("step", text)
	}
	return err
}

func (c clock) readOptions(o *gramianv1.Options) (_ *gramianv1.Options, err error) {
	if !hasDurations(o) {
		return o, nil
	}
	o = proto.CloneOf(o)
	if o.Window, err = c.either("window", o.Window, o.WindowText); err != nil {
		return nil, err
	}
	if o.HalfLife, err = c.either("half_life", o.HalfLife, o.HalfLifeText); err != nil {
		return nil, err
	}
	o.WindowText, o.HalfLifeText = nil, nil
	return o, nil
}

func hasDurations(o *gramianv1.Options) bool {
	return o != nil && cmp.Or(o.WindowText, o.HalfLifeText) != nil
}

func hasStepText(spec *gramianv1.ModelSpec) bool {
	return spec.GetTime() != nil && spec.Time.StepText != nil
}

// ReadDurations returns a caller's spec with numbers in place of its lengths of time in text.
// Sample has its first rows, and existing is the spec of the model that it adds to. Either may be nil.
func ReadDurations(spec *gramianv1.ModelSpec, sample design.Table, existing *gramianv1.ModelSpec) (_ *gramianv1.ModelSpec, err error) {
	if spec == nil {
		return nil, nil
	}
	if !hasStepText(spec) && spec.RetentionText == nil && !hasDurations(spec.Options) {
		return spec, nil
	}
	spec = proto.CloneOf(spec)
	c := clockOf(spec, sample)
	c.datetimes = c.datetimes || clockOf(existing, nil).datetimes
	if hasStepText(spec) {
		if err := c.readStep(existing.GetTime()); err != nil {
			return nil, err
		}
	}
	if spec.Retention, err = c.either("retention", spec.Retention, spec.RetentionText); err != nil {
		return nil, err
	}
	spec.RetentionText = nil
	spec.Options, err = c.readOptions(spec.Options)
	return spec, err
}

// WithAnyStep returns a spec that reads the same columns, and whose step does not depend on what they hold.
func WithAnyStep(spec *gramianv1.ModelSpec) *gramianv1.ModelSpec {
	if !hasStepText(spec) {
		return spec
	}
	spec = proto.CloneOf(spec)
	spec.Time = &gramianv1.Time{Column: spec.Time.Column, Step: 1, Zone: spec.Time.Zone, EpochSeconds: spec.Time.EpochSeconds}
	return spec
}

// ReadOptions returns the options of a call with numbers in place of their lengths of time in text.
func ReadOptions(stored *gramianv1.ModelSpec, o *gramianv1.Options) (*gramianv1.Options, error) {
	if !hasDurations(o) {
		return o, nil
	}
	return clockOf(stored, nil).readOptions(o)
}

// ReadRetention returns a new retention, which may be given as a number or as text.
func (d *Definition) ReadRetention(number *float64, text *string) (*float64, error) {
	return clockOf(d.Spec, nil).either("retention", number, text)
}
