package solver

import (
	"context"
	"math"
	"slices"
	"sync"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// accumulator adds chunks to parts, on one goroutine.
type accumulator struct {
	partSet
	backlog backlog
	frame   frame
	ones    []float64
	roots   []float64 // of the frame's weights
	layers  []layer
	kernel  kernel.Workspace
	scratch arena // for one run of rows

	// The design columns of that run: dense ones go to the kernel.
	dense     []kernel.Column
	positions []int // each dense column's place in the sum
	sparse    []sparseColumn
	gram      linalg.Symmetric

	scratchBytes int64 // as told to the meter
}

// unmetered is the growth that is too small to tell the meter of at once.
const unmetered = 1 << 20

var accumulators = sync.Pool{New: func() any { return new(accumulator) }}

func newAccumulator(ctx context.Context, d *Design) *accumulator {
	a := accumulators.Get().(*accumulator)
	a.partSet = newPartSet(ctx, d)
	return a
}

// forgetRows keeps the buffers, and lets go of the caller's table.
func (a *accumulator) forgetRows() {
	a.frame, a.layers = frame{scratch: a.frame.scratch}, nil
	clear(a.dense[:cap(a.dense)])
	clear(a.sparse[:cap(a.sparse)])
}

// release keeps the buffers for another call.
func (a *accumulator) release() {
	if a.scratchBytes > 0 {
		_ = a.meter(-a.scratchBytes) // giving back is never refused
	}
	a.partSet, a.backlog, a.scratchBytes = partSet{}, backlog{}, 0
	accumulators.Put(a)
}

// run is a stretch of the frame's rows that belong to one part.
type run struct {
	key      PartKey
	from, to int
}

func (a *accumulator) add(c chunk) error {
	defer a.forgetRows()
	f := &a.frame
	f.load(a.design, a.design.summing, c.table, c.from, c.to)
	if err := a.countFaults(); err != nil {
		return err
	}
	runs := f.sortIntoRuns()
	if a.backlog.aim(a.design, f.rows, len(runs)); len(runs) == 0 {
		return a.check(0)
	}
	for len(a.ones) < f.rows {
		a.ones = append(a.ones, 1)
	}
	a.roots = nil
	if f.weights != nil {
		a.roots = f.scratch.floats(f.rows)
		for i, w := range f.weights {
			a.roots[i] = math.Sqrt(w)
		}
	}
	if err := a.findLayers(); err != nil {
		return err
	}
	for _, r := range runs {
		if err := a.addRun(a.get(r.key), r); err != nil {
			return err
		}
	}
	return a.check(0)
}

func (a *accumulator) countFaults() error {
	for row, fault := range a.frame.faults {
		if fault.invalid() && !a.design.spec.SkipInvalid {
			err := a.frame.explain(row)
			err.Message += "; correct it, or set on_invalid to skip such rows"
			return err
		}
		if fault.kind != sound && fault.kind != zeroWeight {
			a.get(a.frame.partKey(row)).skip(a.design.inputs[fault.input].Name, 1)
		}
	}
	return nil
}

// sortIntoRuns drops the rows that have a fault and brings each part's together.
func (f *frame) sortIntoRuns() []run {
	keys := slices.DeleteFunc([][]int32{f.groups.codes, classify(f.steps).codes, f.labels.codes},
		func(codes []int32) bool { return len(codes) == 0 })
	if len(keys) == 0 {
		if len(f.faults) == 0 {
			return []run{{to: f.rows}}
		}
		keys = append(keys, make([]int32, f.rows))
	}
	parts := cross(keys...)
	runs := make([]run, len(parts.first))
	for row, part := range parts.codes {
		if f.fault(row).kind == sound {
			runs[part].to++
		}
	}
	kept := 0
	for part, row := range parts.first {
		rows := runs[part].to
		runs[part] = run{f.partKey(int(row)), kept, kept}
		kept += rows
	}
	order := make([]int32, kept)
	for row, part := range parts.codes {
		if f.fault(row).kind == sound {
			order[runs[part].to] = int32(row)
			runs[part].to++
		}
	}
	if kept < f.rows || !slices.IsSorted(order) {
		f.reorder(order)
	}
	return slices.DeleteFunc(runs, func(r run) bool { return r.from == r.to })
}

// reorder keeps the given rows of the variables and the weights.
func (f *frame) reorder(order []int32) {
	f.rows = len(order)
	for v := range f.values {
		for j, column := range f.values[v] {
			f.values[v][j] = gather(f.scratch.floats(f.rows), column, order)
		}
		if text := &f.texts[v]; text.codes != nil {
			text.codes = gather(make([]int32, f.rows), text.codes, order)
		}
	}
	if f.weights != nil {
		f.weights = gather(f.scratch.floats(f.rows), f.weights, order)
	}
}

func gather[T any](dst, src []T, order []int32) []T {
	for i, row := range order {
		dst[i] = src[row]
	}
	return dst
}

// slice returns the run's share of a column, which may be nil.
func (r run) slice(column []float64) []float64 {
	if column == nil {
		return nil
	}
	return column[r.from:r.to]
}

func (a *accumulator) addRun(s *Sum, r run) error {
	d := a.design
	blocks, width, bytes := len(s.blocks), s.width, s.Bytes()
	s.open()
	a.centre(s, r)
	a.scratch.reset()
	a.dense, a.positions, a.sparse = a.dense[:0], a.positions[:0], a.sparse[:0]
	for i := range d.terms {
		if t := &d.terms[i]; t.keyed == nil {
			a.dense = a.appendProducts(a.dense, t, s.centres, r)
		}
	}
	for i := range a.dense {
		a.positions = append(a.positions, i)
	}
	if err := a.addBlocks(s, r, blocks); err != nil {
		return err
	}
	if s.width > width {
		a.bytes += int64(s.Bytes() - bytes)
		if err := a.check(unmetered); err != nil {
			return err
		}
		s.grow()
	}
	for i := range a.layers {
		a.appendLayer(s, &a.layers[i], r)
	}

	if err := a.meterScratch(); err != nil {
		return err
	}
	roots := r.slice(a.roots)
	if len(a.dense) == d.fixedWidth {
		a.kernel.Gram(s.gram.Leading(d.fixedWidth).Data, a.dense, roots)
	} else {
		a.gram.Reset(len(a.dense))
		a.kernel.Gram(a.gram.Data, a.dense, roots)
		s.gram.AddScattered(a.gram, a.positions, 1)
	}
	a.addSparse(s, roots)
	for i, column := range a.dense {
		if at := a.positions[i]; s.gram.At(at, at).Hi == 0 && slices.ContainsFunc(column.Values, func(x float64) bool { return x != column.Shift }) {
			s.markUnderflow(at)
		}
	}
	s.count(r.to-r.from, r.slice(a.frame.weights))
	return nil
}

// meterScratch asks for the memory that the backlog and the run's columns take,
// and that the kernel is about to.
func (a *accumulator) meterScratch() error {
	columns := len(a.dense)
	bytes := int64(a.scratch.bytes + a.frame.scratch.bytes + a.backlog.bytes() + columns<<12)
	if columns > a.design.fixedWidth {
		bytes += int64(8 * columns * columns)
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

// markUnderflow tells a column whose squares vanished from a column of zeros,
// so that checkRange refuses it unless larger values come.
func (s *Sum) markUnderflow(column int) { s.gram.Set(column, column, dd.New(0x1p-1000)) }

func (s *Sum) count(rows int, weights []float64) {
	s.rows += int64(rows)
	if weights == nil {
		s.weight = s.weight.Add(dd.New(float64(rows)))
		return
	}
	// One logarithm for the run: multiply the weights, keeping the exponent apart.
	product, exponent := 1.0, 0
	for _, w := range weights {
		s.weight = s.weight.Add(dd.New(w))
		fraction, e := math.Frexp(w)
		if product, exponent = product*fraction, exponent+e; product < 0x1p-500 {
			product, exponent = product*0x1p500, exponent-500
		}
	}
	fraction, e := math.Frexp(product)
	s.logWeight = s.logWeight.Add(dd.New(math.Log(fraction))).AddProduct(float64(exponent+e), math.Ln2)
}

// centre moves the sum's centres to suit the run too. Higher powers round, so
// they want the mean. A plain variable need not round at all.
func (a *accumulator) centre(s *Sum, r run) {
	for i := range a.design.variables {
		v, current := &a.design.variables[i], s.centres[i]
		if !v.centred() {
			continue
		}
		switch x := r.slice(a.frame.values[i][0]); {
		case v.width > 1:
			s.recentre(i, s.moments(i, 1).merge(momentsOf(x, r.slice(a.frame.weights))).centre(current))
		case s.rows == 0:
			s.recentre(i, exactCentre(kernel.Range(x)))
		case current != 0:
			if low, high := kernel.Range(x); !subtractsExactly(current, low, high) {
				s.recentre(i, 0)
			}
		}
	}
}

// appendProducts appends a term's columns, leaving out its variables with keys.
func (a *accumulator) appendProducts(dst []kernel.Column, t *term, centres []float64, r run) []kernel.Column {
	if len(t.variables) == len(t.keyed) {
		return append(dst, kernel.Column{Values: r.slice(a.ones)})
	}
	if v := t.variables[0]; len(t.variables) == 1 && t.width == 1 {
		return append(dst, kernel.Column{Values: r.slice(a.frame.values[v][0]), Shift: centres[v]})
	}
	var products [][]float64
	for _, v := range t.variables {
		if a.design.variables[v].role.keyed() {
			continue
		}
		columns := a.variableColumns(v, centres[v], r)
		if products == nil {
			products = columns
			continue
		}
		var wider [][]float64
		for _, column := range columns {
			for _, product := range products {
				wider = append(wider, a.scratch.product(product, column))
			}
		}
		products = wider
	}
	for _, product := range products {
		dst = append(dst, kernel.Column{Values: product})
	}
	return dst
}

func (a *accumulator) variableColumns(v int, centre float64, r run) [][]float64 {
	values := a.frame.values[v]
	columns := make([][]float64, a.design.variables[v].width)
	for j := range columns {
		switch {
		case a.design.variables[v].role == expansion:
			columns[j] = r.slice(values[j])
		case j == 0:
			columns[j] = a.scratch.floats(r.to - r.from)
			for i, x := range r.slice(values[0]) {
				columns[j][i] = x - centre
			}
		default:
			columns[j] = a.scratch.product(columns[j-1], columns[0])
		}
	}
	return columns
}
