package sum

import (
	"context"
	"math"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
)

// accumulator adds chunks to parts, on one goroutine.
type accumulator struct {
	partSet
	backlog backlog
	chunk   chunk
	frame   design.Frame
	ones    []float64
	roots   []float64 // of the frame's weights
	layers  []layer
	kernel  kernel.Workspace
	scratch arena.Arena // for one run of rows

	// The design columns of that run: dense ones go to the kernel.
	dense      []kernel.Column
	denseCells []int // the cells that they make up, in order
	sparse     []sparseLayer
	gram       linalg.Symmetric
	products   []dd.Float
	places     []int32 // by row, in a table of products
	byLevel    []dd.Float
	crossings  crossings
	pairs      *pairs

	scratchBytes int64 // as told to the meter
}

// unmetered is the growth that is too small to tell the meter of at once.
const unmetered = 1 << 20

var accumulators = sync.Pool{New: func() any { return new(accumulator) }}

func newAccumulator(ctx context.Context, d *design.Design) *accumulator {
	a := accumulators.Get().(*accumulator)
	a.partSet = newPartSet(ctx, d)
	return a
}

// forgetRows keeps the buffers, and lets go of the caller's table.
func (a *accumulator) forgetRows() {
	a.chunk, a.frame, a.layers = chunk{}, design.Frame{Scratch: a.frame.Scratch}, nil
	clear(a.dense[:cap(a.dense)])
	clear(a.sparse[:cap(a.sparse)])
}

// release keeps the buffers for another call.
func (a *accumulator) release() {
	if a.scratchBytes > 0 {
		_ = a.meter(-a.scratchBytes) // giving back is never refused
	}
	a.partSet, a.backlog, a.crossings, a.scratchBytes = partSet{}, backlog{}, crossings{}, 0
	accumulators.Put(a)
}

// add offers its parts to handIn after each run.
func (a *accumulator) add(c chunk, handIn func(*accumulator) error) error {
	defer a.forgetRows()
	a.chunk = c
	f := &a.frame
	f.Load(a.design, a.design.Summing.Listing(a.design.Response()), c.table, c.from, c.to)
	if err := a.countFaults(); err != nil {
		return err
	}
	runs := f.SortIntoRuns()
	f.UnlistDense(runs)
	a.backlog.setGoal(a.design, f.Rows, len(runs))
	if len(runs) == 0 {
		return a.check(0)
	}
	for len(a.ones) < f.Rows {
		a.ones = append(a.ones, 1)
	}
	a.roots = nil
	if f.Weights != nil {
		a.roots = f.Scratch.Floats(f.Rows)
		for i, w := range f.Weights {
			a.roots[i] = math.Sqrt(w)
		}
	}
	if err := a.findLayers(); err != nil {
		return err
	}
	for _, r := range runs {
		if err := a.addRun(a.part(r.Key, r.From), r); err != nil {
			return err
		}
		if err := handIn(a); err != nil {
			return err
		}
	}
	return a.check(0)
}

func (a *accumulator) countFaults() error {
	for row, fault := range a.frame.Faults {
		if fault.Kind == design.Respelt { // the row is sound, so skipping it is no remedy
			return a.frame.Explain(row).In(a.place(row))
		}
		if fault.Invalid() && !a.design.Spec().SkipInvalid {
			return a.frame.Explain(row).Advise("correct it, or set %s to skip such rows", refusal.Setting("on_invalid")).In(a.place(row))
		}
		if fault.Kind == design.ZeroWeight {
			a.part(a.frame.PartKey(row), row) // a correction must name the part that it empties
		} else if fault.Kind != design.Sound {
			a.part(a.frame.PartKey(row), row).skip(a.design.InputName(int(fault.Input)), 1)
		}
	}
	return nil
}

func (a *accumulator) addRun(s *Sum, r design.Run) error {
	a.scratch.Reset()
	if s != a.crossings.sum {
		a.settle()
	}
	if err := a.addCells(s, r); err != nil {
		return err
	}
	moves, suits := a.centre(s, r)
	if len(moves) > 0 || !suits {
		a.settle()
	}
	before := s.Bytes()
	s.recentre(moves)
	add := a.addProducts
	if !suits {
		add = a.addApart
	}
	err := add(s, r)
	a.bytes += int64(s.Bytes() - before)
	return err
}

// addApart sums a run about centres of its own, since those of s would round
// some of its values away. Adding the two sums then rounds nothing to a float64.
func (a *accumulator) addApart(s *Sum, r design.Run) error {
	apart, bytes := New(s.design), a.bytes
	apart.first = s.first
	if err := a.addRun(apart, r); err != nil {
		return err
	}
	a.settle()
	a.bytes = bytes
	return s.AddScaled(apart, 1)
}

func (a *accumulator) addProducts(s *Sum, r design.Run) error {
	a.dense = a.appendColumns(a.dense[:0], s, nil, r)
	a.denseCells, a.sparse = append(a.denseCells[:0], 0), a.sparse[:0]
	for i := range a.layers {
		a.appendLayer(s, &a.layers[i], r)
	}
	if err := a.meterScratch(); err != nil {
		return err
	}
	if a.frame.Nonzeros != nil {
		a.addListed(s, r, r.Slice(a.roots))
	} else {
		a.addColumns(s, r, r.Slice(a.roots))
	}
	s.addMomentsOfRun(&a.frame, r)
	s.count(r.To-r.From, r.Slice(a.frame.Weights))
	return nil
}

