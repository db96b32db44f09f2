package format2

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
)

// marked returns the start of a sum of format 2 with one row, which is all that a Group reads.
func marked(pass uint64, findings string) []byte {
	body := slices.Concat([]byte{2, 1, 0}, make([]byte, 32), binary.LittleEndian.AppendUint64(nil, pass), []byte{byte(len(findings))}, []byte(findings))
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// Each case has a word for each step, and in that a letter for each part: its pass, in capitals
// if it holds the findings. A dot is a part of no pass, and a dash one without rows.
func TestFindingsAreGoodWhileTheirStepsHaveNoOtherRows(t *testing.T) {
	for parts, want := range map[string]string{
		"A":        "A of all",
		"Aa a- aa": "A of all",
		"- A -":    "A of all",
		". . A a":  "A of a window",
		"A a .":    "A of a window",
		"A a B b":  "B of a window",
		"":         "none",
		". .":      "none",
		"a a":      "none",
		"A. a":     "none",
		".A a":     "none",
		"A a.":     "none",
		"A . a":    "none",
		"AB ab":    "none",
		"A B a":    "none",
		"A aB":     "none",
	} {
		var g Group
		for step, word := range strings.Fields(parts) {
			for _, letter := range word {
				switch {
				case letter == '-':
					g.Add(int64(step), 0, nil)
				case letter == '.':
					g.Add(int64(step), 1, marked(0, ""))
				case letter < 'a':
					g.Add(int64(step), 1, marked(uint64(letter-'A'+1), string(letter)))
				default:
					g.Add(int64(step), 1, marked(uint64(letter-'a'+1), ""))
				}
			}
		}
		got := string(g.pass.findings) + " of all"
		if !g.pass.good() {
			got = "none"
		} else if g.windowed() {
			got = string(g.pass.findings) + " of a window"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", parts, got, want)
		}
	}
}
