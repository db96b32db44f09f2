package sum

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// Format 2 kept inside the sums what further passes over a group's rows had found.
// After its weights, a sum with rows had 8 bytes that named the pass, or 0, and then
// the findings as text. All the parts that a pass went over named it, and the first had the text.

// format2Sum is an encoded sum, cut around its findings. It lacks the checksum.
type format2Sum struct {
	before, after []byte
	pass          uint64
	findings      []byte
}

// cutFormat2 reports false for a sum that is damaged, has no rows, or is of another format.
func cutFormat2(encoded []byte) (s format2Sum, ok bool) {
	if len(encoded) == 0 || encoded[0] != 2 {
		return s, false
	}
	body, ok := checkedBody(encoded)
	if !ok {
		return s, false
	}
	r := &sumReader{rest: body[1:]}
	head := r.head()
	s.before = body[:len(body)-len(r.rest)]
	s.pass, s.findings = r.findings()
	s.after = r.rest
	return s, head.rows > 0 && !r.bad
}

func (r *sumReader) findings() (pass uint64, data []byte) {
	pass = binary.LittleEndian.Uint64(r.take(8))
	return pass, r.take(r.count())
}

// Format2Findings returns the pass id and the data that an encoded sum of format 2
// holds. The data is a part of encoded. Any other bytes hold neither.
func Format2Findings(encoded []byte) (pass uint64, data []byte) {
	s, ok := cutFormat2(encoded)
	if !ok {
		return 0, nil
	}
	return s.pass, s.findings
}

// WithoutFormat2Findings returns an encoded sum without that data, and whether it had any.
func WithoutFormat2Findings(encoded []byte) (_ []byte, had bool) {
	s, ok := cutFormat2(encoded)
	if !ok || len(s.findings) == 0 {
		return encoded, false
	}
	const noFindings = 8 + 1 // the pass 0, and an empty text
	body := slices.Concat(s.before, make([]byte, noFindings), s.after)
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, castagnoli)), true
}
