package model

import (
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
)

// Any rows give a refusal that names its place, or a column with each row's own value.
func FuzzRows(f *testing.F) {
	for as := range uint8(design.Datetime + 1) {
		f.Add(`{"x": 1}, {"x": true}, {"x": "a"}, {"x": null}, {}, {"x": [1]}, {"x": 1e17, "y": {}}`, as, as%2 == 0)
		f.Add(`{"x": false}, {"x": ""}, {"x": true}`, as, false)
	}
	f.Fuzz(func(t *testing.T, text string, as uint8, skipInvalid bool) {
		var message gramianv1.Table
		if protojson.Unmarshal([]byte(`{"rows": [`+text+`]}`), &message) != nil {
			t.Skip()
		}
		rows, input := Objects(message.GetRows()), design.Input{Name: "x", Type: design.InputType(as) % (design.Datetime + 1)}
		reading := Reading{Inputs: []design.Input{input}, Invalid: RefuseInvalid}
		if skipInvalid {
			reading.Invalid = SkipInvalid
		}
		table, err := rows.Table([]string{"x"}, reading)
		if err == nil && input.Type == design.Undecided {
			_, err = rows.DecideType("x")
		}
		if err != nil {
			if refusal := Refusal(err); refusal.Metadata["column"] != "x" || refusal.Metadata["row"] == "" {
				t.Fatalf("%+v", refusal)
			}
			return
		}
		c, missing := table[0], setOf(table[0].Missing)
		if c.Len() != len(rows) {
			t.Fatalf("%d rows became %d", len(rows), c.Len())
		}
		for i, row := range rows {
			kept := true
			switch value := row.GetFields()["x"].AsInterface().(type) {
			case string:
				kept = value == "" || c.Strings != nil && c.Strings[i] == value
			case float64:
				kept = c.Strings != nil || c.Numbers[i] == value
			case bool:
				kept = c.Strings != nil || c.Numbers != nil && (c.Numbers[i] == 1) == value || c.Booleans != nil && c.Booleans[i] == value
			}
			if !kept && (!skipInvalid || !missing[uint32(i)]) {
				t.Fatalf("row %d was changed: %+v", i, c)
			}
		}
	})
}
