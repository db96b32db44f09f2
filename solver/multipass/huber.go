package multipass

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/order"
)

// identity is the range and the mean of a loss on the response's own scale.
type identity struct{}

func (identity) Range() (low, high float64)             { return math.Inf(-1), math.Inf(1) }
func (identity) Mean(eta float64) (mean, slope float64) { return eta, 1 }

// Huber is squared for residuals within K scales, and linear beyond, as in R's
// MASS::rlm. The scale is median(|residual|) / 0.6745.
type Huber struct {
	identity
	K float64 // 0 means 1.345
}

// Parameter returns K, or its default.
func (h Huber) Parameter() float64 { return cmp.Or(h.K, 1.345) }

func (h Huber) String() string { return fmt.Sprintf("Huber (k = %v)", h.Parameter()) }

func (h Huber) check(o infer.Options) error {
	if !(h.Parameter() > 0 && h.Parameter() < design.MaxValue) {
		return design.Refuse(design.BadSpec, "huber_k must be positive, such as 1.345, not %v", h.K)
	}
	return checkPlain(h, o)
}

// rlm's iteration is sure but slow. So for a while this one gives the outliers
// less of rlm's weight and more of a residual, which nears Newton's method, and
// extrapolates the scale. For the rest of each round it takes rlm's steps, and
// leaps where they creep. The fixed point is the same.
const (
	hastyIterations = 30
	roundIterations = 100
	huberIterations = 1000
	leastDamping    = 1e-3
)

func (Huber) bytes(g *group) int64 { return (systemTriangles+1)*g.triangleBytes() + g.sampleBytes() }

func (h Huber) fit(g *group) (_ *infer.LossFit, err error) {
	w := g.Factor.Solve(g.ResponseProducts())
	g.forgetBasis()
	var (
		sizes     = g.newSample()
		scales    scaleSearch
		trail     trail
		accepted  = w
		stepped   bool // from accepted to w
		objective = math.Inf(1)
		damping   = 1.0
		tolerance = min(1e-11*float64(g.Rows), 1e-6) * math.Sqrt(min(g.N/float64(g.Rows), 1)) // faint frequencies shorten every length
	)
	for iteration := range huberIterations {
		if err := g.collect(sizes, rounded(w), func(r, precision float64) float64 { return math.Abs(r) * math.Sqrt(precision) }); err != nil {
			return nil, err
		}
		if damping < 1 && h.objective(sizes, scales.used) > objective*(1+1e-12) {
			w, stepped = accepted, false
			damping, objective = 1, math.Inf(1)
			scales.forget()
			continue
		}
		// Lengths are of residuals times the roots of weights that have a mean of 1.
		median, unit := sizes.Median()/0.6745, math.Sqrt(g.Weight/g.N)
		noise := g.noise(g.System, w) * unit
		if scales.vanishes(median, 100*noise/math.Sqrt(g.N)) {
			break
		}
		moved := g.length(g.System, difference(w, accepted)) * unit
		// A scale on its way to 0 soon moves by less than rounding, but still by a part of itself.
		steady := math.Abs(median-scales.used) <= 1e-9*median+min(noise/math.Sqrt(g.N), 1e-5*median)
		if stepped && steady && moved <= tolerance*median+noise {
			return h.result(g, w, sizes, median, iteration), nil
		}
		hasty := iteration%roundIterations < hastyIterations
		if stepped && hasty {
			damping = max(damping/10, leastDamping)
		} else {
			damping = 1
		}
		scale := scales.next(median, damping == leastDamping)
		accepted, objective = w, h.objective(sizes, scale)
		if w, err = h.step(g, w, scale, damping); err != nil {
			return nil, err
		}
		stepped = true
		if hasty {
			trail.iterates = nil
			continue
		}
		if leap := trail.leap(g, w); leap != nil {
			w, accepted, stepped = leap, leap, false // it is no step, so it cannot be the last
		}
	}
	if scales.latest < 1e-6*scales.first || scales.vanished {
		return nil, design.Refuse(design.NotConverged, "the Huber scale is 0, since %s fits half of the rows or more exactly; use the squared or the quantile loss", g.Model.Text)
	}
	return nil, design.Refuse(design.NotConverged, "the Huber fit did not converge in %d iterations", huberIterations)
}

