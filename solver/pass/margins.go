package pass

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// Margins wants the average marginal effect of each input on the mean response, At the pass's
// coefficients. Its totals are Averages. Only the terms that a column is in are evaluated anew.
type Margins struct {
	// Direct leaves out of the gradients how the coefficients move the rows along the link.
	// What is left tells whether an effect is estimable, but not its standard error.
	Direct bool
}

// Average is the total of one effect over some rows, with its derivatives in the coded columns.
// Rows count by their frequencies and decays, but not by their precisions.
type Average struct {
	Name          string
	Weight, Total float64
	Gradient      []float64
}

// Averages are the totals of Margins.
type Averages struct {
	Inputs []inputAverages

	direct       bool
	influences   []*design.Influence
	link         design.Loss // nil if the linear predictor is the mean
	pass         *Pass
	coefficients []float64

	// These are of the block in hand.
	block    *Block
	scenario design.Scenario
	weights  []float64
	linear   []float64 // the predictor, under a link
	// The weights times the mean's first and second derivatives in the linear predictor.
	slopes, curvatures []float64
	curved             []float64 // the total of the rows times their curvatures, once it is needed
}

// inputAverages has the effects that a column may turn out to have.
type inputAverages struct {
	Slope       *Average  // nil for a category, or if it has only steps
	Keys        []string  // its levels, the reference first; nil once a number has been neither 0 nor 1
	Differences []Average // of each later key from the first
}

func (p *Pass) influences() []*design.Influence { return p.Coding.Design.Influences(p.Coding.Model) }

// Bytes implements Want.
func (m Margins) Bytes(p *Pass) int64 {
	effects := 1
	for _, in := range p.influences() {
		effects += 2
		if in.Factor >= 0 {
			effects += len(p.Coding.Levels(in.Factor))
		}
	}
	return 8 * int64(effects) * int64(p.Coding.Width())
}

// Start implements Want.
func (m Margins) Start(p *Pass) Totals {
	a := &Averages{direct: m.Direct, influences: p.influences(), pass: p, coefficients: linalg.Rounded(p.At.Columns, len(p.At.Columns))}
	if loss := p.Coding.Design.Spec().Loss; design.HasLink(loss) {
		a.link = loss
	}
	average := func(name string) Average { return Average{Name: name, Gradient: make([]float64, p.Coding.Width())} }
	for _, in := range p.influences() {
		var input inputAverages
		switch {
		case in.Factor >= 0:
			input.Keys = p.Coding.Levels(in.Factor)
			for _, key := range input.Keys[min(1, len(input.Keys)):] {
				input.Differences = append(input.Differences, average(in.Column+"["+key+"]"))
			}
		case in.Type != formula.TextType:
			input.Keys, input.Differences = []string{"0", "1"}, []Average{average(in.Column)}
			if in.HasSlope() && in.Type != formula.BooleanType {
				input.Slope = new(average(in.Column))
			}
		}
		a.Inputs = append(a.Inputs, input)
	}
	return a
}

// Of returns the effects of the ith influence: its levels' differences, or the difference
// of 1 from 0 if it has no other values, or else its slope. It reports whether it has any of those.
func (a *Averages) Of(i int) (effects []Average, ok bool) {
	switch input := a.Inputs[i]; {
	case input.Keys != nil:
		return input.Differences, true
	case input.Slope != nil:
		return []Average{*input.Slope}, true
	}
	return nil, false
}

// Add implements Totals.
func (a *Averages) Add(other Totals) {
	for i, theirs := range other.(*Averages).Inputs {
		ours := &a.Inputs[i]
		if theirs.Keys == nil {
			ours.Keys = nil
		}
		if ours.Slope != nil {
			ours.Slope.add(theirs.Slope)
		}
		for k := range ours.Differences {
			ours.Differences[k].add(&theirs.Differences[k])
		}
	}
}

func (a *Average) add(other *Average) {
	a.Weight, a.Total = a.Weight+other.Weight, a.Total+other.Total
	floats.Add(a.Gradient, other.Gradient)
}

// AddRows implements Totals.
func (a *Averages) AddRows(b *Block) {
	a.take(b)
	weight := floats.Sum(a.weights)
	for i, in := range a.influences {
		input, mark := &a.Inputs[i], b.Scratch.Mark()
		a.scenario.Take(b.Frame, b.Run, in, b.Scratch)
		if input.Keys != nil && in.Factor < 0 && !a.scenario.Binary() {
			input.Keys = nil
		}
		if input.Slope != nil {
			a.addSlope(input.Slope, weight)
		}
		if len(input.Keys) > 1 {
			a.addDifferences(input, weight)
		}
		b.Scratch.Release(mark)
	}
}

