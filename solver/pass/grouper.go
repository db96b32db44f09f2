package pass

import "example.com/gramian/solver/design"

// A Grouper numbers a design's groups in the order that they come, without spelling their keys.
type Grouper struct {
	design *design.Design
	factor *factor
	codes  []int32
}

// NewGrouper is for a design that has groups.
func NewGrouper(d *design.Design) *Grouper {
	g := &Grouper{design: d, factor: newFactor(d.Spec().GroupBy, 0)}
	for i := range g.factor.numberings {
		g.factor.numberings[i].limit = int64(d.Limits.Parts)
	}
	return g
}

// Number returns the group of each of a table's rows, until it is called again. A row that lacks a key gets any.
func (g *Grouper) Number(t *design.BoundTable) []int32 {
	if cap(g.codes) < t.Rows {
		g.codes = make([]int32, t.Rows)
	}
	codes := g.codes[:t.Rows]
	g.factor.number(func(column string) design.LevelColumn { return g.design.Levels(t, column) }, design.Run{To: t.Rows}, codes)
	return codes
}

// Groups counts those so far.
func (g *Grouper) Groups() int { return g.factor.Levels }

// Bytes estimates the memory that the grouper holds.
func (g *Grouper) Bytes() int64 { return g.factor.bytes() }
