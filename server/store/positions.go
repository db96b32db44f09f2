package store

import "slices"

// Position is what a model has counted of one log source.
type Position struct {
	Source string
	// Next is the offset to read from. No span ends after it.
	Next int64
	// Spans are the offsets counted, in order, with gaps between them.
	Spans []Span
	// UnsureBelow is the offset below which a span may hide gaps that have been forgotten.
	UnsureBelow int64
	// Fingerprint is the client's, of the log up to Next.
	Fingerprint string
	// Batches are a few of those counted, in the order in which they came.
	Batches []LogBatch
	// Restored says that the model has been replaced or restored since the source
	// last moved on, so its writer may be ahead of Next without knowing.
	Restored bool
}

// LogBatch is the offsets of one batch, and a digest of its rows.
type LogBatch struct {
	Span
	Digest int64
	// FirstRow is a digest of that row alone, or 0 if none is known.
	FirstRow int64
}

// Span is the offsets from First up to, but not including, End.
type Span struct{ First, End int64 }

// Gaps returns the offsets between the first that is counted and Next that are not.
func (p Position) Gaps() (gaps []Span) {
	for i, s := range p.Spans {
		gap := Span{First: s.End, End: p.Next}
		if i+1 < len(p.Spans) {
			gap.End = p.Spans[i+1].First
		}
		if gap.First < gap.End {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

const selectPositions = `SELECT source, next_offset, spans IS NULL, spans, unsure_below, fingerprint, batches, restored > 0
	FROM gramian_positions WHERE model = $1`

func collectPositions(all *[]Position) func(row) error {
	return func(r row) error {
		var p Position
		var gapless bool
		var spans, batches integers
		var fingerprint []byte
		if err := r.Scan((*text)(&p.Source), &p.Next, &gapless, &spans, &p.UnsureBelow, &fingerprint, &batches, &p.Restored); err != nil {
			return err
		}
		if gapless {
			spans = integers{0, p.Next}
		}
		for ; len(spans) >= 2; spans = spans[2:] {
			p.Spans = append(p.Spans, Span{spans[0], spans[1]})
		}
		for ; len(batches) >= 4; batches = batches[4:] {
			p.Batches = append(p.Batches, LogBatch{Span{batches[0], batches[1]}, batches[2], batches[3]})
		}
		p.Fingerprint = string(fingerprint)
		*all = append(*all, p)
		return nil
	}
}

// Positions returns those of the sources that the model has read.
func (tx *Tx) Positions(m *Model, sources []string) (found []Position, err error) {
	args := func(source string) []any { return []any{m.key, []byte(source)} }
	err = forEach(tx, selectPositions+` AND source = $2`, sources, args, collectPositions(&found))
	return found, err
}

// AllPositions returns every source that the model has read, in order.
func (tx *Tx) AllPositions(m *Model) (all []Position, err error) {
	err = tx.query(selectPositions+` AND next_offset > 0 ORDER BY source`, collectPositions(&all), m.key)
	return all, err
}

// CountPositions returns the number of sources that the model has read.
func (tx *Tx) CountPositions(m *Model) (int64, error) {
	return tx.count(`SELECT count(*) FROM gramian_positions WHERE model = $1 AND next_offset > 0`, m.key)
}

// KnownSources returns some sources that the model has read, and then those that only the models before it had.
func (tx *Tx) KnownSources(m *Model, limit int) (sources []string, err error) {
	const query = `SELECT source FROM gramian_positions WHERE model = $1 ORDER BY next_offset DESC, source LIMIT $2`
	err = tx.query(query, collectText(&sources), m.key, limit)
	return sources, err
}

// PutPositions stores positions, and deletes those that say nothing.
func (tx *Tx) PutPositions(m *Model, positions []Position) error {
	const put = `INSERT INTO gramian_positions (model, source, next_offset, spans, unsure_below, fingerprint, batches, restored)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (model, source) DO UPDATE SET next_offset = excluded.next_offset, spans = excluded.spans,
			unsure_below = excluded.unsure_below, fingerprint = excluded.fingerprint, batches = excluded.batches,
			restored = excluded.restored`
	err := forEach(tx, put, positions, func(p Position) []any {
		var spans, batches integers
		for _, s := range p.Spans {
			spans = append(spans, s.First, s.End)
		}
		for _, b := range p.Batches {
			batches = append(batches, b.First, b.End, b.Digest, b.FirstRow)
		}
		var restored int64
		if p.Restored {
			restored = 1
		}
		return []any{m.key, []byte(p.Source), p.Next, spans.bytes(), p.UnsureBelow, []byte(p.Fingerprint), batches.bytes(), restored}
	}, nil)
	if err != nil {
		return err
	}
	blank := slices.DeleteFunc(slices.Clone(positions), func(p Position) bool { return p.Next > 0 || p.Restored })
	return forEach(tx, `DELETE FROM gramian_positions WHERE model = $1 AND source = $2`, blank,
		func(p Position) []any { return []any{m.key, []byte(p.Source)} }, nil)
}
