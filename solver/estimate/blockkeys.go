package estimate

import (
	"maps"
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
)

// UnseenLevel is a value that no fitted row had.
type UnseenLevel struct {
	Column, Level string
	Like          string // a fitted level that may be another spelling of it, or ""
}

// UnseenLevels has each row's first. It is nil while no row has one.
type UnseenLevels []*UnseenLevel

func (u *UnseenLevels) note(row, rows int, level *UnseenLevel) {
	if *u == nil {
		*u = make(UnseenLevels, rows)
	}
	if (*u)[row] == nil {
		(*u)[row] = level
	}
}

// likeIn returns the finder of an index's keys.
func likeIn[V any](d *design.Design, columns int, index map[string]V) design.LikenessFinder {
	list := func() []string { return slices.Collect(maps.Keys(index)) }
	return d.FindLikeness(columns, list, func(key string) bool {
		_, held := index[key]
		return held
	})
}

// find returns the place of a key, or of its value as another program prints it.
func (l *levelSet) find(key string) (place int, like string, ok bool) {
	place, ok = l.index[key]
	if ok || l.like == nil || key == "" {
		return place, "", ok
	}
	other := l.like(key)
	return l.index[other.Key], other.Key, other.Certain
}

// keyColumn is where a key of a variable goes.
type keyColumn struct {
	offset int32 // negative if it has no column
	unseen *UnseenLevel
}

// keyFinder finds the columns of a term's member, which are stride apart.
func (b *blockMaker) keyFinder(m design.Member, stride int) func(key string) keyColumn {
	first, _ := b.bounds(m)
	levels, input := &b.levels[m.Variable], b.Design.Variables[m.Variable].Input
	return func(key string) keyColumn {
		place, like, ok := levels.find(key)
		switch {
		case ok:
			return keyColumn{offset: int32((place - first) * stride)}
		case key == "":
			return keyColumn{offset: -1}
		}
		return keyColumn{-1, &UnseenLevel{input.Name(), key, like}} // in a pass, it has decayed away
	}
}

// levelEntries returns the one entry of a factor.
func (b *blockMaker) levelEntries(m design.Member, stride int) []blockColumn {
	texts, find := b.frame.Texts[m.Variable], b.keyFinder(m, stride)
	var byCode []keyColumn
	if len(texts.Levels) <= b.Rows {
		byCode = make([]keyColumn, len(texts.Levels))
		for code, key := range texts.Levels {
			byCode[code] = find(key)
		}
	}
	offsets := make([]int32, b.Rows)
	for i, code := range texts.Codes[b.run.From:b.run.To] {
		var found keyColumn
		if byCode != nil {
			found = byCode[code]
		} else {
			found = find(texts.Levels[code])
		}
		offsets[i] = found.offset
		if found.unseen != nil {
			b.unseen.note(i, b.Rows, found.unseen)
		}
	}
	return []blockColumn{{offsets: offsets}}
}

// countEntries returns those of a text basis. The nth has the count of each row's nth distinct key.
func (b *blockMaker) countEntries(m design.Member, stride int) (entries []blockColumn) {
	_, keys := b.bounds(m)
	find, text := b.keyFinder(m, stride), b.Design.Variables[m.Variable].Basis.(basis.Text)
	entryOf := make([]int32, keys) // for a key that the row has had, its entry
	var row, used int
	count := func(key string) {
		found := find(key)
		if found.unseen != nil {
			b.unseen.note(row, b.Rows, found.unseen)
		}
		if found.offset < 0 {
			return
		}
		n := &entryOf[int(found.offset)/stride]
		if int(*n) >= used || entries[*n].offsets[row] != found.offset {
			*n = int32(used)
			used++
		}
		if used > len(entries) {
			entries = append(entries, b.newSparseColumn())
		}
		entries[*n].offsets[row] = found.offset
		entries[*n].values[row]++
	}
	for ; row < b.Rows; row++ {
		used = 0
		text.Count(b.frame.Texts[m.Variable].At(b.run.From+row), count)
	}
	return entries
}

// spread gives each of so many keys, whose columns are stride apart, an entry of its own.
func (b *blockMaker) spread(shared []blockColumn, keys, stride int) []blockColumn {
	entries := make([]blockColumn, keys)
	for j := range entries {
		entries[j] = blockColumn{column: j * stride, values: b.scratch.Zeros(b.Rows)}
	}
	for _, e := range shared {
		for i, offset := range e.offsets {
			if offset >= 0 {
				entries[offset/int32(stride)].values[i] = e.value(i)
			}
		}
	}
	return entries
}
