package limits

import (
	"cmp"
	"errors"
	"math"

	"github.com/dustin/go-humanize"
)

// The names of the limits in a Share.
const (
	PrefixStreams = "prefix_streams"
	PrefixCalls   = "prefix_calls"
	PrefixBytes   = "prefix_bytes"
)

// A Share is how much of a server the tokens of one prefix may take. A field left at zero takes its default.
type Share struct {
	// Streams and Calls bound those that the tokens have open at once.
	Streams, Calls int
	// Bytes bounds the stored bytes of the models that have the prefix.
	Bytes int64
}

// Or returns s with each zero field set to other's.
func (s Share) Or(other Share) Share {
	return Share{Streams: cmp.Or(s.Streams, other.Streams), Calls: cmp.Or(s.Calls, other.Calls), Bytes: cmp.Or(s.Bytes, other.Bytes)}
}

// DefaultShare divides a server's streams and calls equally among some prefixes. Since
// few of many are busy at once, each gets at least an eighth.
func (l Limits) DefaultShare(calls, prefixes int) Share {
	const mostParts, models = 8, 4
	parts := min(max(prefixes, 1), mostParts)
	return Share{Streams: max(l.OpenStreams/parts, 1), Calls: max(calls/parts, 1), Bytes: models * min(l.ModelBytes, math.MaxInt64/models)}
}

// ParseSize reads a number of bytes. Its error does not quote the text.
func ParseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/64 {
		return 0, errors.New("expected a positive size, such as 65536, 64KiB or 2GiB")
	}
	return int64(n), nil
}
