package kept

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"example.com/gramian/solver/design"
)

// distinct returns each row once, in the order that they came, with the count of those equal to it.
// Rows of one part are equal whatever their times, if the time gives nothing but the step.
func (r rows) distinct(d *design.Design) rows {
	var compared []*design.Column
	for j := range r.table {
		if !d.ReadsOnlyAsTime(r.table[j].Name) {
			compared = append(compared, &r.table[j])
		}
	}
	n := r.table.Len()
	hashes := hashRows(compared, n)
	shift := bits.LeadingZeros64(uint64(n)) - 1
	slots := make([]int32, 1<<(64-shift)) // each has a place in firsts, plus 1
	firsts, counts := make([]int32, 0, n), make([]float64, 0, n)
	for row, hash := range hashes {
		count := 1.0
		if r.counts != nil {
			count = r.counts[row]
		}
		for slot := int(hash >> shift); ; slot = (slot + 1) & (len(slots) - 1) {
			at := slots[slot] - 1
			if at < 0 {
				firsts, counts = append(firsts, int32(row)), append(counts, count)
				slots[slot] = int32(len(firsts))
				break
			}
			if first := int(firsts[at]); hashes[first] == hash && counts[at]+count <= maxCount && equalRows(compared, first, row) {
				counts[at] += count
				break
			}
		}
	}
	if len(firsts) == n {
		return r
	}
	return rows{r.table.Take(firsts), counts}
}

// seed differs in each process, so that nobody can make rows that all hash alike.
var seed = rand.Uint64()

func hashRows(columns []*design.Column, n int) []uint64 {
	hashes := make([]uint64, n)
	for j, c := range columns {
		salt := mix(seed, uint64(j))
		if c.Sparse != nil {
			for i, row := range c.Sparse.Rows {
				hashes[row] = mix(hashes[row]^salt, math.Float64bits(c.Sparse.Numbers[i]))
			}
		}
		for row, x := range c.Numbers {
			hashes[row] = mix(hashes[row]^salt, math.Float64bits(x))
		}
		for row, value := range c.Integers {
			hashes[row] = mix(hashes[row]^salt, uint64(value))
		}
		for row, code := range c.Codes {
			hashes[row] = mix(hashes[row]^salt, uint64(code))
		}
	}
	return hashes
}

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

func equalRows(columns []*design.Column, a, b int) bool {
	for _, c := range columns {
		if word(c, a) != word(c, b) {
			return false
		}
	}
	return true
}

func word(c *design.Column, row int) uint64 {
	switch {
	case c.Sparse != nil:
		return math.Float64bits(c.Sparse.At(row))
	case c.Codes != nil:
		return uint64(c.Codes[row])
	case c.Integers != nil:
		return uint64(c.Integers[row])
	}
	return math.Float64bits(c.Numbers[row])
}
