package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

func names(prefix string, n int) texts {
	all := make(texts, n)
	for i := range all {
		all[i] = fmt.Sprint(prefix, i)
	}
	return all
}

// Each case asks for n of something that is limited to 8.
func TestEachLimitFromBothSides(t *testing.T) {
	long := func(n int) string { return strings.Repeat("k", n) }
	fit := func(r *rig, spec *pb.ModelSpec, values texts) error {
		return errOf(r.tryAdd("m", spec, table("y", make(nums, len(values)), "k", values, "l", values)))
	}
	oneByOne := func(spec *pb.ModelSpec) func(*rig, int) error {
		return func(r *rig, n int) (err error) {
			for _, value := range names("", n) {
				err = fit(r, spec, texts{value})
			}
			equal(t, r.model("m").Rows, 8)
			return err
		}
	}
	grouped, partitioned := &pb.ModelSpec{Formula: "y ~ 1", GroupBy: texts{"k"}}, &pb.ModelSpec{Formula: "y ~ 1", PartitionBy: "k"}
	position := func(source string) *pb.PartialFitRequest {
		return &pb.PartialFitRequest{ModelId: "m", Spec: line, Position: &pb.Position{Source: source, End: 1}}
	}
	for name, c := range map[string]struct {
		limits limits.Limits
		try    func(r *rig, n int) error
	}{
		"formula_bytes": {limits.Limits{FormulaBytes: 8}, func(r *rig, n int) error {
			return errOf(r.tryAdd("m", &pb.ModelSpec{Formula: "y ~ " + long(n-4)}, nil))
		}},
		"columns": {limits.Limits{Columns: 8}, func(r *rig, n int) error {
			return fit(r, &pb.ModelSpec{Formula: "y ~ k + I(l == '1')"}, names("", n-1))
		}},
		"levels": {limits.Limits{Levels: 8}, func(r *rig, n int) error { return fit(r, &pb.ModelSpec{Formula: "y ~ k"}, names("", n)) }},

		"levels over batches": {limits.Limits{Levels: 8}, oneByOne(&pb.ModelSpec{Formula: "y ~ k"})},
		"levels over parts":   {limits.Limits{Levels: 8}, oneByOne(&pb.ModelSpec{Formula: "y ~ k", PartitionBy: "l"})},
		"groups":              {limits.Limits{Groups: 8}, oneByOne(grouped)},
		"parts":               {limits.Limits{Parts: 8}, oneByOne(partitioned)},
		"parts in a batch":    {limits.Limits{Parts: 8}, func(r *rig, n int) error { return fit(r, partitioned, names("", n)) }},

		"key_bytes of a group": {limits.Limits{KeyBytes: 8}, func(r *rig, n int) error { return fit(r, grouped, texts{long(n)}) }},
		"key_bytes of a label": {limits.Limits{KeyBytes: 8}, func(r *rig, n int) error { return fit(r, partitioned, texts{long(n)}) }},
		"key_bytes of a batch id": {limits.Limits{KeyBytes: 8}, func(r *rig, n int) error {
			return errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, BatchId: long(n)}))
		}},
		"key_bytes of a source": {limits.Limits{KeyBytes: 8}, func(r *rig, n int) error { return errOf(r.feed(position(long(n)))) }},
		"sources of rows":       {limits.Limits{Sources: 8}, func(r *rig, n int) error { return errOf(r.feed(convertAll(names("s", n), position)...)) }},
		"sources of a merge": {limits.Limits{Sources: 8}, func(r *rig, n int) error {
			for _, id := range names("s", n) {
				r.add(id, line, nil)
			}
			return errOf(r.merge("m", add, names("s", n)...))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.try(startOn(t, tempStore(t), Config{Limits: c.limits}), 8), nil)
			refused(t, c.try(startOn(t, tempStore(t), Config{Limits: c.limits}), 9),
				"ResourceExhausted OVER_LIMIT", "limit="+strings.Fields(name)[0], "given=9", "allowed=8")
		})
	}
}

func TestModelIDs(t *testing.T) {
	r := start(t)
	for _, id := range (texts{strings.Repeat("a", 128), "team-1/Größe_v2.1"}) {
		r.add(id, line, nil)
	}
	for _, id := range (texts{strings.Repeat("a", 129), "a b", "a\x00", "a\x1b[2J"}) {
		refused(t, errOf(r.tryAdd(id, line, nil)), "InvalidArgument BAD_REQUEST")
	}
}

func TestByteLimitsFromBothSides(t *testing.T) {
	roomy := start(t)
	roomy.add("m", lineByGroup, manyGroups(100))
	size := roomy.model("m").Bytes
	startOn(t, tempStore(t), Config{Limits: limits.Limits{ModelBytes: size}}).add("m", lineByGroup, manyGroups(100))
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{ModelBytes: size - 1}})
	refused(t, errOf(r.tryAdd("m", lineByGroup, manyGroups(100))), "ResourceExhausted OVER_LIMIT", "limit=model_bytes", fmt.Sprint("given=", size))
	refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "m"}, must(roomy.export("m")))), "ResourceExhausted OVER_LIMIT", "limit=model_bytes")

	r = startOn(t, tempStore(t), Config{Limits: limits.Limits{BatchBytes: 64 << 10}})
	r.add("m", lineByGroup, manyGroups(50))
	refused(t, errOf(r.tryAdd("m", nil, manyGroups(500))), "ResourceExhausted OVER_LIMIT", "limit=batch_bytes")
	// One row for each of some large parts is a small batch that would rewrite much.
	spec := &pb.ModelSpec{Formula: "y ~ c", GroupBy: texts{"g"}}
	for _, group := range names("g", 4) {
		for _, prefix := range (texts{"c", "d"}) {
			r.add("wide", spec, table("y", make(nums, 200), "c", names(prefix, 200), "g", strings.Fields(strings.Repeat(group+" ", 200))))
		}
	}
	touch := func(n int) error {
		return errOf(r.tryAdd("wide", nil, table("y", make(nums, n), "c", names("c", n), "g", names("g", n))))
	}
	equal(t, touch(2), nil)
	refused(t, touch(4), "ResourceExhausted OVER_LIMIT", "limit=batch_bytes")
}

