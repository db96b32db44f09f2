package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// tiny makes tables of a few hundred rows take many messages.
var tiny = client.Config{MessageBytes: 2000}

func dial(t testing.TB, address string, config client.Config) *client.Client {
	t.Helper()
	c := must(client.Dial(address, config))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample has the columns x, y and kind, in that order.
func sample(seed uint64, rows int) *pb.Table {
	rng := rand.New(rand.NewPCG(seed, 0))
	x, y, kinds := make([]float64, rows), make([]float64, rows), make([]uint32, rows)
	for i := range rows {
		x[i], kinds[i] = 1+9*rng.Float64(), rng.Uint32N(3)
		y[i] = 2*x[i] + float64(kinds[i]) + rng.NormFloat64()
	}
	return client.Table(client.Numbers("x", x), client.Numbers("y", y), client.Categories("kind", []string{"c", "b", "a", "unused"}, kinds))
}

func spec(formula string) *pb.ModelSpec { return &pb.ModelSpec{Formula: formula} }

func near(a, b float64) bool {
	return math.Abs(a-b) <= 1e-10*(1+math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
}

// nearOrAbsent is near for optional values. One that is absent equals only another.
func nearOrAbsent(a, b *float64) bool {
	if a == nil || b == nil {
		return a == b
	}
	return near(*a, *b)
}

func sameFit(t *testing.T, got, want *pb.Summary) {
	t.Helper()
	if got.Rows != want.Rows || got.SkippedRows != want.SkippedRows || !slices.EqualFunc(got.Coefficients, want.Coefficients, func(a, b *pb.Coefficient) bool {
		return nearOrAbsent(a.Estimate, b.Estimate) && nearOrAbsent(a.StdError, b.StdError)
	}) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func wantError(t *testing.T, err error, reason string, table, row int) {
	t.Helper()
	e, ok := errors.AsType[*client.Error](err)
	if !ok || e.Reason != reason || e.Table != table || e.Row != row {
		t.Fatalf("got %#v, want %s at table %d, row %d", err, reason, table, row)
	}
	if row >= 0 && (strings.Count(e.Error(), "row ") != 1 || !strings.Contains(e.Error(), fmt.Sprint("row ", row, ":"))) {
		t.Errorf("%q should name row %d, and no other", e, row)
	}
}

func TestAFitKeepsItsSettingsWhenItIsCut(t *testing.T) {
	s := servertest.Start(t)
	request := &pb.FitRequest{
		ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 1000), IfExists: pb.IfExists_IF_EXISTS_ADD, OmitSummaries: true,
		Position: &pb.Position{Source: "log", End: 1000}, Origins: []*pb.Origin{{Fingerprint: "f", Name: "a.csv"}},
	}
	c := dial(t, s.Address, tiny)
	cut := must(c.Fit(t.Context(), request))
	whole := must(dial(t, s.Address, client.Config{}).Fit(t.Context(), request))
	m := must(c.Model(t.Context(), "m"))
	if len(cut.Summaries) > 0 || !whole.Duplicate || m.Rows != 1000 || m.Positions["log"] != 1000 || len(m.Origins) != 1 {
		t.Errorf("got %v, then %v, and the model %v", cut, whole, m)
	}
}

func TestFitDoesNotDependOnCutting(t *testing.T) {
	s := servertest.Start(t)
	c := dial(t, s.Address, tiny)
	table := sample(1, 1000)
	table.Columns[0].Missing, table.Columns[2].Missing = []uint32{999, 3, 500}, []uint32{777}
	for _, formula := range []string{"y ~ x * kind", "y ~ .", "y ~ ns(x, df=4) + kind", "y ~ bs(log(x), df=5)", "y ~ ns(x, df=3, Boundary.knots=c(3, 8))"} {
		request := &pb.FitRequest{Spec: spec(formula), Table: table}
		before := proto.CloneOf(request)
		got, want := must(c.Fit(t.Context(), request)).Summaries[0], must(s.Client.Fit(t.Context(), request)).Summaries[0]
		if sameFit(t, got, want); got.Formula != want.Formula {
			t.Errorf("resolved %s, want %s", got.Formula, want.Formula)
		}
		if !proto.Equal(request, before) {
			t.Error("Fit changed its request")
		}
	}
}

func TestRobustErrorsAndRowsAsObjectsDoNotDependOnCutting(t *testing.T) {
	s := servertest.Start(t)
	table, objects := sample(1, 500), &pb.Table{}
	for row, x := range table.Columns[0].Numbers {
		objects.Rows = append(objects.Rows, must(structpb.NewStruct(map[string]any{"x": x, "y": table.Columns[1].Numbers[row]})))
	}
	robust := &pb.ModelSpec{Formula: "y ~ ns(log(x), df=3)", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}}
	got := must(dial(t, s.Address, tiny).Fit(t.Context(), &pb.FitRequest{Spec: robust, Table: objects})).Summaries[0]
	sameFit(t, got, must(s.Client.Fit(t.Context(), &pb.FitRequest{Spec: robust, Table: table})).Summaries[0])
}

func TestFitOfMoreThanTheServerTakesAtOnce(t *testing.T) {
	config := server.Config{}
	config.Limits.MessageBytes = 3 << 20
	c := dial(t, servertest.StartWith(t, config).Address, client.Config{})
	table := sample(1, 400_000)
	if r := must(c.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec("y ~ ns(x, df=3)"), Table: table})); r.Rows != 400_000 {
		t.Errorf("fitted %d rows", r.Rows)
	}
	if r := must(c.Predict(t.Context(), &pb.PredictRequest{ModelId: "m", Table: table})); len(r.Values) != 400_000 {
		t.Errorf("predicted %d rows", len(r.Values))
	}
}

