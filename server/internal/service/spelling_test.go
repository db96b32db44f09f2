package service

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

const keep = pb.LevelCase_LEVEL_CASE_KEEP

// keyed makes rows with these values in the column k, all at one time.
func keyed(step float64, values any) *pb.Table {
	t := table("k", values)
	rows := solverTable(t).Len()
	x, y, times := make(nums, rows), make(nums, rows), make(nums, rows)
	for i := range rows {
		x[i], y[i], times[i] = float64(i), float64(1+i*i%5), step
	}
	t.Columns = append(t.Columns, table("x", x, "y", y, "t", times).Columns...)
	return t
}

var (
	steps = &pb.Time{Column: "t", Step: 1}
	// liveKeys use k in each way that a model which takes more rows can.
	liveKeys = map[string]*pb.ModelSpec{
		"level":       {Formula: "y ~ factor(k)"},
		"timed-level": {Formula: "y ~ x:factor(k)", Time: steps},
		"group":       {Formula: "y ~ 1", GroupBy: texts{"k"}},
		"label":       {Formula: "y ~ x | k", PartitionBy: "k"},
		"timed-label": {Formula: "y ~ x", PartitionBy: "k", Time: steps},
		"random":      {Formula: "y ~ (1 | k)"},
	}
	// In each, the second value sent respells the first held.
	respellings = []struct{ held, sent any }{
		{texts{"7", "8"}, texts{"8", "7.0"}},
		{texts{"7.0", "8.0"}, nums{9, 7}},
		{texts{"1.1000000000000001", "2"}, nums{2, 1.1}},
		{texts{"McDonald", "b"}, texts{"b", "mcdonald"}},
		{texts{"north", "south"}, texts{"west", "North"}},
		{[]bool{true, false}, texts{"0", "True"}},
		{texts{"t", "0"}, []bool{false, true}},
		{texts{"2024-02-29", "2024-03-01"}, texts{"2024-03-01", "2024-02-29T00:00:00Z"}},
	}
)

const respelt = "InvalidArgument BAD_VALUE"

func TestASecondSpellingIsRefusedByEveryWrite(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		for use, spec := range liveKeys {
			for i, c := range respellings {
				id, held, sent := fmt.Sprint(use, i), keyed(1, c.held), keyed(2, c.sent)
				r.add(id, spec, held)
				refused(t, errOf(r.tryAdd(id, nil, sent)), respelt, "column=k", "row=1")
				refused(t, errOf(r.feed(&pb.PartialFitRequest{ModelId: id, Table: sent})), respelt, "batch=0", "row=1")
				r.add(id+"other", spec, sent)
				refused(t, errOf(r.merge(id, add, id+"other")), respelt, "column=k")
				refused(t, errOf(r.merge(id+"both", 0, id, id+"other")), respelt, "column=k")
				equal(t, r.model(id).Rows, int64(2))

				feed := &pb.PartialFitRequest{ModelId: id + "fed", Spec: spec, Table: held}
				refused(t, errOf(r.feed(feed, &pb.PartialFitRequest{Table: sent})), respelt, "batch=1", "row=1")
				for _, stored := range (texts{"", id + "streamed"}) {
					_, err := r.fitStream(&pb.FitStreamRequest{ModelId: stored, Spec: spec}, &pb.FitStreamRequest{Table: held}, &pb.FitStreamRequest{Table: sent})
					refused(t, err, respelt, "batch=2", "row=1")
				}
			}
		}
	})
}

func TestASecondSpellingOfAnEffectOrAClusterIsRefused(t *testing.T) {
	r := start(t)
	for _, spec := range []*pb.ModelSpec{
		{Formula: "y ~ x | k"}, {Formula: "y ~ x | t^k"}, {Formula: "y ~ x", ClusterBy: texts{"k"}},
		{Formula: "y ~ x", ClusterBy: texts{"k"}, Loss: pb.Loss_LOSS_POISSON}, {Formula: "y ~ factor(k)", Loss: pb.Loss_LOSS_HUBER},
	} {
		for _, c := range respellings {
			_, err := r.fitStream(&pb.FitStreamRequest{Spec: spec, Table: keyed(1, c.held)}, &pb.FitStreamRequest{Table: keyed(1, c.sent)})
			refused(t, err, respelt, "column=k", "batch=1", "row=1")
		}
	}
}

