// Package clock reads durations and times in the units of a model's time column.
package clock

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A Clock reads durations and times in the units of a model's time column. It
// never guesses: 30d means nothing for a column of years, nor 30 for dates.
// After the first mistake it returns nil, and Err says what that was.
type Clock struct {
	spec *pb.ModelSpec
	Err  error
}

// New returns the clock of a model with this spec.
func New(spec *pb.ModelSpec) *Clock { return &Clock{spec: spec} }

// Dates reports whether the time column holds datetimes.
func (c *Clock) Dates() bool {
	return slices.Contains(c.spec.GetDatetimeColumns(), c.spec.GetTime().GetColumn())
}

func (c *Clock) inSeconds() bool { return c.Dates() || report.InSeconds(c.spec.GetTime()) }

func (c *Clock) read(flag string, text *string, parse func(string) (float64, error)) *float64 {
	if text == nil || c.Err != nil {
		return nil
	}
	if c.spec.GetTime().GetColumn() == "" {
		c.Err = command.BadInput("--%s needs a model fitted with --time and --step", flag)
		return nil
	}
	x, err := parse(*text)
	if err != nil {
		c.Err = command.BadInput("--%s %q: %w", flag, *text, err)
		return nil
	}
	return &x
}

func (c *Clock) plainNumbers() error {
	return fmt.Errorf("column %q holds plain numbers, so give a number in its units (or fit with --epoch-seconds if they are seconds since 1970)", c.spec.GetTime().GetColumn())
}

// SetStep gives the spec's time a step such as 1d or 3mo. A model that has
// steps of 365 days keeps them under the name 1y.
func (c *Clock) SetStep(text *string, existing *pb.Time) {
	if text == nil || c.spec.GetTime().GetColumn() == "" {
		return
	}
	t := c.spec.Time
	t.Step, t.Months = 0, 0
	if months, ok := parseMonths(*text); ok && c.inSeconds() && (existing.GetStep() == 0 || strings.HasSuffix(*text, "mo")) {
		t.Months = months
	} else if step := c.Duration("step", text); step != nil {
		t.Step = *step
	}
}

// Duration reads 30d, 1h30m or a number, or 6mo for steps of calendar months.
func (c *Clock) Duration(flag string, text *string) *float64 {
	return c.read(flag, text, func(text string) (float64, error) {
		calendar := c.spec.GetTime().GetMonths() > 0
		if x, err := command.ParseNumber(text); err == nil && (x == 0 || !c.Dates() && !calendar) {
			return x, nil
		}
		if !c.inSeconds() {
			return 0, c.plainNumbers()
		}
		months, isMonths := parseMonths(text)
		switch {
		case calendar && isMonths:
			return float64(months), nil
		case calendar:
			return 0, errors.New("the model's steps are calendar months, so give months or years, such as 6mo or 2y")
		case isMonths && strings.HasSuffix(text, "mo"):
			return 0, errors.New("months need a model with --step 1mo or longer; give days, such as 90d")
		}
		d, err := model.ParseDuration(text)
		if err != nil {
			return 0, errors.New("give whole numbers with units, such as 30d or 1h30m; the units are y, mo, w, d, h, m (minutes), s and ms")
		}
		return time.Duration(d).Seconds(), nil
	})
}

var yearsAndMonths = regexp.MustCompile(`^(?:([0-9]{1,6})y)?(?:([0-9]{1,6})mo)?$`)

func parseMonths(text string) (int32, bool) {
	match := yearsAndMonths.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	years, _ := strconv.Atoi(match[1])
	months, _ := strconv.Atoi(match[2])
	return int32(12*years + months), years+months > 0
}

// Time reads a date, a datetime, @seconds or a number. One without an offset is in the model's zone.
func (c *Clock) Time(flag string, text *string) *float64 {
	return c.read(flag, text, func(text string) (float64, error) {
		number, marked := strings.CutPrefix(text, "@")
		if x, err := command.ParseNumber(number); err == nil && (marked || !c.Dates()) {
			return x, nil
		}
		if !c.inSeconds() {
			return 0, c.plainNumbers()
		}
		zone, err := formula.LoadZone(c.spec.GetTime().GetZone())
		if err != nil {
			return 0, err
		}
		if seconds, ok := formula.ParseTime(text, zone); ok {
			return seconds, nil
		}
		return 0, errors.New("give a time such as 2024-03-01, 2024-03-01T14:30, 2024-03-01T14:30:00+01:00 or @1709303400")
	})
}
