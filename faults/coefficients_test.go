//go:build faults && linux

package faults

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

// answers has yes/no columns f1 to fN, and a response that is 3 higher where f1 is yes.
// If the rows are enough for every combination, they go through them in turn.
func answers(columns, rows int) *pb.Table {
	rng, y := rand.New(rand.NewPCG(1, 1)), make([]float64, rows)
	table := client.Table(client.Numbers("y", y))
	for j := range columns {
		codes := make([]uint32, rows)
		for i := range codes {
			yes := rng.IntN(2)
			if 1<<min(columns, 30) <= rows {
				yes = i >> j & 1
			}
			codes[i] = uint32(yes)
			if j == 0 {
				y[i] = float64(3 * yes)
			}
		}
		table.Columns = append(table.Columns, &pb.Column{Name: fmt.Sprint("f", j+1), Strings: []string{"no", "yes"}, Codes: codes})
	}
	return table
}

// allYes is a row that lacks every reference level.
func allYes(columns int) *pb.Table {
	table := client.Table(client.Numbers("y", []float64{3}))
	for j := range columns {
		table.Columns = append(table.Columns, client.Strings(fmt.Sprint("f", j+1), []string{"yes"}))
	}
	return table
}

// fitsAnswers makes a model in two batches, and checks every coefficient.
func fitsAnswers(t *testing.T, rpc pb.RegressionServiceClient, formula string, columns, coefficients int) {
	spec := &pb.ModelSpec{Formula: formula}
	must(t, feedOnce(t.Context(), rpc,
		&pb.PartialFitRequest{ModelId: "m", Spec: spec, Table: allYes(columns)},
		&pb.PartialFitRequest{ModelId: "m", Table: answers(columns, coefficients+200)}))
	response, err := rpc.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "m"})
	must(t, err)
	got := response.GetSummaries()[0].GetCoefficients()
	if len(got) != coefficients {
		t.Fatalf("got %d coefficients, want %d: %v", len(got), coefficients, response.GetSummaries()[0].GetNotes())
	}
	for _, c := range got {
		want := 0.0
		if c.GetName() == "f1[yes]" {
			want = 3
		}
		if c.Estimate == nil || math.Abs(c.GetEstimate()-want) > 1e-12 {
			t.Fatalf("got %v, want %v", c, want)
		}
	}
}

func TestInteractionsCountByTheirCoefficients(t *testing.T) {
	t.Run("factorial", func(t *testing.T) {
		_, rpc := serveWatched(t, newStore(t))
		fitsAnswers(t, rpc, "y ~ .^7", 7, 1<<7)
	})
	t.Run("pairs", func(t *testing.T) {
		_, rpc := serveWatched(t, newStore(t))
		fitsAnswers(t, rpc, "y ~ .^2", 32, 1+32*33/2)
	})
}

func TestTooManyCoefficientsAreRefused(t *testing.T) {
	_, rpc := serveWatched(t, newStore(t))
	var manyLevels []string
	for j := range 11 {
		manyLevels = append(manyLevels, fmt.Sprintf("factor(x%d %%%% 50)", j+1))
	}
	threeLevels := answers(11, 400)
	threeLevels.Columns[1] = client.Strings("f1", strings.Fields(strings.Repeat("no yes maybe no ", 100)))
	for _, c := range []struct {
		formula string
		table   *pb.Table
	}{
		{"y ~ .^12", answers(12, 4096)},
		{"y ~ .^11", threeLevels},
		{"y ~ .^2", answers(64, 4096)},
		{"y ~ .", answers(limits.Default().Columns, 100)},
		{"y ~ " + strings.Join(manyLevels, " * "), wide(11, 20_000)},
	} {
		_, err := rpc.Fit(t.Context(), &pb.FitRequest{Spec: &pb.ModelSpec{Formula: c.formula}, Table: c.table})
		must(t, refusedBy(limits.Columns, err))
	}
}

func TestCrowdsOfCoefficientsUpToTheLimit(t *testing.T) {
	most := limits.Default().Columns
	for _, c := range []struct {
		formula               string
		columns, coefficients int
	}{
		{"y ~ .^11", 11, most},
		{"y ~ .^2", 63, 1 + 63*64/2},
		{"y ~ .", most - 1, most},
	} {
		t.Run(c.formula, func(t *testing.T) {
			_, rpc := serveWatched(t, newStore(t))
			fitsAnswers(t, rpc, c.formula, c.columns, c.coefficients)
		})
	}
}
