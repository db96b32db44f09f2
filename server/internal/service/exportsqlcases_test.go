package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// answers marks the values that are NaN with a dash, and the others with a plus.
func answers(values nums) string {
	return strings.Join(convertAll(values, func(x float64) string { return map[bool]string{true: "-", false: "+"}[math.IsNaN(x)] }), "")
}

func noise(n int) nums {
	random := rand.New(rand.NewPCG(uint64(n), 4))
	return draw(n, func(int) float64 { return random.NormFloat64() })
}

func repeated[T any](n int, values ...T) []T {
	return draw(n, func(i int) T { return values[i%len(values)] })
}

func TestSQLIsNullWhereARowIsNotEstimable(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		start := draw(12, func(i int) float64 { return 1.7e9 + float64(i*i) })
		r.replace(&pb.ModelSpec{Formula: "y ~ start + end + length"},
			table("y", noise(12), "start", start, "length", repeated(12, 1.0, 5, 2), "end", draw(12, func(i int) float64 { return start[i] + nums{1, 5, 2}[i%3] })))
		equal(t, answers(r.agree(t, e, nil, table("start", nums{1.7e9, 1.7e9, 5}, "end", nums{1.7e9 + 7, 1.7e9 + 7, 8}, "length", nums{7, 8, 3}))), "+-+")

		islands := table("y", noise(16), "x", noise(17)[1:], "a", repeated(16, "p", "p", "q", "q", "r", "r", "s", "s"), "b", repeated(16, "u", "v", "u", "v", "w", "z", "w", "z"))
		crossed := table("x", nums{1, 2, 3, 4, 5}, "a", texts{"p", "p", "s", "s", "new"}, "b", texts{"v", "w", "u", "z", "u"})
		for _, formula := range (texts{"y ~ x + a * b", "y ~ x + a + b", "y ~ x | a + b", "y ~ x + b | a", "y ~ x | a^b"}) {
			r.replace(&pb.ModelSpec{Formula: formula, PartitionBy: "a"}, islands)
			equal(t, answers(r.agree(t, e, nil, crossed)), "+--+-")
		}

		r.replace(&pb.ModelSpec{Formula: "y ~ fourier(x, 12, 6)"}, table("y", noise(36), "x", draw(36, func(i int) float64 { return float64(i) })))
		equal(t, answers(r.agree(t, e, nil, table("x", nums{41, 41.5, 1e15 + 1}))), "+-+")
	})
}

func TestSQLGivesSeparatedRowsTheirLimit(t *testing.T) {
	rows := table("x", noise(24), "a", repeated(24, "never", "p", "q"), "b", repeated(24, "u", "v"), "y", draw(24, func(i int) float64 { return float64(min(i%3, i%5, 1)) }))
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		for _, formula := range (texts{"y ~ x + a", "y ~ x | a", "y ~ x | a + b"}) {
			for _, loss := range []pb.Loss{pb.Loss_LOSS_LOGISTIC, pb.Loss_LOSS_POISSON} {
				r.replace(&pb.ModelSpec{Formula: formula, Loss: loss}, rows)
				values := r.agree(t, e, nil, table("x", nums{1, 1, math.NaN(), 1}, "a", texts{"never", "p", "never", "new"}, "b", repeated(4, "u")))
				equal(t, []any{values[0], answers(values)}, []any{0, "++--"})
			}
		}
	})
}

