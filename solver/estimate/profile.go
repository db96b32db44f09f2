package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

const (
	mostProfiles = 32
	// mostLines is the most levels of a factor that each get a line.
	mostLines = 7
)

// A Profile is how the linear predictor moves along an axis, while the other variables stay at their means.
type Profile struct {
	*design.Axis
	Low, High float64
	// By is a factor that the axis interacts with, or -1. Each of its levels has a line.
	By int

	coding *Coding
	// columns are those that the axis or the factor is in, and means are theirs over the rows.
	columns []int
	means   []float64
	held    map[pick]float64 // the means of the other variables in those columns
}

// Profiles returns those of the model's axes. One is left out if the sums tell neither where its rows lie nor the means of
// what it interacts with, or if it is only ever 0 or 1. span is that of the fit's steps, or nil.
func (c *Coding) Profiles(ctx context.Context, total *sum.Sum, span *design.Span) (profiles []*Profile, err error) {
	rows := rowMoments{c, total, total.GramAt(c.Centres, slices.Concat([]sum.Address{{}}, c.addresses[:len(c.Columns)]))}
	c.divideByScales(rows.gram, 1, c.Columns)
	for _, axis := range c.Design.Axes(c.Model) {
		p := &Profile{Axis: axis, By: c.factorBeside(axis), coding: c}
		if err := p.findRange(ctx, rows, span); err != nil {
			return nil, err
		}
		if p.Low < p.High && p.findMeans(rows) {
			profiles = append(profiles, p)
		}
		if len(profiles) == mostProfiles {
			break
		}
	}
	return profiles, nil
}

// rowMoments describes the rows under their own weights, before any effects are taken out.
type rowMoments struct {
	coding *Coding
	total  *sum.Sum
	gram   linalg.Symmetric // of a constant, and then of the centred columns
}

func (m rowMoments) mean(column int) dd.Float { return m.gram.At(0, 1+column).Div(m.gram.At(0, 0)) }

// meanOf returns that of one column of a variable, if the sums have it.
func (m rowMoments) meanOf(p pick) (mean float64, known bool) {
	if m.coding.Design.Variables[p.variable].Role == design.Factor {
		return m.total.LevelWeight(p.variable, m.coding.levels[p.variable].keys[p.index]) / m.total.Weight(), true
	}
	j := m.coding.mainColumn(p)
	if j < 0 {
		return 0, false
	}
	return m.mean(j).Hi, true
}

// mainColumn returns the one that has nothing but the pick, or -1.
func (c *Coding) mainColumn(p pick) int {
	return slices.IndexFunc(c.Columns, func(column Column) bool { return slices.Equal(column.picks, []pick{p}) })
}

// factorBeside returns the first factor of a few levels that shares a term with an axis, or -1.
func (c *Coding) factorBeside(axis *design.Axis) int {
	for _, t := range c.Model.Terms {
		if !slices.ContainsFunc(t.Members, func(m design.Member) bool { return slices.Contains(axis.Variables, m.Variable) }) {
			continue
		}
		for _, m := range t.Members {
			if c.Design.Variables[m.Variable].Role == design.Factor && len(c.Levels(m.Variable)) <= mostLines {
				return m.Variable
			}
		}
	}
	return -1
}

func (p *Profile) moves(k pick) bool {
	return k.variable == p.By || slices.Contains(p.Variables, k.variable)
}

func (p *Profile) findMeans(rows rowMoments) (known bool) {
	p.held = map[pick]float64{}
	for j, column := range p.coding.Columns {
		if !slices.ContainsFunc(column.picks, p.moves) {
			continue
		}
		p.columns, p.means = append(p.columns, j), append(p.means, rows.mean(j).Hi)
		for _, k := range column.picks {
			if p.moves(k) {
				continue
			}
			if p.held[k], known = rows.meanOf(k); !known {
				return false
			}
		}
	}
	return true
}

// findRange says where the rows lie. Sums hold no least or greatest value, but they do tell the leverage that a row would have.
func (p *Profile) findRange(ctx context.Context, rows rowMoments, span *design.Span) error {
	spec := p.coding.Design.Spec()
	low, high, bounded := p.Range()
	ofTime := span != nil && p.Column() == spec.Time.Column
	switch {
	case p.Periodic:
		p.Low, p.High = low, high
	case ofTime && bounded:
		p.Low, p.High = max(low, span.Start), min(high, span.End)
	case ofTime:
		p.Low, p.High = span.Start, span.End
	case !bounded:
		return p.findBulk(ctx, rows)
	case span == nil && len(spec.GroupBy) == 0:
		p.Low, p.High = low, high
	default: // the knots are those of all groups and steps, and no row of this fit has a leverage over 1
		p.Low, p.High = low, high
		return p.narrow(ctx, rows, float64(rows.total.Rows()))
	}
	return nil
}

