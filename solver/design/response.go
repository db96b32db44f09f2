package design

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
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

// withEvent returns the spec with the formula's text. If its response is text or a factor,
// that says which level is the event: the later, as in R. LevelOrders then has the two.
func (s Spec) withEvent(f *formula.Formula, firstLevels func(column string, factor bool) ([]string, formula.Type, error)) (Spec, error) {
	s.Formula = f.String()
	if firstLevels == nil || s.responseType(f) != formula.AnyType {
		return s, nil
	}
	column, _ := f.Response.Column()
	levels, columnType, err := firstLevels(column, f.FactorResponse)
	if err != nil || len(levels) == 0 {
		return s, err
	}
	s.sortResponseLevels(column, levels)
	switch len(levels) {
	case 1:
		return s, refusal.New(refusal.NotConverged, "the response %s is %.40q in every row, so the %v loss has no finite intercept", f.Response, levels[0], s.Loss)
	case 3:
		return s, s.refuseThirdLevel(f.Response, levels)
	}
	orders := map[string][]string{}
	maps.Copy(orders, s.LevelOrders)
	orders[column] = levels
	s.Formula, s.LevelOrders = f.WithEvent(levels[1], columnType), orders
	return s, nil
}

func (s Spec) refuseThirdLevel(response *formula.Expr, levels []string) *refusal.Error {
	column, _ := response.Column()
	return refusal.New(refusal.BadValue, "the response %s must have two levels under the %v loss, but it has %.40q, %.40q and %.40q; "+
		"make any that stands for no value missing, or name the event, as in %[1]s == %.40[5]q", response, s.Loss, levels[0], levels[1], levels[2]).At(column, -1)
}

// sortResponseLevels follows the column's own order, and then the alphabet's whatever the letters' case, as R does.
func (s Spec) sortResponseLevels(column string, levels []string) {
	slices.SortFunc(levels, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
	})
	sortByValue(levels)
	moveToFront(levels, s.listedLevels(column))
}

// FirstLevels returns up to three levels of a column, or none unless it is text, or numbers in a factor.
func (s Spec) FirstLevels(column string, factor bool, tables iter.Seq2[Table, error]) (levels []string, columnType formula.Type, err error) {
	s.GroupBy = nil
	var d *Design
	for t, err := range tables {
		if err != nil {
			return nil, columnType, err
		}
		if d == nil || !d.Settled() {
			if d, err = newReader(s, func(visit func(string, formula.Type)) { visit(column, formula.AnyType) }, s.sampled(t)); err != nil {
				return nil, columnType, err
			}
		}
		if !d.Settled() {
			continue
		}
		columnType = d.typeOf(column)
		if hasLevels := d.inputs[0].Type == Text || factor && d.inputs[0].Type == Numeric; !hasLevels {
			return nil, columnType, nil
		}
		table, err := d.Bind(t, []int{0})
		if err != nil {
			return nil, columnType, err
		}
		if table.Rows == 0 {
			continue
		}
		for _, level := range table.sources[0].keys(0, table.Rows).Levels {
			if level != "" && !slices.Contains(levels, level) {
				levels = append(levels, level)
			}
			if len(levels) == 3 {
				return levels, columnType, nil
			}
		}
	}
	return levels, columnType, nil
}

// shareEvent gives a sub-model the design's own response, if one names the event and the other only its column.
func (d *Design) shareEvent(sub *formula.Formula) {
	own := d.Model.Formula
	column, _ := own.Response.EventColumn()
	typed, lone := sub.Response.Column()
	same := lone && typed == column && isBinomial(d.spec.Loss) && len(d.spec.LevelOrders[column]) == 2
	if d.awaitsEvent { // the design that is resolved will check which event it is
		column, _ = own.Response.Column()
		typed, _ = sub.Response.EventColumn()
		same = typed == column
	}
	if same {
		sub.Response, sub.FactorResponse = own.Response, own.FactorResponse
	}
}

// flagOtherLevels flags the rows whose response is neither the event nor the level that it was fitted against.
func (f *Frame) flagOtherLevels(response *formula.Expr) {
	d := f.Design
	column, isEvent := response.EventColumn()
	levels := d.spec.listedLevels(column)
	if !isEvent || !isBinomial(d.spec.Loss) || len(levels) != 2 {
		return
	}
	input := d.inputIndex[column]
	keys := f.readKeys(input)
	for row, code := range keys.Codes {
		if !slices.Contains(levels, keys.Levels[code]) {
			f.flag(row, OutOfRange, input, d.Response())
		}
	}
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