func TestErrorsNameTheCallersRow(t *testing.T) {
	c := dial(t, servertest.Start(t).Address, tiny)
	ctx := t.Context()
	bad := sample(1, 1000)
	bad.Columns[0].Numbers[876] = math.Inf(1)

	_, err := c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: bad})
	wantError(t, err, "BAD_VALUE", -1, 876)
	if e, _ := errors.AsType[*client.Error](err); e.Column != "x" || status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %#v", e)
	}
	_, err = c.FitStream(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x")}, client.Tables(sample(2, 500), bad, sample(3, 50_000)))
	wantError(t, err, "BAD_VALUE", 1, 876)
	_, err = c.Model(ctx, "m")
	wantError(t, err, "MODEL_NOT_FOUND", -1, -1)
}

func TestAFailedSourceAbandonsTheFit(t *testing.T) {
	c := dial(t, servertest.Start(t).Address, tiny)
	broken := errors.New("broken")
	for _, want := range []error{broken, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := c.FitStream(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x")}, func(yield func(*pb.Table, error) bool) {
			if yield(sample(1, 500), nil) && errors.Is(want, broken) {
				yield(nil, broken)
			}
			cancel()
		})
		cancel()
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	// This would be refused if either fit had been stored.
	must(c.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 10)}))
}