func TestSQLCoversEveryLossAndOption(t *testing.T) {
	fitted, odd := shopRows(3, 300, false), shopRows(4, 100, true)
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		for loss := range pb.Loss(len(pb.Loss_name)) {
			response := map[pb.Loss]string{pb.Loss_LOSS_LOGISTIC: "sold", pb.Loss_LOSS_PROBIT: "sold", pb.Loss_LOSS_GAMMA: "y"}[loss]
			if response == "" {
				response = "count"
			}
			r.replace(&pb.ModelSpec{Formula: response + " ~ z", Loss: loss}, fitted)
			r.agree(t, e, nil, table("z", append(draw(200, func(i int) float64 { return float64(i-100) * 0.7 }), 1e4, -1e4, 1e139, 1e141)))
		}
		r.replace(&pb.ModelSpec{Formula: "y ~ kind/poly(at, 2) + x + z", GroupBy: texts{"region"}}, fitted)
		r.agree(t, e, nil, odd)
		r.agree(t, e, &pb.Options{Formula: new("x ~ z + kind")}, odd)
		r.replace(&pb.ModelSpec{Formula: "y ~ kind * x + kmers(dna, 2) + offset(z)", GroupBy: texts{"region"}}, fitted)
		if cold, warm := r.agree(t, e, &pb.Options{Ridge: new(1.0), ColdStart: new(true)}, odd), r.agree(t, e, nil, odd); answered(cold) <= answered(warm) {
			t.Error("cold_start answers no more rows")
		}
		r.replace(&pb.ModelSpec{Formula: "y ~ z | x ~ half + n"}, fitted)
		r.agree(t, e, nil, odd)
		r.replace(&pb.ModelSpec{Formula: "y ~ ns(x, df=3) + (1 + z | shop)", KeepRows: true, Time: &pb.Time{Column: "n", Step: 1}}, fitted)
		r.agree(t, e, &pb.Options{Window: new(3.0)}, odd)
	})
}

func TestNamesAndLevelsStayText(t *testing.T) {
	names := texts{"prediction", "t", "r", "s", "v1", "column1", "true", `a"b`, "it's", `back\slash`, "-- /* $1", "two\nlines", "é"}
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		levels := append(slices.Clip(names), "'); SELECT 1; --", `\'`, "a|b", "}~", "return\r\n", "\x01", "NULL", "7", "007", "7.5", "Σ")
		if e.dialect != pb.Dialect_DIALECT_POSTGRES {
			levels = append(levels, "a\x00b", "a\x00c")
		}
		for _, used := range []texts{levels, levels[7:20]} { // joined, and in a CASE
			rows := table("y", noise(200), "level", repeated(200, used...))
			for i, name := range names[1:] {
				rows.Columns = append(rows.Columns, &pb.Column{Name: name, Numbers: noise(201 + i)[:200]})
			}
			r.replace(&pb.ModelSpec{Formula: "y ~ ."}, rows)
			equal(t, answered(r.agree(t, e, nil, rows)), 200)
		}

		r.replace(&pb.ModelSpec{Formula: "y ~ prediction"}, table("y", nums{1, 3}, "prediction", nums{0, 1}))
		text := strings.Join(must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: e.dialect, Table: `"s1.a""b"`})), "")
		equal(t, must(e.run(e.create(`"s1.a""b"`, table("prediction", nums{5})), "WITH scored(a, b, c) AS ("+text+") SELECT round(100 * b + c) FROM scored")), nums{511})
		text = strings.Join(must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: e.dialect, Table: "s1"})), "")
		equal(t, must(e.run(e.create("s1", table("prediction", nums{5})), "WITH scored(a, b, c) AS ("+text+") SELECT round(c) FROM scored")), nums{11})
	})
}

func TestATablesOwnPredictionNeverHidesTheNewOne(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		scored := e.create("scored", table("x", nums{5}, "prediction", nums{4}))
		run := func(formula, output string) (nums, error) {
			r.replace(&pb.ModelSpec{Formula: formula}, table("y", nums{1, 3}, "x", nums{0, 1}, "prediction", nums{0, 1}))
			text := strings.Join(must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: e.dialect, Table: "scored"})), "")
			return e.run(scored, "SELECT round("+output+") FROM ("+text+") AS again")
		}
		if got, err := run("y ~ x", "x"); err == nil || !strings.Contains(strings.ToLower(err.Error()), "ambiguous") {
			t.Errorf("got %v and %v, and the name prediction is ambiguous", got, err)
		}
		equal(t, must(run("y ~ prediction", "new_prediction")), nums{9})
	})
}

