package query

import (
	"encoding/binary"
	"slices"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// blockBytes is the least that is read from the file at once.
const blockBytes = 16 << 10

// spillBuffer keeps encoded sums, small blocks and Records from a snapshot, for use after it has ended. Once it
// has been filled, any number of goroutines may read it.
type spillBuffer struct {
	mem      *budget.Lease
	capacity int // the bytes that it keeps in memory before it moves them to its file

	ends  []int64 // of the entries
	file  *spool.File
	filed int64  // the bytes in the file
	tail  []byte // those after them
	bytes int64  // counted in mem
}

// section is some entries in a row.
type section struct{ from, to int }

// put adds an entry, inside Lease.Attempt.
func (s *spillBuffer) put(step int64, label string, data []byte) error {
	if len(s.tail) > 0 && len(s.tail)+len(data) > s.capacity {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if need := len(s.tail) + len(label) + len(data) + 2*binary.MaxVarintLen64; need > cap(s.tail) {
		s.tail = slices.Grow(s.tail, max(need, min(2*need, s.capacity))-len(s.tail)) // append would copy it five times over
	}
	s.tail = binary.AppendVarint(s.tail, step)
	s.tail = binary.AppendUvarint(s.tail, uint64(len(label)))
	s.tail = append(append(s.tail, label...), data...)
	s.ends = append(s.ends, s.size())
	if grown := int64(cap(s.tail)+8*cap(s.ends)) - s.bytes; grown > 0 {
		s.bytes += grown
		return s.mem.Take(grown)
	}
	return nil
}

func (s *spillBuffer) flush() (err error) {
	if s.file == nil {
		if s.file, err = spool.NewFile(); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.tail)
	s.filed, s.tail = s.size(), s.tail[:0]
	return err
}

func (s *spillBuffer) size() int64 { return s.filed + int64(len(s.tail)) }

// fill keeps the parts that a scan hands over, and returns those of each group.
func (s *spillBuffer) fill(scan func(*store.Model, []store.Range, func(store.Part) error) error, m *store.Model, ranges []store.Range) (map[string]section, error) {
	sections := map[string]section{}
	return sections, scan(m, ranges, func(p store.Part) error {
		entries, started := sections[p.Group]
		if !started {
			entries.from = len(s.ends)
		}
		entries.to = len(s.ends) + 1
		sections[p.Group] = entries
		return s.put(p.Step, p.Label, p.Sum)
	})
}

// ReadAt implements io.ReaderAt, within one entry.
func (s *spillBuffer) ReadAt(data []byte, offset int64) (int, error) {
	if offset < s.filed {
		return s.file.ReadAt(data, offset)
	}
	return copy(data, s.tail[offset-s.filed:]), nil
}

func (s *spillBuffer) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// partList is a section as an estimate.List.
type partList struct {
	section
	buffer *spillBuffer
	design *design.Design

	block      []byte // from the file
	blockStart int64
}

func (s *spillBuffer) list(d *design.Design, entries section) *partList {
	return &partList{section: entries, buffer: s, design: d}
}

func (l *partList) Len() int { return l.to - l.from }

func (l *partList) At(i int) (part estimate.Part, err error) {
	var data []byte
	if part.Step, part.Label, data, err = l.entry(i); err != nil {
		return part, err
	}
	part.Sum, err = sum.Unmarshal(l.design, data)
	return part, err
}

// entry returns data that lasts until the next call.
func (l *partList) entry(i int) (step int64, label string, data []byte, err error) {
	start, end := int64(0), l.buffer.ends[l.from+i]
	if l.from+i > 0 {
		start = l.buffer.ends[l.from+i-1]
	}
	if data, err = l.read(start, end); err != nil {
		return 0, "", nil, err
	}
	step, n := binary.Varint(data)
	length, m := binary.Uvarint(data[n:])
	data = data[n+m:]
	return step, string(data[:length]), data[length:], nil
}

func (l *partList) read(start, end int64) ([]byte, error) {
	s := l.buffer
	if start >= s.filed {
		return s.tail[start-s.filed : end-s.filed], nil
	}
	if start < l.blockStart || end > l.blockStart+int64(len(l.block)) {
		// An aligned block serves a walk in either direction.
		l.blockStart = start / blockBytes * blockBytes
		size := min(max(l.blockStart+blockBytes, end), s.filed) - l.blockStart
		l.block = append(l.block[:0], make([]byte, size)...)
		if _, err := s.file.ReadAt(l.block, l.blockStart); err != nil {
			l.block = nil
			return nil, err
		}
	}
	return l.block[start-l.blockStart : end-l.blockStart], nil
}
