package reml

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/vec"
)

// slopes are the exact derivatives of a point's criterion. With Vₐ the derivative of the rows'
// covariance by parameter a, and P the projection that REML uses, they are made of four sums.
type slopes struct {
	*point
	traces   []float64 // tr PVₐ
	squared  []float64 // y'PVₐPy
	pairs    matrix    // tr PVₐPV_b
	crossing matrix    // y'PVₐPV_bPy

	// These have something only for a parameter of the blocks.
	pulls  matrix   // U'V⁻¹VₐPy, by rows
	losses []matrix // what it takes from the border's information; later, the inverse times that
}

func (at *point) newSlopes() *slopes {
	n := at.parameters
	s := &slopes{
		point: at, traces: make([]float64, n), squared: make([]float64, n), pairs: zeros(n, n), crossing: zeros(n, n),
		pulls: zeros(n, at.border), losses: make([]matrix, n),
	}
	for _, k := range at.members {
		for _, e := range at.terms[k].entries {
			s.losses[e.parameter] = zeros(at.border, at.border)
		}
	}
	return s
}

func (at *point) differentiate(ctx context.Context) (*slopes, error) {
	covariance := matrix{}
	if at.count() > 0 {
		covariance = at.covariance()
	}
	all, err := sweep(ctx, at.Problem, func() *blockSlopes { return &blockSlopes{slopes: at.newSlopes(), ofBorder: covariance} }, (*blockSlopes).add)
	if err != nil {
		return nil, err
	}
	s := all[0].slopes
	for _, other := range all[1:] {
		s.add(other.slopes)
	}
	if err := s.joinBlocks(ctx); err != nil {
		return nil, err
	}
	s.addBorder()
	s.pairs.mirror()
	s.crossing.mirror()
	s.leaveSpherical()
	return s, nil
}

func (s *slopes) add(other *slopes) {
	floats.Add(s.traces, other.traces)
	floats.Add(s.squared, other.squared)
	floats.Add(s.pairs.data, other.pairs.data)
	floats.Add(s.crossing.data, other.crossing.data)
	floats.Add(s.pulls.data, other.pulls.data)
	for a, loss := range other.losses {
		floats.Add(s.losses[a].data, loss.data)
	}
}

// blockSlopes adds up what each block gives alone.
type blockSlopes struct {
	*slopes
	ofBorder matrix // its covariance

	scores, spread []float64
	own, shared    matrix // the block's Z'PZ, and what the border took from that
}

func (s *blockSlopes) add(b *block, index int) {
	b.load(index, s.values)
	b.findProducts()
	s.scores = vec.Resize(s.scores, b.size)
	b.findScores(s.scores, s.residual)
	columns := b.columns[:len(b.columns)-1]
	s.project(b, columns)
	s.addEntries(b.entries, s.scores, s.own, b.products)
	addPairs(s.pairs, -1, b.entries, s.shared)

	for _, e := range b.entries {
		x, y, pull := b.crossed(e.i), b.crossed(e.j), s.pulls.row(e.parameter)
		addOuter(s.losses[e.parameter], columns, x, y)
		if e.i != e.j {
			addOuter(s.losses[e.parameter], columns, y, x)
		}
		ofX, ofY := s.scores[e.j]*e.count()/2, s.scores[e.i]*e.count()/2
		for a, column := range columns {
			pull[column] += ofX*x[a] + ofY*y[a]
		}
	}
}

// project finds own and shared.
func (s *blockSlopes) project(b *block, columns []int32) {
	s.own.resize(b.size, b.size)
	s.shared.resize(b.size, b.size)
	s.spread = vec.Resize(s.spread, len(columns))
	for i := range b.size {
		crossed := b.crossed(i)[:len(columns)]
		for a, column := range columns {
			row, total := s.ofBorder.row(int(column)), 0.0
			for c, other := range columns {
				total += row[other] * crossed[c]
			}
			s.spread[a] = total
		}
		for j := range b.size {
			shared := dot(s.spread, b.crossed(j))
			s.shared.row(i)[j], s.own.row(i)[j] = shared, b.products.at(i, j)-shared
		}
	}
}

