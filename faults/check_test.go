//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

var errMiscounted = errors.New("miscounted")

// holds checks, while batches are in doubt, that the server has at least the
// rows up to an earlier mark, and no more than were sent.
func (tr *traffic) holds(t *testing.T, p *process, mark []int64) {
	t.Helper()
	for _, id := range tr.models {
		model, err := p.Model(t.Context(), id)
		must(t, err)
		least, most := tr.counts(id, mark)
		if rows := model.GetRows(); rows < least || rows > most {
			t.Fatalf("%s has %d rows, with %d acknowledged and %d sent", id, rows, least, most)
		}
	}
}

// verify finishes the traffic, and checks every server's answers exactly.
func (tr *traffic) verify(t *testing.T, servers ...*process) {
	t.Helper()
	must(t, tr.finish())
	var worst float64
	var rows int64
	for _, p := range servers {
		for _, id := range tr.models {
			off, err := tr.compare(t.Context(), p, id)
			must(t, err)
			worst = max(worst, off)
		}
	}
	for _, end := range tr.mark() {
		rows += end
	}
	t.Logf("%d rows counted once; %d acknowledgements, %d of them duplicates; coefficients within %.1e of the exact fit",
		rows, tr.batches.Load(), tr.duplicates.Load(), worst)
}

// compare checks that a model is the fit of the acknowledged rows, and returns
// the largest relative error of a coefficient.
func (tr *traffic) compare(ctx context.Context, p *process, id string) (worst float64, err error) {
	if _, kept := keptLevels[id]; kept {
		return tr.acknowledged(id).compare(ctx, p)
	}
	var sums [3][4]int64 // X'[X y]
	blocks := map[string]int64{}
	for _, f := range tr.feeds {
		if f.model != id {
			continue
		}
		for i := range f.acknowledged.Load() {
			a, b, y := f.row(i)
			row := [4]int64{1, a, b, y}
			for j := range sums {
				for k := range row {
					sums[j][k] += row[j] * row[k]
				}
			}
			blocks[f.block(i)]++
		}
	}
	if specs[id].GetPartitionBy() != "" {
		for part, err := range p.Parts(ctx, id, nil) {
			if err != nil {
				return 0, err
			}
			blocks[part.GetLabel()] -= part.GetRows()
		}
		maps.DeleteFunc(blocks, func(_ string, missing int64) bool { return missing == 0 })
		for block, missing := range blocks {
			return 0, fmt.Errorf("%w: %d blocks of %s are off, such as %s by %+d rows", errMiscounted, len(blocks), id, block, -missing)
		}
	}
	reply, err := p.Summarize(ctx, &pb.SummarizeRequest{ModelId: id})
	if err != nil {
		return 0, err
	}
	summary := reply.GetSummaries()[0]
	if summary.GetRows() != sums[0][0] {
		return 0, fmt.Errorf("%w: %s has %d rows, and %d were acknowledged", errMiscounted, id, summary.GetRows(), sums[0][0])
	}
	for j, want := range solveExactly(sums) {
		got := summary.GetCoefficients()[j]
		worst = max(worst, math.Abs(got.GetEstimate()/want-1))
		if !(worst <= 1e-14) {
			return 0, fmt.Errorf("%w: %s has %s = %v, and the exact fit %v", errMiscounted, id, got.GetName(), got.GetEstimate(), want)
		}
	}
	return worst, nil
}

// solveExactly is Gauss-Jordan elimination on fractions.
func solveExactly(sums [3][4]int64) (solution [3]float64) {
	var m [3][4]big.Rat
	for i := range m {
		for j := range m[i] {
			m[i][j].SetInt64(sums[i][j])
		}
	}
	for pivot := range m {
		for i := range m {
			if i == pivot {
				continue
			}
			factor := new(big.Rat).Quo(&m[i][pivot], &m[pivot][pivot])
			for j := range m[i] {
				m[i][j].Sub(&m[i][j], new(big.Rat).Mul(factor, &m[pivot][j]))
			}
		}
	}
	for i := range m {
		solution[i], _ = new(big.Rat).Quo(&m[i][3], &m[i][i]).Float64()
	}
	return solution
}
