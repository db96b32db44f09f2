package service

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/infer"
)

// disks are filling at rates of which many are equal. Each seventh has one row, and so no rate.
func disks(count int) *pb.Table {
	random := rand.New(rand.NewPCG(5, 2))
	var x, y nums
	var g, c texts
	for disk := range count {
		rate, rows := float64(random.IntN(count/3)-count/6), 4+disk%3
		if disk%7 == 0 {
			rows = 1
		}
		for i := range rows {
			x, y = append(x, float64(i)), append(y, rate*float64(i)+float64(i%2))
			g, c = append(g, fmt.Sprintf("disk%05d", disk)), append(c, texts{"a", "b", "c"}[min(i, disk%3)])
		}
	}
	return table("x", x, "y", y, "g", g, "c", c)
}

// allPages returns the rows of tables as historyRows does, and any whole summaries.
func (r *rig) allPages(request *pb.SummarizeRequest) (rows []texts, summaries []*pb.Summary) {
	for request = proto.CloneOf(request); ; {
		page := must(r.Summarize(r.ctx, request))
		summaries = append(summaries, page.Summaries...)
		for _, t := range page.Tables {
			for i := range t.Columns[0].Codes {
				rows = append(rows, convertAll(t.Columns, func(c *pb.Column) string { return fmt.Sprint(c.Name, "=", valueAt(c, i)) }))
			}
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return rows, summaries
		}
	}
}

func asRows(summaries []*pb.Summary, fields ...string) []texts {
	return convertAll(summaries, func(s *pb.Summary) texts { return slices.Delete(asRow(s, fields...), 1, 2) })
}

func numberOf(s *pb.Summary, name string) float64 {
	field, coefficient, alone := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	if field == "rows" {
		return float64(s.Rows)
	}
	if !alone {
		return scalarOf(s.ProtoReflect(), field).(float64)
	}
	for _, c := range slices.Concat(s.Coefficients, s.Contrasts) {
		if c.Name == coefficient {
			return scalarOf(c.ProtoReflect(), field).(float64)
		}
	}
	return math.NaN()
}

// sortedBy takes summaries that are in the order of their keys.
func sortedBy(summaries []*pb.Summary, name string, descending bool) []*pb.Summary {
	var known, unknown []*pb.Summary
	for _, s := range summaries {
		if math.IsNaN(numberOf(s, name)) {
			unknown = append(unknown, s)
		} else {
			known = append(known, s)
		}
	}
	slices.SortStableFunc(known, func(a, b *pb.Summary) int {
		if descending {
			a, b = b, a
		}
		return cmp.Compare(numberOf(a, name), numberOf(b, name))
	})
	return append(known, unknown...)
}

func groupsOf(summaries []*pb.Summary) texts {
	return convertAll(summaries, func(s *pb.Summary) string { return s.Group[0] })
}

func TestSummarizeGivesEachFieldOfItsSummaries(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x + c", GroupBy: texts{"g"}}, disks(12))
	options := &pb.Options{VarianceInflation: new(true), Contrasts: []*pb.Contrast{{Expression: "2 * x"}}}
	_, summaries := r.allPages(&pb.SummarizeRequest{ModelId: "m", Options: options})
	names := slices.DeleteFunc(fieldNames(), func(name string) bool { return strings.HasPrefix(name, "forecast_") })
	for _, fields := range append(slices.Collect(slices.Chunk(names, 1)), names) {
		rows, whole := r.allPages(&pb.SummarizeRequest{ModelId: "m", Options: options, Fields: fields, PageSize: 5})
		equal(t, []any{rows, len(whole)}, []any{asRows(summaries, fields...), 0})
	}
	for _, name := range (texts{"estimate((Intercept))", "p_value(c[c])", "upper(2 * x)"}) {
		rows, _ := r.allPages(&pb.SummarizeRequest{ModelId: "m", Options: options, Fields: texts{name}})
		equal(t, rows, convertAll(summaries, func(s *pb.Summary) texts {
			return texts{"group(g)=" + s.Group[0], fmt.Sprint(name, "=", numberOf(s, name))}
		}))
	}
}

func TestPagesInOrderAreTheSortedSummaries(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x + c", GroupBy: texts{"g"}}, disks(40))
	_, summaries := r.allPages(&pb.SummarizeRequest{ModelId: "m"})
	for _, name := range (texts{"estimate(x)", "p_value(x)", "lower(c[c])", "r_squared", "condition_number", "rows", "deviance"}) {
		for _, descending := range []bool{false, true} {
			want := sortedBy(summaries, name, descending)
			for _, size := range []int32{0, 3, 40} {
				request := &pb.SummarizeRequest{ModelId: "m", OrderBy: name, Descending: descending, PageSize: size}
				_, whole := r.allPages(request)
				equal(t, whole, want)
				request.Fields = texts{"sigma"}
				rows, _ := r.allPages(request)
				equal(t, rows, asRows(want, "sigma"))
			}
		}
	}
}

func TestTheFastestOfManyDisksTakeFewBytes(t *testing.T) {
	r := start(t)
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}}, Table: disks(20_000), OmitSummaries: true}))
	_, summaries := r.allPages(&pb.SummarizeRequest{ModelId: "m"})
	want := groupsOf(sortedBy(summaries, "estimate(x)", true))
	request := &pb.SummarizeRequest{ModelId: "m", Fields: texts{"estimate(x)", "std_error(x)"}, OrderBy: "estimate(x)", Descending: true, PageSize: 20}
	page := must(r.Summarize(r.ctx, request))
	var got texts
	for _, table := range page.Tables {
		got = append(got, table.Columns[0].Strings...)
	}
	equal(t, []any{got, proto.Size(page) < 1000}, []any{want[:20], true})
	t.Log(proto.Size(page), "bytes")

	// Whole summaries fill several pages, and a model that keeps changing has each group once.
	written := make(chan struct{})
	go func() {
		defer close(written)
		for range 50 {
			must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", IfExists: pb.IfExists_IF_EXISTS_ADD, Table: table("x", nums{0}, "y", nums{0}, "g", texts{"disk00000"})}))
		}
	}()
	_, whole := r.allPages(&pb.SummarizeRequest{ModelId: "m", OrderBy: "estimate(x)", Descending: true})
	<-written
	equal(t, groupsOf(whole), want)
}

