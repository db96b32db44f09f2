package fitting

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/design"
)

// tableSpool keeps a stream's tables for further passes: the first in memory,
// and the rest in a file. Columns lie apart there, so a pass reads only its own.
type tableSpool struct {
	mem       *budget.Lease
	mostHeld  int64 // of the tables
	mostUsed  int64 // of the call's memory, less what its other goroutines may take meanwhile
	mostBytes int64

	mu        sync.Mutex // since tables may move to the file while others are added or read
	held      []design.Table
	heldBytes int64
	file      *spool.File     // nil until the memory is used up
	filed     [][]filedColumn // by table; nil for one that is held
}

// filedColumn says where a column is: its numbers as they are in memory, which
// is most of any table, and then the rest of it as CBOR.
type filedColumn struct {
	name                    string
	offset                  int64
	numbers, integers, rest int
}

// About the memory that a column takes, whatever its rows.
const (
	heldColumnBytes  = 256
	filedColumnBytes = 64
)

func columnBytes(c *design.Column) int64 {
	bytes := heldColumnBytes + 8*(len(c.Numbers)+len(c.Integers)) + 4*(len(c.Codes)+len(c.Missing)) + len(c.Booleans)
	if c.Sparse != nil {
		bytes += 4*len(c.Sparse.Rows) + 8*len(c.Sparse.Numbers)
	}
	for _, text := range c.Strings {
		bytes += 16 + len(text)
	}
	return int64(bytes)
}

func tableBytes(t design.Table) int64 {
	bytes := int64(heldColumnBytes)
	for i := range t {
		bytes += columnBytes(&t[i])
	}
	return bytes
}

// fill adds a stream's tables. How long that takes is up to the client, so
// meanwhile those in memory move to the file if another call waits for room.
func (s *tableSpool) fill(ctx context.Context, tables iter.Seq2[design.Table, error]) (err error) {
	filling, stop := context.WithCancel(ctx)
	spilt := make(chan error)
	go func() {
		var err error
		s.mem.Spare(filling, func() { err = panics.Catch(func() error { return s.spill(ctx) }) })
		spilt <- err
	}()
	defer func() {
		stop()
		err = cmp.Or(<-spilt, err)
	}()
	for t, err := range tables {
		if err != nil {
			return err
		}
		if err := s.add(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (s *tableSpool) add(ctx context.Context, t design.Table) error {
	if s.hold(t) {
		return nil
	}
	if err := s.append(t); err != nil {
		return err
	}
	bytes := int64(filedColumnBytes * (len(t) + 1))
	if s.mem.Take(bytes) == nil {
		return nil
	}
	if err := s.spill(ctx); err != nil { // it must not wait while it holds what others may ask for
		return err
	}
	return s.mem.Grow(ctx, bytes)
}

// hold keeps the next table in memory, if there is room at once. The file is better than a wait.
func (s *tableSpool) hold(t design.Table) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes := tableBytes(t)
	if s.file != nil || s.heldBytes+bytes > s.mostHeld || s.mem.Take(bytes) != nil {
		return false
	}
	s.held, s.filed = append(s.held, t), append(s.filed, nil)
	s.heldBytes += bytes
	return true
}

// append writes the next table to the file.
func (s *tableSpool) append(t design.Table) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filed = append(s.filed, nil)
	return s.writeTable(len(s.filed)-1, t)
}

// putAside is a multipass.Spool.
func (s *tableSpool) putAside(t design.Table) (func() (design.Table, error), error) {
	index, wanted := len(s.filed), setOf(t.Names())
	return func() (design.Table, error) { return s.table(index, wanted) }, s.append(t)
}

// spill moves every table to the file.
func (s *tableSpool) spill(ctx context.Context) error {
	s.mu.Lock()
	s.mostHeld = 0
	s.mu.Unlock()
	return s.makeRoom(ctx, s.mostUsed)
}

// makeRoom moves tables to the file until the call may have so many more bytes, or none is held.
func (s *tableSpool) makeRoom(ctx context.Context, bytes int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.held) > 0 && s.mem.Used()+bytes > s.mostUsed {
		last := len(s.held) - 1
		t := s.held[last]
		if err := s.writeTable(last, t); err != nil {
			return err
		}
		s.held = slices.Delete(s.held, last, last+1)
		if err := s.mem.Grow(ctx, int64(filedColumnBytes*(len(t)+1))-tableBytes(t)); err != nil {
			return err
		}
	}
	return nil
}

