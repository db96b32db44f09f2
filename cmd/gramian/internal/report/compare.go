package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// A Comparison sets fits side by side, as a paper does.
type Comparison struct {
	Fits  []*pb.ComparedFit // each with its name
	Tests []*pb.NestedTest

	Format Format
	Digits int
	// Coefficients are the only ones to show, in order. Each is the name of one or of a term, and then perhaps "=" and a label.
	Coefficients    []string
	Statistics      []string  // the titles of the only rows to show under those, in order
	Stars           []float64 // the p-values under which an estimate gets one more
	Exponentiate    bool
	MarginalEffects bool // take the place of the coefficients
}

// MostCompared is how many fits a server tests at once.
const MostCompared = 100

// Render fails if no fit has one of the Coefficients or Statistics.
func (c Comparison) Render() (string, error) {
	estimates, err := c.estimateRows()
	if err != nil {
		return "", err
	}
	statistics, err := c.chooseStatistics(c.fitRows())
	if err != nil {
		return "", err
	}
	header := []string{""}
	for _, f := range c.Fits {
		header = append(header, f.Name)
	}
	var rows [][]string
	for _, section := range [][][]string{append([][]string{header}, c.headRows()...), estimates, statistics, c.testRows()} {
		if len(section) > 0 {
			rows = append(append(rows, section...), nil)
		}
	}
	p := page{format: c.Format}
	p.table("lc", rows)
	p.line("%s", c.legend())
	c.notes(&p)
	return p.finish(), nil
}

// A sideBySide is one coefficient in each fit, or nil where a fit has no estimate of it.
type sideBySide struct {
	name, label string
	byFit       []*pb.Coefficient
}

// coefficients lists those that some fit has an estimate of, as they first come.
func (c Comparison) coefficients() (all []*sideBySide) {
	byName := map[string]*sideBySide{}
	for i, f := range c.Fits {
		shown := NewCalendar(f.Spec, f.Summary.Formula).PerDay(f.Summary)
		for j, coefficient := range c.estimatesOf(shown) {
			if coefficient.Estimate == nil {
				continue
			}
			row := byName[coefficient.Name]
			if row == nil {
				row = &sideBySide{c.estimatesOf(f.Summary)[j].Name, coefficient.Name, make([]*pb.Coefficient, len(c.Fits))}
				byName[coefficient.Name], all = row, append(all, row)
			}
			row.byFit[i] = coefficient
		}
	}
	return all
}

func (c Comparison) estimatesOf(s *pb.Summary) []*pb.Coefficient {
	if c.MarginalEffects {
		return s.MarginalEffects
	}
	return s.Coefficients
}

var levelInName = regexp.MustCompile(`\[[^\]]*\]`)

// choose returns the coefficients that one of the Coefficients stands for, under its label.
// A term's label takes the place of its name: "species=Species" gives "Species: Gentoo".
func choose(all []*sideBySide, choice string) (chosen []*sideBySide, err error) {
	var names []string
	for _, row := range all {
		term := levelInName.ReplaceAllString(row.name, "")
		names = append(names, term, row.name)
		unit := strings.TrimPrefix(row.label, row.name)
		if choice == row.name || choice == term {
			chosen = append(chosen, row)
		} else if label, ok := strings.CutPrefix(choice, row.name+"="); ok {
			chosen = append(chosen, &sideBySide{row.name, label + unit, row.byFit})
		} else if label, ok := strings.CutPrefix(choice, term+"="); ok {
			chosen = append(chosen, &sideBySide{row.name, label + ": " + levelsIn(row.name) + unit, row.byFit})
		}
	}
	if chosen != nil {
		return chosen, nil
	}
	name, _, _ := strings.Cut(choice, "=")
	return nil, noFitHas("an estimate for", name, names)
}

func noFitHas(what, name string, names []string) error {
	if nearest := Nearest(name, names); nearest != "" {
		return fmt.Errorf("no fit has %s %q; did you mean %q?", what, name, nearest)
	}
	return fmt.Errorf("no fit has %s %q", what, name)
}

