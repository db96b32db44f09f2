package cli

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func FuzzBound(f *testing.F) {
	for _, text := range []string{"x=0:1", "a:b=:0", "ns(x, df=3)[1] = -1e3 : inf", "x=nan:", "x=1", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var given, again optionFlags
		if given.addBound(text) != nil || text == "" {
			return
		}
		for name, bounds := range given.given.Bounds {
			lower, upper := math.Inf(-1), math.Inf(1)
			if bounds.Lower != nil {
				lower = *bounds.Lower
			}
			if bounds.Upper != nil {
				upper = *bounds.Upper
			}
			if err := again.addBound(fmt.Sprintf("%s=%v:%v", name, lower, upper)); err != nil || !proto.Equal(&again.given, &given.given) {
				t.Fatalf("%q is read as %v, and that as %v, %v", text, &given.given, &again.given, err)
			}
		}
	})
}

func FuzzFieldList(f *testing.F) {
	for _, text := range []string{"rows, r_squared", "estimate(poly(x, 2)),rows", "a),b", ","} {
		f.Add(text)
	}
	unspaced := func(text string) string { return strings.Join(strings.Fields(text), "") }
	f.Fuzz(func(t *testing.T, text string) {
		fields := splitFields(text)
		if unspaced(strings.Join(fields, ",")) != unspaced(text) {
			t.Fatalf("%q is split into %q", text, fields)
		}
		for _, field := range fields[:len(fields)-1] {
			if !strings.Contains(text, ")") && strings.Contains(field, "(") {
				t.Fatalf("%q is split between brackets, into %q", text, fields)
			}
		}
	})
}