func TestASecondSpellingInKeptRowsOrJoinedLabelsIsRefusedByTheWrite(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		for use, spec := range map[string]*pb.ModelSpec{
			"effect":  {Formula: "y ~ x | t^k", GroupBy: texts{"g"}},
			"cluster": {Formula: "y ~ factor(x)", ClusterBy: texts{"k"}, Time: steps},
			"random":  {Formula: "y ~ (1 | k)", Loss: poissonLoss},
			"crossed": {Formula: "y ~ (1 | t) + (1 | k)"},
		} {
			for i, c := range respellings {
				if fmt.Sprint(c.held) == "[t 0]" {
					continue // only all of a column's keys can tell whether t is a boolean
				}
				id, held, sent := fmt.Sprint(use, i), inOneGroup(keyed(1, c.held)), inOneGroup(keyed(2, c.sent))
				r.add(id, spec, held)
				must(r.upload(&pb.ImportModelRequest{ModelId: id + "imported"}, must(r.export(id))))
				must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: id + "copied", SourceId: id}))
				r.add(id+"other", spec, sent)
				refused(t, errOf(r.merge(id, add, id+"other")), respelt, "column=k")
				for _, id := range (texts{id, id + "imported", id + "copied"}) {
					refused(t, errOf(r.feed(&pb.PartialFitRequest{ModelId: id, Table: sent})), respelt, "column=k", "batch=0")
					equal(t, r.add(id, nil, held).Rows, 2)
				}
				_, err := r.fitStream(&pb.FitStreamRequest{ModelId: id + "both", Spec: withKeptRows(spec), Table: held}, &pb.FitStreamRequest{Table: sent})
				refused(t, err, respelt, "column=k")
			}
		}
	})
}

func inOneGroup(t *pb.Table) *pb.Table {
	t.Columns = append(t.Columns, table("g", slices.Repeat(texts{"g"}, solverTable(t).Len())).Columns...)
	return t
}

func TestAKeyOfDeletedRowsMayBeSpeltAnew(t *testing.T) {
	r := start(t)
	for i, spec := range []*pb.ModelSpec{{Formula: "y ~ (1 | t) + (1 | k)", Time: steps}, {Formula: "y ~ x | k", Time: steps}} {
		id := fmt.Sprint("m", i)
		r.add(id, spec, keyed(1, texts{"north", "south"}))
		r.add(id, nil, keyed(2, texts{"south", "west"}))
		must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: id, Selector: &pb.PartSelector{EndTime: new(2.0)}}))
		r.add(id, nil, keyed(3, texts{"North", "west"}))
		for _, key := range (texts{"north", "South"}) {
			refused(t, errOf(r.tryAdd(id, nil, keyed(3, texts{key}))), respelt, "column=k")
		}
		r.add(id, &pb.ModelSpec{Formula: spec.Formula, Time: steps, LevelCase: keep}, keyed(3, texts{"South"}))
	}
}

func TestKeysThatOnlyLookAlikeStayApart(t *testing.T) {
	r := start(t)
	for use, spec := range liveKeys {
		r.add(use, spec, keyed(1, texts{"7", "9007199254740992", "1", "a", "1.1"}))
		r.add(use, nil, keyed(2, texts{"007", "9007199254740993", "t", "f"}))

		// Versions are apart once a write says so, and then for good.
		versions, keeping := keyed(3, texts{"1.10", "A"}), proto.CloneOf(spec)
		keeping.LevelCase = keep
		refused(t, errOf(r.tryAdd(use, spec, versions)), respelt, "fields=level_case")
		r.add(use, keeping, versions)
		r.add(use, spec, keyed(4, texts{"1.100"}))
		equal(t, r.model(use).Spec.LevelCase, keep)
		equal(t, r.model(use).Rows, int64(12))
	}
	equal(t, r.summaries("level")[0].Rank, int32(12))
	equal(t, r.model("group").Groups, int64(12))
}

func TestADeletedKeyLeavesNoSpelling(t *testing.T) {
	r := start(t)
	for _, use := range (texts{"timed-level", "timed-label"}) {
		r.add(use, liveKeys[use], keyed(1, texts{"North"}))
		r.add(use, nil, keyed(2, texts{"south"}))
		must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: use, Selector: &pb.PartSelector{EndTime: new(2.0)}}))
		r.add(use, nil, keyed(1, texts{"north"}))
	}
}

