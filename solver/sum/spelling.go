package sum

import (
	"cmp"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// SentKeys are the GroupKeys that rows have brought, each with its first row.
type SentKeys map[string]refusal.Place

// Add notes a row that has a key. The empty key is no value.
func (k SentKeys) Add(key string, row refusal.Place) {
	if first, seen := k[key]; key != "" && (!seen || row < first) {
		k[key] = row
	}
}

// Check refuses the first row whose key in some columns respells a held or an earlier one.
func (k SentKeys) Check(d *design.Design, columns, held []string) error {
	sent := slices.Collect(maps.Keys(k))
	if _, found := d.FindClash(len(columns), held, sent); !found {
		return nil
	}
	slices.SortFunc(sent, func(a, b string) int { return cmp.Or(cmp.Compare(k[a], k[b]), cmp.Compare(a, b)) })
	clash, _ := d.FindClash(len(columns), held, sent)
	key := sent[clash.Index]
	return d.RefuseClash(columns, key, clash.Other).In(k[key])
}

// CheckSpellings refuses parts that spell a group, a label or a level in two ways.
func (p Parts) CheckSpellings(d *design.Design) error {
	if d.KeepsSpellings() {
		return nil
	}
	groups := SentKeys{}
	for key, s := range p {
		groups.Add(key.Group, s.first)
	}
	return cmp.Or(
		groups.Check(d, d.Spec().GroupBy, nil),
		p.checkLabels(d),
		checkLevels(d, nil, slices.Collect(maps.Values(p))),
	)
}

// checkLabels takes each of their columns alone.
func (p Parts) checkLabels(d *design.Design) error {
	for i, column := range d.LabelColumns() {
		values := SentKeys{}
		for key, s := range p {
			if split := d.SplitLabel(key.Label); i < len(split) {
				values.Add(design.GroupKey(split[i]), s.first)
			}
		}
		if err := values.Check(d, []string{column}, nil); err != nil {
			return err
		}
	}
	return nil
}

// CheckLevels refuses sums that respell a level of held, which may be nil, or of one another.
func CheckLevels(d *design.Design, held *Sum, sent []*Sum) error {
	if held == nil {
		return checkLevels(d, nil, sent)
	}
	return checkLevels(d, held.index, sent)
}

// CheckLevelSet is CheckLevels against a set that MergeLevels made.
func CheckLevelSet(d *design.Design, levelSet []byte, sent []*Sum) error {
	levels, err := decodeLevels(d, levelSet)
	if err != nil {
		return err
	}
	return checkLevels(d, indexLevels(levels), sent)
}

func checkLevels(d *design.Design, held map[cellKey]int, sums []*Sum) error {
	for v := range d.Variables {
		if d.Variables[v].Role != design.Factor {
			continue
		}
		family := d.AnchorFamily(v)
		sent := newLevels(family, held, sums)
		if len(sent) == 0 {
			continue
		}
		known := d.NamedLevels(v)
		for key := range held {
			if key.family == family {
				known = append(known, key.key)
			}
		}
		if err := sent.Check(d, []string{d.Variables[v].Input.Name()}, known); err != nil {
			return err
		}
	}
	return nil
}

// newLevels returns the cells of a family that are not held.
func newLevels(family int, held map[cellKey]int, sums []*Sum) SentKeys {
	levels := SentKeys{}
	for _, s := range sums {
		for i := range s.cells {
			if c := &s.cells[i]; c.family == family {
				if _, isHeld := held[c.cellKey]; !isHeld {
					levels.Add(c.key, c.first)
				}
			}
		}
	}
	return levels
}
