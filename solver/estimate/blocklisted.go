package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
)

// Each entry meets every other, so a row's nonzeros must be this many times fewer than their columns.
const columnsPerNonzero = 4

// listedColumns returns, by variable, the column of each that the block can take from
// the frame's Nonzeros, or else -1. It returns nil if that would save nothing.
func (b *blockMaker) listedColumns() []int32 {
	if b.frame.Nonzeros == nil {
		return nil
	}
	columns, count := slices.Repeat([]int32{-1}, len(b.Design.Variables)), 0
	for j := b.FirstSlope(); j < len(b.Coding.Columns); j++ {
		if v := b.Coding.Columns[j].picks[0].variable; b.frame.Listed(v) && b.Centres[v].IsZero() {
			columns[v] = int32(j)
			count++
		}
	}
	for row := b.run.From; row < b.run.To; row++ {
		if variables, _ := b.frame.Nonzeros.Row(row); columnsPerNonzero*len(variables) > count {
			return nil
		}
	}
	return columns
}

// takesListed reports whether a term's one column is among the listed entries.
func (b *blockMaker) takesListed(t *design.ModelTerm, column int) bool {
	return b.listed != nil && int(b.listed[t.Members[0].Variable]) == column
}

// listedEntries returns those of all the listed columns. The nth has each row's nth number.
func (b *blockMaker) listedEntries() (entries []blockColumn) {
	if b.listed == nil {
		return nil
	}
	for row := range b.Rows {
		variables, numbers := b.frame.Nonzeros.Row(b.run.From + row)
		used := 0
		for k, v := range variables {
			if b.listed[v] < 0 {
				continue
			}
			if used == len(entries) {
				entries = append(entries, b.newSparseColumn())
			}
			entries[used].offsets[row], entries[used].values[row] = b.listed[v], numbers[k]
			used++
		}
	}
	return entries
}