func (h Huber) objective(sizes order.Sample, scale float64) (total float64) {
	bound := h.Parameter() * scale
	for i, size := range sizes.Values {
		clipped := min(size, bound)
		total += sizes.Weight(i) * clipped * (size - clipped/2)
	}
	return total
}

func (h Huber) step(g *group, w []dd.Float, scale, damping float64) ([]dd.Float, error) {
	coefficients, bound := rounded(w), h.Parameter()*scale
	system, err := g.reweigh(func(b *block) {
		for i, fitted := range b.times(coefficients) {
			r := (b.target[i] - b.centre) - fitted
			b.workingWeights[i], b.workingResponse[i] = b.weight(i), b.target[i]
			if size := math.Abs(r) * math.Sqrt(g.precision(b, i)); size > bound {
				b.workingWeights[i] *= damping * bound / size
				b.workingResponse[i] = b.centre + (fitted + r/damping)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return system.Factor.Solve(system.ResponseProducts()), nil
}

// result has the standard errors of summary.rlm.
func (h Huber) result(g *group, w []dd.Float, sizes order.Sample, scale float64, iterations int) *infer.LossFit {
	var squares, inside float64
	for i, size := range sizes.Values {
		clipped := min(size, h.Parameter()*scale)
		squares += sizes.Weight(i) * clipped * clipped
		if clipped == size {
			inside += sizes.Weight(i) / g.N
		}
	}
	rank := g.Factor.Rank()
	kappa := 1 + float64(rank)*(1-inside)/((g.N-1)*inside)
	variance := squares / (g.N - float64(rank)) * (kappa * kappa) / (inside * inside)
	fit := g.newFit(w, iterations)
	fit.Scale = scale
	if variance > 0 && variance < math.Inf(1) {
		fit.Variance = variance
	}
	return fit
}

// scaleSearch seeks the scale whose fit has that scale.
type scaleSearch struct {
	first, latest float64 // of the fits' own scales
	used, before  float64 // the scales that the last two steps used
	vanished      bool
}

func (s *scaleSearch) forget() { s.used, s.before = 0, 0 }

func (s *scaleSearch) vanishes(scale, rounding float64) bool {
	s.first = cmp.Or(s.first, scale)
	s.vanished = scale <= max(rounding, 1e-40*s.first)
	return s.vanished
}

// next returns the scale to use, given that of the last fit.
func (s *scaleSearch) next(fitted float64, extrapolate bool) float64 {
	next := fitted
	if slope := (fitted - s.latest) / (s.used - s.before); extrapolate && s.before > 0 && slope > -1 && slope < 0.9 {
		next = max(s.used+(fitted-s.used)/(1-slope), fitted/10)
	}
	s.latest, s.before, s.used = fitted, s.used, next
	return next
}

// trail is Aitken's extrapolation of an iteration that creeps along a line.
type trail struct {
	iterates [][]dd.Float // the last three, since any leap
	last     []dd.Float   // the step that the last leap followed
	turns    int          // each halves the longest leap, so that leaps cannot circle
}

// leap takes an iterate, and returns a point most of the way to the limit, or nil.
func (t *trail) leap(g *group, w []dd.Float) []dd.Float {
	t.iterates = append(t.iterates[max(len(t.iterates)-2, 0):], w)
	if len(t.iterates) < 3 {
		return nil
	}
	first, second := difference(t.iterates[1], t.iterates[0]), difference(w, t.iterates[1])
	length := g.length(g.System, second)
	ratio := length / g.length(g.System, first)
	bend := g.length(g.System, difference(second, linalg.Scaled(first, dd.New(ratio))))
	steps := min(0.9*ratio/max(1-ratio, 0), math.Ldexp(100, -t.turns))
	if !(ratio > 0.5 && steps > 1 && steps*bend < 0.1*length) {
		return nil
	}
	if t.last != nil && linalg.Dot(t.last, g.Gram.Times(second)).Hi < 0 {
		t.turns++
	}
	t.iterates, t.last = nil, second
	leap := slices.Clone(w)
	linalg.AddScaled(leap, dd.New(steps), second)
	return leap
}
