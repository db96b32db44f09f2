package service

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func withKeptRows(spec *pb.ModelSpec) *pb.ModelSpec {
	spec = proto.CloneOf(spec)
	spec.KeepRows = true
	return spec
}

// An event has responses for every loss. Its x takes few values, so that rows repeat, and its u many.
type event struct {
	x, u, w, t       float64
	bought, count, y float64
	c, g, l, answer  string
}

func events(random *rand.Rand, n int) []event {
	all := make([]event, n)
	for i := range all {
		e, level, label := &all[i], random.IntN(3), random.IntN(4)
		e.x, e.u, e.w, e.t = 2000+float64(random.IntN(3)), random.NormFloat64(), float64(random.IntN(4)), 6*random.Float64()
		e.c, e.g, e.l, e.answer = fmt.Sprint("c", level), fmt.Sprint("g", random.IntN(2)), fmt.Sprint("l", label), "no"
		eta := 0.4*(e.x-2001) + 0.3*float64(level) - 0.2*float64(label)
		if random.Float64() < 1/(1+math.Exp(-eta)) {
			e.bought, e.answer = 1, "yes"
		}
		e.count, e.y = math.Floor(math.Exp(eta)*random.ExpFloat64()), eta+e.u+random.NormFloat64()
		if random.IntN(40) == 0 {
			e.x = math.NaN()
		}
	}
	return all
}

func eventTable(all []event) *pb.Table {
	number := func(get func(event) float64) nums { return convertAll(all, get) }
	text := func(get func(event) string) texts { return convertAll(all, get) }
	return table(
		"x", number(func(e event) float64 { return e.x }), "u", number(func(e event) float64 { return e.u }),
		"w", number(func(e event) float64 { return e.w }), "t", number(func(e event) float64 { return e.t }),
		"bought", number(func(e event) float64 { return e.bought }), "count", number(func(e event) float64 { return e.count }),
		"y", number(func(e event) float64 { return e.y }), "c", text(func(e event) string { return e.c }),
		"g", text(func(e event) string { return e.g }), "l", text(func(e event) string { return e.l }),
		"answer", text(func(e event) string { return e.answer }),
	)
}

// difference names the first field in which two answers differ by more than an iteration leaves.
func difference(got, want protoreflect.Message) string {
	fields := want.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		if slices.Contains(texts{"iterations", "partitions", "uid", "version"}, string(f.Name())) {
			continue
		}
		a, b := got.Get(f), want.Get(f)
		switch {
		case f.IsList() && a.List().Len() != b.List().Len(), f.HasPresence() && got.Has(f) != want.Has(f), f.IsMap() && !a.Equal(b):
			return fmt.Sprintf("%s is there in one and not in the other, or not as often", f.Name())
		case f.IsList():
			for j := range b.List().Len() {
				if problem := valueDifference(f, a.List().Get(j), b.List().Get(j)); problem != "" {
					return fmt.Sprintf("%s[%d] %s", f.Name(), j, problem)
				}
			}
		case !f.IsMap():
			if problem := valueDifference(f, a, b); problem != "" {
				return fmt.Sprintf("%s %s", f.Name(), problem)
			}
		}
	}
	return ""
}

func valueDifference(f protoreflect.FieldDescriptor, got, want protoreflect.Value) string {
	switch {
	case f.Kind() == protoreflect.MessageKind:
		return difference(got.Message(), want.Message())
	case got.Equal(want):
	case f.Name() == "formula" && strings.Contains(want.String(), "center="): // its constants are rounded as the batches fall
	case f.Kind() != protoreflect.DoubleKind || !(math.Abs(got.Float()-want.Float()) <= 1e-6*math.Abs(want.Float())+1e-8):
		return fmt.Sprintf("is %v, not %v", got, want)
	}
	return ""
}

func sameAnswers[M proto.Message](t testing.TB, got, want []M) {
	t.Helper()
	equal(t, len(got), len(want))
	for i := range want {
		if problem := difference(got[i].ProtoReflect(), want[i].ProtoReflect()); problem != "" {
			t.Fatalf("answer %d: %s\ngot  %.1500v\nwant %.1500v", i, problem, got[i], want[i])
		}
	}
}

const (
	logisticLoss = pb.Loss_LOSS_LOGISTIC
	poissonLoss  = pb.Loss_LOSS_POISSON
	huberLoss    = pb.Loss_LOSS_HUBER
	quantileLoss = pb.Loss_LOSS_QUANTILE
)

