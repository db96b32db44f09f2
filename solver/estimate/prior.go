package estimate

import (
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/sum"
)

// LoadWithPrior is Load for a row with levels that a ridge fit has not seen.
// Each would add columns that are 0 in every fitted row, so their coefficients
// are the prior's: 0, with a variance of σ²/Ridge. The model must absorb nothing.
func (r *Row) LoadWithPrior(e *Estimate, f *design.Frame, row int) {
	r.Load(e, f, row)
	// The centres rest on a factor's indicators adding up to 1, which here they
	// do not. So the row is made in the plain columns, and then sheared.
	for _, v := range e.Model.Regressors {
		r.loadVariable(v, f, row)
		if role := e.Design.Variables[v].Role; !role.Keyed() && role != design.Expansion {
			power := dd.New(1)
			for j := range r.variables[v] {
				power = power.Scale(e.Scaled(v, f.Values[v][0][row]))
				r.variables[v][j] = power
			}
		}
	}
	r.multiply()
	r.sparse = false
	for _, s := range slices.Backward(e.shears) {
		r.x[s.from] = r.x[s.from].Add(s.by.Mul(r.x[s.to]))
	}
	r.level = AbsorbedLevel{Leverage: r.unseenSquares(f, row) / e.Ridge}
}

// uncentred returns as much of e as gives errors, in the plain columns, which hold for unseen levels too.
func (e *Estimate) uncentred() *Estimate {
	coding := *e.Coding
	coding.Centres = slices.Clone(e.Centres)
	for _, v := range e.Model.Regressors {
		if _, scaled := e.scalings[v]; !scaled && !e.Design.Variables[v].Role.Keyed() {
			coding.Centres[v] = sum.Centre{}
		}
	}
	return &Estimate{System: &System{Coding: &coding}, Centred: e.Plain(e.Centred)}
}

// unseenSquares returns the row's sum of squares over the columns that its unseen levels would add.
func (r *Row) unseenSquares(f *design.Frame, row int) (total float64) {
	for _, term := range r.estimate.Model.Terms {
		seen, unseen := 1.0, 0.0
		for _, m := range term.Members {
			s, u := r.memberSquares(m, f, row)
			unseen = unseen*(s+u) + seen*u
			seen *= s
		}
		total += unseen
	}
	return total
}

// memberSquares returns the sums of squares of the columns that a term takes from one variable.
func (r *Row) memberSquares(m design.Member, f *design.Frame, row int) (seen, unseen float64) {
	v, levels := &r.estimate.Design.Variables[m.Variable], r.estimate.levels[m.Variable]
	columns := r.variables[m.Variable]
	switch {
	case !v.Role.Keyed():
		columns = columns[:m.Width]
	case m.Contrast:
		columns = columns[levels.references:]
	}
	for _, x := range columns {
		seen += x.Hi * x.Hi
	}
	if !v.Role.Keyed() {
		return seen, 0
	}
	counts := map[string]float64{}
	eachKey(v, f.Texts[m.Variable].At(row), func(key string) {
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
