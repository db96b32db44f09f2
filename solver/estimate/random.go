package estimate

import (
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/reml"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// RandomSums is what a system needs of its model's random terms.
type RandomSums struct {
	reml.Sums
	// Keys has each term's levels, as in an Effect.
	Keys [][]byte `cbor:"Keys"`
}

func (c *Coding) listRandomColumns() {
	for _, t := range c.Model.Random {
		var columns []Column
		if t.Intercept {
			columns = append(columns, Column{Name: design.InterceptName, ModelTerm: -1})
		}
		for i := range t.Slopes {
			columns = c.appendColumns(columns, &t.Slopes[i], i)
		}
		c.Random = append(c.Random, columns)
	}
}

// uncentreRandomSlopes is needed since a shift would change which effects are independent, and what an intercept's variance is of.
func (c *Coding) uncentreRandomSlopes() {
	for _, t := range c.Model.RandomSlopes() {
		for _, member := range t.Members {
			c.Centres[member.Variable] = sum.Centre{}
		}
	}
}

// NewRandomSums returns those of no levels.
func (c *Coding) NewRandomSums() reml.Sums {
	sums := reml.Sums{Columns: c.Width()}
	for _, columns := range c.Random {
		sums.Terms = append(sums.Terms, reml.TermSums{Width: len(columns)})
	}
	return sums
}

// RandomColumns evaluates those of all the random terms, one term after another.
func (c *Coding) RandomColumns(f *design.Frame, r design.Run, scratch *arena.Arena) ([][]float64, UnseenLevels) {
	b := blockMaker{Coding: c, frame: f, run: r, scratch: scratch, Block: Block{Rows: r.To - r.From}}
	count := 0
	for k, t := range c.Model.Random {
		first := count
		if t.Intercept {
			b.entries, first = append(b.entries, blockColumn{column: count}), count+1
		}
		b.addTerms(t.Slopes, first)
		count += len(c.Random[k])
	}
	evaluated := b.Block
	return evaluated.Columns(count, scratch), b.unseen
}

// withRandom returns the way to a sum's Gram matrix in the coding's columns, the response, the random terms' columns and the intercept.
func (c *Coding) withRandom() func(*sum.Sum) linalg.Symmetric {
	columns := slices.Concat(c.gramColumns, slices.Concat(c.Random...), []Column{{}})
	addresses := make([]sum.Address, len(columns))
	for j, column := range columns {
		addresses[j] = column.address
	}
	return func(s *sum.Sum) linalg.Symmetric {
		gram := s.GramAt(c.Centres, addresses)
		c.divideByScales(gram, 0, columns)
		return gram
	}
}

// levelKeys returns the way to each random term's level in a label. It reuses its result.
func (c *Coding) levelKeys() func(label string) ([]string, error) {
	columns := c.Design.LabelColumns()
	keys := make([]string, len(c.Random))
	var some []string
	return func(label string) ([]string, error) {
		values := c.Design.SplitLabel(label)
		if len(values) != len(columns) {
			return nil, refusal.New(refusal.Damaged, "the label %.80q is not of the columns %s", label, note.JoinNames(columns))
		}
		for k, t := range c.Model.Random {
			some = some[:0]
			for _, column := range t.Grouping {
				some = append(some, values[slices.Index(columns, column)])
			}
			keys[k] = design.GroupKey(some...)
		}
		return keys, nil
	}
}

// SumRandom takes the system's RandomSums from its parts, where each label is a cell.
func (s *System) SumRandom(ctx context.Context, parts Selection) error {
	sums, spelt := s.NewRandomSums(), make([]Effect, len(s.Random))
	sums.Grams = make([]dd.Float, 0, parts.Labels*sums.GramSize())
	seen := make([]map[string]int32, len(s.Random))
	for k, t := range s.Model.Random {
		if len(t.Grouping) < len(s.Design.LabelColumns()) {
			seen[k] = map[string]int32{}
		} else { // each label is a level of its own
			sums.Terms[k].Products = make([]dd.Float, 0, parts.Labels*sums.Terms[k].Width*sums.Columns)
		}
	}
	gramOf, keysOf, width := s.withRandom(), s.levelKeys(), sums.Width()
	err := parts.EachLabel(ctx, func(label string, total *sum.Sum) error {
		keys, err := keysOf(label)
		if err != nil {
			return err
		}
		gram, row := gramOf(total), sums.Columns
		for i := range width {
			sums.Grams = append(sums.Grams, gram.Row(row + i)[row:]...)
		}
		for k, key := range keys {
			t := &sums.Terms[k]
			level, known := seen[k][key]
			if !known {
				level, t.Levels = int32(t.Levels), t.Levels+1
				t.Products = append(t.Products, make([]dd.Float, t.Width*sums.Columns)...)
				spelt[k].AppendKey(key)
				if seen[k] != nil {
					seen[k][key] = level
				}
			}
			t.Cells = append(t.Cells, level)
			for i := range t.Width {
				linalg.AddScaled(t.Products[(int(level)*t.Width+i)*sums.Columns:], dd.New(1), gram.Row(row + i)[:sums.Columns])
			}
			row += t.Width
		}
		return nil
	})
	s.random = &RandomSums{Sums: sums}
	for _, effect := range spelt {
		s.random.Keys = append(s.random.Keys, effect.Keys)
	}
	return err
}

// UseRandom takes the system's RandomSums from a pass, and refuses nil.
func (s *System) UseRandom(found *RandomSums) error {
	fits := found != nil && found.Columns == s.Width() && len(found.Terms) == len(s.Random) && len(found.Keys) == len(s.Random) && found.Complete()
	for k := 0; fits && k < len(s.Random); k++ {
		fits = found.Terms[k].Width == len(s.Random[k]) && countKeys(found.Keys[k]) == found.Terms[k].Levels
	}
	if !fits {
		return refusal.New(refusal.Damaged, "what a stored fit holds of its random terms does not fit its model")
	}
	s.random = found
	return nil
}

// randomBytes estimates the memory that a fit takes for each cell, if each is a level of its own.
func randomBytes(m *design.Model, total *sum.Sum) int64 {
	random, others := 0, total.Width()+1
	for _, t := range m.Random {
		if t.Intercept {
			random++
		}
		for _, slope := range t.Slopes {
			random += total.TermWidth(slope.Summed)
		}
	}
	sums, factor := 16*(random*others+random*(random+1)/2), 8*random*(random+others)
	return int64(48 + sums + factor)
}
