package plot

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// An estimate is a named value with its interval. What is undefined is NaN.
type estimate struct {
	name                string
	value, lower, upper float64
	aliased             bool
}

func orNaN(x *float64) float64 {
	if x == nil || !drawable(*x) {
		return math.NaN()
	}
	return *x
}

func estimateOf(c *pb.Coefficient) estimate {
	return estimate{c.Name, orNaN(c.Estimate), orNaN(c.Lower), orNaN(c.Upper), c.Aliased}
}

// estimates lists a summary's coefficients and then its contrasts.
func estimates(s *pb.Summary) (all []estimate) {
	for _, c := range slices.Concat(s.Coefficients, s.Contrasts) {
		all = append(all, estimateOf(c))
	}
	return all
}

// components lists what REML has estimated. It has no intervals.
func components(s *pb.Summary) (all []estimate) {
	for _, c := range report.Components(s) {
		if c.Kind != report.LevelsKind {
			all = append(all, estimate{name: c.Name, value: orNaN(c.Estimate), lower: math.NaN(), upper: math.NaN()})
		}
	}
	return all
}

// firstFew numbers the first names that it is asked about, and counts the rest.
type firstFew struct {
	names []string
	seen  map[string]int
}

func (f *firstFew) index(name string, most int) (i int, kept bool) {
	i, ok := f.seen[name]
	if !ok {
		if f.seen == nil {
			f.seen = map[string]int{}
		}
		i = len(f.seen)
		f.seen[name] = i
		if i < most {
			f.names = append(f.names, name)
		}
	}
	return i, i < most
}

// explain says so if some were left out.
func (f *firstFew) explain(figure *Figure, noun string) {
	if len(f.seen) > len(f.names) {
		figure.say("Only the first %d of %s are shown.", len(f.names), report.Count(int64(len(f.seen)), noun))
	}
}

func groupName(s *pb.Summary) string { return strings.Join(s.Group, ", ") }

func values(all []estimate) (values []float64) {
	for _, e := range all {
		values = append(values, e.value)
	}
	return values
}

func scaleOf(all []estimate) (scale extent) {
	for _, e := range all {
		scale = scale.with(e.value, e.lower, e.upper)
	}
	return scale
}

// typical leaves out what is far less certain than the rest. A fit of three
// rows has a vast interval, which should run off the panel and not set its scale.
func typical(all []estimate) []estimate {
	var widths []float64
	for _, e := range all {
		if e.upper > e.lower {
			widths = append(widths, e.upper-e.lower)
		}
	}
	if len(widths) == 0 {
		return all
	}
	slices.Sort(widths)
	limit := 4 * widths[len(widths)/2]
	return slices.DeleteFunc(slices.Clone(all), func(e estimate) bool { return !(e.upper-e.lower <= limit) })
}

// roundedTo ends at the second digit of a width, such as the interval's.
func (e estimate) roundedTo(width float64) string {
	switch {
	case !drawable(e.value):
		return ""
	case !drawable(width):
		return minus(fmt.Sprintf("%.4g", e.value))
	case width < 1e-6 || max(-e.lower, e.upper) > 1e9:
		return minus(fmt.Sprintf("%.4g  [%.4g, %.4g]", e.value, e.lower, e.upper))
	default:
		decimals := max(0, 1-int(math.Floor(math.Log10(width))))
		round := func(x float64) string { return minus(strconv.FormatFloat(x, 'f', decimals, 64)) }
		return fmt.Sprintf("%s  [%s, %s]", round(e.value), round(e.lower), round(e.upper))
	}
}