// addEntries takes some columns' scores Z'Py, their Z'PZ, and what stands for that in the crossing.
func (s *slopes) addEntries(entries []entry, scores []float64, projected, crossed matrix) {
	for _, e := range entries {
		s.traces[e.parameter] += e.count() * projected.at(e.i, e.j)
		s.squared[e.parameter] += e.count() * scores[e.i] * scores[e.j]
		x, y, crossing := crossed.row(e.i), crossed.row(e.j), s.crossing.row(e.parameter)
		for _, f := range entries {
			if f.parameter <= e.parameter {
				total := scores[e.j]*(x[f.i]*scores[f.j]+x[f.j]*scores[f.i]) + scores[e.i]*(y[f.i]*scores[f.j]+y[f.j]*scores[f.i])
				crossing[f.parameter] += total * e.count() * f.count() / 4
			}
		}
	}
	addPairs(s.pairs, 1, entries, projected)
}

// addPairs adds a multiple of tr EₐQE_bQ to a lower triangle, where Eₐ has 1 at each entry of a parameter.
func addPairs(dst matrix, scale float64, entries []entry, q matrix) {
	for _, e := range entries {
		x, y, row, multiple := q.row(e.i), q.row(e.j), dst.row(e.parameter), scale*e.count()/2
		for _, f := range entries {
			if f.parameter <= e.parameter {
				row[f.parameter] += (x[f.i]*y[f.j] + x[f.j]*y[f.i]) * multiple * f.count()
			}
		}
	}
}

// joinBlocks adds what two blocks give together, through the border.
func (s *slopes) joinBlocks(ctx context.Context) error {
	for a, loss := range s.losses {
		if loss.data == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		loss.mirror()
		s.transform(loss, s.toSpherical)
		s.toSpherical(matrix{s.border, 1, s.pulls.row(a)})
		s.losses[a] = s.inverse.times(loss)
		transposed, moved := s.losses[a].transposed(), s.inverse.apply(s.pulls.row(a))
		for b, other := range s.losses[:a+1] {
			if other.data != nil {
				s.pairs.row(a)[b] += floats.Dot(transposed.data, other.data)
				s.crossing.row(a)[b] -= floats.Dot(moved, s.pulls.row(b))
			}
		}
	}
	return nil
}

// addBorder adds the sums of its own parameters, in spherical coordinates.
func (s *slopes) addBorder() {
	entries := s.borderEntries()
	if entries == nil {
		return
	}
	projected := s.inverse.clone()
	floats.Scale(-1, projected.data)
	for j, freedom := range s.freedom {
		projected.row(j)[j] = freedom
	}
	s.addEntries(entries, s.spherical, projected, projected)

	for a, loss := range s.losses {
		if loss.data == nil {
			continue
		}
		moved := s.inverse.apply(s.pulls.row(a))
		for _, e := range entries {
			i, j := max(a, e.parameter), min(a, e.parameter)
			s.pairs.row(i)[j] += e.count() * floats.Dot(loss.row(e.i), s.inverse.row(e.j))
			s.crossing.row(i)[j] += e.count() / 2 * (moved[e.i]*s.spherical[e.j] + moved[e.j]*s.spherical[e.i])
		}
	}
}

// sphericalParameters returns, by rows, the change in them that each of the parameters makes. Those of the blocks have only one form.
func (at *point) sphericalParameters() matrix {
	inverses := make([]matrix, len(at.terms))
	for k, t := range at.terms {
		inverses[k] = identity(t.width)
		if t.inBlocks {
			continue
		}
		scaled := at.axes[k].clone()
		for i := range scaled.rows { // they are orthogonal
			floats.Scale(1/dot(scaled.row(i), scaled.row(i)), scaled.row(i))
		}
		inverses[k] = scaled.transposed()
	}
	return at.localParameters(inverses)
}

func (s *slopes) leaveSpherical() {
	changes := s.sphericalParameters()
	s.traces, s.squared = changes.apply(s.traces), changes.apply(s.squared)
	s.pairs, s.crossing = s.pairs.between(changes), s.crossing.between(changes)
}

func (s *slopes) gradient() []float64 {
	gradient := slices.Clone(s.traces)
	addScaled(gradient, -s.precision(), s.squared)
	return gradient
}

// expected is the Hessian's mean.
func (s *slopes) expected() matrix { return s.profiled(s.pairs.clone(), 1, s.traces) }

func (s *slopes) observed() matrix {
	hessian := zeros(s.parameters, s.parameters).plus(-1, s.pairs).plus(2*s.precision(), s.crossing)
	return s.profiled(hessian, s.precision(), s.squared)
}

// profiled takes from a Hessian what the residual variance explains, if that is estimated too.
func (s *slopes) profiled(hessian matrix, scale float64, shared []float64) matrix {
	if s.knownScale {
		return hessian
	}
	for a := range s.parameters {
		addScaled(hessian.row(a), -scale*scale*shared[a]/s.df, shared)
	}
	return hessian
}