func TestTermsFromBothSides(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Columns: 8}})
	describe := func(terms int) error {
		columns := names("x", terms)
		text := "y ~ (" + strings.Join(columns, " + ") + ") - (" + strings.Join(columns[1:], " + ") + ")"
		return errOf(r.tryAdd(fmt.Sprint("m", terms), &pb.ModelSpec{Formula: text}, nil))
	}
	equal(t, describe(16), nil)
	refused(t, describe(17), "ResourceExhausted OVER_LIMIT", "limit=formula_terms", "allowed=16")
}

func TestSpecBytesFromBothSides(t *testing.T) {
	r := start(t)
	options := func(size int) *pb.Options {
		contrast := &pb.Contrast{Expression: "x", Name: strings.Repeat("n", size/2)}
		o := &pb.Options{Contrasts: []*pb.Contrast{contrast}}
		contrast.Name += strings.Repeat("n", size-proto.Size(o))
		return o
	}
	// A spec is stored with the names and types of its columns, which count too.
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", Options: options(1<<20 - 100)}, firstTwo)
	refused(t, errOf(r.tryAdd("n", &pb.ModelSpec{Formula: "y ~ x", Options: options(1 << 20)}, firstTwo)), "ResourceExhausted OVER_LIMIT", "limit=spec_bytes")
	r.add("plain", line, firstTwo)
	summarize := func(o *pb.Options) error {
		return errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "plain", Options: o}))
	}
	equal(t, summarize(options(1<<20)), nil)
	refused(t, summarize(options(1<<20+1)), "ResourceExhausted OVER_LIMIT", "limit=spec_bytes")
}

func TestSpoolBytesFromBothSides(t *testing.T) {
	skipIfShort(t)
	// Each message's two columns take 8,000 bytes and a little more, and about 80 messages stay in memory.
	r, _ := spilling(t, 1<<20)
	fit := func(messages int) error {
		return errOf(r.fitStream(inPieces(&pb.FitStreamRequest{Spec: &pb.ModelSpec{Formula: "y ~ ns(x, df=3)"}}, sample(1, 500*messages))...))
	}
	equal(t, fit(200), nil)
	refused(t, fit(220), "ResourceExhausted OVER_LIMIT", "limit=spool_bytes", fmt.Sprint("allowed=", 1<<20))
}

func TestTheLongestKeysFitInEitherStore(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{Limits: limits.Limits{KeyBytes: 1024}})
		key := func() (text string) { // which PostgreSQL cannot compress
			for len(text) < 1024 {
				text += rand.Text()
			}
			return text[:1024]
		}
		must(r.feed(&pb.PartialFitRequest{
			ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1", GroupBy: texts{"g"}, PartitionBy: "l"}, BatchId: key(),
			Table: table("y", nums{1}, "g", texts{key()}, "l", texts{key()}),
		}))
		equal(t, r.model("m").Rows, 1)
	})
}

func TestDeletedLevelsMakeRoom(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Levels: 2}})
	spec := &pb.ModelSpec{Formula: "y ~ c", Time: &pb.Time{Column: "t", Step: 1}, Retention: new(1.0)}
	for step, level := range names("campaign", 6) {
		r.add("m", spec, table("y", nums{1}, "c", texts{level}, "t", nums{float64(step)}))
	}
	equal(t, r.summaries("m")[0].Coefficients[1].Name, "c[campaign5]")
}

func TestTheMemoryBudget(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{MemoryBytes: 8 << 20}})
	refused(t, errOf(r.tryAdd("m", lineByGroup, manyGroups(20_000))), "ResourceExhausted OVER_LIMIT", "limit=memory_bytes")

	// Together these need several times the budget, so they take turns.
	var calls errgroup.Group
	for _, id := range names("m", 8) {
		calls.Go(func() error {
			batch := &pb.PartialFitRequest{ModelId: id, Spec: lineByGroup, Table: manyGroups(1000)}
			if _, err := r.feed(batch, batch, batch); err != nil {
				return err
			}
			return errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: manyGroups(200)}))
		})
	}
	equal(t, calls.Wait(), nil)

	ctx, cancel := context.WithCancel(r.ctx)
	_ = must(r.FitStream(ctx)).Send(&pb.FitStreamRequest{Spec: lineByGroup, Table: manyGroups(1000)})
	r.await("the stream to take memory", func() bool { return r.service.catalog.Memory.Used() > 0 })
	cancel()
	r.await("the cancelled stream to give it back", func() bool { return r.service.catalog.Memory.Used() == 0 })
}