func withCovariance(c pb.Covariance) *pb.Options { return &pb.Options{Covariance: c} }

var byStep = &pb.Time{Column: "t", Step: 1}

// needingRows are specs whose fits sums cannot follow. Those without y or u have rows that repeat.
var needingRows = map[string]*pb.ModelSpec{
	"logistic":           {Formula: "bought ~ x * c", Loss: logisticLoss, Options: &pb.Options{Anova: new(true)}},
	"logistic HC3":       {Formula: "bought ~ poly(x, 2) + c", Loss: logisticLoss, Options: withCovariance(pb.Covariance_COVARIANCE_HC3)},
	"logistic effects":   {Formula: "bought ~ x | c + l", Loss: logisticLoss, ClusterBy: texts{"l"}},
	"logistic lasso":     {Formula: "bought ~ x + c + u", Loss: logisticLoss, Options: &pb.Options{Lasso: new(0.01), Standardize: new(true)}},
	"logistic folds":     {Formula: "bought ~ x + c", Loss: logisticLoss, Options: &pb.Options{CrossValidate: new(true), Folds: new(int32(3))}},
	"logistic by label":  {Formula: "bought ~ x + c", Loss: logisticLoss, PartitionBy: "l", Options: &pb.Options{CrossValidate: new(true)}},
	"text response":      {Formula: "answer ~ x + c", Loss: logisticLoss, GroupBy: texts{"g"}},
	"factor response":    {Formula: "factor(bought) ~ x", Loss: logisticLoss},
	"trials":             {Formula: "cbind(count, w) ~ x + c", Loss: logisticLoss},
	"separated":          {Formula: `I(bought * (c != "c2")) ~ x + c`, Loss: logisticLoss},
	"poisson weights":    {Formula: "count ~ x + c + offset(log(x / 2000))", Loss: poissonLoss, Weights: "w", Options: withCovariance(pb.Covariance_COVARIANCE_HC1)},
	"poisson frequency":  {Formula: "count ~ center(x) | l", Loss: poissonLoss, Weights: "w", WeightKind: pb.WeightKind_WEIGHT_KIND_FREQUENCY},
	"poisson decay":      {Formula: "count ~ x + c", Loss: poissonLoss, Time: byStep, Options: &pb.Options{HalfLife: new(2.0), Window: new(4.0)}},
	"Newey-West":         {Formula: "count ~ x", Loss: poissonLoss, Time: byStep, Options: withCovariance(pb.Covariance_COVARIANCE_NEWEY_WEST)},
	"probit":             {Formula: "answer ~ x + u + c", Loss: pb.Loss_LOSS_PROBIT, Options: withCovariance(pb.Covariance_COVARIANCE_HC3)},
	"quasi-Poisson":      {Formula: "count ~ x + c", Loss: pb.Loss_LOSS_QUASIPOISSON, Time: byStep, Options: &pb.Options{HalfLife: new(2.0)}},
	"theta":              {Formula: "count ~ x + c", Loss: pb.Loss_LOSS_NEGATIVE_BINOMIAL, Weights: "w", GroupBy: texts{"g"}},
	"theta of effects":   {Formula: "count ~ x | c + l", Loss: pb.Loss_LOSS_NEGATIVE_BINOMIAL},
	"theta of folds":     {Formula: "count ~ x + c", Loss: pb.Loss_LOSS_NEGATIVE_BINOMIAL, Options: &pb.Options{LassoCv: new(true), Folds: new(int32(3))}},
	"theta at its limit": {Formula: "bought ~ x + c", Loss: pb.Loss_LOSS_NEGATIVE_BINOMIAL},
	"gamma":              {Formula: "I(count + 0.5) ~ x | c", Loss: pb.Loss_LOSS_GAMMA, ClusterBy: texts{"l"}},
	"Tweedie":            {Formula: "count ~ x + u + c", Loss: pb.Loss_LOSS_TWEEDIE, TweediePower: new(1.3), Weights: "w", Options: &pb.Options{Anova: new(true)}},
	"huber":              {Formula: "y ~ x + u + c", Loss: huberLoss, GroupBy: texts{"g"}},
	"huber repeats":      {Formula: "I(count + x / 3 + bought / 7) ~ c", Loss: huberLoss, Options: withCovariance(pb.Covariance_COVARIANCE_HC1)},
	"quantile":           {Formula: "y ~ x + u", Loss: quantileLoss, Quantile: new(0.9)},
	"quantile repeats":   {Formula: "I(count + x / 3 + bought / 7) ~ 1", Loss: quantileLoss, Quantile: new(0.77)},
	"HC2":                {Formula: "count ~ x + c", Weights: "w", Options: withCovariance(pb.Covariance_COVARIANCE_HC2)},
	"HC3 of labels":      {Formula: "count ~ x | l", PartitionBy: "l", Options: withCovariance(pb.Covariance_COVARIANCE_HC3)},
	"two effects":        {Formula: "count ~ x | c + l", ClusterBy: texts{"l", "g"}},
	"decayed effects":    {Formula: "count ~ x | c", Time: byStep, Options: &pb.Options{HalfLife: new(3.0)}},
	"instruments":        {Formula: "count ~ 1 | c + l | bought ~ x", Options: withCovariance(pb.Covariance_COVARIANCE_HC1)},
	"lasso_cv":           {Formula: "count ~ x + c + l", Options: &pb.Options{LassoCv: new(true), Folds: new(int32(4))}},
	"knots":              {Formula: "y ~ bs(u, df=5) + x", Weights: "w", GroupBy: texts{"g"}, Time: byStep, Options: &pb.Options{Window: new(4.0)}},
	"logistic knots":     {Formula: "bought ~ ns(u, df=3) + x", Loss: logisticLoss},
	"random logistic":    {Formula: "bought ~ x + (1 | l)", Loss: logisticLoss},
	"random crossed":     {Formula: "count ~ u + (1 | l) + (1 | c)", Loss: poissonLoss, GroupBy: texts{"g"}, Weights: "w"},
	"random partitioned": {Formula: "y ~ u + (1 | l)", PartitionBy: "g"},
	"smooth":             {Formula: "y ~ s(u) + x", Time: byStep, Options: &pb.Options{Window: new(4.0)}},
	"smooth and random":  {Formula: "I(y^2) ~ s(u, k=6) + (1 | l)"},
	"smooth and effect":  {Formula: "I(y^2) ~ s(u) | l"},
	"logistic smooth":    {Formula: "I(y^2 > 1) ~ s(u) + (1 | c)", Loss: logisticLoss},
	"scale inside":       {Formula: "y ~ I(scale(u)^2) + I(center(x) > 0)"},
}

