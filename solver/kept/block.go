// Package kept holds a model's rows, in compressed blocks of columns. A block
// has rows of one part, and holds equal rows once, with their count.
package kept

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/refusal"
)

// Head is what can be known of a block without reading it.
type Head struct {
	// Rows are those that it holds, and Total those that they stand for.
	Rows  int
	Total int64
	// Skipped rows are in no fit. They have blocks of their own, since they still bear on the knots of df=.
	Skipped bool
	// Open says that it would gain from being merged with others.
	Open bool
}

// Block is some rows of one part, encoded.
type Block struct {
	Head
	Data []byte
}

const (
	// A block's values take about this much memory at most, unless it has only so few rows.
	blockBytes, fewestRows = 2 << 20, 64
	mostRows               = 1 << 17
	// A block of distinct rows that takes this much in a store is not worth writing again.
	closedBytes = 64 << 10
)

// rows are those of a block, decoded.
type rows struct {
	table  design.Table // canonical
	counts []float64    // nil if each is 1
}

func (r rows) total() (total int64) {
	if r.counts == nil {
		return int64(r.table.Len())
	}
	for _, count := range r.counts {
		total += int64(count)
	}
	return total
}

func (r rows) bytes() (bytes int) {
	for j := range r.table {
		c := &r.table[j]
		if c.Sparse != nil {
			bytes += 12 * len(c.Sparse.Rows)
			continue
		}
		bytes += 8 * c.Len()
		for _, key := range c.Strings {
			bytes += len(key)
		}
	}
	return bytes
}

// perBlock returns how many rows like these fill a block.
func (r rows) perBlock() int {
	return min(max(blockBytes/(1+r.bytes()/r.table.Len()), fewestRows), mostRows)
}

func (r rows) head(skipped bool, encodedBytes int) Head {
	h := Head{Rows: r.table.Len(), Total: r.total(), Skipped: skipped}
	h.Open = h.Rows <= r.perBlock()*3/4 && (encodedBytes < closedBytes || h.repeats())
	return h
}

// repeats reports whether enough of the rows were equal that later ones will be too.
func (h Head) repeats() bool { return h.Total > int64(h.Rows+h.Rows/128) }

// An encoded block is a byte of version, a byte that is 1 for skipped rows, the number of rows, their
// counts, each input in order of the names, and the CRC-32C of all that. column.go has the rest.
const blockVersion = 3

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (r rows) encode(skipped bool) Block {
	data := append(make([]byte, 0, 64+r.bytes()), blockVersion, 0)
	if skipped {
		data[1] = 1
	}
	data = binary.AppendUvarint(data, uint64(r.table.Len()))
	if r.counts == nil {
		data = appendWhole(data, []int64{1}, 1, 1)
	} else {
		data = appendWhole(data, r.counts, slices.Min(r.counts), slices.Max(r.counts))
	}
	for j := range r.table {
		data = appendColumn(data, &r.table[j])
	}
	data = binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
	if len(data) < cap(data)/2 {
		data = slices.Clone(data)
	}
	return Block{r.head(skipped, len(data)), data}
}

// decode takes the design's input names, sorted. The rows may share the memory of data, and of scratch.
func decode(names []string, data []byte, scratch *arena.Arena) (r rows, err error) {
	in := newDecoder(data[:max(0, len(data)-crc32.Size)], scratch)
	version, _, n := in.byte(), in.byte(), in.count(mostRows)
	if version != blockVersion || n == 0 {
		return r, damaged("is of no known format")
	}
	in.valuesLeft = max(blockBytes/8, fewestRows*len(names)) + 2*len(data)
	r.counts = in.counts(n)
	r.table = make(design.Table, len(names))
	for j := 0; j < len(names) && !in.failed; j++ {
		r.table[j] = in.column(n)
		r.table[j].Name = names[j]
	}
	if in.failed || len(in.data) > 0 {
		return rows{}, damaged("does not fit its model")
	}
	return r, nil
}

// Verify checks the checksum of a block.
func Verify(data []byte) error {
	end := len(data) - crc32.Size
	if end < 2 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return damaged("fails its checksum")
	}
	return nil
}

// Inspect returns the block that some bytes are, if they are one of the part's.
func Inspect(d *design.Design, part design.PartKey, data []byte) (Block, error) {
	if err := Verify(data); err != nil {
		return Block{}, err
	}
	r, err := decode(sortedInputs(d), data, new(arena.Arena))
	if err != nil {
		return Block{}, err
	}
	table, err := d.BindSettled(r.table)
	if err != nil {
		return Block{}, damaged("does not fit its model")
	}
	skipped := data[1] == 1
	for class := range classify(d, table) {
		if !skipped && class != (rowClass{part: part}) {
			return Block{}, damaged("holds rows that are not its part's")
		}
	}
	return Block{r.head(skipped, len(data)), data}, nil
}

func sortedInputs(d *design.Design) []string { return slices.Sorted(slices.Values(d.InputNames())) }

func damaged(problem string) error {
	return refusal.New(refusal.Damaged, "a block of kept rows %s", problem)
}
