package service

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

var sqlDraws = flag.Int("sql-draws", 40, "how many formulas to draw for each database")

func (r *rig) sqlPieces(request *pb.ExportSqlRequest) (pieces texts, err error) {
	for stream := must(r.ExportSql(r.ctx, request)); ; {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return pieces, nil
		} else if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece.Sql)
	}
}

// agree checks that the model "m" gives the same for some rows in a database as it does in Predict, and returns that.
func (r *rig) agree(t *testing.T, e *engine, options *pb.Options, rows *pb.Table) nums {
	t.Helper()
	want := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: rows, Options: options})).Values
	text := strings.Join(must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Options: options, Dialect: e.dialect, Table: "shop.s1"})), "")
	got, err := e.run(e.create("shop.s1", rows), "SELECT prediction FROM ("+text+`) AS scored ORDER BY "row"`)
	if err != nil || len(got) != len(want) {
		t.Errorf("%s: %d rows, %v", r.model("m").Spec.Formula, len(got), err)
		return want
	}
	for i := range want {
		if math.IsNaN(got[i]) != math.IsNaN(want[i]) || math.Abs(got[i]-want[i]) > 1e-9*max(math.Abs(want[i]), 1e-3) {
			values := convertAll(rows.Columns, func(c *pb.Column) string { return c.Name + "=" + openSQLite(t).literal(c, i) })
			t.Errorf("%.500v under %v: got %v, want %v in row %d: %.500s", r.model("m").Spec, options, got[i], want[i], i, fmt.Sprint(values))
			break
		}
	}
	return want
}

func (r *rig) tryReplace(spec *pb.ModelSpec, rows *pb.Table) error {
	return errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows, IfExists: pb.IfExists_IF_EXISTS_REPLACE}))
}

func (r *rig) replace(spec *pb.ModelSpec, rows *pb.Table) { must(0, r.tryReplace(spec, rows)) }

func answered(values nums) int { return len(slices.DeleteFunc(slices.Clone(values), math.IsNaN)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func draw[T any](n int, next func(row int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next(i)
	}
	return values
}

// shopRows has columns of every type. If they are odd, some of their values are missing, unseen or extreme.
func shopRows(seed uint64, n int, odd bool) *pb.Table {
	random := rand.New(rand.NewPCG(seed, 2))
	strange := func() bool { return odd && random.IntN(12) == 0 }
	numbers := func(usual func() float64) nums {
		return draw(n, func(int) float64 {
			if strange() {
				return pick(random, 0, -1, 1, 2.5, -7, 30, 3e-308, 1e-200, 1e-9, 1e200, -1.7e308, math.NaN(), math.Inf(1), math.Inf(-1))
			}
			return usual()
		})
	}
	words := func(unusual texts, usual ...string) texts {
		return draw(n, func(int) string {
			if strange() {
				return pick(random, append(unusual, "", "new")...)
			}
			return pick(random, usual...)
		})
	}
	times := func() nums {
		return draw(n, func(int) float64 {
			if strange() { // around changes of the clocks in Paris, and far off
				return pick(random, 1711846800, 1729990800, 951782400, -2208988800, 4107542400.0) + 1800*float64(random.IntN(9)-4)
			}
			return 1.7e9 + float64(random.IntN(3*4*365*86400))/4
		})
	}
	x, z := numbers(func() float64 { return 0.5 + 4*random.Float64() }), numbers(random.NormFloat64)
	shop := words(texts{"S1", "s2."}, draw(20, func(i int) string { return fmt.Sprint("s", i) })...)
	kind := words(texts{"Red", "blue "}, "red", "blue", "écru")
	eta := func(i int) float64 { return x[i]/4 + z[i]/2 + float64(len(shop[i])+len(kind[i]))/4 - 2 }
	t := table("x", x, "z", z, "shop", shop, "kind", kind, "region", words(texts{"North"}, "north", "south"),
		"dna", words(texts{"A", "ACXA", "AAAA"}, "ACCA", "CAAAC", "CCCA", "AC", "CACAA", "AACCC"), "size", words(nil, "low", "mid", "high"),
		"flag", draw(n, func(int) bool { return random.IntN(2) == 0 }), "at", times(), "wall", times(),
		"half", draw(n, func(int) float64 { return float64(random.IntN(4)) / 2 }),
		"day", draw(n, func(int) string { return fmt.Sprint("2024-02-2", 6+random.IntN(4)) }),
		"y", draw(n, func(i int) float64 { return math.Exp(eta(i) + random.NormFloat64()/3) }),
		"count", draw(n, func(i int) float64 { return math.Floor(math.Exp(eta(i)+1) * random.ExpFloat64()) }),
		"sold", draw(n, func(i int) bool { return eta(i)+2*random.NormFloat64() > 0 }))
	t.Columns = append(t.Columns, &pb.Column{Name: "n", Integers: draw(n, func(int) int64 {
		if strange() {
			return pick[int64](random, 0, -3, 9, 40)
		}
		return 1 + random.Int64N(5)
	})})
	for _, c := range t.Columns {
		if c.WallClock = c.Name == "wall"; c.WallClock || c.Name == "at" || c.Name == "day" {
			c.Type = pb.InputType_INPUT_TYPE_DATETIME
		}
		for row := range uint32(n) {
			if odd && random.IntN(40) == 0 {
				c.Missing = append(c.Missing, row)
			}
		}
	}
	return t
}

var (
	sqlNumbers = texts{
		"x", "z", "n", "flag", "log(x)", "log2(n)", "log10(x)", "log1p(x)", "exp(z)", "sqrt(x)", "abs(z)", "sin(x)", "cos(n)", "asinh(z)",
		"floor(x)", "ceiling(z)", "round(half)", "round(x, 1)", "round(n * 5, -1)", "pmin(x, 2, n)", "pmax(z, 0)", "as.numeric(flag)",
		"I(n/2)", "I(z/x)", "I(1/(1/x))", "I(x * z - n + pi)", "I(x^z)", "I(z^3)", "I(-z^2)", "I(z^-1)", "I(x %% 0.3)", "I(z %% -n)", "I(n %/% 2)", "I(z %/% x)",
		"I(x > 2 & z < 0)", "I(!flag | n == 3)", `I(kind == "red")`, `I(kind < "c")`, `I(kind != region | z > 0)`, `I(size >= "mid")`, `I(flag == "true")`,
		`I(shop %in% c("s1", "s2", "s3"))`, "I(n %in% c(1, 4))", `I(at >= "2024-03-01")`, `I((at - wall)/1e7)`, "ifelse(z > 0, log(z), x)", "ifelse(flag, x, 0)",
		"scale(x)", "center(z)", "scale(n, 2, 3)", "I(scale(x, 2, 1)^2)", "year(at)", "month(wall)", "weekday(day)", "hour(wall)", `hour(at, tz="America/New_York")`,
	}
	sqlBases = texts{
		"poly(x, 3)", "poly(at, 3)", "bs(x, df=5)", "bs(z, df=4, degree=1)", "bs(x, knots=c(2, 2, 3), degree=5)", "ns(z, df=4)", "ns(at, df=3)", "ns(log(x), df=20)",
		"fourier(x, 1.7, 2)", `fourier(at, "365.25d", 2)`, "fourier(n, 4, 2)", "rbf(z, c(-1, 0, 1), 0.5)", "kmers(dna, 2)",
	}
	sqlFactors = texts{
		"kind", "shop", "factor(n)", "factor(half)", "factor(flag)", "factor(day)", "factor(month(at))", `C(kind, ref="red")`, "i(n, ref=c(2, 3))", "i(kind, z)",
		"cut(x, c(0, 1, 2.5, Inf))", "cut(half, c(0, 0.5, 1.5), include.lowest=TRUE)", `cut(n, c(1, 3, 5), labels=c("a", "b"), right=FALSE, include.lowest=TRUE)`,
		`ifelse(z > 0, "up", kind)`, `ifelse(flag, "on", n)`, "factor(z > 0)",
	}
)

func shopSpec(formula string) *pb.ModelSpec {
	return &pb.ModelSpec{
		Formula: formula, Time: &pb.Time{Zone: "Europe/Paris"},
		LevelOrders: map[string]*pb.Levels{"size": {Values: texts{"low", "mid", "high"}, Ordered: true}},
	}
}

func TestSQLEqualsPredictForEveryTerm(t *testing.T) {
	fitted, odd := shopRows(1, 300, false), shopRows(2, 400, true)
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		for some := range slices.Chunk(slices.Concat(sqlNumbers, sqlBases, sqlFactors), 2) {
			r.replace(shopSpec("y ~ "+strings.Join(some, " + ")), fitted)
			if n := answered(r.agree(t, e, nil, odd)); n < 250 || n == 400 {
				t.Errorf("%v answers %d rows", some, n)
			}
		}
	})
}

