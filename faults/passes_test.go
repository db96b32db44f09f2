//go:build faults && linux

package faults

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

// levelled has 10 rows for each id. The slope of x is 1, for y and for the log odds of hit.
func levelled(levels, weeks int) *pb.Table {
	rows, rng := 10*levels, rand.New(rand.NewPCG(1, 1))
	x, y, hit := make([]float64, rows), make([]float64, rows), make([]bool, rows)
	id, week, firm, day := make([]string, rows), make([]string, rows), make([]int64, rows), make([]int64, rows)
	for i := range rows {
		x[i] = rng.NormFloat64()
		y[i] = x[i] + rng.NormFloat64()
		hit[i] = rng.Float64() < 1/(1+math.Exp(-x[i]))
		id[i], week[i] = strconv.Itoa(i%levels), fmt.Sprint("w", rng.IntN(weeks))
		firm[i], day[i] = rng.Int64N(3000), rng.Int64N(50)
	}
	return client.Table(client.Numbers("x", x), client.Numbers("y", y), client.Bools("hit", hit),
		client.Strings("id", id), client.Strings("week", week), client.Integers("firm", firm), client.Integers("day", day))
}

// fitAtTheLimit has as many coefficients as a model may, and is then refused one more.
func fitAtTheLimit(t *testing.T, spec *pb.ModelSpec, slope float64) {
	p, rpc := serveWatched(t, newStore(t))
	levels := limits.Default().Levels
	weeks := limits.Default().Columns - levels
	table := levelled(levels, weeks)
	response, err := p.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec, Table: table})
	must(t, err)
	coefficients := response.GetSummaries()[0].GetCoefficients()
	if len(coefficients) < limits.Default().Columns-1 { // an effect takes the intercept
		t.Fatalf("there are %d coefficients, and the notes %v", len(coefficients), response.GetSummaries()[0].GetNotes())
	}
	x := coefficients[len(coefficients)-1]
	if x.GetName() != "x" || !(math.Abs(x.GetEstimate()-slope) < 0.05) || !(x.GetStdError() > 0.005 && x.GetStdError() < 0.05) {
		t.Errorf("want a slope of about %v, got %v", slope, x)
	}
	answer, err := p.Predict(t.Context(), &pb.PredictRequest{ModelId: "m", Table: client.Slice(table, 0, 100)})
	must(t, err)
	if len(answer.GetProblems()) > 0 {
		t.Errorf("a fitted row has no prediction: %v", answer.GetProblems()[0])
	}
	_, err = rpc.Fit(t.Context(), &pb.FitRequest{Spec: spec, Table: levelled(levels, weeks+1)})
	must(t, refusedBy(limits.Columns, err))
}

// These are the slopes of hit ~ x | id + week on the same rows, by fixest's feglm and fepois.
// With T rows to a level, a logistic slope is too large by about T / (T − 1).
const logisticSlope, poissonSlope = 1.1071, 0.4190

func TestOtherLossesReachTheLimitOfColumns(t *testing.T) {
	t.Run("Poisson", func(t *testing.T) {
		fitAtTheLimit(t, &pb.ModelSpec{Formula: "hit ~ id + week + x", Loss: pb.Loss_LOSS_POISSON}, poissonSlope)
	})
	t.Run("Huber", func(t *testing.T) {
		fitAtTheLimit(t, &pb.ModelSpec{Formula: "y ~ id + week + x", Loss: pb.Loss_LOSS_HUBER}, 1)
	})
}

func TestCrowdsOfLevelsInFitsThatTakePasses(t *testing.T) {
	logistic, robust := pb.Loss_LOSS_LOGISTIC, &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1}
	for name, spec := range map[string]*pb.ModelSpec{
		"quantile":           {Formula: "y ~ id + week + x", Loss: pb.Loss_LOSS_QUANTILE},
		"logistic":           {Formula: "hit ~ id + week + x", Loss: logistic},
		"logistic HC1":       {Formula: "hit ~ id + week + x", Loss: logistic, Options: robust},
		"logistic clusters":  {Formula: "hit ~ id + week + x", Loss: logistic, ClusterBy: []string{"firm"}},
		"clusters":           {Formula: "y ~ id + week + x", ClusterBy: []string{"firm"}},
		"two-way clusters":   {Formula: "y ~ id + week + x", ClusterBy: []string{"firm", "day"}},
		"effect and cluster": {Formula: "y ~ id + week + x | day", ClusterBy: []string{"firm"}},
	} {
		t.Run(name, func(t *testing.T) {
			slope := 1.0
			if spec.GetLoss() == logistic {
				slope = logisticSlope
			}
			fitAtTheLimit(t, spec, slope)
		})
	}
}

// passesToFit returns how often a logistic fit of each of so many groups goes over all the rows.
func passesToFit(t *testing.T, groups int) (passes int) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	admin := free.Addr().String()
	must(t, free.Close())
	p, _ := serveWatched(t, newStore(t), "--admin-listen", admin)

	spec := &pb.ModelSpec{Formula: "1 / (1 + exp(-y)) ~ x", Loss: pb.Loss_LOSS_LOGISTIC, GroupBy: []string{"id"}}
	_, err = p.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec, Table: levelled(groups, 1)})
	must(t, err)
	model, err := p.Model(t.Context(), "m")
	must(t, err)
	if model.GetGroups() != int64(groups) {
		t.Errorf("the model has %d groups, not %d", model.GetGroups(), groups)
	}

	metrics, err := http.Get("http://" + admin + "/metrics")
	must(t, err)
	defer metrics.Body.Close()
	for lines := bufio.NewScanner(metrics.Body); lines.Scan(); {
		if _, err := fmt.Sscanf(lines.Text(), "gramian_passes_total %d", &passes); err == nil {
			return passes
		}
	}
	t.Fatal("the metrics count no passes")
	return 0
}

func TestMoreGroupsTakeNoMorePasses(t *testing.T) {
	if few, many := passesToFit(t, 3000), passesToFit(t, 9000); many > few {
		t.Errorf("3,000 groups took %d passes over all the rows, and 9,000 took %d", few, many)
	}
}

func TestCrowdsOfGroupsThatTakePasses(t *testing.T) {
	if few, many := passesToFit(t, 3000), passesToFit(t, 100_000); many > few {
		t.Errorf("3,000 groups took %d passes over all the rows, and 100,000 took %d", few, many)
	}
}