func (s *tableSpool) writeTable(index int, t design.Table) (err error) {
	if s.file == nil {
		if s.file, err = spool.NewFile(); err != nil {
			return err
		}
	}
	s.filed[index] = make([]filedColumn, len(t))
	for i, c := range t {
		if s.filed[index][i], err = s.write(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *tableSpool) write(c design.Column) (filedColumn, error) {
	numbers, integers := bytesOf(c.Numbers), bytesOf(c.Integers)
	filed := filedColumn{name: c.Name, offset: s.file.Size(), numbers: len(c.Numbers), integers: len(c.Integers)}
	c.Numbers, c.Integers = nil, nil
	rest, err := cbor.Marshal(c)
	if err != nil {
		return filed, err
	}
	filed.rest = len(rest)
	size := s.file.Size() + int64(len(numbers)+len(integers)+len(rest))
	if err := model.CheckLimit(limits.SpoolBytes, "the bytes of the rows that this fit keeps for further passes", size, s.mostBytes); err != nil {
		return filed, err
	}
	for _, data := range [][]byte{numbers, integers, rest} {
		if _, err := s.file.Write(data); err != nil {
			return filed, err
		}
	}
	return filed, nil
}

var columnDecoding = sync.OnceValue(func() cbor.DecMode {
	mode, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode() // the options are valid
	return mode
})

func (s *tableSpool) read(filed filedColumn) (c design.Column, err error) {
	numbers, integers, rest := make([]float64, filed.numbers), make([]int64, filed.integers), make([]byte, filed.rest)
	for _, data := range [][]byte{bytesOf(numbers), bytesOf(integers), rest} {
		if _, err := s.file.ReadAt(data, filed.offset); err != nil {
			return c, err
		}
		filed.offset += int64(len(data))
	}
	err = columnDecoding().Unmarshal(rest, &c)
	c.Numbers, c.Integers = numbers, integers
	return c, err
}

// tables is the spool's multipass.Rows.
func (s *tableSpool) tables(columns []string) iter.Seq2[design.Table, error] {
	wanted := setOf(columns)
	return func(yield func(design.Table, error) bool) {
		for index := range s.filed {
			if !yield(s.table(index, wanted)) {
				return
			}
		}
	}
}

func (s *tableSpool) table(index int, wanted map[string]bool) (design.Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index < len(s.held) {
		return s.held[index], nil
	}
	return s.readTable(s.filed[index], wanted)
}

func (s *tableSpool) readTable(filed []filedColumn, wanted map[string]bool) (t design.Table, err error) {
	for i, column := range filed {
		// A table that lacks the wanted columns must not pass for one without rows.
		if last := i == len(filed)-1; !wanted[column.name] && (!last || len(t) > 0) {
			continue
		}
		c, err := s.read(column)
		if err != nil {
			return nil, err
		}
		t = append(t, c)
	}
	return t, nil
}

func (s *tableSpool) close() {
	if s.file != nil {
		s.file.Close()
	}
	*s = tableSpool{}
}

// project returns a table's wanted columns, or its first if it has none of them.
func project(t design.Table, wanted map[string]bool) design.Table {
	kept := slices.DeleteFunc(slices.Clone(t), func(c design.Column) bool { return !wanted[c.Name] })
	if len(kept) == 0 && len(t) > 0 {
		return append(kept, t[0])
	}
	return kept
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
