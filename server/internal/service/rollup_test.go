package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/estimate"
)

func (r *rig) view(read func(*store.Tx)) {
	must(0, r.store.View(r.ctx, func(tx *store.Tx) error {
		read(tx)
		return nil
	}))
}

func (r *rig) awaitRebuilds() {
	must(0, r.service.ledger.CatchUp(r.ctx))
	r.await("the backlog", func() bool { return len(must(r.store.Backlog(r.ctx))) == 0 })
}

// rolledUp checks that each rollup of a model holds the rows of its steps, under
// the default decay too, and that few parts or rollups belong to none. It returns the most levels.
func (r *rig) rolledUp(id string) (levels int64) {
	r.t.Helper()
	r.awaitRebuilds()
	r.view(func(tx *store.Tx) {
		m, d, err := r.service.catalog.Load(tx, id, "")
		must(0, err)
		window := estimate.Window{Time: d.Time(), HalfLife: d.Defaults.HalfLife}
		for _, g := range must(tx.GroupStatesFrom(m, "", 100, math.MaxInt64)) {
			levels = max(levels, g.Coverage.Levels)
			var parts []store.Part
			whole := []store.Range{store.Whole(g.Key)}
			must(0, tx.PartsIn(m, whole, func(p store.Part) error {
				parts = append(parts, p)
				return nil
			}))
			below := len(parts)
			for level := int64(1); level <= g.Coverage.Levels+1; level++ {
				count, covered := 0, 0
				must(0, tx.Rollups(m, level, whole, func(found store.Rollup) error {
					var rows int64
					var steps []int64
					for _, p := range parts {
						if found.First <= p.Step && p.Step <= found.Last {
							rows, steps = rows+p.Rows, append(steps, p.Step)
						}
					}
					equal(r.t, must(estimate.UnmarshalTally(d.Design, found.Plain)).Rows(), rows)
					if window.HalfLife > 0 && found.First >= window.Oldest(found.Last) {
						decayed := must(estimate.UnmarshalTally(d.Design, found.Decayed))
						equal(r.t, []any{decayed.Rows(), decayed.HalfLife()}, []any{rows, window.HalfLifeSteps()})
					}
					count, covered = count+1, covered+len(steps)
					return nil
				}))
				if (count > 0) != (level <= g.Coverage.Levels) || level == 1 && len(parts)-covered > 80 || count == 0 && below > 80 {
					r.t.Fatalf("level %d of %v has %d rollups over %d, and %d of %d parts", level, g, count, below, covered, len(parts))
				}
				below = count
			}
		}
	})
	return levels
}

func stepsFrom(first, count int) (times nums) {
	for i := range count {
		times = append(times, float64(first+i))
	}
	return times
}

func joined(a, b *pb.Table) *pb.Table {
	all := proto.CloneOf(a)
	for _, c := range all.Columns {
		c.Numbers, c.Strings = append(c.Numbers, column(b, c.Name).Numbers...), append(c.Strings, column(b, c.Name).Strings...)
	}
	return all
}

// longLife changes a model at random, and keeps the rows that it should hold.
type longLife struct {
	*rig
	random *rand.Rand
	spec   *pb.ModelSpec
	rows   *pb.Table
	now    int
}

func partOf(t *pb.Table) func(row int) string {
	g, l, times := column(t, "g").Strings, column(t, "l").Strings, column(t, "t").Numbers
	return func(row int) string { return fmt.Sprint(g[row], "/", l[row], "/", times[row]) }
}

// newRows has no missing values, so each is in the part that partOf names.
func (l *longLife) newRows(times nums) *pb.Table {
	t := sample(l.random.Uint64(), len(times))
	column(t, "t").Numbers = times
	for row := range times {
		if l.random.IntN(4) > 0 { // so that one group is much the longer
			column(t, "g").Strings[row] = "long"
		}
	}
	return t
}

func (l *longLife) write(times nums) {
	t := l.newRows(times)
	must(l.feed(&pb.PartialFitRequest{ModelId: "m", Spec: l.spec, Table: t}))
	if l.rows != nil {
		t = joined(l.rows, t)
	}
	l.rows = t
}

