package formula_test

import (
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver/formula"
)

// typedRows has a column of each type, whose last value is missing.
type typedRows struct{}

func (typedRows) Type(column string) formula.Type {
	return map[string]formula.Type{"x": formula.NumberType, "g": formula.TextType, "flag": formula.BooleanType, "t": formula.DatetimeType}[column]
}

func (typedRows) Numbers(column string) []float64 {
	return map[string][]float64{
		"x": {math.Copysign(0, -1), 2, 7.5, math.NaN()}, "flag": {1, 0, 1, math.NaN()}, "t": {0, 86400, 5, math.NaN()},
	}[column]
}

func (r typedRows) Keys(column string) []string {
	if column == "g" {
		return []string{"a", "2", "true", ""}
	}
	return formula.Numbers(r.Numbers).Keys(column)
}

func TestMembershipIsEqualityWithAnyValue(t *testing.T) {
	for _, c := range [][3]string{
		{"x", "0", "15/2"}, {"x", "-2", "1 + 1"}, {"x", `"2"`, `"a"`}, {"g", `"a"`, `"true"`}, {"g", "2", "3"},
		{"flag", "TRUE", "TRUE"}, {"flag", `"false"`, `"a"`}, {"t", `"1970-01-02"`, `"1971-01-01"`}, {"(x + 1)", "1", "3"},
	} {
		values := func(condition string) []float64 {
			dst := make([]float64, 4)
			parse(t, "I("+condition+") ~ 1").Response.Eval(dst, typedRows{})
			return dst
		}
		got, want := values(c[0]+" %in% c("+c[1]+", "+c[2]+")"), values(c[0]+" == "+c[1]+" | "+c[0]+" == "+c[2])
		if !slices.Equal(got[:3], want[:3]) || !slices.Contains(got, 1) || !math.IsNaN(got[3]) {
			t.Errorf("%v: got %v, want %v", c, got, want)
		}
	}
}

func TestMembershipCostsNothingForEachValue(t *testing.T) {
	allocations := func(values int) float64 {
		e, dst := parse(t, "I(g %in% c("+join(`"v%d"`, values, ", ")+")) ~ 1").Response, make([]float64, 4)
		return testing.AllocsPerRun(5, func() { e.Eval(dst, typedRows{}) })
	}
	if few, many := allocations(2), allocations(2000); many > few {
		t.Errorf("2 values take %v allocations, and 2,000 take %v", few, many)
	}
}
