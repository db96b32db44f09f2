package store

import "slices"

// Block is some of the rows that a model keeps of one part. It never changes: a merge makes another.
type Block struct {
	PartKey
	// Place orders a part's blocks, and Stamp is a NewStamp for this one.
	Place, Stamp int64
	// Rows are those that it holds, and Total has each as often as it repeats.
	Rows               int
	Total              int64
	Skipped, Mergeable bool
	// Bytes is the length of Data, which methods that only list may leave out.
	Bytes int
	Data  []byte
}

const (
	blockHead    = `grp, step, label, place, stamp, row_count, total_count, skipped, mergeable, length(data)`
	blocksOfPart = ` FROM gramian_blocks WHERE model = $1 AND grp = $2 AND step = $3 AND label = $4`
	blocksIn     = ` FROM gramian_blocks WHERE model = $1 AND grp = $2 AND step BETWEEN $3 AND $4`
)

func scanBlocks(each func(Block) error) func(row) error {
	var b Block
	into := []any{(*text)(&b.Group), &b.Step, (*text)(&b.Label), &b.Place, &b.Stamp, &b.Rows, &b.Total, &b.Skipped, &b.Mergeable, &b.Bytes, &b.Data}
	return func(r row) error {
		if err := r.Scan(into...); err != nil {
			return err
		}
		return each(b)
	}
}

func (m *Model) blockArgs(b Block) []any { return append(m.keyArgs(b.PartKey), b.Place) }

// BlocksIn hands over the blocks of each range in turn, in order, with the data of those that have at most so many bytes.
func (tx *Tx) BlocksIn(m *Model, ranges []Range, dataBytes int, each func(Block) error) error {
	const query = `SELECT ` + blockHead + `, CASE WHEN length(data) <= $5 THEN data END` + blocksIn + ` ORDER BY step, label, place`
	return forEach(tx, query, ranges, func(r Range) []any { return append(m.rangeArgs(r), dataBytes) }, scanBlocks(each))
}

// AllBlocks is BlocksIn for all of a model's.
func (tx *Tx) AllBlocks(m *Model, dataBytes int, each func(Block) error) error {
	const query = `SELECT ` + blockHead + `, CASE WHEN length(data) <= $2 THEN data END FROM gramian_blocks WHERE model = $1` + inOrder + `, place`
	return tx.query(query, scanBlocks(each), m.key, dataBytes)
}

// CountBlocks returns how many a model has.
func (tx *Tx) CountBlocks(m *Model) (int64, error) {
	return tx.count(`SELECT count(*) FROM gramian_blocks WHERE model = $1`, m.key)
}

// MergeableBlocks hands over those of each part in turn, in order and without their data.
func (tx *Tx) MergeableBlocks(m *Model, keys []PartKey, each func(Block) error) error {
	const query = `SELECT ` + blockHead + `, NULL` + blocksOfPart + ` AND mergeable ORDER BY place`
	return forEach(tx, query, keys, m.keyArgs, scanBlocks(each))
}

// Blocks hands over those of some listed blocks that are still there, with their data.
func (tx *Tx) Blocks(m *Model, listed []Block, each func(Block) error) error {
	return forEach(tx, `SELECT `+blockHead+`, data`+blocksOfPart+` AND place = $5`, listed, m.blockArgs, scanBlocks(each))
}

// TakeBlocks is Blocks, and deletes them. Their rows are to be stored again, so nothing need be erased.
func (tx *Tx) TakeBlocks(m *Model, listed []Block, each func(Block) error) error {
	if err := tx.Blocks(m, listed, each); err != nil {
		return err
	}
	return forEach(tx, `DELETE`+blocksOfPart+` AND place = $5`, listed, m.blockArgs, nil)
}

// AddBlocks stores blocks after those that their parts have, and gives each its Place and Stamp. The model must then be put.
func (tx *Tx) AddBlocks(m *Model, blocks []Block) error {
	const query = `INSERT INTO gramian_blocks (model, grp, step, label, place, stamp, row_count, total_count, skipped, mergeable, data) ` +
		`VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`
	for i := range blocks {
		m.Serial++
		blocks[i].Place, blocks[i].Stamp = m.Serial, NewStamp()
	}
	args := func(b Block) []any {
		return append(m.blockArgs(b), b.Stamp, b.Rows, b.Total, b.Skipped, b.Mergeable, b.Data)
	}
	for len(blocks) > 0 {
		bytes := 0 // a driver may copy all that it is given at once
		end := slices.IndexFunc(blocks, func(b Block) bool {
			bytes += len(b.Data)
			return bytes-len(b.Data) >= pageSumBytes
		})
		if end < 0 {
			end = len(blocks)
		}
		if err := forEach(tx, query, blocks[:end], args, nil); err != nil {
			return err
		}
		blocks = blocks[end:]
	}
	return nil
}

// DeleteBlocks deletes those of some parts, and returns their size.
func (tx *Tx) DeleteBlocks(m *Model, keys []PartKey) (bytes int64, err error) {
	err = forEach(tx, `DELETE`+blocksOfPart+` RETURNING length(data)`, keys, m.keyArgs, addUp(&bytes))
	return bytes, err
}

// DeleteBlocksIn is DeleteBlocks for ranges.
func (tx *Tx) DeleteBlocksIn(m *Model, ranges []Range) (bytes int64, err error) {
	err = forEach(tx, `DELETE`+blocksIn+` RETURNING length(data)`, ranges, m.rangeArgs, addUp(&bytes))
	return bytes, err
}

func addUp(total *int64) func(row) error {
	return func(r row) error {
		var n int64
		err := r.Scan(&n)
		*total += n
		return err
	}
}
