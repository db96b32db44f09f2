//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// keptLevels has how many values a and b take, in each model that keeps its rows.
var keptLevels = map[string][2]int64{"distinct": {1 << 40, 1 << 40}, "repeating": {3, 4}}

func keptTraffic() *traffic { return trafficTo("distinct", "repeating") }

// event draws a row whose y is 0 or 1.
func event(r *rand.Rand, levels [2]int64) (a, b, y int64) {
	a, b = r.Int64N(levels[0]), r.Int64N(levels[1])
	if r.Float64() < logistic(-1+4*float64(a)/float64(levels[0])-3*float64(b)/float64(levels[1])) {
		y = 1
	}
	return a, b, y
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// A model that keeps its rows can miscount in three places.
var (
	errInSums         = fmt.Errorf("%w in the sums", errMiscounted)
	errInRows         = fmt.Errorf("%w in the kept rows", errMiscounted)
	errInCoefficients = fmt.Errorf("%w in the coefficients", errMiscounted)
)

func mustMiscount(t *testing.T, err error, places ...error) {
	t.Helper()
	for _, place := range places {
		if !errors.Is(err, place) {
			t.Errorf("want %q, got %v", place, err)
		}
	}
}

type keptRow struct{ a, b, y int64 }

// A tally counts the acknowledged rows of a model that keeps them.
type tally struct {
	id     string
	byRow  map[keptRow]int64
	byStep map[int64]int64 // by where it starts
}

func (tr *traffic) acknowledged(id string) tally {
	want := tally{id, map[keptRow]int64{}, map[int64]int64{}}
	for _, f := range tr.feeds {
		if f.model != id {
			continue
		}
		for i := range f.acknowledged.Load() {
			a, b, y := f.row(i)
			want.byRow[keptRow{a, b, y}]++
			if specs[id].GetTime() == nil {
				want.byStep[0]++
			} else {
				want.byStep[i-i%keptStepRows]++
			}
		}
	}
	return want
}

// compare checks all three places, and returns the largest relative error of a coefficient.
func (want tally) compare(ctx context.Context, p *process) (float64, error) {
	worst, err := want.compareCoefficients(ctx, p)
	return worst, errors.Join(want.compareSums(ctx, p), want.compareRows(ctx, p), err)
}

func (want tally) compareSums(ctx context.Context, p *process) error {
	got := map[int64]int64{}
	for part, err := range p.Parts(ctx, want.id, nil) {
		if err != nil {
			return err
		}
		got[int64(part.GetSpan().GetStart())] += part.GetRows()
	}
	return compareCounts(errInSums, want.id, got, want.byStep)
}

func (want tally) compareRows(ctx context.Context, p *process) error {
	stream, err := pb.NewRegressionServiceClient(p.Conn()).Diagnose(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&pb.DiagnoseRequest{ModelId: want.id, ReturnRows: true}) // Recv has the status
	_ = stream.CloseSend()
	got := map[keptRow]int64{}
	for {
		reply, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return compareCounts(errInRows, want.id, got, want.byRow)
		}
		if err != nil {
			return err
		}
		columns := map[string][]int64{}
		for _, c := range reply.GetTable().GetColumns() {
			columns[c.GetName()] = wholeNumbers(c)
		}
		for i := range client.Rows(reply.GetTable()) {
			got[keptRow{columns["a"][i], columns["b"][i], columns["y"][i]}]++
		}
	}
}

func wholeNumbers(c *pb.Column) []int64 {
	values := c.GetIntegers()
	for _, x := range c.GetNumbers() {
		values = append(values, int64(x))
	}
	return values
}

func compareCounts[K comparable](place error, id string, got, want map[K]int64) error {
	for key, count := range want {
		got[key] -= count
	}
	maps.DeleteFunc(got, func(_ K, extra int64) bool { return extra == 0 })
	for key, extra := range got {
		return fmt.Errorf("%w: %d counts of %s are off, such as that of %v by %+d", place, len(got), id, key, extra)
	}
	return nil
}

func (want tally) compareCoefficients(ctx context.Context, p *process) (worst float64, err error) {
	// One row more among ten million moves a coefficient a hundred times as far.
	const tolerance = 1e-9
	reply, err := p.Summarize(ctx, &pb.SummarizeRequest{ModelId: want.id})
	if err != nil {
		return 0, err
	}
	exact, err := want.fit()
	if err != nil {
		return 0, err
	}
	got := reply.GetSummaries()[0].GetCoefficients()
	if len(got) != len(exact) {
		return 0, fmt.Errorf("%s has the summary %v", want.id, reply.GetSummaries()[0])
	}
	for j, c := range got {
		worst = max(worst, math.Abs(c.GetEstimate()/exact[j]-1))
		if !(worst <= tolerance) {
			return 0, fmt.Errorf("%w: %s has %s = %v, and the exact fit %v", errInCoefficients, want.id, c.GetName(), c.GetEstimate(), exact[j])
		}
	}
	return worst, nil
}

// columns returns a row of the model's design.
func (want tally) columns(r keptRow) []float64 {
	if want.id == "distinct" {
		return []float64{1, float64(r.a), float64(r.b)}
	}
	levels, x := keptLevels[want.id], []float64{1}
	for j, level := range []int64{r.a, r.b} {
		dummies := make([]float64, levels[j])
		dummies[level] = 1
		x = append(x, dummies[1:]...)
	}
	return x
}

// fit is Newton's method from 0, and shares no code with the solver.
func (want tally) fit() ([]float64, error) {
	width := len(want.columns(keptRow{}))
	coefficients := mat.NewVecDense(width, nil)
	for range 30 {
		score, information := mat.NewVecDense(width, nil), mat.NewSymDense(width, nil)
		for row, count := range want.byRow {
			x := mat.NewVecDense(width, want.columns(row))
			chance := logistic(mat.Dot(x, coefficients))
			score.AddScaledVec(score, float64(count)*(float64(row.y)-chance), x)
			information.SymRankOne(information, float64(count)*chance*(1-chance), x)
		}
		var factor mat.Cholesky
		if !factor.Factorize(information) {
			break
		}
		var step mat.VecDense
		_ = factor.SolveVecTo(&step, score) // it takes columns of unlike scales for a poor condition
		coefficients.AddVec(coefficients, &step)
		if mat.Dot(&step, score) < 1e-16 {
			return coefficients.RawVector().Data, nil
		}
	}
	return nil, fmt.Errorf("the rows of %s have no fit", want.id)
}
