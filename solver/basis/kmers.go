package basis

import (
	"fmt"
	"unicode/utf8"
)

// maxKmer bounds the work per character, since every k-mer is hashed whole.
const maxKmer = 64

var kmersFactory = Factory{Params: []string{"k"}, Positional: 1, New: newKmers}

// kmers counts the overlapping substrings of k code points.
type kmers struct{ k int }

func newKmers(c *Call) (Basis, error) {
	k := c.Count("k")
	if k > maxKmer {
		return nil, fmt.Errorf("k must be at most %d", maxKmer)
	}
	return kmers{k}, c.Err()
}

func (b kmers) Count(s string, add func(key string)) {
	start, length := 0, 0
	for end := 0; end < len(s); {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
		length++
		if length >= b.k {
			add(s[start:end])
			_, size = utf8.DecodeRuneInString(s[start:])
			start += size
		}
	}
}
