package client_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

// answers are R's, and every language's client must give them.
type answers struct {
	Tolerance float64 `json:"relative_tolerance"`
	Formula   string
	Data      jsonColumns
	Summary   struct {
		rowCounts
		ResidualDF   float64 `json:"residual_df"`
		Sigma        float64
		RSquared     float64 `json:"r_squared"`
		Coefficients []struct {
			Name     string
			Estimate float64
			StdError float64 `json:"std_error"`
			PValue   float64 `json:"p_value"`
		}
	}
	PartialFit struct {
		Batches []struct {
			rowCounts
			First, End int
		}
		RestartAfter int `json:"restart_after"`
	} `json:"partial_fit"`
	Predict struct {
		Data                 jsonColumns
		Values, Lower, Upper []any
		StdErrors            []any `json:"std_errors"`
		Problems             []struct {
			Row    int64
			Reason string
		}
	}
	Error struct {
		Formula, Reason string
		Data            jsonColumns
		Code            codes.Code
		Metadata        map[string]string
		MessageContains string `json:"message_contains"`
	}
}

type rowCounts struct {
	Rows        int64
	SkippedRows int64 `json:"skipped_rows"`
}

type jsonColumns map[string][]any

func loadAnswers(t *testing.T) *answers {
	t.Helper()
	a := new(answers)
	check(t, json.Unmarshal(must(os.ReadFile("testdata/answers.json")), a))
	return a
}

func (c jsonColumns) table() *pb.Table { return c.rows(0, math.MaxInt) }

func (c jsonColumns) rows(first, end int) *pb.Table {
	table := client.Table()
	for name, column := range c {
		cells := column[first:min(end, len(column))]
		if !slices.ContainsFunc(column, func(cell any) bool { _, ok := cell.(string); return ok }) {
			table.Columns = append(table.Columns, client.Numbers(name, nullsAsNaN(cells)))
			continue
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i], _ = cell.(string)
		}
		table.Columns = append(table.Columns, client.Strings(name, texts))
	}
	return table
}

func nullsAsNaN(cells []any) []float64 {
	numbers := make([]float64, len(cells))
	for i, cell := range cells {
		numbers[i] = math.NaN()
		if cell != nil {
			numbers[i] = cell.(float64)
		}
	}
	return numbers
}

func (a *answers) compare(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float64) bool {
		return math.Abs(g-w) <= a.Tolerance*math.Abs(w) || math.IsNaN(g) && math.IsNaN(w)
	}) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (a *answers) compareSummary(t *testing.T, summaries []*pb.Summary) {
	t.Helper()
	want := a.Summary
	if len(summaries) != 1 || len(summaries[0].Coefficients) != len(want.Coefficients) {
		t.Fatalf("got %v, want %+v", summaries, want)
	}
	got := summaries[0]
	if counts := (rowCounts{got.Rows, got.SkippedRows}); counts != want.rowCounts {
		t.Errorf("got %+v, want %+v", counts, want.rowCounts)
	}
	a.compare(t, "residual df, sigma and R-squared",
		[]float64{got.GetResidualDf(), got.GetSigma(), got.GetRSquared()}, []float64{want.ResidualDF, want.Sigma, want.RSquared})
	for i, w := range want.Coefficients {
		g := got.Coefficients[i]
		if g.Name != w.Name {
			t.Errorf("coefficient %d is %q, want %q", i, g.Name, w.Name)
		}
		a.compare(t, w.Name, []float64{g.GetEstimate(), g.GetStdError(), g.GetPValue()}, []float64{w.Estimate, w.StdError, w.PValue})
	}
}

// bothCuts runs a test with whole tables, and with a message for each row.
func bothCuts(t *testing.T, test func(*testing.T, *answers, *client.Client)) {
	for name, config := range map[string]client.Config{"whole": {}, "by row": {MessageBytes: 1}} {
		t.Run(name, func(t *testing.T) { test(t, loadAnswers(t), dial(t, servertest.Start(t).Address, config)) })
	}
}

func TestAnswersOfFitAndPredict(t *testing.T) {
	bothCuts(t, func(t *testing.T, a *answers, c *client.Client) {
		fit, err := c.Fit(t.Context(), &pb.FitRequest{ModelId: "plots", Spec: spec(a.Formula), Table: a.Data.table()})
		check(t, err)
		a.compareSummary(t, fit.Summaries)

		want := a.Predict
		got, err := c.Predict(t.Context(), &pb.PredictRequest{
			ModelId: "plots", Table: want.Data.table(), Interval: pb.Interval_INTERVAL_PREDICTION,
		})
		check(t, err)
		a.compare(t, "values", got.Values, nullsAsNaN(want.Values))
		a.compare(t, "standard errors", got.StdErrors, nullsAsNaN(want.StdErrors))
		a.compare(t, "lower ends", got.Lower, nullsAsNaN(want.Lower))
		a.compare(t, "upper ends", got.Upper, nullsAsNaN(want.Upper))
		if len(got.Problems) != len(want.Problems) {
			t.Fatalf("got problems %v, want %v", got.Problems, want.Problems)
		}
		for i, w := range want.Problems {
			if g := got.Problems[i]; g.Row != w.Row || g.Reason.String() != w.Reason {
				t.Errorf("got problem %v, want %v", g, w)
			}
		}
	})
}

func TestAnswersOfPartialFitAcrossARestart(t *testing.T) {
	a, s := loadAnswers(t), servertest.Start(t)
	c := dial(t, s.Address, client.Config{})
	var got, want []rowCounts
	writer := c.PartialFit(t.Context(), client.WriterConfig{
		ModelID: "plots", Spec: spec(a.Formula),
		OnAck: func(ack client.Ack) { got = append(got, rowCounts{ack.Rows, ack.SkippedRows}) },
	})
	for i, batch := range a.PartialFit.Batches {
		if i == a.PartialFit.RestartAfter {
			check(t, writer.Flush())
			s.Stop()
		}
		check(t, writer.Write(a.Data.rows(batch.First, batch.End)))
		want = append(want, batch.rowCounts)
	}
	s.Resume()
	check(t, writer.Close())
	if !slices.Equal(got, want) {
		t.Errorf("acknowledged %+v, want %+v", got, want)
	}
	page, err := c.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "plots"})
	check(t, err)
	a.compareSummary(t, page.Summaries)
}

func TestAnswersOfAnError(t *testing.T) {
	bothCuts(t, func(t *testing.T, a *answers, c *client.Client) {
		want := a.Error
		_, err := c.Fit(t.Context(), &pb.FitRequest{Spec: spec(want.Formula), Table: want.Data.table()})
		got, ok := errors.AsType[*client.Error](err)
		if !ok || got.Code != want.Code || got.Reason != want.Reason || got.Column != want.Metadata["column"] ||
			strconv.Itoa(got.Row) != want.Metadata["row"] || !strings.Contains(got.Error(), want.MessageContains) {
			t.Errorf("got %#v, want %+v", err, want)
		}
	})
}
