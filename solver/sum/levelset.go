package sum

import (
	"encoding/binary"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

const levelSetVersion = 1

// MergeLevels returns the set of the levels in the given sums and in an earlier
// set, which may be nil. It refuses levels that would be too many to solve
// together, so a store that keeps a level set for each group never holds a group
// that cannot be read. A design without levels has a nil set.
//
// A level set is its format version, then for each level its term as a count
// and its cell as text, as a sum encodes those.
func MergeLevels(d *design.Design, levelSet []byte, sums ...*Sum) ([]byte, error) {
	levels, err := decodeLevels(d, levelSet)
	if err != nil {
		return nil, err
	}
	index := indexLevels(levels)
	had := len(levels)
	for _, s := range sums {
		for i := range s.cells {
			c := s.cells[i].arrival
			if len(s.design.Families[c.family].Keyed) != 1 {
				continue
			}
			if at, seen := index[c.cellKey]; seen {
				levels[at].first = min(levels[at].first, c.first)
			} else {
				index[c.cellKey] = len(levels)
				levels = append(levels, c)
			}
		}
	}
	if len(levels) == had {
		return levelSet, nil
	}
	if err := checkWidth(d, levels); err != nil {
		return nil, err
	}
	levelSet = []byte{levelSetVersion}
	for _, c := range levels {
		term := d.Variables[d.Families[c.family].Keyed[0]].Anchor
		levelSet = binary.AppendUvarint(levelSet, uint64(term))
		levelSet = append(binary.AppendUvarint(levelSet, uint64(len(c.key))), c.key...)
	}
	return levelSet, nil
}

func decodeLevels(d *design.Design, levelSet []byte) (levels []arrival, err error) {
	if len(levelSet) == 0 {
		return nil, nil
	}
	r := &sumReader{rest: levelSet[1:], bad: levelSet[0] != levelSetVersion}
	for len(r.rest) > 0 && !r.bad {
		term, key := int(r.count()), r.text()
		r.require(term < len(d.Terms) && len(d.Terms[term].Keyed) == 1)
		if !r.bad {
			levels = append(levels, arrival{cellKey: cellKey{d.Terms[term].Family, key}})
		}
	}
	if r.bad {
		return nil, refusal.New(refusal.Damaged, "a stored list of levels is damaged")
	}
	return levels, nil
}

func indexLevels(levels []arrival) map[cellKey]int {
	index := make(map[cellKey]int, len(levels))
	for i, c := range levels {
		index[c.cellKey] = i
	}
	return index
}