func TestKeysMatchInSQLAsInPredict(t *testing.T) {
	dates := pb.InputType_INPUT_TYPE_DATETIME
	asked := []*pb.Column{
		{Integers: []int64{7, 1, 0, 8, 1<<53 + 1, 1 << 53}}, {Numbers: nums{7, 1, 0.1, 0.30000000000000004, 7.5, math.NaN()}}, {Booleans: []bool{true, false}},
		{Strings: texts{"7", "7.0", "007", "7.00", "True", "t", "0.1", "0.10000000000000001", "x", "X", "2024-02-29", "ÉCRU", ""}},
		{Strings: texts{"2024-02-29", "2024-03-02"}, Type: dates}, {Numbers: nums{1709164800, 1709208001.5}, Type: dates, WallClock: true},
	}
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		for _, spec := range []*pb.ModelSpec{{LevelCase: pb.LevelCase_LEVEL_CASE_UNSPECIFIED}, {LevelCase: pb.LevelCase_LEVEL_CASE_LOWER}, {LevelCase: pb.LevelCase_LEVEL_CASE_KEEP}} {
			for _, held := range []texts{{"7", "1", "0.1"}, {"0", "1"}, {"7.0", "True", "x", "écru", "9007199254740993"}, {"2024-02-29", "2024-02-29 12:00:01.5"}} {
				spec.Formula = "y ~ factor(key)"
				r.replace(spec, table("y", noise(len(held)), "key", held))
				for _, c := range asked {
					r.agree(t, e, nil, &pb.Table{Columns: []*pb.Column{{
						Name: "key", Integers: c.Integers, Numbers: c.Numbers, Booleans: c.Booleans, Strings: c.Strings, Type: c.Type, WallClock: c.WallClock,
					}}})
				}
			}
		}
	})
}

func TestSQLReadsTheTypesThatLoadingGivesAFile(t *testing.T) {
	file := table("y", noise(60), "member", repeated(60, "Yes", "No"), "price", repeated(60, "1.50", "2.00", "10.25"),
		"dose", repeated(60, 0.1, 0.2, 0.5, 0.7, 3), "opens", repeated(60, 49510.5, 60, 0, 86399))
	const setup = `CREATE TABLE loaded (member BOOLEAN, price DOUBLE PRECISION, dose REAL, opens TIME, "row" INTEGER); INSERT INTO loaded VALUES
		(true, 1.5, 0.10000000149011612, '13:45:10.5', 0), (false, 2, 0.20000000298023224, '00:01:00', 1), (true, 10.25, 0.5, '00:00:00', 2);`
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		for _, terms := range []string{
			"member + price", "(1 | member) + (1 | price)", "1 | member + price", `I(member == "Yes") + I(price == "1.50")`, "factor(dose)", "1 | dose", "opens",
		} {
			r.replace(&pb.ModelSpec{Formula: "y ~ " + terms}, file)
			want := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: cut(file, 0, 3)})).Values
			text := strings.Join(must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: e.dialect, Table: "loaded"})), "")
			got := must(e.run(setup, "SELECT prediction FROM ("+text+`) AS scored ORDER BY "row"`))
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
				t.Errorf("%s: got %v, want %v", terms, got, want)
			}
		}
	})
}

func TestSQLReadsNumbersAndDatetimesFromText(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		r.replace(shopSpec("y ~ x + flag + hour(at) + at"), shopRows(5, 50, false))
		times := texts{"2024-03-31T02:30:00", "2024-10-27 02:30", "2024-02-29", "2024-07", "2024-07-01T10:00:00.5+05:30", "2024-07-01T10:00:00Z", "2023-02-29", "soon", "", "2024-07-01"}
		equal(t, answers(r.agree(t, e, nil, table("at", times, "x", append(repeated(9, "1.5", "-2e3", ".5"), "many"), "flag", repeated(10, "true", "F", "1")))), "++++++----")
	})
}

func TestSQLOfWideModelsAndManyLevelsRuns(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		random := rand.New(rand.NewPCG(5, 5))
		factors := table("y", noise(60), "g", repeated(60, "a", "b"))
		for i := range 70 { // more joins than SQLite allows at once
			factors.Columns = append(factors.Columns, &pb.Column{Name: fmt.Sprint("f", i), Strings: draw(60, func(int) string { return pick(random, "p", "q") })})
		}
		r.replace(&pb.ModelSpec{Formula: "y ~ .", GroupBy: texts{"g"}, Options: &pb.Options{Ridge: new(1.0)}}, factors)
		equal(t, answered(r.agree(t, e, nil, factors)), 60)

		wide := table("y", noise(34), "g", repeated(34, "a", "b"), "h", repeated(34, "c"))
		for i := range 45 { // more coefficients than one join has
			wide.Columns = append(wide.Columns, &pb.Column{Name: fmt.Sprint("x", i), Numbers: draw(34, func(int) float64 { return random.NormFloat64() })})
		}
		r.replace(&pb.ModelSpec{Formula: "y ~ .^2", GroupBy: texts{"g", "h"}, Options: &pb.Options{Ridge: new(1.0)}}, wide)
		equal(t, answered(r.agree(t, e, nil, wide)), 34)

		const levels = 30_000
		many := table("y", noise(2*levels), "x", noise(2*levels + 1)[1:], "id", draw(2*levels, func(i int) string { return fmt.Sprint("顧客顧客顧客顧客顧客", i/2) }))
		r.replace(&pb.ModelSpec{Formula: "y ~ x | id"}, many)
		equal(t, answered(r.agree(t, e, nil, cut(many, 0, 2000))), 2000)
		pieces := must(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: e.dialect, Table: "rows"}))
		equal(t, []bool{len(pieces) > 1, utf8.ValidString(pieces[0])}, []bool{true, true})
	})
}