func TestPredictAndDiagnoseDoNotDependOnCutting(t *testing.T) {
	s := servertest.Start(t)
	cut, whole, ctx := dial(t, s.Address, tiny), dial(t, s.Address, client.Config{}), t.Context()
	table := sample(1, 1000)
	table.Columns[0].Missing = []uint32{2, 640}
	must(whole.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x + kind"), Table: table}))
	rowsOf := func(problems []*pb.Problem) (rows []int64) {
		for _, p := range problems {
			rows = append(rows, p.Row)
		}
		return rows
	}

	request := &pb.PredictRequest{ModelId: "m", Table: table, Interval: pb.Interval_INTERVAL_PREDICTION}
	got, want := must(cut.Predict(ctx, request)), must(s.Client.Predict(ctx, request))
	if !slices.EqualFunc(slices.Concat(got.Values, got.StdErrors, got.Lower, got.Upper, got.Leverages),
		slices.Concat(want.Values, want.StdErrors, want.Lower, want.Upper, want.Leverages), near) {
		t.Error("the predictions differ")
	}
	if rows := rowsOf(got.Problems); !slices.Equal(rows, []int64{2, 640}) || got.Version != want.Version {
		t.Errorf("problems at %v, version %d", rows, got.Version)
	}

	diagnose := func(c *client.Client) (responses []*pb.DiagnoseResponse) {
		for r, err := range c.Diagnose(ctx, &pb.DiagnoseRequest{ModelId: "m", Covariance: pb.Covariance_COVARIANCE_HC3}, client.Tables(table)) {
			responses = append(responses, must(r, err))
		}
		if len(responses) != 2 {
			t.Fatalf("got %d responses, want the table's and the summaries", len(responses))
		}
		return responses
	}
	pieces, one := diagnose(cut), diagnose(whole)
	if len(pieces[0].Studentized) != 1000 || !slices.EqualFunc(pieces[0].Studentized, one[0].Studentized, near) || !slices.Equal(rowsOf(pieces[0].Problems), []int64{2, 640}) {
		t.Error("the diagnostics differ")
	}
	sameFit(t, pieces[1].Summaries[0], one[1].Summaries[0])
}

func TestDiagnoseEnds(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, tiny), t.Context()
	table, request := sample(1, 300), &pb.DiagnoseRequest{ModelId: "m"}
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: table}))

	reading := false
	for r, err := range c.Diagnose(ctx, request, func(yield func(*pb.Table, error) bool) {
		for reading = true; reading; {
			reading = yield(table, nil)
		}
	}) {
		must(r, err)
		break
	}
	if reading {
		t.Error("an endless source is still being read after the loop")
	}

	last := func(request *pb.DiagnoseRequest, tables func(func(*pb.Table, error) bool)) (err error) {
		for _, err = range c.Diagnose(ctx, request, tables) { //nolint:revive // only the last matters
		}
		return err
	}
	broken := errors.New("broken")
	if err := last(request, func(yield func(*pb.Table, error) bool) { _ = yield(table, nil) && yield(nil, broken) }); !errors.Is(err, broken) {
		t.Errorf("got %v, want the source's error", err)
	}
	wantError(t, last(&pb.DiagnoseRequest{ModelId: "m", Covariance: pb.Covariance_COVARIANCE_HC1}, client.Tables(table, table)), "ROWS_DIFFER", -1, -1)
	wantError(t, last(&pb.DiagnoseRequest{ModelId: "other"}, client.Tables(table, table)), "MODEL_NOT_FOUND", -1, -1)
	wantError(t, last(request, client.Tables(table, client.Table(table.Columns[0]))), "BAD_TABLE", 1, -1)
}

func TestIteratorsFollowPages(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, client.Config{}), t.Context()
	const groups = 2500 // more than two pages of parts
	table, ids := sample(1, 2*groups), make([]int64, 2*groups)
	for i := range ids {
		ids[i] = int64(i % groups)
	}
	table.Columns = append(table.Columns, client.Integers("id", ids))
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1", GroupBy: []string{"id"}}, Table: table}))
	seen := map[string]int{}
	for s, err := range c.Summaries(ctx, &pb.SummarizeRequest{ModelId: "m", PageSize: 700}) {
		seen[must(s, err).Group[0]]++
	}
	for part, err := range c.Parts(ctx, "m", nil) {
		seen[must(part, err).Group[0]] += 10
	}
	for id := range groups {
		if n := seen[fmt.Sprint(id)]; n != 11 {
			t.Fatalf("group %d had %d summaries and %d parts", id, n%10, n/10)
		}
	}

	var want, got []string
	for i := range 101 {
		want = append(want, fmt.Sprintf("p-%03d", i))
		must(c.Fit(ctx, &pb.FitRequest{ModelId: want[i], Spec: spec("y ~ x"), Table: sample(1, 3)}))
	}
	for model, err := range c.Models(ctx, "p-") {
		got = append(got, must(model, err).ModelId)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %v", got)
	}
}

func TestShardsTravelBetweenServers(t *testing.T) {
	here, there, ctx := dial(t, servertest.Start(t).Address, tiny), dial(t, servertest.Start(t).Address, client.Config{MessageBytes: 50}), t.Context()
	a, b, formula := sample(1, 100), sample(2, 100), spec("y ~ poly(x, 2) + kind")
	must(here.Fit(ctx, &pb.FitRequest{ModelId: "a", Spec: formula, Table: a}))
	must(there.Fit(ctx, &pb.FitRequest{ModelId: "b", Spec: formula, Table: b}))
	var file bytes.Buffer
	if err := here.Export(ctx, "a", &file); err != nil {
		t.Fatal(err)
	}
	_, err := there.Import(ctx, &pb.ImportModelRequest{ModelId: "a"}, bytes.NewReader(file.Bytes()[:file.Len()-1]))
	wantError(t, err, "BAD_EXPORT", -1, -1)
	must(there.Import(ctx, &pb.ImportModelRequest{ModelId: "a"}, &file))
	must(there.Merge(ctx, &pb.MergeModelsRequest{ModelId: "all", SourceIds: []string{"a", "b"}}))
	sameFit(t, must(there.Summarize(ctx, &pb.SummarizeRequest{ModelId: "all"})).Summaries[0],
		must(here.FitStream(ctx, &pb.FitRequest{Spec: formula}, client.Tables(a, b))).Summaries[0])
}

