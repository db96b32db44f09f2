// Package clock reads times in the units of a model's time column.
package clock

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A Clock reads times in the units of a model's time column. It
// never guesses: 2024-03-01 means nothing for a column of years, nor 2024 for dates.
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

// Time reads a date, a datetime, @seconds or a number. One without an offset is in the model's zone.
func (c *Clock) Time(flag string, text *string) *float64 {
	if text == nil || c.Err != nil {
		return nil
	}
	if c.spec.GetTime().GetColumn() == "" {
		c.Err = command.BadInput("--%s needs a model fitted with --time and --step", flag)
		return nil
	}
	x, err := c.parse(*text)
	if err != nil {
		c.Err = command.BadInput("--%s %q: %w", flag, *text, err)
		return nil
	}
	return &x
}

func (c *Clock) parse(text string) (float64, error) {
	number, marked := strings.CutPrefix(text, "@")
	if x, err := command.ParseNumber(number); err == nil && (marked || !c.Dates()) {
		return x, nil
	}
	if !c.inSeconds() {
		return 0, fmt.Errorf("column %q holds plain numbers, so give a number in its units (or fit with --epoch-seconds if they are seconds since 1970)", c.spec.GetTime().GetColumn())
	}
	zone, err := formula.LoadZone(c.spec.GetTime().GetZone())
	if err != nil {
		return 0, err
	}
	if seconds, ok := formula.ParseTime(text, zone); ok {
		return seconds, nil
	}
	return 0, errors.New("give a time such as 2024-03-01, 2024-03-01T14:30, 2024-03-01T14:30:00+01:00 or @1709303400")
}