func TestEveryModelTakesItsRowsInBatches(t *testing.T) {
	skipIfShort(t)
	r := start(t)
	for i, name := range slices.Sorted(maps.Keys(needingRows)) {
		t.Run(name, func(t *testing.T) {
			spec, id := needingRows[name], fmt.Sprint("m", i)
			all := events(rand.New(rand.NewPCG(1, uint64(i))), 900)
			from := 0
			for _, to := range []int{1, 3, 500, 501, 540, 900} {
				must(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: spec, Table: eventTable(all[from:to])}))
				from = to
				got := r.summaries(id) // a fit of too few rows must fail no call, and mislead no later one
				if to >= 500 {
					sameAnswers(t, got, r.offline(spec, eventTable(all[:to])))
				}
			}
			r.consistent(id)
			r.create("frozen"+id, spec, eventTable(all))
			equal(t, []bool{r.model(id).Spec.KeepRows, r.model(id).Frozen}, []bool{true, false})

			light := must(download(must(r.ExportModel(r.ctx, &pb.ExportModelRequest{ModelId: id, OmitRows: true}))))
			imported := must(r.upload(&pb.ImportModelRequest{ModelId: "light" + id}, light)).Model
			equal(t, []bool{imported.Spec.KeepRows, imported.Frozen}, []bool{false, r.model("frozen" + id).Frozen})
			must(r.upload(&pb.ImportModelRequest{ModelId: "whole" + id}, must(r.export(id))))
			rows := eventTable(all[:50])
			for _, other := range (texts{id, "light" + id, "whole" + id}) {
				sameAnswers(t, r.summaries(other), r.summaries("frozen"+id))
				sameAnswers(t, []*pb.PredictResponse{r.predict(other, rows)}, []*pb.PredictResponse{r.predict("frozen"+id, rows)})
				r.consistent(other)
			}
		})
	}
}

