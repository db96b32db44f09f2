package multipass

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/simplex"
	"example.com/gramian/solver/pass"
)

// gather makes a pass for the program of the rows in a band, with the gradient of the
// others. Without a band it takes rows with chances in proportion to their leverages, or all of a few rows.
func (r *reduction) gather(near *band) (*program, error) {
	p := &program{reduction: r, near: near, gradient: make([]dd.Float, len(r.plain.Columns))}
	p.Program = simplex.NewProgram(r.tau, len(r.axes.sparse), len(r.axes.dense), r.workers)
	if _, err := pass.Run[*program](r.ctx, r.source, r.pass, p); err != nil {
		return nil, err
	}
	for _, e := range r.axes.entries(p.gradient) {
		p.Gradient[e.Column] = e.Value
	}
	copy(p.Gradient[len(r.axes.sparse):], linalg.Rounded(r.axes.appendDense(nil, p.gradient), len(r.axes.dense)))
	return p, nil
}

// program is both the want and the totals of that pass. Its goroutines share it, since it is large.
type program struct {
	reduction *reduction
	near      *band
	blocks    atomic.Uint64

	mu sync.Mutex
	*simplex.Program
	gradient  []dd.Float
	leverages []float64 // of a sample's rows
}

func (*program) Bytes(*pass.Pass) int64 { return 0 }

func (p *program) Start(*pass.Pass) pass.Totals { return p }

func (*program) Add(pass.Totals) {}

func (p *program) Held() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Program.Bytes()
}

func (p *program) AddRows(b *pass.Block) {
	var weights, leverages []float64
	gradient := make([]float64, len(p.gradient))
	if p.near == nil {
		weights, leverages = p.draw(b)
	} else {
		weights = p.split(b, gradient)
	}
	var chosen []int32
	for i, weight := range weights {
		if weight > 0 {
			chosen = append(chosen, int32(i))
		}
	}
	const cachedRows = 256
	for rows := range slices.Chunk(chosen, cachedRows) {
		p.add(b, rows, weights, leverages)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	linalg.AddScaled(p.gradient, dd.New(1), linalg.Widened(gradient))
}

// add adds some of a block's rows.
func (p *program) add(b *pass.Block, rows []int32, weights, leverages []float64) {
	defer b.Scratch.Release(b.Scratch.Mark())
	take := func(values []float64) []float64 {
		some := b.Scratch.Floats(len(rows))
		for at, i := range rows {
			some[at] = values[i]
		}
		return some
	}
	entries, dense := p.reduction.axes.of(b.Block.Gather(rows, b.Scratch), len(p.gradient), b.Scratch)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Program.Add(entries, dense, take(b.Targets), take(weights))
	if leverages != nil {
		p.leverages = append(p.leverages, take(leverages)...)
	}
}

// draw gives each row its weight in the sample, or 0.
func (p *program) draw(b *pass.Block) (weights, leverages []float64) {
	r, random := p.reduction, rand.NewPCG(p.blocks.Add(1), 2)
	weights, leverages = b.Floats(), r.leverages(b)
	for i := range weights {
		chance := 1.0
		if r.probes != nil {
			chance = min(leverages[i]*b.Weight(i)*r.sampleRows/r.plain.Weight, 1)
		}
		weights[i] = 0
		if float64(random.Uint64()>>11)*0x1p-53 < chance {
			weights[i] = b.Weight(i) / chance
		}
	}
	return weights, leverages
}

// split returns the weights of the rows in the band, and adds the others to a gradient.
func (p *program) split(b *pass.Block, gradient []float64) []float64 {
	weights, pulls, tau := b.Floats(), p.near.sides(b), p.reduction.tau
	for i, side := range pulls {
		weights[i] = 0
		switch {
		case side > 0:
			pulls[i] = b.Weight(i) * tau
		case side < 0:
			pulls[i] = b.Weight(i) * (tau - 1)
		default:
			weights[i] = b.Weight(i)
		}
	}
	b.AddRows(gradient, pulls)
	return weights
}
