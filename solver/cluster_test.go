package solver_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func fitOn(t *testing.T, c *Cluster, spec solver.Spec, o solver.Options) (*solver.Summary, error) {
	t.Helper()
	spec, err := c.Resolve(t.Context(), spec)
	if err != nil {
		return nil, err
	}
	d := Must(design.New(spec, c.Partitions[len(c.Partitions)-1]))
	parts, records, err := c.Sum(t.Context(), d, o)
	if err != nil {
		return nil, err
	}
	return Must(infer.Solve(t.Context(), d, parts, records[""], o)).Summary(), nil
}

// wantAlike compares every exported number and name in two values, but the iterations and the notes.
func wantAlike(t *testing.T, path string, got, want reflect.Value) {
	t.Helper()
	switch got.Kind() {
	case reflect.Float64:
		if a, b := got.Float(), want.Float(); math.IsNaN(a) != math.IsNaN(b) || math.Abs(a-b) > 1e-6*math.Abs(b)+1e-9 {
			t.Errorf("%s is %v, want %v", path, a, b)
		}
	case reflect.Struct:
		for field := range got.Type().Fields() {
			if field.IsExported() && field.Name != "Iterations" && field.Name != "Message" {
				wantAlike(t, path+"."+field.Name, got.FieldByIndex(field.Index), want.FieldByIndex(field.Index))
			}
		}
	case reflect.Slice:
		if got.Len() != want.Len() {
			t.Fatalf("%s is %v, want %v", path, got, want)
		}
		for i := range got.Len() {
			wantAlike(t, fmt.Sprintf("%s[%d]", path, i), got.Index(i), want.Index(i))
		}
	case reflect.Pointer:
		if got.IsNil() != want.IsNil() {
			t.Fatalf("%s is %v, want %v", path, got, want)
		}
		if !got.IsNil() {
			wantAlike(t, path, got.Elem(), want.Elem())
		}
	default:
		if !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}

// TestGrid has the losses, weights, effects, covariances and penalties. These are the features that it lacks.
func TestAClusterFitsAsOneMachineDoes(t *testing.T) {
	table := gridTable()
	n, event, g := RowCount(table), Column(table, "event").Numbers, Column(table, "g").Strings
	firm, shift, count := Column(table, "firm").Strings, Column(table, "shift").Strings, Column(table, "count").Numbers
	table = append(table,
		Texts("answer", Generate(n, func(i int) string { return []string{"no", "yes"}[int(event[i])] })...),
		Numbers("rare", Generate(n, func(i int) float64 { return event[i] * float64(min(g[i][0]-'a', 1)) })...),
		Numbers("dummy", Generate(n, func(i int) float64 { return float64(min(i%40, 1)) })...),
		Numbers("sparse", Generate(n, func(i int) float64 {
			return count[i] * float64(min(i%40, 1)) * float64(min(firm[i][0]-'a'+shift[i][0]-'a', 1)) * float64(min('g'-firm[i][0], 1))
		})...),
	)
	logistic, poisson := multipass.Logistic{}, multipass.Poisson{}
	for _, c := range []struct {
		spec solver.Spec
		o    solver.Options
	}{
		{spec: solver.Spec{Formula: "y ~ ns(log(z), df=3) + bs(scale(x)^2, df=4) + I(center(v)^2)"}},
		{spec: solver.Spec{Formula: "y ~ ns(x, df=4, Boundary.knots=c(-1, 1))", Weights: "frequency", FrequencyWeights: true}},
		{spec: solver.Spec{Formula: "y ~ s(x) + s(log(z), k=5) + (1 | firm)"}},
		{spec: solver.Spec{Formula: "y ~ x + (x | firm) + (1 | team)", PartitionBy: "region"}},
		{spec: solver.Spec{Formula: "count ~ s(x, k=5) + (1 + v | firm) + (1 | shift:team)", Loss: poisson}},
		{spec: solver.Spec{Formula: "orders ~ x + (1 | firm)", Loss: multipass.NegativeBinomial{}}},
		{solver.Spec{Formula: "answer ~ x * g + dummy", Loss: logistic}, solver.Options{MarginalEffects: true, Anova: true}},
		{solver.Spec{Formula: "y ~ poly(x, 2) * g | firm"}, solver.Options{MarginalEffects: true, Covariance: solver.HC3}},
		{spec: solver.Spec{Formula: "y ~ x | team^firm^g + shift"}}, // with singletons
		{solver.Spec{Formula: "rare ~ x + g", Loss: logistic}, solver.Options{Covariance: solver.HC1}},
		{spec: solver.Spec{Formula: "sparse ~ x + dummy | firm + shift", Loss: poisson, ClusterBy: []string{"team", "day"}}},
		{solver.Spec{Formula: "y ~ z | shift | x ~ v + o", ClusterBy: []string{"firm"}}, solver.Options{}},
		{solver.Spec{Formula: "y ~ poly(z, 2) | x ~ v + o"}, solver.Options{Covariance: solver.HC1}},
		{solver.Spec{Formula: "event ~ x + z", Loss: logistic, PartitionBy: "shift"}, solver.Options{LassoCV: true}},
		{solver.Spec{Formula: "y ~ x + z | shift + team", PartitionBy: "firm"}, solver.Options{CrossValidate: true}},
		{solver.Spec{Formula: "y ~ x + z", Loss: multipass.Huber{}, PartitionBy: "shift"}, solver.Options{CrossValidate: true}},
	} {
		t.Run(c.spec.Formula, func(t *testing.T) {
			got, err := fitOn(t, &Cluster{Partitions: Cut(table, 0, 1, 100)}, c.spec, c.o)
			if err != nil {
				t.Fatal(err)
			}
			wantAlike(t, "Summary", reflect.ValueOf(got), reflect.ValueOf(Fitted(t, c.spec, table, c.o).Summary()))
		})
	}
}

func TestTrafficDoesNotGrowWithTheRows(t *testing.T) {
	spec := solver.Spec{Formula: "p ~ x + z + g | firm", Loss: multipass.Logistic{}, ClusterBy: []string{"day"}}
	var bytesARound []int
	for _, n := range []int{2000, 8000} {
		c := &Cluster{Partitions: Cut(LossPanel(1, n), n/2)}
		Must(fitOn(t, c, spec, solver.Options{}))
		bytesARound = append(bytesARound, c.Bytes/c.Rounds)
	}
	if bytesARound[1] > bytesARound[0]*6/5 {
		t.Errorf("with four times the rows a round took %d bytes, after %d", bytesARound[1], bytesARound[0])
	}
}

// The knots then take histograms, and the fit starts from a sample.
func TestAClusterFitsManyRows(t *testing.T) {
	SkipIfShort(t)
	const n = 70_000
	spec, table := solver.Spec{Formula: "p ~ ns(x, df=3) + g", Loss: multipass.Probit{}}, LossPanel(1, n)
	c := &Cluster{Partitions: Cut(table, n/3)}
	got := Must(fitOn(t, c, spec, solver.Options{}))
	wantAlike(t, "Summary", reflect.ValueOf(got), reflect.ValueOf(Fitted(t, spec, table, solver.Options{}).Summary()))
	if c.Bytes > 8*n {
		t.Errorf("it took %d bytes, which is more than one column has", c.Bytes)
	}
}

func TestGroupsShareTheirRounds(t *testing.T) {
	table := LossPanel(2, 2000)
	c := &Cluster{Partitions: Cut(table, 700)}
	d := Must(design.New(solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}, GroupBy: []string{"firm", "g"}}, table))
	if _, records, err := c.Sum(t.Context(), d, solver.Options{}); err != nil || len(records) != 15 || c.Rounds > 12 {
		t.Errorf("%d groups took %d rounds: %v", len(records), c.Rounds, err)
	}
}