func TestAShortlistHasNoHoles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		list := shortlist{size: 1 + random.IntN(30), room: 20_000}
		for _, i := range random.Perm(50) {
			row := new(summaryRow)
			row.Solved = &infer.Summary{Coefficients: make([]infer.Coefficient, random.IntN(60))}
			list.offer(placedRow{place{value: float64(i)}, row})
		}
		rows := list.sorted()
		equal(t, []any{rows[len(rows)-1].value, list.firstLeftOut.value}, []any{float64(len(rows) - 1), float64(len(rows))})
		equal(t, len(rows) <= list.size && list.bytes <= list.room, true)
	}
}

func TestBadFieldsAndOrdersAreRefused(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}}, disks(12))
	for says, request := range map[string]*pb.SummarizeRequest{
		"none of estimate":              {OrderBy: "slope"},
		"as in estimate(x)":             {OrderBy: "estimate"},
		"between brackets":              {OrderBy: "estimate(x) desc"},
		"takes no brackets":             {OrderBy: "sigma(x)"},
		"is text":                       {OrderBy: "notes"},
		"one has estimate((Intercept))": {OrderBy: "estimate(z)"},
		"descending needs order_by":     {Descending: true},
		`order_by has "forecast_bias"`:  {OrderBy: "forecast_bias"},
		"steps of a history":            {Fields: texts{"forecast_rmse"}},
		`fields has "std_error(z)"`:     {Fields: texts{"estimate(x)", "std_error(z)"}, PageSize: 1},
		`fields has "estimate(x[a])"`:   {Fields: texts{"estimate(x[a])"}},
		"one has no edf":                {Fields: texts{"edf(s(x))"}},
		"already gives":                 {Fields: texts{"estimate(x)", "estimate"}},
		"over 1024 names":               {Fields: make(texts, 1025)},
	} {
		request.ModelId = "m"
		_, err := r.Summarize(r.ctx, request)
		refused(t, err, "InvalidArgument BAD_REQUEST")
		if !strings.Contains(err.Error(), says) {
			t.Errorf("want %q in %v", says, err)
		}
	}
	token := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", OrderBy: "sigma", PageSize: 1})).NextPageToken
	for _, request := range []*pb.SummarizeRequest{{}, {OrderBy: "rows"}, {OrderBy: "sigma", Descending: true}} {
		request.ModelId, request.PageToken = "m", token
		_, err := r.Summarize(r.ctx, request)
		refused(t, err, "InvalidArgument BAD_PAGE_TOKEN")
	}
}

func TestAFieldMayNameALevelThatOnlySomeFitsHave(t *testing.T) {
	r := start(t)
	rows := table("y", nums{1, 2, 3, 7}, "arm", texts{"a", "a", "a", "b"}, "g", texts{"g1", "g2", "g2", "g2"}, "t", nums{0, 0, 0, 1})
	r.add("m", &pb.ModelSpec{Formula: "y ~ arm", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1}}, rows)
	fields := texts{"estimate(arm[b])"}
	for _, request := range []*pb.SummarizeRequest{{}, {PageSize: 1}, {Groups: []*pb.Group{{Values: texts{"g1"}}}}} {
		request.ModelId, request.Fields = "m", fields
		equal(t, column(must(r.Summarize(r.ctx, request)).Tables[0], fields[0]).Numbers[:1], nums{math.NaN()})
	}
	history := func(field string, end *float64) error {
		return errOf(must(r.History(r.ctx, &pb.HistoryRequest{ModelId: "m", Fields: texts{field}, EndTime: end})).Recv())
	}
	equal(t, []error{history(fields[0], nil), history(fields[0], new(1.0))}, []error{nil, nil})
	refused(t, history("estimate(arm[c])", nil), "InvalidArgument BAD_REQUEST", "fields=fields")
	refused(t, history("estimate(amr)", new(1.0)), "InvalidArgument BAD_REQUEST", "fields=fields")
}

func TestGroupsAreOrderedByARandomTermsSpread(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var y nums
	var g, level texts
	for group, spread := range (nums{3, 30, 0.3}) {
		for l := range 10 {
			effect := spread * random.NormFloat64()
			for range 5 {
				y, g, level = append(y, effect+0.1*random.NormFloat64()), append(g, fmt.Sprint(group)), append(level, fmt.Sprint("l", l))
			}
		}
	}
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ (1 | l)", GroupBy: texts{"g"}}, table("y", y, "g", g, "l", level))
	_, whole := r.allPages(&pb.SummarizeRequest{ModelId: "m"})
	rows, _ := r.allPages(&pb.SummarizeRequest{ModelId: "m", Fields: texts{"std_dev", "df"}, OrderBy: "std_dev((Intercept)|l)"})
	equal(t, rows, convertAll([]*pb.Summary{whole[2], whole[0], whole[1]}, func(s *pb.Summary) texts {
		return texts{
			"group(g)=" + s.Group[0], fmt.Sprint("std_dev((Intercept) | l)=", s.RandomEffects[0].StdDevs[0]), fmt.Sprint("df((Intercept))=", s.Coefficients[0].GetDf()),
		}
	}))
}