func TestTheFormulaAndTheRowsSpellAlike(t *testing.T) {
	r := start(t)
	rows := keyed(1, texts{"8.0", "7.0", "8.0", "7.0"})
	for i, formula := range (texts{`y ~ C(k, ref=7)`, `y ~ i(k, x, ref=7)`, `y ~ factor(k, levels=c("7"))`, `y ~ I(k == "7")`, `y ~ I(k %in% c("7", "9"))`}) {
		spec := &pb.ModelSpec{Formula: formula}
		refused(t, errOf(r.tryAdd("m", spec, rows)), respelt, "column=k", "row=1")
		r.add(fmt.Sprint(i), spec, keyed(1, texts{"6"}))
		refused(t, errOf(r.tryAdd(fmt.Sprint(i), nil, rows)), respelt, "column=k", "row=1")
	}
	skipping := &pb.ModelSpec{Formula: `y ~ I(k == "7")`, OnInvalid: pb.OnInvalid_ON_INVALID_SKIP}
	refused(t, errOf(r.tryAdd("m", skipping, rows)), respelt, "row=1")
	equal(t, r.predict("3", rows).Problems[0].Reason, pb.Reason_REASON_INVALID_VALUE)
	refused(t, errOf(r.tryAdd("m", &pb.ModelSpec{Formula: `y ~ I(k == "t")`}, keyed(1, []bool{false, true}))), respelt, "row=1")
}

// twice has two rows of each of two keys, with the means 2 and 7.
func twice(a, b string) *pb.Table {
	return table("k", texts{a, a, b, b}, "y", nums{1, 3, 6, 8}, "x", nums{1, -1, -1, 1})
}

func TestPredictReadsNumbersAndBooleansHoweverTheyArePrinted(t *testing.T) {
	r := start(t)
	for use, spec := range map[string]*pb.ModelSpec{
		"level": {Formula: "y ~ factor(k)"}, "group": {Formula: "y ~ 1", GroupBy: texts{"k"}},
		"label": {Formula: "y ~ x | k", PartitionBy: "k"}, "effect": {Formula: "y ~ x | k"},
	} {
		for i, c := range []struct {
			held *pb.Table
			sent any
		}{
			{twice("7.0", "8.0"), nums{7, 8}}, {twice("7", "8"), texts{"7.0", "8"}}, {twice("1.1000000000000001", "2"), nums{1.1, 2}},
			{twice("True", "False"), []bool{true, false}}, {twice("t", "f"), []bool{true, false}}, {twice("1", "0"), texts{"t", "FALSE"}},
		} {
			id, rows := fmt.Sprint(use, i), table("k", c.sent, "x", nums{0, 0})
			must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: c.held}))
			values := r.predict(id, rows).Values
			near(t, values[0], 2)
			near(t, values[1], 7)
		}
		must(r.Fit(r.ctx, &pb.FitRequest{ModelId: use, Spec: spec, Table: twice("1.1", "north")}))
		equal(t, len(r.predict(use, table("k", texts{"1.10", "North", "t"}, "x", nums{0, 0, 0})).Problems), 3)
	}
	both := r.predict("group0", table("k", texts{"7", "7.0", "7"}))
	equal(t, both.Values, nums{2, 2, 2})
	equal(t, r.predict("group0", table("k", nums{8})).Values, nums{7})
}

func TestAPriorDoesNotAnswerForAnotherSpelling(t *testing.T) {
	r := start(t)
	cold := &pb.Options{Ridge: new(1.0), ColdStart: new(true)}
	for use, spec := range map[string]*pb.ModelSpec{
		"level": {Formula: "y ~ k", Options: cold}, "group": {Formula: "y ~ x", GroupBy: texts{"k"}, Options: cold},
	} {
		r.add(use, spec, twice("north", "south"))
		equal(t, len(r.predict(use, table("k", texts{"west"}, "x", nums{0})).Problems), 0)
		equal(t, len(r.predict(use, table("k", texts{"North"}, "x", nums{0})).Problems), 1)
	}
}