// addColumns adds the products of the run's dense columns and sparse layers.
func (a *accumulator) addColumns(s *Sum, r design.Run, roots []float64) {
	if len(a.denseCells) == 1 {
		a.kernel.Gram(s.cells[0].gram.Data, a.dense, roots)
	} else {
		a.gram.Reset(len(a.dense))
		a.kernel.Gram(a.gram.Data, a.dense, roots)
		a.addDense(s)
	}
	if len(a.sparse) > 0 {
		a.addSparse(s, r.To-r.From, roots)
	}
	columns := a.dense
	for _, i := range a.denseCells {
		c := &s.cells[i]
		for j, column := range columns[:c.width()] {
			c.checkUnderflow(j, column)
		}
		columns = columns[c.width():]
	}
}

// meterScratch asks for the memory that the backlog and the run's columns take,
// and that the kernel is about to.
func (a *accumulator) meterScratch() error {
	columns := len(a.dense)
	bytes := int64(a.scratch.Bytes() + a.frame.Scratch.Bytes() + a.backlog.rows.Bytes() + a.crossings.bytes + columns<<12)
	for _, l := range a.sparse {
		bytes += int64(productBytes * len(l.summed) * len(l.columns) * (columns + len(l.columns)))
	}
	if columns > a.design.FixedWidth {
		bytes += int64(16 * columns * columns) // their products, here and in the sum
	}
	if a.meter == nil || bytes < a.scratchBytes+unmetered {
		return nil
	}
	err := a.meter(bytes - a.scratchBytes)
	if err == nil {
		a.scratchBytes = bytes
	}
	return err
}

func (s *Sum) count(rows int, weights []float64) {
	s.rows += int64(rows)
	if weights == nil {
		s.weight = s.weight.Add(dd.New(float64(rows)))
		return
	}
	// One logarithm for the run: multiply the weights, keeping the exponent apart.
	product, exponent := 1.0, 0
	var total dd.Float
	for _, w := range weights {
		sum := dd.Sum(total.Hi, w)
		total = dd.Float{Hi: sum.Hi, Lo: total.Lo + sum.Lo}
		if next := product * w; next > 0x1p-1000 && next < 0x1p1000 {
			product = next
			continue
		}
		ours, e := math.Frexp(product)
		theirs, f := math.Frexp(w)
		product, exponent = ours*theirs, exponent+e+f
	}
	s.weight = s.weight.Add(dd.Sum(total.Hi, total.Lo))
	fraction, e := math.Frexp(product)
	s.logWeight = s.logWeight.Add(dd.New(math.Log(fraction))).AddProduct(float64(exponent+e), math.Ln2)
}

// appendColumns appends the columns of a layer's family, or without a layer of
// the first, as if each row were in every cell.
func (a *accumulator) appendColumns(dst []kernel.Column, s *Sum, l *layer, r design.Run) []kernel.Column {
	d := a.design
	family := &d.Families[0]
	if l != nil {
		family = &d.Families[l.Family]
	}
	for _, i := range family.Terms {
		switch t := &d.Terms[i]; {
		case len(t.Variables) == len(t.Keyed):
			dst = append(dst, kernel.Column{Values: r.Slice(a.ones)})
		case a.listed(t):
		case len(t.Variables) == 1 && t.Width == 1:
			v := t.Variables[0]
			dst = append(dst, kernel.Column{Values: r.Slice(a.frame.Values[v][0]), Shift: s.centreOf(0, v)})
		default:
			for _, product := range a.termColumns(s, t, l, r) {
				dst = append(dst, kernel.Column{Values: product})
			}
		}
	}
	return dst
}

// termColumns multiplies a term's variables, leaving out those with keys.
func (a *accumulator) termColumns(s *Sum, t *design.Term, l *layer, r design.Run) (products [][]float64) {
	for _, v := range t.Variables {
		if a.design.Variables[v].Role.Keyed() {
			continue
		}
		columns := a.variableColumns(s, v, l, r)
		if products == nil {
			products = columns
			continue
		}
		var wider [][]float64
		for _, column := range columns {
			for _, product := range products {
				wider = append(wider, a.scratch.Product(product, column))
			}
		}
		products = wider
	}
	return products
}

func (a *accumulator) variableColumns(s *Sum, v int, l *layer, r design.Run) [][]float64 {
	columns := make([][]float64, a.design.Variables[v].Width)
	for j := range columns {
		switch {
		case a.design.Variables[v].Role == design.Expansion:
			columns[j] = r.Slice(a.frame.Values[v][j])
		case j == 0:
			columns[j] = a.deviations(s, v, l, r)
		default:
			columns[j] = a.scratch.Product(columns[j-1], columns[0])
		}
	}
	return columns
}

// deviations returns a variable less its centre.
func (a *accumulator) deviations(s *Sum, v int, l *layer, r design.Run) []float64 {
	x := r.Slice(a.frame.Values[v][0])
	deviations := a.scratch.Floats(len(x))
	if centring := a.design.Variables[v].Centring; centring.Family != 0 {
		for i, code := range l.cells.Codes[r.From:r.To] {
			deviations[i] = x[i] - s.cells[l.places[code]].centres[centring.Index].value
		}
		return deviations
	}
	centre := s.centreOf(0, v)
	for i := range x {
		deviations[i] = x[i] - centre
	}
	return deviations
}
