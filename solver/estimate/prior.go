package estimate

import (
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/sum"
)

// EvaluateWithPrior is Evaluate for one row with levels that a ridge fit has not seen.
// Each would add columns that are 0 in every fitted row, so their coefficients
// are the prior's: 0, with a variance of σ²/Ridge. The model must absorb nothing.
func (e *Estimate) EvaluateWithPrior(f *design.Frame, row int, scratch *arena.Arena) Rows {
	// The centres rest on a factor's indicators adding up to 1, which here they
	// do not. So the row is made in the plain columns, and then sheared.
	run := design.Run{From: row, To: row + 1}
	plain, x := e.plainCoding().exactBlock(f, run, scratch), make([]dd.Float, len(e.Columns))
	plain.Wide(len(x), scratch).row(x, 0)
	for _, s := range slices.Backward(e.shears) {
		x[s.from] = x[s.from].Add(s.by.Mul(x[s.to]))
	}
	sheared := WideBlock{rows: 1, scratch: scratch}
	for j, value := range x {
		if value.Hi != 0 {
			sheared.entries = append(sheared.entries, wideColumn{Wide: sheared.constant(value), column: j})
		}
	}
	return Rows{estimate: e, own: sheared, moved: sheared, offsets: run.Slice(f.Offset), levelLeverages: []float64{plain.unseenSquares() / e.Ridge}}
}

// plainCoding returns c without its centres. Those columns hold for unseen levels too.
func (c *Coding) plainCoding() *Coding {
	plain := *c
	plain.Centres = slices.Clone(c.Centres)
	for _, v := range c.Model.Regressors {
		if _, scaled := c.scalings[v]; !scaled && !c.Design.Variables[v].Role.Keyed() {
			plain.Centres[v] = sum.Centre{}
		}
	}
	return &plain
}

// uncentred returns as much of e as gives errors, in the plain columns.
func (e *Estimate) uncentred() *Estimate {
	return &Estimate{System: &System{Coding: e.plainCoding()}, Centred: e.Plain(e.Centred)}
}

// unseenSquares returns the first row's sum of squares over the columns that its unseen levels would add.
func (b *blockMaker) unseenSquares() (total float64) {
	for _, term := range b.Model.Terms {
		seen, unseen := 1.0, 0.0
		for _, m := range term.Members {
			s, u := b.memberSquares(m)
			unseen = unseen*(s+u) + seen*u
			seen *= s
		}
		total += unseen
	}
	return total
}

// memberSquares returns the sums of squares of the columns that a term takes from one variable.
func (b *blockMaker) memberSquares(m design.Member) (seen, unseen float64) {
	for _, e := range b.entriesOf(m, 1) {
		if e.offsets == nil || e.offsets[0] >= 0 {
			seen += e.value(0) * e.value(0)
		}
	}
	v, levels := &b.Design.Variables[m.Variable], b.levels[m.Variable]
	if !v.Role.Keyed() {
		return seen, 0
	}
	counts := map[string]float64{}
	eachKey(v, b.frame.Texts[m.Variable].At(b.run.From), func(key string) {
		_, _, known := levels.find(key)
		omitted := m.Contrast && slices.Contains(levels.omitted, key)
		if !known && !omitted && key != "" {
			counts[key]++
		}
	})
	for _, count := range counts {
		unseen += count * count
	}
	return seen, unseen
}

// eachKey visits a factor's level, or every key that a basis finds in a text.
func eachKey(v *design.Variable, text string, visit func(key string)) {
	if v.Role == design.Factor {
		visit(text)
	} else {
		v.Basis.(basis.Text).Count(text, visit)
	}
}
