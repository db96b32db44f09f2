package design

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
)

// isBinomial reports whether a loss's response is a proportion. It may then also
// be text of two levels, or counts of successes and failures.
func isBinomial(loss Loss) bool {
	if loss == nil {
		return false
	}
	low, high := loss.Range()
	return low == 0 && high == 1
}

// responseType is what the response is read as.
func (s Spec) responseType(f *formula.Formula) formula.Type {
	if _, lone := f.Response.Column(); lone && isBinomial(s.Loss) {
		return formula.AnyType
	}
	return formula.NumberType
}

// withEvent returns the formula's text. If its response is text, that says which level is the event: the later, as in R.
func (s Spec) withEvent(f *formula.Formula, tables func(columns []string) iter.Seq2[Table, error]) (string, error) {
	if tables == nil || s.responseType(f) != formula.AnyType {
		return f.String(), nil
	}
	column, _ := f.Response.Column()
	levels, err := s.firstLevels(column, tables([]string{column}))
	switch {
	case err != nil || len(levels) == 0:
		return f.String(), err
	case len(levels) == 1:
		return "", Refuse(NotConverged, "the response %s is %.40q in every row, so the %v loss has no finite intercept", f.Response, levels[0], s.Loss)
	case len(levels) > 2:
		return "", Refuse(BadValue, "the response %s is text, so under the %v loss it must have two levels, but it has %.40q, %.40q and %.40q; "+
			"make any that stands for no value missing, or name the event, as in %[1]s == %.40[4]q", f.Response, s.Loss, levels[0], levels[1], levels[2]).at(column, -1)
	}
	// R's order is the alphabet's, whatever the letters' case.
	slices.SortFunc(levels, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
	})
	sortByValue(levels)
	var first []string
	for _, level := range s.LevelOrders[column] {
		first = append(first, s.LevelCase.Apply(level))
	}
	moveToFront(levels, first)
	return f.WithEvent(levels[1]), nil
}

// firstLevels returns up to three levels of a column, or none unless it is read as text.
func (s Spec) firstLevels(column string, tables iter.Seq2[Table, error]) (levels []string, err error) {
	s.GroupBy = nil
	var d *Design
	for t, err := range tables {
		if err != nil {
			return nil, err
		}
		if d == nil || !d.Settled() {
			if d, err = newReader(s, func(visit func(string, formula.Type)) { visit(column, formula.AnyType) }, s.sampled(t)); err != nil {
				return nil, err
			}
		}
		if !d.Settled() {
			continue
		}
		if d.inputs[0].Type != Text {
			return nil, nil
		}
		table, err := d.Bind(t, []int{0})
		if err != nil {
			return nil, err
		}
		if table.Rows == 0 {
			continue
		}
		for _, level := range table.sources[0].keys(0, table.Rows).Levels {
			if level != "" && !slices.Contains(levels, level) {
				levels = append(levels, level)
			}
			if len(levels) == 3 {
				return levels, nil
			}
		}
	}
	return levels, nil
}

// loadCounts gives a response of successes and failures two columns of Values: the share of successes, and the trials.
func (f *Frame) loadCounts() {
	response := f.Design.Response()
	shares, trials := f.Scratch.Floats(f.Rows), f.Scratch.Floats(f.Rows)
	successes, failures := f.Design.Variables[response].Input.Counts()
	successes.Eval(shares, frameRows{f})
	failures.Eval(trials, frameRows{f})
	f.checkValues(response, shares, MaxValue)
	f.checkValues(response, trials, MaxValue)
	input := f.Design.inputsOf(response)[0]
	for row := range trials {
		switch {
		case shares[row] < 0 || trials[row] < 0:
			f.flag(row, OutOfRange, input, response)
		case shares[row] == 0 && trials[row] == 0:
			f.flag(row, ZeroWeight, input, response)
		}
		trials[row] += shares[row]
		shares[row] /= trials[row]
	}
	f.Values[response] = [][]float64{shares, trials}
}

// Trials returns those of a response of successes and failures, and else nil.
func (f *Frame) Trials() []float64 {
	if values := f.Values[f.Design.Response()]; len(values) == 2 {
		return values[1]
	}
	return nil
}