func drawSpec(random *rand.Rand) *pb.ModelSpec {
	variable := func() string { return pick(random, pick(random, sqlNumbers, sqlNumbers, sqlBases, sqlFactors)...) }
	terms := draw(1+random.IntN(3), func(int) string {
		return pick(random, variable(), variable(), variable()+pick(random, ":", " * ", "/")+variable())
	})
	spec := shopSpec(strings.Join(terms, " + ") + pick(random, "", "", "", " + 0", " + offset(log(x))") +
		pick(random, "", "", "", "", " | shop", " | shop + n", " | kind^n", " + (1 | shop)", " + (1 + z | n) + (1 | kind:region)", " + s(z, k=5)"))
	spec.Loss = pick(random, pb.Loss_LOSS_SQUARED, pb.Loss(1+random.IntN(len(pb.Loss_name)-1)))
	switch spec.Loss {
	case pb.Loss_LOSS_LOGISTIC, pb.Loss_LOSS_PROBIT:
		spec.Formula = "sold ~ " + spec.Formula
	case pb.Loss_LOSS_POISSON, pb.Loss_LOSS_NEGATIVE_BINOMIAL:
		spec.Formula = "count ~ " + spec.Formula
	default:
		spec.Formula = "y ~ " + spec.Formula
	}
	spec.GroupBy = pick(random, nil, nil, texts{"region"}, texts{"flag", "day"})
	spec.PartitionBy = pick(random, "", "", "", "shop")
	spec.LevelCase = pick(random, pb.LevelCase_LEVEL_CASE_UNSPECIFIED, pb.LevelCase(random.IntN(len(pb.LevelCase_name))))
	spec.Options = pick(random, nil, nil, nil, nil, &pb.Options{Ridge: new(2.0)}, &pb.Options{Ridge: new(2.0), ColdStart: new(true)},
		&pb.Options{Lasso: new(0.05)}, &pb.Options{MinimumNorm: new(true)})
	return spec
}

func TestSQLEqualsPredictForDrawnModels(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		rows := 0
		for seed, drawn := uint64(0), 0; drawn < *sqlDraws; seed++ {
			if r.tryReplace(drawSpec(rand.New(rand.NewPCG(seed, 3))), shopRows(seed, 400, false)) == nil { // some combinations are refused
				rows += answered(r.agree(t, e, nil, shopRows(seed+1, 150, true)))
				drawn++
			}
		}
		if rows < 75**sqlDraws {
			t.Errorf("only %d rows had predictions", rows)
		}
	})
}
