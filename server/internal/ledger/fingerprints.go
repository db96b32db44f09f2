package ledger

import (
	"encoding/binary"
	"slices"

	"example.com/gramian/solver/design"
)

// mostFingerprints bounds those of one column, since every write to a group reads and writes them all.
const mostFingerprints = 2048

// A fingerprint stands for a key without telling it. From the top, its bits have the column's place
// among the UnlistedColumns, a hash that all the key's spellings share, and a hash of this spelling.
type fingerprint uint64

const sharedBits, ownBits = 40, 16

func newFingerprint(d *design.Design, column int, value string) fingerprint {
	own, shared := d.Hashes(value)
	return fingerprint(uint64(column)<<(sharedBits+ownBits) | shared>>(64-sharedBits)<<ownBits | own>>(64-ownBits))
}

// value is the same for all the spellings of a key.
func (f fingerprint) value() fingerprint { return f >> ownBits << ownBits }

// fingerprints are those of a group's first keys, sorted, with one spelling of each. Some may be of rows that have gone.
type fingerprints []fingerprint

// add takes a key, if there is room, and reports whether it takes the place of another spelling.
func (s *fingerprints) add(f fingerprint) (respelt bool) {
	at, _ := slices.BinarySearch(*s, f.value())
	if at < len(*s) && (*s)[at].value() == f.value() {
		respelt, (*s)[at] = (*s)[at] != f, f
		return respelt
	}
	const columnSpan = 1 << (sharedBits + ownBits)
	first, _ := slices.BinarySearch(*s, f&^(columnSpan-1))
	last, _ := slices.BinarySearch(*s, f|(columnSpan-1))
	if last-first < mostFingerprints {
		*s = slices.Insert(*s, at, f)
	}
	return false
}

// They are stored before a group's level set: this mark, which is no version of that, their count, and eight bytes each.
const fingerprintsMark = 0xff

func (s fingerprints) before(levelSet []byte) []byte {
	if len(s) == 0 {
		return levelSet
	}
	stored := binary.AppendUvarint(append(make([]byte, 0, 8+8*len(s)+len(levelSet)), fingerprintsMark), uint64(len(s)))
	for _, f := range s {
		stored = binary.LittleEndian.AppendUint64(stored, uint64(f))
	}
	return append(stored, levelSet...)
}

// cutFingerprints undoes before. It leaves any damage for the level set's reader to find.
func cutFingerprints(stored []byte) (s fingerprints, levelSet []byte) {
	if len(stored) == 0 || stored[0] != fingerprintsMark {
		return nil, stored
	}
	count, size := binary.Uvarint(stored[1:])
	if size <= 0 || count > uint64(len(stored)-1-size)/8 {
		return nil, stored
	}
	s, stored = make(fingerprints, count), stored[1+size:]
	for i := range s {
		s[i] = fingerprint(binary.LittleEndian.Uint64(stored[8*i:]))
	}
	return s, stored[8*count:]
}
