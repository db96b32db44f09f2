package guard

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

var usualTables = []string{
	`{"model_id": "m", "table": {"columns": [{"numbers": [1, -2.5e-3, "NaN", -0], "name": "x", "missing": [1]}, {"integers": [7, "-9007199254740993"]}]}, "score": true}`,
	`{"table": {"columns": [{"strings": ["a,[b", "\u00e9\"\ud83d\ude00", ""], "codes": [0, 2]}, {"booleans": [true, false]}, {"numbers": []}]}}`,
	"\n{\"t\\u0061ble\" : { \"rows\" : [ {\"x\": 1, \"k\": \"é\\n\"} ,\n{\"x\": null, \"b\": true, \"more\": {\"a\": [1]}}, {} ] } }",
	`{"table": {"rows": []}}`,
}

func TestUsualTablesAreLifted(t *testing.T) {
	for _, body := range usualTables {
		if lists := findLists(body); len(lists) == 0 {
			t.Errorf("no list was found in %s", body)
		}
		if err := decodeTableJSON([]byte(body), &gramianv1.PredictRequest{}); err != nil {
			t.Errorf("%s: %v", body, err)
		}
	}
}

// Whatever is lifted must be what protojson makes of it.
func FuzzTableJSON(f *testing.F) {
	for _, body := range usualTables {
		f.Add(body)
	}
	for _, list := range []string{`[1,]`, `[,1]`, `[1 2]`, `[+1]`, `[01]`, `["01"]`, `[1e999]`, `[1.0]`, `[null]`, `[[1]]`, `[-1]`, `[4294967296]`, `["\ud83d"]`, `["\ud83d\u0041"]`, "[\"\xff\"]", `[1`} {
		for name := range columnReaders {
			f.Add(fmt.Sprintf(`{"table": {"columns": [{"%s": %s}]}}`, name, list))
		}
		f.Add(fmt.Sprintf(`{"table": {"rows": [{"x": %s}]}}`, strings.Trim(list, "[]")))
	}
	for _, rows := range []string{`[{"x": 1, "x": 2}]`, `[{} {}]`, `[{},]`, `[,{}]`, `[{},,{}]`, `[1]`, `[{}}`, `[{}], "rows": [{}]`} {
		f.Add(fmt.Sprintf(`{"table": {"rows": %s}}`, rows))
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, want := &gramianv1.PredictRequest{}, &gramianv1.PredictRequest{}
		if decodeTableJSON([]byte(body), got) != nil {
			return
		}
		if err := unmarshalJSON([]byte(body), want); err != nil || !proto.Equal(got, want) {
			t.Errorf("got %v, want %v, %v", got, want, err)
		}
	})
}

func BenchmarkTableJSON(b *testing.B) {
	const rows, columns = 50_000, 6
	rng := rand.New(rand.NewPCG(1, 2))
	join := func(n int, item func(i int) string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = item(i)
		}
		return strings.Join(items, ",")
	}
	number := func(int) string { return fmt.Sprint(rng.NormFloat64()) }
	for form, lists := range map[string]string{
		"columns": join(columns, func(int) string { return `{"numbers":[` + join(rows, number) + `]}` }),
		"rows": join(rows, func(int) string {
			return "{" + join(columns, func(j int) string { return fmt.Sprintf(`"x%d":%s`, j, number(j)) }) + "}"
		}),
	} {
		body := fmt.Appendf(nil, `{"table":{"%s":[%s]}}`, form, lists)
		b.Run(form, func(b *testing.B) {
			for b.Loop() {
				if err := decodeJSON(body, &gramianv1.PredictRequest{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