// In the group "a" y depends on x alone, and in "b" on z alone.
func twoLassos() (*pb.ModelSpec, *pb.Table) {
	x, z, g := noise(200), noise(201)[1:], repeated(200, "a", "b")
	y := draw(200, func(i int) float64 { return 3 * nums{x[i], z[i]}[i%2] })
	spec := &pb.ModelSpec{Formula: "y ~ log(x + 10) + x + z + ns(w, df=2) + c", GroupBy: texts{"g"}, Options: &pb.Options{Lasso: new(0.5)}}
	return spec, table("y", y, "x", x, "z", z, "w", noise(202)[2:], "c", repeated(200, "p", "q", "r"), "g", g)
}

func TestPredictDoesNotNeedWhatALassoDropped(t *testing.T) {
	r, nan := start(t), math.NaN()
	r.replace(twoLassos())
	whole := r.predict("m", table("g", texts{"a", "b"}, "x", nums{1, 2}, "z", nums{3, 4}, "w", nums{5, 6}, "c", texts{"p", "q"})).Values
	equal(t, answers(whole), "++")
	equal(t, r.predict("m", table("g", texts{"a", "b"}, "x", nums{1, -20}, "z", nums{nan, 4}, "c", texts{"", "new"})).Values, whole)
	equal(t, r.predict("m", table("g", texts{"a"}, "x", nums{1})).Values, whole[:1])
	equal(t, answers(r.predict("m", table("g", texts{"a", "b", "", "c"}, "x", nums{nan, nan, 1, 1}, "z", nums{1, 1, 1, 1})).Values), "-+--")
	refused(t, errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: table("g", texts{"a", "b"}, "x", nums{1, 2})})), "InvalidArgument BAD_TABLE", "column=z")
}

func TestSQLDoesNotNeedWhatALassoDropped(t *testing.T) {
	inEachEngine(t, func(t *testing.T, r *rig, e *engine) {
		r.replace(twoLassos())
		nan := math.NaN()
		equal(t, answers(r.agree(t, e, nil, table("g", texts{"a", "b", "a", "b"}, "x", nums{1, math.Inf(1), nan, 1}, "z", nums{nan, 4, 1, nan}))), "++--")
	})
}

func TestWhatSQLCannotExpressIsRefused(t *testing.T) {
	r := start(t)
	try := func(dialect pb.Dialect, name string) error {
		return errOf(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "m", Dialect: dialect, Table: name}))
	}
	refused(t, try(pb.Dialect_DIALECT_SQLITE, "rows"), "NotFound MODEL_NOT_FOUND")
	r.replace(&pb.ModelSpec{Formula: "y ~ x + log(X)"}, table("y", noise(4), "x", noise(5)[1:], "X", nums{1, 2, 3, 4}))
	equal(t, try(pb.Dialect_DIALECT_POSTGRES, "rows"), nil)
	for want, err := range map[string]error{
		`the term log(X) cannot be written as SQL, since SQLite takes the columns "x" and "X" for one`: try(pb.Dialect_DIALECT_SQLITE, "rows"),
		"dialect must be": try(pb.Dialect_DIALECT_UNSPECIFIED, "rows"), `and is ""`: try(pb.Dialect_DIALECT_POSTGRES, ""), `and is "a."`: try(pb.Dialect_DIALECT_POSTGRES, "a."),
	} {
		if !strings.Contains(fmt.Sprint(err), "InvalidArgument") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
