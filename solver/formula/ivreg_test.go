package formula_test

import (
	"strings"
	"testing"

	"example.com/gramian/solver/formula"
)

func allNumbers(string) formula.Type { return formula.NumberType }

func TestInstrumentsAsIvregWritesThemAreRefusedWithOurSpelling(t *testing.T) {
	for text, advice := range map[string]string{
		"y ~ p + c | z + c":                       "y ~ c | p ~ z",
		"log(y) ~ c + log(p) + d | d + c + z + w": "log(y) ~ c + d | log(p) ~ z + w",
		"y ~ p + factor(g) | z + factor(g)":       "y ~ factor(g) | p ~ z",
		"y ~ p + c + p:c | z + c + z:c":           "y ~ c | p + p:c ~ z + z:c",
		"y ~ p + a * b | `z 1` + a + b + b:a":     "y ~ a + b + a:b | p ~ `z 1`",
	} {
		err := parse(t, text).Check(allNumbers)
		if err == nil || !strings.Contains(err.Error(), "write "+advice+",") {
			t.Errorf("%s: got %v, want the advice %s", text, err, advice)
		}
		if err := parse(t, advice).Check(allNumbers); err != nil {
			t.Errorf("%s: %v", advice, err)
		}
	}
	for _, text := range []string{"y ~ p + log(c) | z + log(c)", "y ~ p + c | . - p + z", "y ~ c | p | z"} {
		if e := refusal(t, text, withData); !strings.Contains(e.Message, "price ~ tariff") {
			t.Errorf("%s: got %v, want the spelling of instruments", text, e)
		}
	}
}

func TestEffectsThatOnlyResembleInstrumentsAreKept(t *testing.T) {
	for _, text := range []string{
		"y ~ x | firm + year", "y ~ x + firm | firm", "y ~ treated * year | firm + year", "y ~ x + log(year) | firm + year", "y ~ x + year | firm^year + state",
	} {
		if err := parse(t, text).Check(allNumbers); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
