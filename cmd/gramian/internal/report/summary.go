package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A Style is what printing needs to know beside a summary.
type Style struct {
	Spec    *pb.ModelSpec
	Options *pb.Options // those in force: the model's defaults and the read's own
	Digits  int
	Format  Format

	Exponentiate bool                    // show the coefficients as ratios
	Advice       func(*pb.Note) []string // spells a note's remedies as flags, if it has any
}

// Summaries prints each group's fit in the manner of R's summary.lm, or of lme4's or mgcv's summary.
func Summaries(w io.Writer, summaries iter.Seq2[*pb.Summary, error], style Style) error {
	var (
		started, datetimesNoted bool
		calendar                Calendar
		solved                  string // the formula that the calendar is of
	)
	for s, err := range summaries {
		if err != nil {
			return err
		}
		if s.Formula != solved {
			calendar, solved = NewCalendar(style.Spec, s.Formula), s.Formula
		}
		p := page{format: style.Format}
		if started {
			p.line("")
		}
		started = true
		style.summary(&p, s, calendar)
		var notes []*pb.Note
		for _, note := range s.Notes {
			if note.Code != datetimeNote {
				notes = append(notes, note)
			} else if remark := calendar.remark(note); remark != "" && !datetimesNoted { // it is true of every group
				notes, datetimesNoted = append(notes, &pb.Note{Message: remark}), true
			}
		}
		style.notes(&p, notes)
		if err := p.writeTo(w); err != nil {
			return err
		}
	}
	return nil
}

// Remark prints a line that follows summaries.
func Remark(w io.Writer, format Format, text string) error {
	p := page{format: format}
	p.line("")
	p.line("%s", text)
	return p.writeTo(w)
}

func (style Style) summary(p *page, s *pb.Summary, calendar Calendar) {
	if len(s.Group) > 0 {
		p.line("== %s ==", groupName(style.Spec, s.Group))
	}
	p.line("Formula: %s", Formula(style.Spec, cmp.Or(s.Formula, style.Options.GetFormula(), style.Spec.GetFormula())))
	if NotSolved(s) != nil { // it has nothing else, not even its number of rows
		return
	}
	style.conditions(p, s)
	perDay := calendar.PerDay(s)
	style.randomEffects(p, perDay)
	style.estimates(p, perDay)
	if len(s.Tests) > 0 {
		p.line("")
		p.line("Joint tests (Wald):")
		tests(p, s.Tests)
	}
	if len(s.Anova) > 0 {
		p.line("")
		if s.Deviance != nil {
			style.devianceTable(p, s)
		} else {
			style.anova(p, s.Anova)
		}
	}
	if p.starred && p.format == Text {
		p.line("---")
	}
	if p.starred {
		p.line("Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")
	}
	p.line("")
	style.statistics(p, s)
	style.covarianceMatrix(p, s)
}

// stars marks a small p-value.
func (p *page) stars(pValue float64) string {
	for i, level := range []float64{0.001, 0.01, 0.05, 0.1} {
		if pValue < level {
			p.starred = true
			return []string{"***", "**", "*", "."}[i]
		}
	}
	return ""
}

// NotSolved returns the note that says why a group has no fit, or nil if it has one.
func NotSolved(s *pb.Summary) *pb.Note {
	for _, note := range s.GetNotes() {
		if note.Code == "NOT_SOLVED" {
			return note
		}
	}
	return nil
}

func (style Style) notes(p *page, notes []*pb.Note) {
	if len(notes) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.line("Note: %s", note.Message)
		if style.Advice == nil {
			continue
		}
		for _, line := range style.Advice(note) {
			p.line("%s", line)
		}
	}
}

func groupName(spec *pb.ModelSpec, values []string) string {
	pairs := slices.Clone(values)
	for i, column := range spec.GetGroupBy()[:min(len(values), len(spec.GetGroupBy()))] {
		pairs[i] = column + " = " + values[i]
	}
	return strings.Join(pairs, ", ")
}

