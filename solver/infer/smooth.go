package infer

import (
	"math"

	"example.com/gramian/solver/note"
)

// Smooth describes a curve whose smoothness REML chose.
type Smooth struct {
	Term  string
	EDF   float64
	MaxDF int
	// These test that it is 0.
	ReferenceDF, FStatistic, PValue float64
}

func (s *summariser) listSmooths() {
	e, nan := s.estimate, math.NaN()
	for i, term := range e.Model.Smooths {
		from, to := e.SmoothColumns(i)
		smooth := Smooth{Term: term.Name, EDF: e.Mixed.EDF[len(e.Model.Random)+i] + s.lineDF(i), MaxDF: to - from, ReferenceDF: nan, FStatistic: nan, PValue: nan}
		if e.Mixed.Reaches[i] > 0 {
			smooth.ReferenceDF, smooth.FStatistic, smooth.PValue = s.testSmooth(i)
		}
		s.Smooths = append(s.Smooths, smooth)
		s.noteReach(smooth, e.Mixed.Reaches[i], s.lineDF(i) > 0)
	}
}

// noteReach says what keeps a smooth from following the rows, given the most degrees of freedom that they could give it.
func (s *summariser) noteReach(smooth Smooth, reach int, hasLine bool) {
	const nearlyAll = 0.9
	knots := smooth.MaxDF + 1
	switch {
	case reach == 0:
		s.Notes.Add(note.Aliased, "%s cannot be told from the other terms and any absorbed effects, so it has no estimate", smooth.Term)
		return
	case 2*reach <= smooth.MaxDF:
		s.Notes.Add(note.BasisTooSmall, "these rows reach so few of the knots of %s, which all groups and steps share, that it can use only %d of its %d degrees of freedom; "+
			"try k=%d, or fit these rows alone", smooth.Term, reach, smooth.MaxDF, 4*knots)
	case smooth.EDF > nearlyAll*float64(reach):
		s.Notes.Add(note.BasisTooSmall, "%s uses %.3g of its %d degrees of freedom, so its knots may be too few for the curve; try twice as many, k=%d",
			smooth.Term, smooth.EDF, reach, 2*knots)
	}
	if !hasLine {
		s.Notes.Add(note.Aliased, "other terms have the straight line in %s, so it is only the curve about that", smooth.Term)
	}
}
