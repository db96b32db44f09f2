package service

import (
	"testing"
	"unicode/utf8"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// FuzzKeysInSQL fits one level, and requires the SQL to read it and any other text as Predict does.
func FuzzKeysInSQL(f *testing.F) {
	for _, pair := range [][2]string{{"it's", `it\'s`}, {"7", "7.0"}, {"a\x00b", "a\x00c"}, {"North", " north"}} {
		f.Add(pair[0], pair[1])
	}
	r := startOn(f, tempStore(f), Config{})
	f.Fuzz(func(t *testing.T, level, other string) {
		if !utf8.ValidString(level) || !utf8.ValidString(other) {
			t.Skip("protobuf carries only UTF-8")
		}
		for _, formula := range []string{"y ~ factor(c)", "y ~ 1 | c"} {
			err := r.tryReplace(&pb.ModelSpec{Formula: formula}, table("y", nums{1, 2, 5, 7}, "c", texts{"base", "base", level, level}))
			sound(t, err)
			if err == nil {
				r.agree(t, openSQLite(t), nil, table("c", texts{"base", level, other}))
			}
		}
	})
}