// statistic formats a number without units, for which a few decimals suffice.
func statistic(x float64, decimals int) string {
	if math.Abs(x) < 1e6 {
		return strconv.FormatFloat(x, 'f', decimals, 64)
	}
	return rounded(x, 4)
}

func tests(p *page, results []*pb.TestResult) {
	header := []string{"", "Df", "", "F value", "Pr(>F)", ""}
	rows := [][]string{header}
	for _, t := range results {
		denominator := ""
		if t.DenominatorDf != nil {
			header[1], header[2] = "NumDF", "DenDF"
			denominator = statistic(*t.DenominatorDf, 2)
		}
		rows = append(rows, []string{t.Name, fmt.Sprint(t.Df), denominator, statistic(value(t.FStatistic), 3), pValue(value(t.PValue)), p.stars(value(t.PValue))})
	}
	p.table("lrrrrl", rows)
}

func (style Style) anova(p *page, terms []*pb.AnovaRow) {
	var sizes []float64
	for _, t := range terms {
		sizes = append(sizes, t.SumOfSquares)
	}
	numbers := newScale(style.Digits, sizes...)
	rows := [][]string{{"", "Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)", ""}}
	for _, t := range terms {
		mean := math.NaN()
		if t.Df > 0 {
			mean = t.SumOfSquares / float64(t.Df)
		}
		rows = append(rows, []string{
			formula.WithoutKnots(t.Term), fmt.Sprint(t.Df), numbers.format(t.SumOfSquares), numbers.format(mean),
			statistic(value(t.FStatistic), 3), pValue(value(t.PValue)), p.stars(value(t.PValue)),
		})
	}
	p.line("Analysis of variance (sequential):")
	p.table("lrrrrrl", rows)
}

// devianceTable is R's anova of a glm. Its first row is the fit without any of the terms.
func (style Style) devianceTable(p *page, s *pb.Summary) {
	df, left := value(s.ResidualDf), s.GetDeviance()
	for _, t := range s.Anova {
		df, left = df+float64(t.Df), left+t.GetDeviance()
	}
	sizes := []float64{left}
	for _, t := range s.Anova {
		sizes = append(sizes, max(t.GetDeviance(), 1)) // less is noise
	}
	numbers := newScale(style.Digits, sizes...)
	header := []string{"", "Df", "Deviance", "Resid. Df", "Resid. Dev", "", "Pr(>Chi)", ""}
	byF := losses[s.Loss].estimates == dispersion
	if byF {
		header[5], header[6] = "F", "Pr(>F)"
	}
	rows := [][]string{header, {"NULL", "", "", Exact(df), numbers.format(left)}}
	for _, t := range s.Anova {
		df, left = df-float64(t.Df), left-t.GetDeviance()
		f := ""
		if byF {
			f = statistic(value(t.FStatistic), 3)
		}
		rows = append(rows, []string{
			formula.WithoutKnots(t.Term), fmt.Sprint(t.Df), numbers.format(value(t.Deviance)), Exact(df), numbers.format(left),
			f, pValue(value(t.PValue)), p.stars(value(t.PValue)),
		})
	}
	p.line("Analysis of deviance (sequential):")
	p.table("lrrrrrrl", rows)
}

func (style Style) covarianceMatrix(p *page, s *pb.Summary) {
	n := len(s.Coefficients)
	if n == 0 || len(s.CovarianceMatrix) != n*n {
		return
	}
	numbers := newScale(style.Digits, s.CovarianceMatrix...)
	rows := [][]string{{""}}
	for i, c := range s.Coefficients {
		rows[0] = append(rows[0], c.Name)
		row := []string{c.Name}
		for _, x := range s.CovarianceMatrix[i*n : (i+1)*n] {
			row = append(row, numbers.format(x))
		}
		rows = append(rows, row)
	}
	p.line("")
	p.line("Covariance matrix:")
	p.table("lr", rows)
}
