package plot

import (
	"cmp"
	"math"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// pathPenalties picks enough of those that were tried to draw the coefficients by, from the greatest. Each costs a fit.
func pathPenalties(s *pb.Summary) (penalties []float64) {
	const steps = 33
	stride := max(1, len(s.LassoPath)/steps)
	for i, point := range s.LassoPath {
		if i%stride == 0 || i == len(s.LassoPath)-1 || point.Penalty == s.GetLasso() {
			penalties = append(penalties, point.Penalty)
		}
	}
	return penalties
}

// lassoPath draws the coefficients of some fits, from the greatest penalty, over the errors that chose one.
func lassoPath(title string, chosen *pb.Summary, fits []*pb.Summary) *Figure {
	errors := &ribbon{}
	for _, point := range slices.Backward(chosen.LassoPath) {
		mean, spread := point.CrossValidationError, orNaN(point.StdError)
		errors.add(math.Log10(point.Penalty), mean, mean-spread, mean+spread)
	}
	across := axis{name: "Penalty", extent: extentOf(errors.x...), ticks: gonum.TickerFunc(logTicks)}
	mark := layer(func(s surface) { s.vertical(math.Log10(chosen.GetLasso()), guide) })
	lower := newPanel("Cross-validated error, give or take a standard error", across,
		axis{name: report.ValidationError(chosen.Loss), extent: scaleOf(errors.estimates())})
	lower.Add(mark, layer(func(s surface) {
		s.band(errors, translucent(blue, 0x30))
		s.line(errors.x, errors.y, draw.LineStyle{Color: blue, Width: 1.3})
	}))

	paths := slopePaths(fits)
	f := newFigure(title, []*gonum.Plot{lower}, 1, 500, 290)
	if len(paths) > 0 {
		f = newFigure(title, []*gonum.Plot{pathPanel(paths, across, mark), lower}, 1, 500, 220)
	}
	slopes := slices.DeleteFunc(estimates(chosen), func(e estimate) bool { return e.name == intercept })
	kept := slices.DeleteFunc(slices.Clone(slopes), func(e estimate) bool { return e.value == 0 || !drawable(e.value) })
	f.say("The dashed line is the penalty chosen, %.3g, which keeps %d of %s.", chosen.GetLasso(), len(kept), report.Count(int64(len(slopes)), "slope"))
	if len(paths) == 0 {
		f.say("The coefficients’ paths need a model that keeps its rows.")
	}
	if len(paths) > len(palette) {
		f.say("The first %d to enter are in colour.", len(palette))
	}
	for _, path := range paths[:min(len(paths), len(palette))] {
		f.legend = append(f.legend, path.name)
	}
	return f
}

// A slopePath is one coefficient under each penalty.
type slopePath struct {
	name        string
	x, y        []float64
	entry, size float64 // the first x at which it is not 0, and how large it is there
}

// slopePaths returns those that leave 0, in the order in which they do.
func slopePaths(fits []*pb.Summary) (paths []*slopePath) {
	byName := map[string]*slopePath{}
	for _, fit := range fits {
		x := math.Log10(fit.GetLasso())
		for _, e := range estimates(fit) {
			path := cmp.Or(byName[e.name], &slopePath{name: e.name})
			byName[e.name], path.x, path.y = path, append(path.x, x), append(path.y, e.value)
			if path.size == 0 && math.Abs(e.value) > 0 && e.name != intercept {
				path.entry, path.size, paths = x, math.Abs(e.value), append(paths, path)
			}
		}
	}
	slices.SortStableFunc(paths, func(a, b *slopePath) int { return cmp.Or(cmp.Compare(b.entry, a.entry), cmp.Compare(b.size, a.size)) })
	return paths[:min(len(paths), mostListed)]
}

func pathPanel(paths []*slopePath, across axis, mark layer) *gonum.Plot {
	scale := extentOf(0)
	for _, path := range paths {
		scale = scale.with(path.y...)
	}
	p := newPanel("Coefficients", across, axis{name: "Estimate", extent: scale})
	p.Add(mark, layer(func(s surface) {
		for i, path := range slices.Backward(paths) {
			style := draw.LineStyle{Color: translucent(grey, 0x70), Width: 0.6}
			if i < len(palette) {
				style = draw.LineStyle{Color: palette[i], Width: 1.3}
			}
			s.line(path.x, path.y, style)
		}
	}))
	return p
}
