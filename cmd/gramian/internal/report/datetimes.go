package report

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

const (
	secondsInDay = 86400
	datetimeNote = "DATETIME_AS_SECONDS"
)

// Formula returns a model's formula, or a sub-model's, for people to read: see formula.Brief.
func Formula(spec *pb.ModelSpec, text string) string {
	return formula.Brief(text, spec.GetDatetimeColumns(), zoneOf(spec))
}

func zoneOf(spec *pb.ModelSpec) *time.Location {
	zone, _ := formula.LoadZone(spec.GetTime().GetZone())
	return cmp.Or(zone, time.UTC)
}

// A Calendar knows what a formula does with datetimes, which a fit reads as seconds.
type Calendar struct {
	// trends match the coefficients of each term that multiplies by a datetime, and capture any power of it.
	trends []*regexp.Regexp
	// inSeconds says that some other term takes a datetime as a number.
	inSeconds bool
}

// NewCalendar reads a model's formula, or a sub-model's.
func NewCalendar(spec *pb.ModelSpec, text string) (c Calendar) {
	if len(spec.GetDatetimeColumns()) == 0 {
		return c
	}
	f, err := formula.Parse(text, formula.Config{Zone: zoneOf(spec)}.Unresolved())
	if err != nil {
		return Calendar{inSeconds: true}
	}
	isDatetime := func(column string) bool { return slices.Contains(spec.DatetimeColumns, column) }
	isTrend := func(v *formula.Variable) bool {
		columns := v.Input.Columns()
		if len(columns) != 1 || !isDatetime(columns[0]) || v.Kind == formula.Factor || v.Kind == formula.Expansion {
			return false
		}
		name := formula.QuoteName(columns[0])
		return v.Input.String() == name || v.Input.String() == "center("+name+")"
	}
	for _, term := range f.AllTerms() {
		var patterns []string
		for _, i := range term {
			v := f.Variables[i]
			suffix := `(?:\[.*\]|\^\d+)?`
			if isTrend(v) {
				suffix = `(?:[\[^](\d+)\]?)?`
			}
			patterns = append(patterns, regexp.QuoteMeta(v.ColumnName(""))+suffix)
		}
		if trend, err := regexp.Compile("^" + strings.Join(patterns, ":") + "$"); err == nil && trend.NumSubexp() > 0 {
			c.trends = append(c.trends, trend)
		}
	}
	c.inSeconds = slices.ContainsFunc(f.Variables, func(v *formula.Variable) bool {
		return v.Kind == formula.Number && !isTrend(v) && slices.ContainsFunc(v.Input.Columns(), isDatetime)
	})
	return c
}

// perDay returns a coefficient's name with its unit, and what to multiply it by.
func (c Calendar) perDay(name string) (string, float64) {
	days := 0
	for _, trend := range c.trends {
		match := trend.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		for _, text := range match[1:] {
			power, _ := strconv.Atoi(text)
			days += max(power, 1)
		}
		break
	}
	switch days {
	case 0:
		return name, 1
	case 1:
		return name + " (per day)", secondsInDay
	}
	return name + " (per day^" + strconv.Itoa(days) + ")", math.Pow(secondsInDay, float64(days))
}

// PerDay returns the summary with each slope along a datetime per day, and named so. Per second it is too small to read.
func (c Calendar) PerDay(s *pb.Summary) *pb.Summary {
	if c.trends == nil {
		return s
	}
	s = proto.CloneOf(s)
	for _, coefficient := range slices.Concat(s.Coefficients, s.MarginalEffects) {
		var factor float64
		coefficient.Name, factor = c.perDay(coefficient.Name)
		for _, x := range []*float64{coefficient.Estimate, coefficient.StdError, coefficient.Lower, coefficient.Upper} {
			if x != nil {
				*x *= factor
			}
		}
	}
	for _, r := range s.RandomEffects {
		for i, term := range r.Terms {
			name, factor := c.perDay(term)
			r.Terms[i], r.StdDevs[i] = name, factor*r.StdDevs[i]
		}
	}
	return s
}

// remark rewords the server's note on datetimes for a printout. It is "" if they bear on no coefficient.
func (c Calendar) remark(note *pb.Note) string {
	switch {
	case c.trends != nil:
		return note.Message + ", so outside this printout their slopes are per second"
	case c.inSeconds:
		return note.Message
	}
	return ""
}