func TestCallsWaitForARestart(t *testing.T) {
	s := servertest.Start(t)
	patient, hasty := dial(t, s.Address, client.Config{}), dial(t, s.Address, client.Config{RetryFor: -1})
	s.Stop()
	request := &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 10)}
	if _, err := hasty.Fit(t.Context(), request); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v", err)
	}
	done := make(chan error)
	go func() {
		_, err := patient.Fit(t.Context(), request)
		done <- err
	}()
	time.Sleep(100 * time.Millisecond)
	s.Resume()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestMutualTLSWithAToken(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	certs, tokens := servertest.NewCertificates(t), filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte(token+" write\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.StartWith(t, server.Config{Access: server.Access{CertFile: certs.ServerCert, KeyFile: certs.ServerKey, ClientCAFile: certs.CA, TokensFile: tokens}})
	mutual := must(client.LoadTLS(certs.CA, certs.ClientCert, certs.ClientKey))
	for name, c := range map[string]struct {
		config client.Config
		want   codes.Code
	}{
		"both":             {client.Config{TLS: mutual, Token: token}, codes.OK},
		"no token":         {client.Config{TLS: mutual}, codes.Unauthenticated},
		"no certificate":   {client.Config{TLS: must(client.LoadTLS(certs.CA, "", "")), Token: token}, codes.Unavailable},
		"untrusted server": {client.Config{TLS: must(client.LoadTLS("", certs.ClientCert, certs.ClientKey)), Token: token}, codes.Unavailable},
	} {
		c.config.RetryFor = -1
		_, err := dial(t, s.Address, c.config).Fit(t.Context(), &pb.FitRequest{Spec: spec("y ~ x"), Table: sample(1, 10)})
		if status.Code(err) != c.want {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestBoolsAndTimes(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, client.Config{MessageBytes: 50}), t.Context()
	y := client.Numbers("y", []float64{1, 3, 2, 8})
	flags := client.Table(y, client.Bools("b", []bool{false, false, true, true}))
	means := must(c.Fit(ctx, &pb.FitRequest{Spec: spec("y ~ 0 + b"), Table: flags})).Summaries[0].Coefficients
	if len(means) != 2 || !near(means[0].GetEstimate(), 2) || !near(means[1].GetEstimate(), 5) {
		t.Errorf("got %v, want the means 2 and 5", means)
	}
	days := client.Times("t", []time.Time{time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0), time.Unix(4, 0)})
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: spec("y ~ t"), Table: client.Table(y, days)}))
	_, err := c.Predict(ctx, &pb.PredictRequest{ModelId: "m", Table: client.Table(client.Numbers("t", []float64{2024}))})
	wantError(t, err, client.ReasonBadTable, -1, -1)
	declared := &pb.ModelSpec{Formula: "y ~ t", DatetimeColumns: []string{"t"}}
	seconds := client.Table(y, client.Numbers("t", []float64{5, 6, 7, 8}))
	_, err = c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: declared, Table: seconds, IfExists: pb.IfExists_IF_EXISTS_ADD})
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Reason != client.ReasonBadTable {
		t.Errorf("plain numbers joined datetimes: %v", err)
	}

	paris := time.FixedZone("", 3600)
	got := client.Times("t", []time.Time{time.Date(1970, 1, 2, 1, 0, 0, 5e8, paris), time.Date(1600, 1, 1, 0, 0, 0, 0, time.UTC), {}}).Numbers
	if !slices.EqualFunc(got, []float64{86400.5, -11676096000, math.NaN()}, near) {
		t.Errorf("got %v", got)
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	ctx := t.Context()
	for name, c := range map[string]*client.Client{"zero": {}, "dialled": dial(t, servertest.Start(t).Address, client.Config{})} {
		errs := []error{
			second(c.Fit(ctx, nil)), second(c.FitStream(ctx, nil, nil)), second(c.Predict(ctx, nil)),
			second(c.UpdateModel(ctx, nil)), c.DeleteModel(ctx, nil), second(c.DeleteParts(ctx, nil)),
			second(c.Merge(ctx, nil)), second(c.Import(ctx, nil, &bytes.Buffer{})), c.Export(ctx, "", &bytes.Buffer{}),
		}
		for _, err := range c.Summaries(ctx, nil) {
			errs = append(errs, err)
		}
		for _, err := range c.Diagnose(ctx, nil, nil) {
			errs = append(errs, err)
		}
		w := c.PartialFit(ctx, client.WriterConfig{})
		errs = append(errs, errors.Join(w.Write(nil), w.Close()))
		if len(errs) != 12 || slices.Contains(errs, nil) {
			t.Errorf("%s: got %v, want an error from each call", name, errs)
		}
		check(t, c.Close())
	}
	var w client.Writer
	if !errors.Is(w.Write(nil), client.ErrClosed) || !errors.Is(w.WriteBatch(client.Batch{}), client.ErrClosed) {
		t.Error("the zero Writer took rows")
	}
	check(t, errors.Join(w.Flush(), w.Close()))
}