func (c Comparison) chooseStatistics(rows [][]string) (chosen [][]string, err error) {
	if c.Statistics == nil {
		return rows, nil
	}
	var titles []string
	for _, row := range rows {
		titles = append(titles, row[0])
	}
	for _, title := range c.Statistics {
		i := slices.Index(titles, strings.ReplaceAll(title, "R2", "R²"))
		if i < 0 {
			return nil, noFitHas("the statistic", title, titles)
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

func levelsIn(name string) string {
	levels := levelInName.FindAllString(name, -1)
	for i, level := range levels {
		levels[i] = level[1 : len(level)-1]
	}
	return strings.Join(levels, ", ")
}

func (c Comparison) estimateRows() (rows [][]string, err error) {
	all := c.coefficients()
	shown := all
	if c.Coefficients != nil {
		shown = nil
	}
	for _, choice := range c.Coefficients {
		chosen, err := choose(all, choice)
		if err != nil {
			return nil, err
		}
		shown = append(shown, chosen...)
	}
	for _, s := range shown {
		estimates, errors := c.estimateCells(s.byFit)
		rows = append(rows, append([]string{s.label}, estimates...), append([]string{""}, errors...))
	}
	return slices.DeleteFunc(rows, isBlank), nil
}

// estimateCells gives one coefficient the same decimals in every fit.
func (c Comparison) estimateCells(byFit []*pb.Coefficient) (estimates, errors []string) {
	present := slices.DeleteFunc(slices.Clone(byFit), func(e *pb.Coefficient) bool { return e == nil })
	numbers := linearScale(c.Digits, present)
	if c.Exponentiate {
		numbers = ratioScale(c.Digits, present)
	}
	estimates, errors = make([]string, len(byFit)), make([]string, len(byFit))
	for i, e := range byFit {
		if e == nil {
			continue
		}
		estimates[i], errors[i] = numbers.formatWithin(*e.Estimate, value(e.StdError)), "("+numbers.format(value(e.StdError))+")"
		if c.Exponentiate {
			estimates[i], errors[i] = numbers.ratio(e.Estimate, e), "["+numbers.ratio(e.Lower, e)+", "+numbers.ratio(e.Upper, e)+"]"
		}
		estimates[i] += c.stars(value(e.PValue))
		if e.StdError == nil {
			errors[i] = ""
		}
	}
	return estimates, errors
}

func (c Comparison) stars(pValue float64) (stars string) {
	for _, level := range c.Stars {
		if pValue < level {
			stars += "*"
		}
	}
	return stars
}

func (c Comparison) legend() string {
	text := "Standard errors in parentheses."
	if c.Exponentiate {
		text = "Exponentiated coefficients, with confidence intervals in brackets."
	}
	if c.MarginalEffects {
		text = "Average marginal effects, with standard errors in parentheses."
	}
	var levels []string
	for _, level := range slices.Backward(slices.Sorted(slices.Values(c.Stars))) {
		if level > 0 {
			levels = append(levels, c.stars(math.Nextafter(level, 0))+" p < "+Exact(level))
		}
	}
	return text + " " + strings.Join(levels, ", ")
}

var testNames = map[pb.NestedTestKind]string{
	pb.NestedTestKind_NESTED_TEST_KIND_F:                "F",
	pb.NestedTestKind_NESTED_TEST_KIND_LIKELIHOOD_RATIO: "LR",
	pb.NestedTestKind_NESTED_TEST_KIND_WALD:             "Wald F",
}

// testRows puts each test under the later of its fits.
func (c Comparison) testRows() (rows [][]string) {
	for _, title := range []string{"Tested against", "Test", "Statistic", "Df", "Denominator df", "p-value"} {
		rows = append(rows, append([]string{title}, make([]string, len(c.Fits))...))
	}
	for _, t := range c.Tests {
		if t.PValue == nil {
			continue
		}
		cells := []string{
			c.Fits[t.First].Name, testNames[t.Kind], statistic(t.GetStatistic(), 3),
			fmt.Sprint(t.Df), unlessAbsent(t.DenominatorDf, degreesOfFreedom), pValue(*t.PValue),
		}
		for i, cell := range cells {
			rows[i][1+t.Second] = cell
		}
	}
	return slices.DeleteFunc(rows, isBlank)
}

// isBlank reports whether a row has only its title.
func isBlank(row []string) bool { return strings.Join(row[1:], "") == "" }

// warnings are the codes of the notes that a reader of the table needs.
var warnings = []string{"NOT_SOLVED", "NO_ROWS", "NO_ROBUST_ERRORS", "TOO_FEW_CLUSTERS", "OVERDISPERSED", "WEAK_INSTRUMENTS", "SEPARATED"}

// notes says each thing once, after all that it is true of.
func (c Comparison) notes(p *page) {
	type remark struct{ lead, message string }
	var remarks []remark
	subjects := map[remark][]string{}
	add := func(r remark, subject string) {
		if subjects[r] == nil {
			remarks = append(remarks, r)
		}
		subjects[r] = append(subjects[r], subject)
	}
	for i, f := range c.Fits {
		for _, note := range f.Summary.Notes {
			if slices.Contains(warnings, note.Code) {
				add(remark{"Note on", note.Message}, c.title(i))
			}
		}
	}
	for _, t := range c.Tests {
		lead := "Note on the test of"
		if t.PValue == nil {
			lead = "No test of"
		}
		if t.Note != nil {
			add(remark{lead, t.Note.Message}, c.title(int(t.Second))+" against "+c.Fits[t.First].Name)
		}
	}
	for _, r := range remarks {
		p.line("%s %s: %s.", r.lead, strings.Join(subjects[r], ", "), r.message)
	}
}

// title tells a fit from those of its model's other groups.
func (c Comparison) title(i int) string {
	f := c.Fits[i]
	if len(f.Summary.Group) == 0 {
		return f.Name
	}
	return f.Name + " (" + groupName(f.Spec, f.Summary.Group) + ")"
}
