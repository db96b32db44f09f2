package design

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/gramian/solver/formula"
)

// Frozen says why a fit of the design is more than a sum of its rows, so that
// none can be added to it, and what would keep it live. It is "" for one that is live.
func (d *Design) Frozen() string { return d.frozen }

func (s Spec) frozen(f *formula.Formula) string {
	switch {
	case s.Loss != nil:
		return fmt.Sprintf("its loss is %v, and only the squared loss keeps a model live", s.Loss)
	case !s.absorbsLive(f):
		return fmt.Sprintf("it absorbs %s, and only one effect that is the partition_by column keeps a model live", effectNames(f))
	case len(s.ClusterBy) > 0 && !slices.Equal(s.ClusterBy, []string{s.PartitionBy}):
		return fmt.Sprintf("it is clustered by %s, and only clusters that are the partition_by column keep a model live", List(s.ClusterBy))
	}
	return ""
}

// absorbsLive reports whether the sums of a partition can take out the formula's effects, if it has any.
func (s Spec) absorbsLive(f *formula.Formula) bool {
	return len(f.Effects) == 0 || len(f.Effects) == 1 && slices.Equal(f.Effects[0], []string{s.PartitionBy})
}

func effectNames(f *formula.Formula) string {
	names := make([]string, len(f.Effects))
	for i, effect := range f.Effects {
		names[i] = effect.String()
	}
	return List(names)
}

// EffectNames lists the absorbed effects, for a message.
func (m *Model) EffectNames() string { return effectNames(m.Formula) }

// Partitioned reports whether each partition label has a sum of its own. A
// frozen design keeps one sum for each group.
func (d *Design) Partitioned() bool { return d.spec.PartitionBy != "" && d.frozen == "" }

// Clusters returns the columns that the cluster covariance uses.
func (s Spec) Clusters() []string {
	if len(s.ClusterBy) == 0 && s.PartitionBy != "" {
		return []string{s.PartitionBy}
	}
	return s.ClusterBy
}

func (s Spec) checkClusters() error {
	switch by := s.ClusterBy; {
	case len(by) > 2:
		return Refuse(BadSpec, "cluster_by takes one or two columns, not %d", len(by))
	case slices.Contains(by, "") || len(by) == 2 && by[0] == by[1]:
		return Refuse(BadSpec, "cluster_by has an empty or repeated column name, %q", by)
	}
	return nil
}

// checkFrozen refuses the parts that a frozen model cannot keep apart.
func (s Spec) checkFrozen(f *formula.Formula) error {
	switch cause := s.frozen(f); {
	case cause == "":
	case s.Time.Column != "":
		return Refuse(BadSpec, "time is for the windows and decay of a live model, and this one is frozen: %s", cause)
	case s.PartitionBy != "" && len(s.ClusterBy) > 0 && !slices.Contains(slices.Concat(s.ClusterBy, slices.Concat(f.Effects...)), s.PartitionBy):
		return Refuse(BadSpec, "partition_by has no use beside cluster_by in a frozen model, so leave it out: %s", cause)
	}
	return nil
}

// checkEffects refuses a sub-model's effects unless the sums can take them out.
func (d *Design) checkEffects(f *formula.Formula) error {
	switch {
	case len(f.Effects) == 0:
	case d.frozen == "" && !d.spec.absorbsLive(f):
		return Refuse(BadOptions, "a sub-model can absorb only the partition_by column, not %s", effectNames(f))
	case d.frozen != "" && !slices.EqualFunc(f.Effects, d.Model.Formula.Effects, slices.Equal):
		return d.NeedsRows("a sub-model with other effects")
	}
	return nil
}

// NeedsRows refuses to read a frozen model in a way that it has not stored.
func (d *Design) NeedsRows(what string) error {
	return Refuse(Frozen, "%s needs the rows again, since the model is frozen: %s", what, d.frozen)
}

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

// Levels returns a column that a frozen design absorbs or clusters by.
func (f *Frame) Levels(column string) LevelColumn {
	s := f.table.sources[f.Design.inputIndex[column]]
	return LevelColumn{s, f.from, f.order, s.as == Numeric || s.as == Text && s.Type != Datetime}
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
	case s.missing != nil || s.holdsText():
		f.flagMissing(input)
	}
}
