package store

import (
	"math"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/format2"
	"example.com/gramian/solver/sum"
)

// moveAllFindings makes Records of the findings in a store of format 2, and takes those out of its sums.
// It holds a page of parts and one group's findings at a time.
func moveAllFindings(tx *Tx) error {
	for after := ""; ; {
		ids, err := tx.ModelIDs("", after, 1024)
		if len(ids) == 0 || err != nil {
			return err
		}
		for _, id := range ids {
			if err := moveFindings(tx, id); err != nil {
				return err
			}
		}
		after = ids[len(ids)-1]
	}
}

// A findingsMover moves the findings of one model.
type findingsMover struct {
	model *Model
	spec  *gramianv1.ModelSpec
	key   string
	group format2.Group
	moved bool

	// What is yet to be written.
	parts   []Part
	records []Record
}

func moveFindings(tx *Tx, id string) error {
	m, err := tx.Model(id)
	if err != nil {
		return err
	}
	var definition gramianv1.Model
	_ = proto.Unmarshal(m.Definition, &definition) // a damaged model must not keep the others from opening
	mover := findingsMover{model: m, spec: definition.GetSpec()}
	for from, more := []any(nil), true; more; more = from != nil {
		p, err := partsTable.page(tx, m.key, from)
		if err != nil {
			return err
		}
		query := `SELECT ` + partHead + `, sum FROM gramian_parts` + p.where + inOrder
		if err := tx.query(query, scanParts(true, mover.take), p.args...); err != nil {
			return err
		}
		from = p.next
		if from == nil {
			mover.endGroup()
		}
		if err := mover.write(tx); err != nil {
			return err
		}
	}
	if !mover.moved {
		return nil
	}
	if m.Parts > m.Groups { // it may have rollups, which have copies of the findings
		if err := tx.PutRebuild(Rebuild{ID: m.ID, Step: math.MinInt64}); err != nil {
			return err
		}
	}
	return tx.PutModel(m)
}

func (f *findingsMover) take(p Part) error {
	if p.Group != f.key {
		f.endGroup()
		f.key = p.Group
	}
	f.group.Add(p.Step, p.Rows, p.Sum)
	if stripped, had := sum.WithoutFormat2Findings(p.Sum); had {
		f.model.Bytes -= int64(len(p.Sum) - len(stripped))
		p.Sum = stripped
		f.parts = append(f.parts, p)
		f.moved = true
	}
	return nil
}

func (f *findingsMover) endGroup() {
	// Findings that cannot be decoded could not be read before, and must not keep the store from opening.
	if data, err := f.group.Record(f.spec); err == nil && data != nil {
		f.records = append(f.records, Record{Group: f.key, Data: data})
		f.model.Bytes += int64(len(data))
	}
	f.group = format2.Group{}
}

func (f *findingsMover) write(tx *Tx) error {
	parts, records := f.parts, f.records
	f.parts, f.records = nil, nil
	if err := tx.PutParts(f.model, parts); err != nil {
		return err
	}
	if err := tx.PutRecords(f.model, records); err != nil {
		return err
	}
	const putHead = `UPDATE gramian_groups SET record_bytes = $3, record_stamp = stamp WHERE model = $1 AND grp = $2`
	return forEach(tx, putHead, records, func(r Record) []any { return append(f.model.groupArgs(r.Group), len(r.Data)) }, nil)
}
