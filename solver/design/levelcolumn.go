package design

import (
	"slices"
	"strconv"

	"example.com/gramian/solver/formula"
)

// Level is a value of an effect or a cluster. There may be millions, so an
// integer stays one, however it was sent.
type Level struct {
	Integer int64
	Text    string // "" for an integer
}

// EffectKey spells the level of an effect in a row that has no fault: the
// GroupKey of its columns' values.
func (f *Frame) EffectKey(effect formula.Effect, row int) string {
	if f.order != nil {
		row = int(f.order[row])
	}
	values := make([]string, 0, 4)
	for _, column := range effect {
		values = append(values, f.table.sources[f.Design.inputIndex[column]].key(f.from+row))
	}
	return GroupKey(values...)
}

// LevelColumn is a frame's column of an effect or of clusters.
type LevelColumn struct {
	source
	from  int
	order []int32
	plain bool // a whole number is spelt as one
}

// Levels returns a column of effects, clusters or folds.
func (f *Frame) Levels(column string) LevelColumn {
	levels := f.Design.Levels(f.table, column)
	levels.from, levels.order = f.from, f.order
	return levels
}

// Levels is that of a whole table, in which a row with a fault has any level.
func (d *Design) Levels(t *BoundTable, column string) LevelColumn {
	s := t.sources[d.inputIndex[column]]
	return LevelColumn{source: s, plain: s.as == Numeric || s.as == Text && s.Type != Datetime}
}

// BindGroups binds only the columns that pick a row's group.
func (d *Design) BindGroups(t Table) (*BoundTable, error) {
	return d.Bind(t, d.withInputs(Needs{}).Inputs)
}

// Integers returns the levels of a run if they lie in a slice as they are, and else nil.
func (c *LevelColumn) Integers(r Run) []int64 {
	if !c.plain || c.order != nil || len(c.source.Integers) == 0 {
		return nil
	}
	return c.source.Integers[c.from+r.From : c.from+r.To]
}

// At returns the level of a row that has no fault.
func (c *LevelColumn) At(row int) Level {
	if c.order != nil {
		row = int(c.order[row])
	}
	row += c.from
	switch {
	case !c.plain:
	case len(c.source.Integers) > 0:
		return Level{Integer: c.source.Integers[row]}
	case len(c.Numbers) > 0:
		if x := c.Numbers[row]; x > -0x1p53 && x < 0x1p53 && float64(int64(x)) == x {
			return Level{Integer: int64(x)}
		}
	}
	return levelOf(c.key(row))
}

func levelOf(key string) Level {
	for i := range len(key) {
		if (key[i] < '0' || key[i] > '9') && (i > 0 || key[i] != '-') {
			return Level{Text: key}
		}
	}
	var spelling [20]byte
	n, err := strconv.ParseInt(key, 10, 64)
	if err != nil || string(strconv.AppendInt(spelling[:0], n, 10)) != key { // "007" is not 7
		return Level{Text: key}
	}
	return Level{Integer: n}
}

// checkLevels flags the rows that lack a level, without spelling the others.
func (f *Frame) checkLevels(column string) {
	input := f.Design.inputIndex[column]
	switch s := f.table.sources[input]; {
	case s.readsNumbers():
		f.column(column)
	case s.missing != nil || s.hasEmptyText(f.from, f.from+f.Rows):
		f.flagMissing(input)
	}
}

// hasEmptyText is for rows [from, to) of a column that lists none as missing.
func (s source) hasEmptyText(from, to int) bool {
	if len(s.Codes) == 0 {
		return len(s.Strings) > 0 && slices.Contains(s.Strings[from:to], "")
	}
	dictionary := s.Strings
	return slices.ContainsFunc(s.Codes[from:to], func(code uint32) bool { return dictionary[code] == "" })
}