func (l *longLife) scattered(count int) (times nums) {
	for range count {
		times = append(times, float64(l.random.IntN(l.now+40)-40))
	}
	return times
}

func (l *longLife) change() (what string) {
	switch l.random.IntN(10) {
	case 0, 1:
		for range 1 + l.random.IntN(12) {
			n := 1 + l.random.IntN(12)
			l.write(stepsFrom(l.now, n))
			l.now += n
		}
		return "new steps"
	case 2:
		l.write(l.scattered(1 + l.random.IntN(30)))
		return "late rows"
	case 3:
		l.write(stepsFrom(l.random.IntN(l.now)-200, 300))
		return "a backfill"
	case 4:
		t := l.newRows(l.scattered(60))
		must(l.Fit(l.ctx, &pb.FitRequest{ModelId: "m", Table: t, IfExists: replaceParts, OmitSummaries: true}))
		replaced := map[string]bool{}
		for row := range 60 {
			replaced[partOf(t)(row)] = true
		}
		part := partOf(l.rows)
		l.rows = joined(where(l.rows, func(row int) bool { return !replaced[part(row)] }), t)
		return "a correction"
	case 5:
		start := float64(l.random.IntN(l.now+100) - 100)
		selector := &pb.PartSelector{StartTime: &start, EndTime: new(start + float64(l.random.IntN(400)))}
		if l.random.IntN(3) == 0 {
			selector.Labels = texts{"l1"}
		}
		must(l.DeleteParts(l.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: selector}))
		return "a deletion"
	case 6:
		retention := float64(l.random.IntN(2) * (l.now - l.random.IntN(l.now/4)))
		must(l.UpdateModel(l.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: &retention}))
		return "a retention"
	case 7:
		must(l.UpdateModel(l.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: &pb.Options{HalfLife: new(float64(5 + l.random.IntN(300)))}}))
		return "a half-life"
	case 8:
		t := l.newRows(l.scattered(200))
		must(l.Fit(l.ctx, &pb.FitRequest{ModelId: "other", Spec: l.spec, Table: t, IfExists: replace, OmitSummaries: true}))
		must(l.merge("m", add, "other"))
		l.rows = joined(l.rows, t)
		return "a merge"
	}
	must(l.CopyModel(l.ctx, &pb.CopyModelRequest{ModelId: "copy", SourceId: "m", IfExists: replace}))
	must(l.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, must(l.export("copy"))))
	return "a copy and an import"
}

// check compares reads with fresh fits of the rows whose parts are still listed.
func (l *longLife) check(after string) {
	kept := map[string]bool{}
	for _, p := range l.parts("m") {
		kept[fmt.Sprint(p.Group[0], "/", p.Label, "/", p.Span.Start)] = true
	}
	part := partOf(l.rows)
	l.rows = where(l.rows, func(row int) bool { return kept[part(row)] })
	l.rolledUp("m")
	length := func() *float64 { return new(float64(20 + l.random.IntN(l.now))) }
	for _, o := range []*pb.Options{
		{HalfLife: new(l.model("m").Spec.Options.GetHalfLife())},
		{HalfLife: new(0.0), Window: length(), AsOf: length()},
		{HalfLife: new(float64(3 + 50*l.random.IntN(2))), Window: new(float64(l.random.IntN(2)) * *length())},
	} {
		spec := proto.CloneOf(l.spec)
		spec.Options = o
		got, want := must(l.Summarize(l.ctx, &pb.SummarizeRequest{ModelId: "m", Options: o})).Summaries, l.offline(spec, l.rows)
		equal(l.t, len(got), len(want))
		for i := range want {
			sameMessage(l.t, fmt.Sprint(o, " after ", after), got[i], want[i])
		}
	}
}

func TestWindowsAndDecayEqualFreshFitsThroughALongLife(t *testing.T) {
	skipIfShort(t)
	onBothStores(t, func(t *testing.T, location string) {
		l := &longLife{random: rand.New(rand.NewPCG(13, uint64(len(t.Name())))), now: 900, spec: &pb.ModelSpec{
			Formula: "y ~ x + c", GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 1},
		}}
		for life := range 4 {
			t.Run("until a restart", func(t *testing.T) {
				if l.rig = startOn(t, location, Config{}); life == 0 {
					l.write(stepsFrom(0, l.now))
					equal(t, l.rolledUp("m"), 2)
				}
				l.check("a restart")
				for range 12 {
					l.check(l.change())
				}
			})
		}
	})
}

