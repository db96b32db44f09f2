package service

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func (r *rig) history(request *pb.HistoryRequest) (steps []*pb.Summary, err error) {
	stream := must(r.History(r.ctx, request))
	for {
		page, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return steps, nil
		} else if err != nil {
			return steps, err
		}
		steps = append(steps, page.Summaries...)
	}
}

// series is a sample with weights w, whose rows have the given times. Some are missing a value.
func series(random *rand.Rand, times nums) *pb.Table {
	t := sample(random.Uint64(), len(times))
	column(t, "t").Numbers = slices.Clone(times)
	w := make(nums, len(times))
	for row := range w {
		w[row] = 0.5 + random.Float64()
		switch random.IntN(40) {
		case 0:
			column(t, "x").Numbers[row] = math.NaN()
		case 1:
			column(t, "t").Numbers[row] = math.NaN()
		}
	}
	t.Columns = append(t.Columns, &pb.Column{Name: "w", Numbers: w})
	return t
}

// sameMessage compares every field, and numbers to within rounding.
func sameMessage(t testing.TB, where string, got, want proto.Message) {
	t.Helper()
	if field := differingField(got.ProtoReflect(), want.ProtoReflect()); field != "" {
		t.Fatalf("%s: %s differs:\ngot  %v\nwant %v", where, field, got, want)
	}
}

func differingField(got, want protoreflect.Message) string {
	fields := want.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		a, b := got.Get(f), want.Get(f)
		same := got.Has(f) == want.Has(f)
		if f.IsList() {
			same = a.List().Len() == b.List().Len()
			for j := 0; same && j < a.List().Len(); j++ {
				same = sameValue(f, a.List().Get(j), b.List().Get(j))
			}
		} else if same && want.Has(f) {
			same = sameValue(f, a, b)
		}
		if !same {
			return string(f.Name())
		}
	}
	return ""
}

func sameValue(f protoreflect.FieldDescriptor, a, b protoreflect.Value) bool {
	switch {
	case f.Kind() == protoreflect.DoubleKind:
		return a.Equal(b) || math.Abs(a.Float()-b.Float()) <= 1e-8*math.Abs(b.Float())+1e-11
	case f.Kind() == protoreflect.MessageKind && !f.IsMap():
		return differingField(a.Message(), b.Message()) == ""
	}
	return a.Equal(b)
}

// forecastByPredicting returns the errors of one step's rows under the fit as of another.
// The rows have weights, so one that cannot be predicted takes its whole part out.
func (r *rig) forecastByPredicting(id string, rows *pb.Table, options *pb.Options) *pb.Forecast {
	var bias, squares, weight float64
	answer := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: rows, Options: options}))
	labels, spoilt := column(rows, "l").Strings, map[string]bool{}
	for _, problem := range answer.Problems {
		spoilt[labels[problem.Row]] = true
	}
	var count int64
	for row, value := range answer.Values {
		if spoilt[labels[row]] {
			continue
		}
		count++
		w, e := column(rows, "w").Numbers[row], column(rows, "y").Numbers[row]-value
		bias, squares, weight = bias+w*e, squares+w*e*e, weight+w
	}
	if count == 0 {
		return nil
	}
	return &pb.Forecast{Rows: count, Bias: new(bias / weight), Rmse: new(math.Sqrt(squares / weight))}
}