func second[T any](_ T, err error) error { return err }

func TestADeleteWhoseReplyIsLostSucceeds(t *testing.T) {
	attempts := 0
	loseFirst := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
		err := call(ctx, method, request, reply, conn, options...)
		if strings.HasSuffix(method, "/DeleteModel") {
			if attempts++; attempts == 1 {
				return status.Error(codes.Unavailable, "lost")
			}
		}
		return err
	}
	c := dial(t, servertest.Start(t).Address, client.Config{DialOptions: []grpc.DialOption{grpc.WithUnaryInterceptor(loseFirst)}})
	uid := must(c.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 10)})).Uid
	request := &pb.DeleteModelRequest{ModelId: "m", Uid: uid}
	check(t, c.DeleteModel(t.Context(), request))
	if err := c.DeleteModel(t.Context(), request); err == nil || attempts != 3 {
		t.Errorf("deleting it again gave %v, after %d attempts in all", err, attempts)
	}
}

func TestHistoryWaitsForARestart(t *testing.T) {
	s := servertest.Start(t)
	c, ctx := dial(t, s.Address, client.Config{}), t.Context()
	table := client.Table(client.Numbers("t", []float64{0, 1, 2}), client.Numbers("y", []float64{1, 3, 8}))
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: 1}}, Table: table}))
	s.Stop()
	errorsOfMean := make(chan []float64)
	go func() {
		var all []float64
		for summary, err := range c.History(ctx, &pb.HistoryRequest{ModelId: "m", StartTime: new(1.0)}) {
			all = append(all, must(summary, err).Forecast.GetBias())
		}
		errorsOfMean <- all
	}()
	s.Resume()
	if got := <-errorsOfMean; !slices.EqualFunc(got, []float64{2, 6}, near) {
		t.Errorf("got %v, want 3 - 1 and 8 - 2", got)
	}
	for _, err := range c.History(ctx, &pb.HistoryRequest{ModelId: "other"}) {
		wantError(t, err, client.ReasonModelNotFound, -1, -1)
	}
}

func TestEveryReasonInTheManualHasAConstant(t *testing.T) {
	_, table, _ := strings.Cut(string(must(os.ReadFile("../docs/api.md"))), "| Code | Reason |")
	table, _, _ = strings.Cut(table, "\n\n")
	constants, reasons := string(must(os.ReadFile("reasons.go"))), 0
	for _, line := range strings.Split(table, "\n")[2:] {
		for reason := range strings.SplitSeq(strings.Split(line, "|")[2], ",") {
			reasons++
			if reason = strings.Trim(reason, " `"); !strings.Contains(constants, `"`+reason+`"`) {
				t.Errorf("there is no constant for %s", reason)
			}
		}
	}
	if reasons < 20 {
		t.Errorf("found only %d reasons", reasons)
	}
}
