package covariance

import (
	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/pass"
)

// byGroup wants the total scores of some groups of each grouping.
type byGroup struct {
	Errors  [][]float64
	Windows []window
}

// window is so many of a grouping's groups, from the first on.
type window struct {
	Groups       effects.Factor
	First, Count int
	Crossed      bool // so some rows may be alone
	TakesAlone   bool
}

func (w byGroup) Bytes(p *pass.Pass) (bytes int64) {
	for _, window := range w.Windows {
		bytes += 8 * int64(window.Count) * int64(p.Coding.Width())
		if window.TakesAlone {
			bytes += pass.TriangleBytes(p.Coding.Width())
		}
	}
	return bytes * int64(len(w.Errors))
}

func (w byGroup) Start(p *pass.Pass) pass.Totals {
	t := &scoreTotals{errors: w.Errors, width: p.Coding.Width()}
	for range w.Errors {
		for _, window := range w.Windows {
			totals := groupTotals{window: window, Totals: make([]float64, window.Count*t.width)}
			if window.TakesAlone {
				totals.Alone = linalg.NewSymmetric(t.width)
			}
			t.Each = append(t.Each, totals)
		}
	}
	return t
}

func (byGroup) NeedsCells() bool { return true }

func (w byGroup) Narrow(s *pass.Share) pass.Want {
	own := byGroup{Errors: w.Errors}
	for _, window := range w.Windows {
		narrow, _ := window.narrow(s)
		own.Windows = append(own.Windows, narrow)
	}
	return own
}

// narrow puts the partition's groups that are in the window first, and returns their places in it.
func (w window) narrow(s *pass.Share) (own window, places []int) {
	groups, levels := s.Narrow(w.Groups)
	for i, level := range levels {
		levels[i] = int32(groups.Levels) // beyond the window
		if place := int(level) - w.First; place >= 0 && place < w.Count {
			levels[i], places = int32(len(places)), append(places, place)
		}
	}
	for i, code := range groups.Codes {
		if code != effects.Alone {
			groups.Codes[i] = levels[code]
		}
	}
	return window{Groups: groups, Count: len(places), Crossed: w.Crossed, TakesAlone: w.TakesAlone}, places
}

type scoreTotals struct {
	errors [][]float64
	width  int
	Each   []groupTotals // by equation, and then by grouping
	scores []float64
}

// groupTotals are one equation's, by one grouping.
type groupTotals struct {
	window
	Totals []float64        // by group
	Alone  linalg.Symmetric // the squares of the scores of rows that are alone, if the pass takes those
	rows   []float64
}

func (t *scoreTotals) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	groupings := len(t.Each) / len(t.errors)
	t.scores = vec.Resize(t.scores, b.Len()*t.width)
	for i, errors := range t.errors {
		columns.Fill(t.scores, t.width, multipliers(b, columns, working, errors))
		for k := range groupings {
			t.Each[i*groupings+k].add(b, t.scores, t.width)
		}
	}
}

func (g *groupTotals) add(b *pass.Block, scores []float64, width int) {
	codes, count := b.Codes(g.Groups), g.Count
	if count == g.Groups.Levels && !g.Crossed {
		effects.Prefetch(g.Totals, codes, width)
	}
	g.rows = g.rows[:0]
	for i, code := range codes {
		score := scores[i*width:][:width]
		if place := int(code) - g.First; place >= 0 && place < count {
			total := g.Totals[place*width:][:width]
			for j, x := range score {
				total[j] += x
			}
		} else if code == effects.Alone && g.TakesAlone {
			g.rows = append(g.rows, score...)
		}
	}
	if len(g.rows) > 0 {
		estimate.AddOuterProducts(g.Alone, g.rows, b.Workspace)
	}
}

func (t *scoreTotals) Add(other pass.Totals) {
	for i, o := range other.(*scoreTotals).Each {
		floats.Add(t.Each[i].Totals, o.Totals)
		linalg.AddScaled(t.Each[i].Alone.Data, dd.New(1), o.Alone.Data)
	}
}

func (t *scoreTotals) AddShare(totals pass.Totals, s *pass.Share) {
	for i, own := range totals.(*scoreTotals).Each {
		g := &t.Each[i]
		_, places := g.narrow(s)
		for k, place := range places {
			floats.Add(g.Totals[place*t.width:][:t.width], own.Totals[k*t.width:][:t.width])
		}
		linalg.AddScaled(g.Alone.Data, dd.New(1), own.Alone.Data)
	}
}
