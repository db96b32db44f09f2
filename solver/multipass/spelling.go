package multipass

import (
	"strconv"

	"example.com/gramian/solver/design"
)

// checkSpellings refuses a column of effects or clusters that spells a level in two ways.
func (f *factor) checkSpellings(d *design.Design, rows Rows) error {
	for i, column := range f.columns {
		if len(f.numberings[i].texts) == 0 {
			continue // an integer has one spelling
		}
		keys := f.numberings[i].keys()
		if clash, found := d.FindClash(1, nil, keys); found {
			refusal := d.RefuseClash([]string{column}, keys[clash.Index], clash.Other)
			return refusal.In(d.FindKey(rows(d.InputNames()), column, keys[clash.Index]))
		}
	}
	return nil
}

// keys returns the GroupKey of each level, by its number.
func (n *numbering) keys() []string {
	keys := make([]string, n.count)
	for text, number := range n.texts {
		keys[number] = design.GroupKey(text)
	}
	for integer, number := range n.integers {
		keys[number] = strconv.FormatInt(integer, 10)
	}
	for integer, numberPlusOne := range n.small {
		if numberPlusOne > 0 {
			keys[numberPlusOne-1] = strconv.Itoa(integer)
		}
	}
	return keys
}
