package service

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/infer"
)

// historyRows returns each row of a history's tables as "column=value", and the number of messages.
func (r *rig) historyRows(request *pb.HistoryRequest) (rows []texts, pages int, err error) {
	for stream := must(r.History(r.ctx, request)); ; pages++ {
		page, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return rows, pages, nil
		} else if err != nil {
			return nil, 0, err
		}
		if len(page.Summaries) > 0 || proto.Size(page) > streamedBytes {
			return nil, 0, fmt.Errorf("a page has %d summaries and %d bytes", len(page.Summaries), proto.Size(page))
		}
		for _, t := range page.Tables {
			for i := range column(t, "step_start").Numbers {
				rows = append(rows, convertAll(t.Columns, func(c *pb.Column) string { return fmt.Sprint(c.Name, "=", valueAt(c, i)) }))
			}
		}
	}
}

func valueAt(c *pb.Column, row int) any {
	switch {
	case c.Numbers != nil:
		return c.Numbers[row]
	case c.Integers != nil:
		return c.Integers[row]
	}
	return c.Strings[c.Codes[row]]
}

// scalarOf finds a field of a message by its name, where "span_end" is the end of its span.
func scalarOf(m protoreflect.Message, name string) any {
	f := m.Descriptor().Fields().ByName(protoreflect.Name(name))
	if f == nil {
		outer, inner, _ := strings.Cut(name, "_")
		return scalarOf(m.Get(m.Descriptor().Fields().ByName(protoreflect.Name(outer))).Message(), inner)
	}
	if f.HasPresence() && !m.Has(f) || f.Kind() == protoreflect.DoubleKind && !m.IsValid() {
		return math.NaN()
	}
	return m.Get(f).Interface()
}

// asRow is what a table with some fields should have of a summary of the groups of g.
func asRow(s *pb.Summary, fields ...string) texts {
	row := texts{"group(g)=" + s.Group[0]}
	for _, name := range append(texts{"step_start"}, fields...) {
		switch {
		case name == "notes":
			row = append(row, "notes="+strings.Join(convertAll(s.Notes, func(n *pb.Note) string { return n.Code + ": " + n.Message }), "\n"))
		case name == "theta" && s.Loss == pb.Loss_LOSS_NEGATIVE_BINOMIAL:
			row = append(row, fmt.Sprint("theta=", s.GetLossParameter()))
		case name == "theta":
			row = append(row, "theta=NaN")
		case slices.Contains(texts{"std_dev", "correlation", "levels", "edf"}, name): // of which these fits have none
		case name == "note_codes":
			row = append(row, "note_codes="+strings.Join(slices.Compact(noteCodes(s)), " "))
		case new(pb.Coefficient).ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name)) != nil:
			for _, c := range slices.Concat(s.Coefficients, s.Contrasts) {
				row = append(row, fmt.Sprint(name, "(", c.Name, ")=", scalarOf(c.ProtoReflect(), name)))
			}
		default:
			row = append(row, fmt.Sprint(name, "=", scalarOf(s.ProtoReflect(), name)))
		}
	}
	return row
}

func fieldNames() texts { return convertAll(summaryFields, func(f field) string { return f.name }) }

func TestEachFieldAloneIsThatOfTheSummaries(t *testing.T) {
	var times nums
	for step := range 9 {
		times = append(times, slices.Repeat(nums{float64(step)}, 2+3*step)...)
	}
	r, rows := start(t), series(rand.New(rand.NewPCG(3, 1)), times)
	groups := []*pb.Group{{Values: texts{"g\x000"}}, {Values: texts{"g\x001"}}, {Values: texts{"none"}}}
	for i, c := range []struct {
		formula string
		options *pb.Options
	}{
		{"y ~ x + c", &pb.Options{Window: new(2.0), Contrasts: []*pb.Contrast{{Expression: "2 * x"}}}},
		{"y ~ x + I(x + w / 1000) + I(2 * x)", &pb.Options{HalfLife: new(3.0), VarianceInflation: new(true)}},
		{"y ~ x | l", &pb.Options{Covariance: pb.Covariance_COVARIANCE_NEWEY_WEST}},
		{"y ~ x + w", &pb.Options{LassoCv: new(true), CrossValidate: new(true), Window: new(1.0)}},
	} {
		id := fmt.Sprint("m", i)
		r.add(id, &pb.ModelSpec{Formula: c.formula, GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 1}}, rows)
		request := &pb.HistoryRequest{ModelId: id, Options: c.options, Groups: groups}
		summaries := must(r.history(request))
		for _, fields := range append(slices.Collect(slices.Chunk(fieldNames(), 1)), fieldNames()) {
			request.Fields = fields
			got, _, err := r.historyRows(request)
			equal(t, err, nil)
			equal(t, got, convertAll(summaries, func(s *pb.Summary) texts { return asRow(s, fields...) }))
		}
	}
}

