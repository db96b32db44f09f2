package basis

import (
	"math"
	"testing"
)

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"365.25d", "1h 30m", "1y6mo", ".5ms", "0s", "1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		seconds, ok := parseDuration(text)
		if !ok {
			return
		}
		if !(seconds > 0) || math.IsInf(seconds, 0) {
			t.Fatalf("%q is %v seconds", text, seconds)
		}
		if longer, ok := parseDuration(text + "1h"); !ok || longer != seconds+3600 {
			t.Fatalf("%q is %v seconds, and an hour more is %v", text, seconds, longer)
		}
	})
}
