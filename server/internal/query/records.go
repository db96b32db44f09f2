package query

import (
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	solverplan "example.com/gramian/solver/plan"
)

// spilledRecord is a group's Record, whose pieces wait in the spill buffer until its solve has the memory.
type spilledRecord struct {
	pieces  section
	bytes   int64
	current bool // it is of the rows as they are
}

// workspaceBytes is the memory that a solve needs for the Record: as it is stored, and decoded.
func (r spilledRecord) workspaceBytes() int64 { return 2 * r.bytes }

// loadRecords reads the Records of some groups, if their solves can use them.
func (b *batch) loadRecords(s *Snapshot, groups []group, byKey map[string]*staleGroup) error {
	if !solverplan.Needs(b.def.Design, b.solverOptions()).NeedsPass {
		return nil
	}
	keys := make([]string, len(groups))
	for i, g := range groups {
		keys[i] = g.state.Key
	}
	return s.tx.Records(s.model, keys, func(p store.Piece, current bool) error {
		if !current && !b.def.KeepsRows() {
			return nil
		}
		record, next := &byKey[p.Group].record, len(b.spill.ends)
		if p.Offset == 0 {
			record.pieces.from, record.bytes, record.current = next, p.RecordBytes, current
		}
		record.pieces.to = next + 1
		return b.spill.put(design.NoStep, "", p.Data)
	})
}

// record joins the pieces of a group's Record. It returns nil if none was loaded.
func (b *batch) record(g *group) ([]byte, error) {
	spilled := g.stale.record
	if spilled.bytes == 0 {
		return nil, nil
	}
	record, pieces := make([]byte, 0, spilled.bytes), b.spill.list(b.def.Design, spilled.pieces)
	for i := range pieces.Len() {
		_, _, piece, err := pieces.entry(i)
		if err != nil {
			return nil, err
		}
		record = append(record, piece...)
	}
	return record, nil
}