func TestAHistoryHasTheDispersionOfEachStep(t *testing.T) {
	r := start(t)
	for field, loss := range map[string]pb.Loss{"theta": pb.Loss_LOSS_NEGATIVE_BINOMIAL, "dispersion": pb.Loss_LOSS_TWEEDIE} {
		r.send(field, &pb.ModelSpec{Formula: "count ~ x", Loss: loss, GroupBy: texts{"g"}, Time: byStep}, someEvents(1, 600))
		summaries := must(r.history(&pb.HistoryRequest{ModelId: field}))
		got, _, err := r.historyRows(&pb.HistoryRequest{ModelId: field, Fields: texts{field}})
		equal(t, []any{err, len(got), strings.Contains(fmt.Sprint(got), "NaN")}, []any{nil, 12, false})
		equal(t, got, convertAll(summaries, func(s *pb.Summary) texts { return asRow(s, field) }))
	}
}

func TestEveryNumberOfASummaryIsAField(t *testing.T) {
	numeric := []protoreflect.Kind{protoreflect.DoubleKind, protoreflect.Int32Kind, protoreflect.Int64Kind}
	for _, m := range []proto.Message{&pb.Summary{}, &pb.Coefficient{}} {
		fields := m.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			f := fields.Get(i)
			// The loss's parameter is the spec's, or else the field theta.
			if slices.Contains(numeric, f.Kind()) && !f.IsList() && f.Name() != "loss_parameter" && !slices.Contains(fieldNames(), string(f.Name())) {
				t.Errorf("%s is not a field", f.FullName())
			}
		}
	}
}

func TestTablesComeInOrderAndInPages(t *testing.T) {
	r := start(t)
	const groups, steps = 40, 60
	var x, y, times nums
	var g texts
	for i := range groups * steps {
		x, y = append(x, float64(i%7)), append(y, float64(i%11))
		times, g = append(times, float64(i%steps)), append(g, fmt.Sprintf("%04d", i/steps))
	}
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1}}, table("x", x, "y", y, "t", times, "g", g))
	summaries := must(r.history(&pb.HistoryRequest{ModelId: "m"}))
	rows, pages, err := r.historyRows(&pb.HistoryRequest{ModelId: "m", Fields: fieldNames()})
	equal(t, []any{err, pages > 1}, []any{nil, true})
	equal(t, rows, convertAll(summaries, func(s *pb.Summary) texts { return asRow(s, fieldNames()...) }))

	for _, fields := range []texts{{"rows", "coefficients"}, {""}, {"rows", "sigma", "rows"}} {
		_, _, err = r.historyRows(&pb.HistoryRequest{ModelId: "m", Fields: fields})
		refused(t, err, "InvalidArgument BAD_REQUEST", "fields=fields")
	}
}

func TestRandomTermsAndSmoothsHaveAColumnEach(t *testing.T) {
	b := tableBuilder{fields: must(findFields(texts{"std_dev", "correlation", "levels", "edf(s(z))"}))}
	add := func(effects ...infer.RandomEffect) {
		smooths := []infer.Smooth{{Term: "s(x)", EDF: 1.5}, {Term: "s(z)", EDF: 2.5}}
		b.add(groupRow(nil, query.Summary{Solved: &infer.Summary{RandomEffects: effects, Smooths: smooths}}))
	}
	three := infer.RandomEffect{Name: "g", Levels: 9, Terms: texts{"a", "b", "c"}, StdDevs: nums{1, 2, 3}, Correlations: nums{.12, .13, .23}}
	one := infer.RandomEffect{Name: "g", Levels: 9, Terms: texts{"d"}, StdDevs: nums{4}}
	add(three, one)
	add(one)
	add(one)
	got := convertAll(b.take(), func(t *pb.Table) string {
		return strings.Join(convertAll(t.Columns, func(c *pb.Column) string { return fmt.Sprint(c.Name, c.Numbers) }), " ")
	})
	equal(t, got, texts{
		"std_dev(a | g)[1] std_dev(b | g)[2] std_dev(c | g)[3] std_dev(d | g)[4] " +
			"correlation(a, b | g)[0.12] correlation(a, c | g)[0.13] correlation(b, c | g)[0.23] levels(g)[9] edf(s(z))[2.5]",
		"std_dev(d | g)[4 4] levels(g)[9 9] edf(s(z))[2.5 2.5]",
	})
}