func (a *Averages) take(b *Block) {
	a.block, a.weights, a.curved = b, b.Floats(), nil
	for i := range a.weights {
		a.weights[i] = 0
		if b.Weight(i) != 0 {
			a.weights[i] = b.Frequency(i) * b.Decay(i)
		}
	}
	a.slopes = a.weights
	if a.link == nil {
		return
	}
	a.linear = b.Product(a.pass.At)
	if b.Offsets != nil {
		floats.Add(a.linear, b.Offsets)
	}
	_, a.slopes = a.means(a.linear)
	if !a.direct {
		a.curvatures = a.curvaturesAt(a.linear)
	}
}

// means returns those of some linear predictors, and their slopes, each times its row's weight.
func (a *Averages) means(linear []float64) (means, slopes []float64) {
	if a.link == nil {
		return a.block.Scratch.Product(linear, a.weights), a.weights
	}
	means, slopes = a.block.Scratch.Zeros(len(linear)), a.block.Scratch.Zeros(len(linear))
	for i, weight := range a.weights {
		if weight != 0 {
			mean, slope := a.link.Mean(linear[i])
			means[i], slopes[i] = weight*mean, weight*slope
		}
	}
	return means, slopes
}

// curvaturesAt takes central differences, as a loss gives only its slope. They bear on no estimate, and have ten digits.
func (a *Averages) curvaturesAt(linear []float64) []float64 {
	const step = 0x1p-17
	curvatures := a.block.Scratch.Zeros(len(linear))
	for i, weight := range a.weights {
		if weight != 0 {
			_, above := a.link.Mean(linear[i] + step)
			_, below := a.link.Mean(linear[i] - step)
			curvatures[i] = weight * (above - below) / (2 * step)
		}
	}
	return curvatures
}

func (a *Averages) addSlope(average *Average, weight float64) {
	columns, rates := a.pass.Coding.SlopeBlock(&a.scenario, a.block.Scratch), a.block.Floats()
	columns.Times(rates, a.coefficients)
	a.scenario.AddOffsetSlopes(rates)
	average.Weight += weight
	average.Total += floats.Dot(rates, a.slopes)
	columns.AddRows(average.Gradient, a.slopes)
	if a.link == nil || a.direct {
		return
	}
	if low, high := kernel.Range(rates); low != high {
		a.block.AddRows(average.Gradient, a.block.Scratch.Product(rates, a.curvatures))
		return
	}
	if a.curved == nil { // all the plain terms share one product with the rows
		a.curved = make([]float64, len(average.Gradient))
		a.block.AddRows(a.curved, a.curvatures)
	}
	floats.AddScaled(average.Gradient, rates[0], a.curved)
}

// outcome is the rows of the scenario as it stands.
type outcome struct {
	columns estimate.Block // of the terms that it changes
	unseen  estimate.UnseenLevels
	part    []float64 // of the linear predictor, from those terms and any offsets

	total  float64   // of the means
	slopes []float64 // of the means, times the weights
}

func (a *Averages) evaluate() outcome {
	o := outcome{part: a.block.Floats()}
	o.columns, o.unseen = a.pass.Coding.ScenarioBlock(&a.scenario, a.block.Scratch)
	o.columns.Times(o.part, a.coefficients)
	a.scenario.AddOffsets(o.part)
	return o
}

// suppose gives every row one value of the column. The total is NaN if the fit then has no mean for some row.
func (a *Averages) suppose(key string, actual outcome) outcome {
	if !a.scenario.Set(key) {
		return outcome{total: math.NaN(), slopes: a.weights}
	}
	o := a.evaluate()
	linear := floats.SubTo(a.block.Floats(), o.part, actual.part)
	if a.link != nil {
		floats.Add(linear, a.linear)
	}
	var means []float64
	means, o.slopes = a.means(linear)
	o.total = floats.Sum(means)
	for i, level := range o.unseen {
		if level != nil && (actual.unseen == nil || actual.unseen[i] == nil) { // a row's own may have decayed away
			o.total = math.NaN()
		}
	}
	return o
}

func (a *Averages) addDifferences(input *inputAverages, weight float64) {
	if a.link == nil && a.scenario.Alone && input.Differences[0].Weight > 0 {
		return // every row has the same differences
	}
	actual := a.evaluate()
	reference := a.suppose(input.Keys[0], actual)
	against := negated(slices.Clone(reference.slopes))
	for k, key := range input.Keys[1:] {
		average, mark := &input.Differences[k], a.block.Scratch.Mark()
		level := a.suppose(key, actual)
		average.Weight += weight
		average.Total += level.total - reference.total
		level.columns.AddRows(average.Gradient, level.slopes)
		reference.columns.AddRows(average.Gradient, against)
		if a.link != nil { // the other terms bear on it too: all of a row, less those that were changed
			gaps := floats.AddTo(a.block.Floats(), level.slopes, against)
			if !a.direct {
				a.block.AddRows(average.Gradient, gaps)
			}
			actual.columns.AddRows(average.Gradient, negated(gaps))
		}
		a.block.Scratch.Release(mark)
	}
}

func negated(x []float64) []float64 {
	floats.Scale(-1, x)
	return x
}
