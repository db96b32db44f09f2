package plot

import (
	"math"

	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// AddPath puts the error of each penalty that cross-validation tried under a figure of one panel.
func (f *Figure) AddPath(s *pb.Summary) {
	line := &ribbon{}
	for i := range s.LassoPath {
		point := s.LassoPath[len(s.LassoPath)-1-i] // the largest penalty comes first
		mean, spread := point.CrossValidationError, orNaN(point.StdError)
		line.add(math.Log10(point.Penalty), mean, mean-spread, mean+spread)
	}
	p := newPanel("", axis{name: "log10 of the penalty", extent: extentOf(line.x...)},
		axis{name: report.ValidationError(s.Loss), extent: extentOf(line.y...).with(line.lower...).with(line.upper...)})
	chosen := math.Log10(s.GetLasso())
	p.Add(layer(func(s surface) {
		s.band(line, translucent(blue, 0x30))
		s.line(line.x, line.y, draw.LineStyle{Color: blue, Width: 1.3})
		s.vertical(chosen, guide)
	}))
	// The panels share the height equally.
	f.panels, f.height = append(f.panels, p), heading+2*max(f.height-heading, 190)
	f.say("Below is the cross-validated error of each penalty, give or take a standard error; the dashed line is the one chosen.")
}