func TestHistoryIsSummarizeAndPredictAsOfEachStep(t *testing.T) {
	skipIfShort(t)
	random := rand.New(rand.NewPCG(13, 1))
	var times nums
	for step := -20.0; step < 75; step++ {
		if step < 10 || step > 18 && random.IntN(8) > 0 {
			times = append(times, slices.Repeat(nums{step}, 6+random.IntN(30))...)
		}
	}
	rows := series(random, times)
	r := start(t)
	const cluster = pb.Covariance_COVARIANCE_CLUSTER
	for i, c := range []struct {
		formula string
		options *pb.Options
	}{
		{"y ~ x + c", &pb.Options{}},
		{"y ~ x * c", &pb.Options{Window: new(1.0)}},
		{"y ~ 0 + x", &pb.Options{Window: new(45.0)}},
		{"y ~ poly(x, 2) + c", &pb.Options{HalfLife: new(4.0)}},
		{"y ~ x", &pb.Options{HalfLife: new(3.0), Window: new(7.0), Ridge: new(2.0)}},
		{"y ~ x | l", &pb.Options{Covariance: pb.Covariance_COVARIANCE_NEWEY_WEST, Window: new(9.0)}},
		{"y ~ c | x ~ w", &pb.Options{Window: new(20.0)}},
		{"y ~ x + I(2 * x) | l", &pb.Options{Window: new(2.0)}},
		{"y ~ x", &pb.Options{Covariance: cluster, HalfLife: new(5.0), Window: new(12.0), CrossValidate: new(true)}},
	} {
		id := fmt.Sprint("m", i)
		r.add(id, &pb.ModelSpec{Formula: c.formula, Weights: "w", GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 1}}, rows)
		steps := must(r.history(&pb.HistoryRequest{ModelId: id, Options: c.options}))
		var want []*pb.Summary
		for _, group := range (texts{"g\x000", "g\x001"}) {
			var before *pb.Options
			for _, time := range slices.Compact(slices.Clone(times)) {
				own := where(rows, func(row int) bool {
					return column(rows, "g").Strings[row] == group && column(rows, "t").Numbers[row] == time && !math.IsNaN(column(rows, "x").Numbers[row])
				})
				if len(column(own, "y").Numbers) == 0 {
					continue
				}
				asOf := proto.CloneOf(c.options)
				asOf.AsOf = &time
				s := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id, Options: asOf, Groups: []*pb.Group{{Values: texts{group}}}})).Summaries[0]
				s.Step = &pb.Span{Start: time, End: time + 1}
				if before != nil {
					s.Forecast = r.forecastByPredicting(id, own, before)
					if s.Forecast.GetRows() < int64(len(column(own, "y").Numbers)) {
						notes := steps[len(want)].Notes
						at := slices.IndexFunc(notes, func(n *pb.Note) bool { return n.Code == "NO_FORECAST" })
						if at < 0 {
							t.Fatalf("%s: no note says what the forecast of step %v lacks", c.formula, time)
						}
						s.Notes = slices.Insert(s.Notes, at, notes[at])
					}
				}
				want, before = append(want, s), asOf
			}
		}
		equal(t, len(steps), len(want))
		for j := range want {
			sameMessage(t, c.formula, steps[j], want[j])
		}

		// The first of these is forecast from before a gap.
		some := must(r.history(&pb.HistoryRequest{ModelId: id, Options: c.options, StartTime: new(14.5), EndTime: new(40.0)}))
		want = slices.DeleteFunc(want, func(s *pb.Summary) bool { return s.Step.Start < 14.5 || s.Step.Start >= 40 })
		equal(t, len(some), len(want))
		for j := range want {
			sameMessage(t, c.formula, some[j], want[j])
		}
	}
}

func TestHistoryComesInOrderAndInPages(t *testing.T) {
	skipIfShort(t)
	r := start(t)
	const groups, steps = 700, 24
	var x, y, times nums
	var g texts
	for i := range 2 * groups * steps {
		x, y = append(x, float64(i%7)), append(y, float64(i%11))
		times, g = append(times, float64(i/2%steps)), append(g, fmt.Sprintf("%04d", i/2/steps))
	}
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1}}, table("x", x, "y", y, "t", times, "g", g))
	all := must(r.history(&pb.HistoryRequest{ModelId: "m"}))
	equal(t, len(all), groups*steps)
	if size := proto.Size(&pb.HistoryResponse{Summaries: all}); size < 4<<20 {
		t.Fatalf("%d bytes would fit in one message", size)
	}
	for i, s := range all {
		equal(t, []any{s.Group, s.Step.Start, s.Rows}, []any{texts{g[2*i]}, i % steps, 2 * (1 + i%steps)})
	}

	named := must(r.history(&pb.HistoryRequest{ModelId: "m", StartTime: new(23.0), Groups: []*pb.Group{{Values: texts{"none"}}, {Values: texts{"0003"}}}}))
	equal(t, len(named), 2)
	sameMessage(t, "one group", named[0], all[4*steps-1])
	equal(t, noteCodes(named[1]), texts{noteUnknownGroup})

	// A client that walks away leaves nothing behind, as the rig checks.
	must(must(r.History(r.ctx, &pb.HistoryRequest{ModelId: "m"})).Recv())
}

func TestHistoryRefusesWhatItCannotAnswer(t *testing.T) {
	r := start(t)
	r.add("plain", line, firstTwo)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", Time: &pb.Time{Column: "x", Step: 1}}, firstTwo)
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "none"})), "NotFound MODEL_NOT_FOUND")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "plain"})), "InvalidArgument BAD_OPTIONS")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "m", Options: &pb.Options{AsOf: new(1.0)}})), "InvalidArgument BAD_OPTIONS")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "m", Options: &pb.Options{Window: new(1.5)}})), "InvalidArgument BAD_OPTIONS")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "m", StartTime: new(math.NaN())})), "InvalidArgument BAD_REQUEST")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "m", StartTime: new(2.0), EndTime: new(1.0)})), "InvalidArgument BAD_REQUEST")
}