// Each answer of a model that goes through anything is that of one fit of a plain list of its rows.
func TestKeptRowsAreAPlainList(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		for seed, spec := range []*pb.ModelSpec{
			{Formula: "bought ~ x + c", Loss: logisticLoss},
			{Formula: "count ~ u | c", Loss: poissonLoss, Options: &pb.Options{HalfLife: new(4.0)}},
			{Formula: "y ~ ns(u, df=3) + x", Options: withCovariance(pb.Covariance_COVARIANCE_HC1)},
			{Formula: "y ~ u", Loss: huberLoss, Options: &pb.Options{Window: new(5.0)}},
			{Formula: "bought ~ x + (1 | l) + (1 | c)", Loss: logisticLoss},
			{Formula: "I(y^2) ~ s(u, k=5) + (1 | l)"},
		} {
			spec.GroupBy, spec.PartitionBy, spec.Time, spec.KeepRows = texts{"g"}, "l", byStep, true
			t.Run(spec.Formula, func(t *testing.T) { // whose end closes its replicas' connections
				l := &listed{t: t, location: location, spec: spec, id: fmt.Sprint("m", seed), random: rand.New(rand.NewPCG(2, uint64(seed)))}
				l.run(40)
			})
		}
	})
}

// listed is a model on two replicas, and the rows that it should hold.
type listed struct {
	t        *testing.T
	location string
	spec     *pb.ModelSpec
	id       string
	random   *rand.Rand

	replicas    [2]*rig
	rows, saved []event
	shards      int
}

func (l *listed) replica() *rig { return l.replicas[l.random.IntN(2)] }

func (l *listed) run(steps int) {
	l.replicas = [2]*rig{startOn(l.t, l.location, Config{}), startOn(l.t, l.location, Config{})}
	l.add(500)
	l.save()
	changes := []func(){
		func() { l.add(1 + l.random.IntN(5)) }, func() { l.add(1 + l.random.IntN(5)) }, func() { l.add(200) },
		l.correct, l.delete, l.merge, l.save, l.rollBack, l.restart,
	}
	for range steps {
		changes[l.random.IntN(len(changes))]()
		if len(l.rows) < 400 {
			l.add(400)
		}
		sameAnswers(l.t, l.replica().summaries(l.id), l.replica().offline(l.spec, eventTable(l.rows)))
		l.replica().consistent(l.id)
	}
}

func (l *listed) add(n int) {
	more := events(l.random, n)
	batch := &pb.PartialFitRequest{ModelId: l.id, Spec: l.spec, BatchId: fmt.Sprint(l.random.Uint64()), Table: eventTable(more)}
	must(l.replica().feed(batch))
	equal(l.t, must(l.replica().feed(batch))[0].Duplicate, true)
	l.rows = append(l.rows, more...)
}

func (l *listed) correct() {
	better := events(l.random, 6)
	must(l.replica().Fit(l.t.Context(), &pb.FitRequest{ModelId: l.id, IfExists: replaceParts, Table: eventTable(better)}))
	l.rows = append(slices.DeleteFunc(l.rows, func(old event) bool {
		return slices.ContainsFunc(better, func(e event) bool { return e.g == old.g && e.l == old.l && int(e.t) == int(old.t) })
	}), better...)
}

func (l *listed) delete() {
	like := events(l.random, 1)[0]
	selector, gone := &pb.PartSelector{Labels: texts{like.l}}, func(e event) bool { return e.l == like.l }
	if step := math.Floor(like.t); like.bought == 1 {
		selector, gone = &pb.PartSelector{StartTime: &step, EndTime: new(step + 1)}, func(e event) bool { return math.Floor(e.t) == step }
	}
	must(l.replica().DeleteParts(l.t.Context(), &pb.DeletePartsRequest{ModelId: l.id, Selector: selector}))
	l.rows = slices.DeleteFunc(l.rows, gone)
}

func (l *listed) merge() {
	l.shards++
	more, shard := events(l.random, 100), fmt.Sprint(l.id, "-", l.shards)
	l.replica().create(shard, l.spec, eventTable(more))
	must(0, l.replicas[0].service.CatchUp(l.t.Context())) // so that the shard may bring Records
	must(l.replica().merge(l.id, add, shard))
	l.rows = append(l.rows, more...)
}

func (l *listed) save() {
	must(l.replica().CopyModel(l.t.Context(), &pb.CopyModelRequest{ModelId: l.id + "-saved", SourceId: l.id, IfExists: replace}))
	l.saved = slices.Clone(l.rows)
}

func (l *listed) rollBack() {
	must(l.replica().CopyModel(l.t.Context(), &pb.CopyModelRequest{ModelId: l.id, SourceId: l.id + "-saved", IfExists: replace}))
	l.rows = slices.Clone(l.saved)
}

func (l *listed) restart() {
	i := l.random.IntN(2)
	l.replicas[i].service.Close()
	l.replicas[i] = startOn(l.t, l.location, Config{})
}