func TestModelsOfFormat1GetTheirRollups(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		// Each pass repeats the fixture's four steps after those that it has.
		const passes = 8
		old := openFormat1(t, location)
		for pass := range passes {
			must(old.Exec(fmt.Sprintf(`INSERT INTO gramian_parts
				SELECT model, grp, step + %d, label, row_count, skip_count, sum FROM gramian_parts WHERE step >= 0`, 4<<pass)))
		}
		must(old.Exec(`UPDATE gramian_groups SET part_count =
			(SELECT count(*) FROM gramian_parts p WHERE p.model = gramian_groups.model AND p.grp = gramian_groups.grp)`))
		must(old.Exec(`UPDATE gramian_models SET part_count = (SELECT count(*) FROM gramian_parts p WHERE p.model = gramian_models.model)`))

		r := startOn(t, location, Config{})
		equal(t, []int64{r.rolledUp("m"), r.rolledUp("merged")}, []int64{2, 2})
		must(r.upload(&pb.ImportModelRequest{ModelId: "once"}, readFixture(t, "models.gramian")))
		all := func(id string) []*pb.Summary {
			return must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id, Options: &pb.Options{Window: new(0.0)}})).Summaries
		}
		got := all("m")
		for i, want := range all("once") {
			equal(t, got[i].Rows, want.Rows<<passes)
			for j, c := range want.Coefficients {
				near(t, got[i].Coefficients[j].GetEstimate(), c.GetEstimate())
			}
		}
	})
}

func TestRobustErrorsPassThroughRollups(t *testing.T) {
	r := start(t)
	rows := sample(1, 600)
	column(rows, "t").Numbers = stepsFrom(0, 600)
	spec := &pb.ModelSpec{Formula: "y ~ x", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1}}
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows}))
	equal(t, r.rolledUp("m"), 2)
	got := r.summaries("m")[0]
	sameMessage(t, "as fitted", got, r.offline(spec, rows)[0])
	equal(t, got.Coefficients[1].StdError != nil, true)
	equal(t, r.add("m", nil, cut(rows, 300, 301)).Summaries[0].Coefficients[1].StdError == nil, true)
}

// wideSteps has two rows in each step, and parts of about 30 KiB.
func wideSteps(first, count int) *pb.Table {
	random := rand.New(rand.NewPCG(uint64(first), uint64(count)))
	rows := table("t", slices.Concat(stepsFrom(first, count), stepsFrom(first, count)))
	for i := range 60 {
		values := make(nums, 2*count)
		for row := range values {
			values[row] = random.NormFloat64()
		}
		rows.Columns = append(rows.Columns, &pb.Column{Name: fmt.Sprint("x", i), Numbers: values})
	}
	return rows
}

var wideSpec = &pb.ModelSpec{Formula: "x0 ~ .", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{HalfLife: new(100.0)}}

func TestAWriteLeavesCostlyRollupsPending(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, rows := startOn(t, location, Config{}), wideSteps(0, 300)
		r.add("m", wideSpec, rows)
		equal(t, r.rolledUp("m"), 2)

		// With the budget all but full, the late write goes through and nothing can make its rollups.
		late := wideSteps(100, 1)
		others := r.service.catalog.Memory.Lease()
		must(0, others.Grow(r.ctx, r.service.catalog.Memory.Most()))
		must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: late}))
		equal(t, must(r.store.Backlog(r.ctx)), texts{"m"})
		others.Release()

		must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "copy", SourceId: "m"}))
		want := r.offline(wideSpec, joined(rows, late))
		sameFits(t, r.summaries("m"), want)
		r.await("the background", func() bool { return len(must(r.store.Backlog(r.ctx))) == 0 })
		equal(t, []int64{r.rolledUp("m"), r.rolledUp("copy")}, []int64{2, 2})
		sameFits(t, r.summaries("copy"), want)
	})
}
