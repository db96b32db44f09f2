// Package format2 makes Records of the findings that format 2 kept inside its
// sums, for the migration of a store and the import of an export.
package format2

import (
	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// Group gathers the findings of one group's parts.
//
// A pass marked the parts in its window, and the first of them held its findings. They
// are good while those steps have no part with rows that lacks the mark.
type Group struct {
	// Rows are those of all the parts.
	Rows int64

	lastStep int64 // that has rows
	pass     pass  // the newest
}

// A pass is findings, and the parts that bear their mark.
type pass struct {
	id          uint64
	findings    []byte
	first, last int64 // steps
	rows        int64
	interrupted bool // by a part without the mark
	spoilt      bool
}

func (p pass) good() bool { return len(p.findings) > 0 && !p.spoilt }

// windowed reports whether the group has rows that its pass left out.
func (g *Group) windowed() bool { return g.pass.rows < g.Rows }

// Add takes the group's next part, in order of step and label. It keeps a reference to encoded.
func (g *Group) Add(step, rows int64, encoded []byte) {
	if rows == 0 {
		return
	}
	id, findings := sum.Format2Findings(encoded)
	switch p := &g.pass; {
	case id != 0 && id != p.id:
		sharesStep := g.Rows > 0 && step == g.lastStep
		*p = pass{id: id, findings: findings, first: step, last: step, rows: rows, spoilt: sharesStep}
	case id != 0:
		p.spoilt = p.spoilt || p.interrupted
		p.last = step
		p.rows += rows
	default:
		p.spoilt = p.spoilt || step == p.last
		p.interrupted = true
	}
	g.Rows += rows
	g.lastStep = step
}

// Record returns the group's Record, or nil if it has no good findings. The spec is that of its model.
func (g *Group) Record(spec *gramianv1.ModelSpec) ([]byte, error) {
	p := g.pass
	if !p.good() {
		return nil, nil
	}
	orders := map[string][]string{}
	for column, levels := range spec.GetLevelOrders() {
		orders[column] = levels.GetValues()
	}
	if g.windowed() {
		return multipass.RecordOfFormat2Window(p.findings, orders, p.first, p.last)
	}
	return multipass.RecordOfFormat2(p.findings, orders)
}