func TestASelectorThatRespellsAKeyIsRefused(t *testing.T) {
	r := start(t)
	for use, selector := range map[string]*pb.PartSelector{
		"group": {Groups: []*pb.Group{{Values: texts{"7.0"}}}}, "label": {Labels: texts{"8", "7.0"}},
	} {
		r.add(use, liveKeys[use], keyed(1, nums{7, 8}))
		refused(t, errOf(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: use, Selector: selector})), "InvalidArgument BAD_REQUEST")
		refused(t, errOf(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: use, Selector: selector})), "InvalidArgument BAD_REQUEST")
		equal(t, r.model(use).Rows, int64(2))
	}
	asked := &pb.SummarizeRequest{ModelId: "group", Groups: []*pb.Group{{Values: texts{"7.0"}}}}
	refused(t, errOf(r.Summarize(r.ctx, asked)), "InvalidArgument BAD_REQUEST")
	// Rows without a label have the empty one, which is no spelling.
	r.add("label", liveKeys["label"], keyed(1, texts{""}))
	equal(t, len(must(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: "label", Selector: &pb.PartSelector{Labels: texts{""}}})).Parts), 1)
}

// Among many keys, a new one's spellings are sought and not listed.
func TestASecondSpellingAmongManyKeys(t *testing.T) {
	var held texts
	for i := range 200 {
		held = append(held, fmt.Sprint(i), fmt.Sprintf("Store %x", i))
	}
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		for _, use := range (texts{"group", "label", "timed-label"}) {
			r.add(use, liveKeys[use], keyed(0, held[:100]))
			r.add(use, nil, keyed(1, held[100:]))
			for _, key := range (texts{"17.0", "170.0", "store a7", "Store A", "true"}) {
				refused(t, errOf(r.tryAdd(use, nil, keyed(2, texts{key}))), respelt, "row=0")
			}
			r.add(use, nil, keyed(2, texts{"17", "017", "17.5", "Store A7a", "f"}))
		}
	})
}

// A model from before the rule may hold both, and a copy of it is as whole.
func TestSpellingsThatAModelHoldsAreTaken(t *testing.T) {
	r := start(t)
	rows := keyed(1, texts{"a", "A", "7", "7.0"})
	for use, spec := range liveKeys {
		keeping := proto.CloneOf(spec)
		keeping.LevelCase = keep
		r.add(use, keeping, rows)
		must(0, r.service.catalog.Store.Update(r.ctx, []string{use}, func(tx *store.Tx) error {
			m, stored := must(tx.Model(use)), &pb.Model{}
			must(0, proto.Unmarshal(m.Definition, stored))
			stored.Spec.LevelCase = pb.LevelCase_LEVEL_CASE_UNSPECIFIED
			m.Definition, m.Revision = must(proto.Marshal(stored)), store.NewStamp()
			return tx.PutModel(m)
		}))
		r.add(use, nil, rows)
		must(r.upload(&pb.ImportModelRequest{ModelId: use + "copy"}, must(r.export(use))))
		equal(t, r.model(use+"copy").Rows, int64(8))
		refused(t, errOf(r.tryAdd(use, nil, keyed(1, texts{"7.00"}))), respelt)
	}
}

func TestARowOverALimitIsNamed(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Levels: 3, KeyBytes: 8}})
	for _, use := range (texts{"level", "timed-level"}) {
		four := keyed(1, texts{"a", "b", "a", "c", "b", "d", "d"})
		refused(t, errOf(r.tryAdd(use, liveKeys[use], four)), "ResourceExhausted OVER_LIMIT", "limit=levels", "row=5")
		r.add(use, liveKeys[use], keyed(0, texts{"d", "b"}))
		refused(t, errOf(r.feed(&pb.PartialFitRequest{ModelId: use, Table: cut(four, 0, 5)})), "ResourceExhausted OVER_LIMIT", "batch=0", "row=3")
	}
	for _, use := range (texts{"group", "label"}) {
		long := keyed(1, texts{"a", "12345678", "123456789", "1234567890"})
		_, err := r.fitStream(&pb.FitStreamRequest{ModelId: use, Spec: liveKeys[use], Table: cut(long, 0, 2)}, &pb.FitStreamRequest{Table: long})
		refused(t, err, "ResourceExhausted OVER_LIMIT", "limit=key_bytes", "batch=1", "row=2")
	}
}