// findBulk takes the range whose ends have the leverage that those of evenly spread rows would have.
func (p *Profile) findBulk(ctx context.Context, rows rowMoments) error {
	c, v := p.coding, p.Variables[0]
	j := c.mainColumn(pick{v, 0})
	if j < 0 || c.Design.Variables[v].Role == design.Expansion {
		return nil
	}
	centred, scale := rows.mean(j), c.divisor(c.Columns[j].monomial)
	mean := c.Centres[v].Of("") + scale*centred.Hi
	variance := scale * scale * rows.gram.At(1+j, 1+j).Div(rows.gram.At(0, 0)).Sub(centred.Mul(centred)).Hi
	if binary := math.Abs(variance-mean*(1-mean)) <= 1e-9*variance; binary || !(variance > 0) {
		return nil
	}
	const farthest = 6 // standard deviations
	p.Low, p.High = mean-farthest*math.Sqrt(variance), mean+farthest*math.Sqrt(variance)
	width := float64(1 + len(p.mainColumns()))
	return p.narrow(ctx, rows, width*width)
}

// mainColumns lists those that have the axis and nothing else.
func (p *Profile) mainColumns() (columns []int) {
	for j, column := range p.coding.Columns {
		if len(column.picks) == 1 && slices.Contains(p.Variables, column.picks[0].variable) {
			columns = append(columns, j)
		}
	}
	return columns
}

// narrow cuts off the ends at which a row's leverage in the main columns, times the number of rows, would pass a limit.
func (p *Profile) narrow(ctx context.Context, rows rowMoments, limit float64) error {
	columns, places := p.mainColumns(), []int{0}
	for _, j := range columns {
		places = append(places, 1+j)
	}
	gram := rows.gram.Select(places)
	// A faint ridge makes the leverage vast, and not undefined, where the rows reach none of a basis's columns.
	for i, j := range columns {
		if v := p.coding.Columns[j].picks[0].variable; p.coding.Design.Variables[v].Role == design.Expansion {
			gram.Set(1+i, 1+i, gram.At(1+i, 1+i).Add(gram.At(0, 0).Scale(1e-14)))
		}
	}
	factor, err := linalg.Factorize(ctx, gram, gram.Norms())
	if err != nil {
		return err
	}
	at := floats.Span(make([]float64, 1001), p.Low, p.High)
	values := p.valuesAt(at)
	var reached []float64
	for i, x := range at {
		row := []dd.Float{dd.New(1)}
		for _, j := range columns {
			row = append(row, dd.New(values(p.coding.Columns[j], p.coding.Columns[j].picks[0], i)))
		}
		coordinates := factor.Project(row)
		if linalg.Dot(coordinates, coordinates).Hi*rows.total.Weight() <= limit*(1+1e-6) {
			reached = append(reached, x)
		}
	}
	if len(reached) > 1 {
		p.Low, p.High = reached[0], reached[len(reached)-1]
	}
	return nil
}

// valuesAt returns a function that gives one of the axis's picks, centred as in a column, at the ith of some inputs.
func (p *Profile) valuesAt(at []float64) func(column Column, k pick, i int) float64 {
	c := p.coding
	inputs, expanded := map[int][]float64{}, map[int][][]float64{}
	for _, v := range p.Variables {
		inputs[v] = p.InputOf(v, at)
		if b, ok := c.Design.Variables[v].Basis.(basis.Numeric); ok {
			expanded[v] = design.Expand(b, inputs[v])
		}
	}
	return func(column Column, k pick, i int) float64 {
		if columns, ok := expanded[k.variable]; ok {
			return columns[k.index][i]
		}
		x := inputs[k.variable][i]
		if scaling, ok := c.scalings[k.variable]; ok {
			return scaling.Apply(x)
		}
		return math.Pow(x-c.Centres[k.variable].Of(column.address.Cell), float64(k.index+1))
	}
}

// Weights returns, for each of some inputs, the multipliers of the reported coefficients that give the linear
// predictor there, less its mean over the rows. level is the index of one of the factor's, if there is a factor.
func (p *Profile) Weights(at []float64, level int) [][]dd.Float {
	values, weights := p.valuesAt(at), make([][]dd.Float, len(at))
	row := make([]float64, len(p.coding.Columns))
	for i := range at {
		for n, j := range p.columns {
			column, product := p.coding.Columns[j], 1.0
			for _, k := range column.picks {
				switch {
				case !p.moves(k):
					product *= p.held[k]
				case k.variable != p.By:
					product *= values(column, k, i)
				case k.index != level:
					product = 0
				}
			}
			row[j] = product - p.means[n]
		}
		weights[i] = p.coding.PlainGradient(row)
	}
	return weights
}

// Bytes estimates the memory that the profile holds.
func (p *Profile) Bytes() int { return 256 + 16*len(p.columns) + 48*len(p.held) }
