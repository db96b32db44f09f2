package pass

import (
	"context"
	"encoding/gob"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// A Question is a pass that is ready to be put to some partitions, which are counted as they are listed.
type Question struct {
	Partitions []int
	// Bytes is about the size of one partition's task and answer together. It is nil if only the rows can tell.
	Bytes func(i int) int64
	Task  func(i int) Task
	// Take reads what [Answer] wrote for that task.
	Take func(i int, answer *gob.Decoder) error
}

// Remote is the Source of a group whose rows lie in the partitions of other
// machines. It keeps nothing by row: its levels are those of the rows' cells.
type Remote struct {
	group      string
	tally      *estimate.Tally
	partitions []int
	ask        func(Question) error

	encodedTally []byte
	by           *By
	cells        [][]int32 // by partition, as in a Share
	seen         []int32
	metered      int64
}

// NewRemote takes the partitions that have rows of the group, and the way to ask them.
func NewRemote(group string, tally *estimate.Tally, partitions []int, ask func(Question) error) (*Remote, error) {
	encoded, err := tally.MarshalBinary()
	return &Remote{group: group, tally: tally, partitions: partitions, ask: ask, encodedTally: encoded, cells: make([][]int32, len(partitions))}, err
}

// Len returns the rows that a pass goes over.
func (r *Remote) Len() int64 { return r.tally.Rows() }

// Close gives the memory back.
func (r *Remote) Close(ctx context.Context) {
	_ = sum.Meter(ctx, -r.metered) // giving back is never refused
	r.metered = 0
}

func (r *Remote) meter(ctx context.Context, bytes int64) error {
	err := sum.Meter(ctx, bytes)
	if err == nil {
		r.metered += bytes
	}
	return err
}

func (r *Remote) task(c *estimate.Coding) Task {
	return Task{Group: r.group, Tally: r.encodedTally, OwnModel: c.Model == c.Design.Model, Forward: c.Forward}
}

// Run implements Source.
func (r *Remote) Run(ctx context.Context, p Pass) (Totals, error) {
	bytes := p.Want.Bytes(&p)
	if err := r.meter(ctx, 2*bytes); err != nil {
		return nil, err
	}
	defer r.meter(ctx, -2*bytes) //nolint:errcheck // giving back is never refused
	share := func(i int) *Share { return &Share{Cells: r.cells[i], pass: &p, seen: &r.seen} }
	totals, rows := p.Want.Start(&p), int64(0)
	err := r.ask(Question{
		Partitions: r.partitions,
		Bytes:      func(i int) int64 { return int64(len(r.encodedTally)) + shareBytes(&p, bytes, len(r.cells[i])) },
		Task: func(i int) Task {
			t := r.task(p.Coding)
			if p.needsCells() {
				t.By = r.by
			}
			share(i).describe(&t)
			return t
		},
		Take: func(i int, answer *gob.Decoder) error {
			var added int64
			if err := answer.Decode(&added); err != nil {
				return err
			}
			rows += added
			return share(i).addTotals(totals, answer)
		},
	})
	if err == nil && p.Select.Thin <= 1 && rows != r.Len() {
		err = rowsDiffer()
	}
	return totals, err
}

// shareBytes estimates what travels of a pass whose totals take so many bytes, for a partition of so many cells.
func shareBytes(p *Pass, totals int64, cells int) int64 {
	if !p.needsCells() {
		return totals
	}
	const cellBytes, valueBytes = 16, 16
	width := int64(p.Coding.Width())
	byLevel := valueBytes * width * int64(cells) // as if each cell were a level
	absorbed := int64(0)
	for _, values := range p.Absorbed {
		absorbed += 8 * int64(len(values))
	}
	return cellBytes*int64(cells) + min(totals+absorbed, TriangleBytes(int(width))+byLevel)
}

// Number asks the partitions for their cells, and returns the levels of all those. It may fail with a *Clash.
func (r *Remote) Number(ctx context.Context, c *estimate.Coding, by By) (*Levels, error) {
	r.by = &by
	all := newCellUnion(by)
	err := r.ask(Question{
		Partitions: r.partitions,
		Task: func(int) Task {
			t := r.task(c)
			t.By = r.by
			return t
		},
		Take: func(i int, answer *gob.Decoder) error {
			var own cellList
			if err := answer.Decode(&own); err != nil {
				return err
			}
			before := all.bytes()
			r.cells[i] = all.add(own)
			return r.meter(ctx, all.bytes()-before+4*int64(len(r.cells[i])))
		},
	})
	if err != nil {
		return nil, err
	}
	return all.levels(c.Design)
}
