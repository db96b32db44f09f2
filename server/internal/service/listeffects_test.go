package service

import (
	"fmt"
	"math"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// effects returns the levels of all the pages.
func (r *rig) effects(request *pb.ListEffectsRequest) (levels []*pb.LevelEffects) {
	for {
		page := must(r.ListEffects(r.ctx, request))
		levels = append(levels, page.Levels...)
		if request.PageToken = page.NextPageToken; page.NextPageToken == "" {
			return levels
		}
	}
}

func printed(levels []*pb.LevelEffects) texts {
	return convertAll(levels, func(l *pb.LevelEffects) string {
		return fmt.Sprint(l.Level, convertAll(l.Estimates, func(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 }))
	})
}

func TestAbsorbedEffectsAreListedHoweverTheyAreStored(t *testing.T) {
	r := start(t)
	two := &pb.ModelSpec{Formula: "y ~ x | year + firm"}
	r.create("frozen", two, firmYears)
	r.add("kept", withKeptRows(two), firmYears)
	for _, id := range (texts{"frozen", "kept"}) {
		equal(t, printed(r.effects(&pb.ListEffectsRequest{ModelId: id, Name: "year", PageSize: 1})), texts{"[2020] [0]", "[2021] [100]"})
		equal(t, printed(r.effects(&pb.ListEffectsRequest{ModelId: id, Name: "firm"})), texts{"[a] [0]", "[b] [10]"})
		refused(t, errOf(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: id})), "InvalidArgument BAD_OPTIONS")
	}

	r.create("crossed", &pb.ModelSpec{Formula: "y ~ x | firm^year"}, firmYears)
	page := must(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "crossed"}))
	equal(t, []any{page.Name, page.Columns, page.Terms, page.Version}, []any{"firm^year", texts{"firm", "year"}, texts{"(Intercept)"}, 1})
	equal(t, printed(page.Levels), texts{"[a 2020] [0]", "[a 2021] [100]", "[b 2020] [10]", "[b 2021] [110]"})
}

func TestEffectsAreOfAGroupUnderTheOptions(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x | firm", PartitionBy: "firm", GroupBy: texts{"year"}}, firmYears)
	request := &pb.ListEffectsRequest{ModelId: "m", Group: &pb.Group{Values: texts{"2021"}}}
	equal(t, printed(r.effects(request)), texts{"[a] [99]", "[b] [109]"})
	request.Options = &pb.Options{Formula: new("y ~ 1 | firm")}
	equal(t, printed(r.effects(request)), texts{"[a] [101]", "[b] [111]"})
	for _, group := range []*pb.Group{nil, {Values: texts{"2022"}}, {Values: texts{""}}} {
		refused(t, errOf(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m", Group: group})), "InvalidArgument BAD_REQUEST")
	}
}

func TestPagesOfEffectsOutlastWritesAndShareOneSolve(t *testing.T) {
	r := start(t)
	firms := func(names ...string) *pb.Table { return table("firm", names, "y", make(nums, len(names))) }
	spec := &pb.ModelSpec{Formula: "y ~ 1 | firm", PartitionBy: "firm"}
	r.add("m", spec, firms("b", "d", "f", "h"))
	first := must(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m", PageSize: 2}))
	rest := func(o *pb.Options) texts {
		return printed(r.effects(&pb.ListEffectsRequest{ModelId: "m", PageSize: 1, PageToken: first.NextPageToken, Options: o}))
	}
	r.solves.Store(0)
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: firms("a", "g")}))
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{Labels: texts{"f"}}}))
	equal(t, rest(nil), texts{"[g] [0]", "[h] [0]"})
	equal(t, r.solves.Load(), 1)

	version := r.model("m").Version
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: firms("z")}))
	stale := must(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m", Options: &pb.Options{MaxStaleness: new(10.0)}}))
	equal(t, []any{stale.Version, len(stale.Levels)}, []any{version, 5})

	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: firms("x"), IfExists: replace}))
	refused(t, errOf(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m", PageToken: first.NextPageToken})), "Aborted MODEL_REPLACED")
	refused(t, errOf(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m", PageToken: "?"})), "InvalidArgument BAD_PAGE_TOKEN")
}
