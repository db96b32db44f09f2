package design

import (
	"maps"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// comparedTexts are those that the formula compares one column of text with.
type comparedTexts struct {
	exact    map[string]bool
	byNormal map[string]string
	first    string
}

// expressions lists all that the design computes from a row.
func (d *Design) expressions() []*formula.Expr {
	all := slices.Clone(d.offsets)
	for _, v := range d.Variables {
		all = append(all, v.Input)
	}
	return all
}

func (d *Design) findCompared() {
	d.compared = map[string]*comparedTexts{}
	for _, e := range d.expressions() {
		e.ComparedTexts(func(column, text string) {
			if d.typeOf(column) != formula.TextType {
				return
			}
			if d.compared[column] == nil {
				d.compared[column] = &comparedTexts{exact: map[string]bool{}, byNormal: map[string]string{}, first: text}
			}
			d.compared[column].exact[text] = true
			d.compared[column].byNormal[d.normalBoolean(text)] = text
		})
	}
}

// checkCompared flags the rows that respell a text which their column is compared with.
// They would silently be unequal to it.
func (f *Frame) checkCompared(column string, keys Coded) {
	d := f.Design
	texts := d.compared[column]
	if texts == nil || d.KeepsSpellings() {
		return
	}
	respelt := make([]bool, len(keys.Levels))
	for code, key := range keys.Levels {
		respelt[code] = !texts.exact[key] && texts.byNormal[d.normalBoolean(key)] != ""
	}
	if !slices.Contains(respelt, true) {
		return
	}
	for row, code := range keys.Codes {
		if respelt[code] {
			f.flag(row, Respelt, d.inputIndex[column], 0)
		}
	}
}

func (d *Design) explainRespelt(column, key string) refusal.Phrase {
	return clashMessage(column, key, d.compared[column].byNormal[d.normalBoolean(key)])
}

// orderedLevels returns the levels of each ordered category, as keys.
func (s Spec) orderedLevels() map[string][]string {
	orders := map[string][]string{}
	for column, ordered := range s.Ordered {
		if ordered {
			orders[column] = s.listedLevels(column)
		}
	}
	return orders
}

// checkRanks refuses sums whose comparisons followed another order of a column's levels.
func (d *Design) checkRanks(other *Design) (err error) {
	if len(d.spec.Ordered)+len(other.spec.Ordered) == 0 {
		return nil
	}
	ours, theirs := d.spec.orderedLevels(), other.spec.orderedLevels()
	for _, e := range slices.Concat(d.expressions(), other.expressions()) {
		e.RankedColumns(func(column string) {
			if !slices.Equal(ours[column], theirs[column]) {
				err = refusal.New(refusal.SpecDiffers, "the specs differ in %s: the formula compares column %q, whose levels the model orders otherwise",
					refusal.Setting("level_orders"), column).At(column, -1)
			}
		})
	}
	return err
}

// ComparedTexts lists those that the formula compares a column of text with.
func (d *Design) ComparedTexts(column string) []string {
	if texts := d.compared[column]; texts != nil {
		return slices.Sorted(maps.Keys(texts.exact))
	}
	return nil
}
