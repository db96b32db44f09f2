package estimate

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
)

// ScenarioBlock evaluates only the terms that a scenario's column is in. It also
// returns the rows' levels that the coding lacks.
func (c *Coding) ScenarioBlock(s *design.Scenario, scratch *arena.Arena) (Block, UnseenLevels) {
	b := c.scenarioMaker(s, scratch)
	for _, t := range s.Terms {
		b.addTerms(c.Model.Terms[t:t+1], c.firstColumn(t))
	}
	return b.Block, b.unseen
}

// SlopeBlock returns the derivatives of the coded columns in a scenario's column, by the product rule.
// It may have several entries for one column, so it serves only for Times and AddRows.
func (c *Coding) SlopeBlock(s *design.Scenario, scratch *arena.Arena) Block {
	b := c.scenarioMaker(s, scratch)
	for _, v := range s.Sloped {
		slopes := s.Slopes(v)
		if scaling, ok := c.scalings[v]; ok {
			floats.Scale(1/scaling.Scale, slopes[0])
		}
		for _, t := range s.Terms {
			b.addTermSlopes(t, v, slopes)
		}
	}
	return b.Block
}

func (c *Coding) scenarioMaker(s *design.Scenario, scratch *arena.Arena) *blockMaker {
	return &blockMaker{Coding: c, frame: &s.Frame, run: design.Run{To: s.Rows}, scratch: scratch, Block: Block{Rows: s.Rows}}
}

// firstColumn returns that of one of the model's terms.
func (c *Coding) firstColumn(term int) int {
	j, _ := slices.BinarySearchFunc(c.Columns, term, func(column Column, term int) int { return column.ModelTerm - term })
	return j
}

// addTermSlopes adds what a term has through variable v, if it has that, given the slopes of its values.
func (b *blockMaker) addTermSlopes(term, v int, slopes [][]float64) {
	members := b.Model.Terms[term].Members
	if !slices.ContainsFunc(members, func(m design.Member) bool { return m.Variable == v }) {
		return
	}
	b.addProducts(members, b.firstColumn(term), func(m design.Member, stride int) []blockColumn {
		entries := b.entriesOf(m, stride)
		if m.Variable == v {
			b.differentiate(entries, v, slopes)
		}
		return entries
	})
}

// differentiate turns a numeric variable's entries into their derivatives.
func (b *blockMaker) differentiate(entries []blockColumn, v int, slopes [][]float64) {
	if b.Design.Variables[v].Role == design.Expansion {
		for j := range entries {
			entries[j].values = slopes[j]
		}
		return
	}
	inner := blockColumn{values: slopes[0]}
	for j := len(entries) - 1; j > 0; j-- { // the power j + 1
		entries[j].values = b.product(&entries[j-1], &inner).values
		floats.Scale(float64(j+1), entries[j].values)
	}
	entries[0] = inner
}

// PlainGradient turns the derivatives of some function in the centred coefficients into those in the plain ones.
func (c *Coding) PlainGradient(centred []float64) []dd.Float {
	gradient := make([]dd.Float, len(c.Columns))
	for j := range gradient {
		gradient[j] = dd.New(centred[j])
	}
	c.shears.applyToGradient(gradient)
	return gradient
}
