package pass

import (
	"strconv"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
)

// numbering numbers the levels of one column in the order that they come.
type numbering struct {
	// An integer from 0 to below limit is its own place in small, which holds its number plus 1.
	small    []int32
	limit    int64
	integers map[int64]int32
	texts    map[string]int32
	count    int32
	bytes    int64
}

// entryBytes is about what an entry of a map takes.
const entryBytes = 48

func (n *numbering) numberRun(dst []int32, levels design.LevelColumn, r design.Run) {
	integers := levels.Integers(r)
	if integers == nil {
		for i := range dst {
			dst[i] = n.number(levels.At(r.From + i))
		}
		return
	}
	// Looking all up before any is tested lets the misses of the cache overlap.
	small := n.small
	for i, level := range integers {
		dst[i] = -1
		if uint64(level) < uint64(len(small)) {
			dst[i] = small[level] - 1
		}
	}
	for i, level := range integers {
		if dst[i] < 0 {
			dst[i] = n.number(design.Level{Integer: level})
		}
	}
}

func (n *numbering) number(level design.Level) int32 {
	if level.Text != "" {
		return n.numberText(level.Text)
	}
	i := level.Integer
	if i < 0 || i >= n.limit {
		return n.numberInteger(i)
	}
	if i >= int64(len(n.small)) {
		more := min(2*i+1, n.limit) - int64(len(n.small))
		n.small = append(n.small, make([]int32, more)...)
		n.bytes += 4 * more
	}
	if n.small[i] == 0 {
		n.count++
		n.small[i] = n.count
	}
	return n.small[i] - 1
}

func (n *numbering) numberInteger(i int64) int32 {
	number, seen := n.integers[i]
	if !seen {
		if n.integers == nil {
			n.integers = map[int64]int32{}
		}
		number = n.add(0)
		n.integers[i] = number
	}
	return number
}

func (n *numbering) numberText(text string) int32 {
	number, seen := n.texts[text]
	if !seen {
		if n.texts == nil {
			n.texts = map[string]int32{}
		}
		number = n.add(len(text))
		n.texts[strings.Clone(text)] = number // or it could keep a whole table alive
	}
	return number
}

func (n *numbering) add(bytes int) int32 {
	n.bytes += int64(entryBytes + bytes)
	n.count++
	return n.count - 1
}

// keys returns the GroupKey of each level, by its number.
func (n *numbering) keys() []string {
	keys := make([]string, n.count)
	for text, number := range n.texts {
		keys[number] = design.GroupKey(text)
	}
	for integer, number := range n.integers {
		keys[number] = strconv.FormatInt(integer, 10)
	}
	for integer, numberPlusOne := range n.small {
		if numberPlusOne > 0 {
			keys[numberPlusOne-1] = strconv.Itoa(integer)
		}
	}
	return keys
}

// factor numbers the levels of an effect, or of a column of clusters.
type factor struct {
	effects.Factor
	columns    []string
	spelt      estimate.Effect // has the keys of an effect's levels
	numberings []numbering     // by column
	// crossings[i] numbers the pairs of a level of column i + 1 and one of the columns before it.
	crossings []numbering
}

func newFactor(columns []string, rows int64) *factor {
	f := &factor{columns: columns, numberings: make([]numbering, len(columns)), crossings: make([]numbering, len(columns)-1)}
	f.Codes = make([]int32, rows)
	for i := range f.numberings {
		f.numberings[i].limit = 2*rows + 64
	}
	return f
}

// number fills in the codes of a run's rows.
func (f *factor) number(levels func(column string) design.LevelColumn, r design.Run, codes []int32) {
	f.numberings[0].numberRun(codes, levels(f.columns[0]), r)
	for k := range f.crossings {
		next := make([]int32, len(codes))
		f.numberings[k+1].numberRun(next, levels(f.columns[k+1]), r)
		for i, code := range next {
			codes[i] = f.crossings[k].numberInteger(int64(codes[i])<<32 | int64(code))
		}
	}
	f.Levels = int(f.numberings[0].count)
	if len(f.crossings) > 0 {
		f.Levels = int(f.crossings[len(f.crossings)-1].count)
	}
}

// spellNew spells the levels that are new in a run.
func (f *factor) spellNew(frame *design.Frame, r design.Run, codes []int32) {
	for i, code := range codes {
		if int(code) == f.spelt.Levels {
			f.spelt.AppendKey(frame.EffectKey(f.columns, r.From+i))
		}
	}
}

// countRows adds a run's rows to the Sizes. Frequencies may be nil.
func (f *factor) countRows(codes []int32, frequencies []float64) {
	f.Sizes = append(f.Sizes, make([]uint8, f.Levels-len(f.Sizes))...)
	for _, code := range codes {
		f.Sizes[code] = min(f.Sizes[code]+1, 2)
	}
	for i, frequency := range frequencies {
		if frequency > 1 {
			f.Sizes[codes[i]] = 2
		}
	}
}

// bytes is the memory that grows with the levels.
func (f *factor) bytes() int64 {
	bytes := int64(cap(f.spelt.Keys) + cap(f.Sizes))
	for _, n := range f.numberings {
		bytes += n.bytes
	}
	for _, n := range f.crossings {
		bytes += n.bytes
	}
	return bytes
}