func TestAClusterRefusesByName(t *testing.T) {
	table := LossPanel(3, 60)
	spelt := slices.Concat(slices.Repeat([]string{"Oslo"}, 30), slices.Repeat([]string{"oslo "}, 30))
	table = append(table, Texts("city", spelt...), Texts("three", slices.Concat(Column(table, "g").Strings[:30], slices.Repeat([]string{"a"}, 30))...))
	for mention, c := range map[string]struct {
		spec solver.Spec
		o    solver.Options
		kind solver.ErrorKind
	}{
		"Spark cannot be combined with the quantile": {solver.Spec{Formula: "y ~ x", Loss: multipass.Quantile{}}, solver.Options{}, solver.BadOptions},
		"name that as partition_by":                  {solver.Spec{Formula: "y ~ x"}, solver.Options{LassoCV: true}, solver.BadOptions},
		`"oslo "`:                                    {solver.Spec{Formula: "y ~ x | city"}, solver.Options{}, solver.BadValue},
		"must have two levels":                       {solver.Spec{Formula: "three ~ x", Loss: multipass.Logistic{}}, solver.Options{}, solver.BadValue},
		"no row has one":                             {solver.Spec{Formula: "y ~ ns(log(-z), df=2)"}, solver.Options{}, solver.BadTable},
	} {
		_, err := fitOn(t, &Cluster{Partitions: Cut(table, 30)}, c.spec, c.o)
		WantError(t, err, c.kind, mention)
	}
}
