// Package tabular reads CSV, TSV, Parquet and xlsx files as tables of the API.
//
// It gives the same result for a file as people save it as for a clean one.
// Where a file can be read in two ways it does not guess: it returns an [*Error]
// that names the place and the flag that settles the matter.
//
// A file is read in three steps. Opening finds its layout: the separator and
// the header. A survey of its first rows, longer when they prove nothing,
// settles each column's type and notation. Then the file is cut into pieces,
// which all cores convert, and the batches are checked and yielded in order.
package tabular

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// Type says how to read a column.
type Type int

const (
	// Auto is Number, Datetime or Text, whichever the cells are.
	Auto Type = iota
	// Number reads numbers, and true and false as 1 and 0.
	Number
	// Text keeps cells as written, but trimmed and with accents composed.
	Text
	// Datetime reads dates and times as seconds since 1970, in UTC.
	Datetime
	// Quantity is Number or Datetime, whichever the cells are.
	Quantity
)

// Want asks for one column.
type Want struct {
	Name string
	Type Type
}

// Mode changes how [Source.Read] reads.
type Mode int

const (
	// Again says that another Read will follow, so a pipe's content must be kept.
	Again Mode = iota + 1
	// KeepCells fills [Batch.Cells]. As each row then gets its own answer, empty
	// rows and totals are kept, and levels may differ in letter case.
	KeepCells
	// Lenient reads text in a Number or Datetime column as +Inf, which a server
	// takes for invalid. A cell that a flag could make sense of is still refused.
	Lenient
)

// Batch is a run of rows from one file. The caller may keep it.
type Batch struct {
	// Table has the wanted columns, in the order and with the names asked for.
	Table *gramianv1.Table
	// Cells has every cell of every row, lined up with [Source.Header], under [KeepCells].
	Cells [][]string
	// Places tells where each row came from.
	Places Places
}

// Rows returns the number of rows, which is never 0.
func (b *Batch) Rows() int { return b.Places.rows }

// Source is one or more files, whose columns match by name. Except for
// Progress, its methods are for one goroutine at a time.
type Source struct {
	files   []*file
	guessed map[string]Type // what each Auto column was found to be
	done    atomic.Int64
}

// Open reads the header of each file. The path "-" is standard input.
func Open(ctx context.Context, paths []string, o Options) (*Source, error) {
	settings, err := o.settings()
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, Place{}.errorf("no file to read; name one, or - for standard input")
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, Place{}.errorf("standard input (-) can be read only once")
	}
	s := &Source{guessed: map[string]Type{}}
	for _, path := range paths {
		f, err := openFile(ctx, path, settings)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.files = append(s.files, f)
	}
	return s, nil
}

// Close removes what was kept of pipes.
func (s *Source) Close() error {
	var errs []error
	for _, f := range s.files {
		errs = append(errs, f.input.close())
	}
	return errors.Join(errs...)
}

// Header returns the first file's header. A column without a name has "".
func (s *Source) Header() []string { return slices.Clone(s.files[0].header) }

// Columns returns the names in the first file's header.
func (s *Source) Columns() []string { return s.files[0].names() }

// Match returns the one of [Source.Columns] that a wanted name stands for.
func (s *Source) Match(name string) (column string, ok bool) {
	f := s.files[0]
	if found := indexNames(f.header).matches(name); len(found) == 1 {
		return f.header[found[0]], true
	}
	return "", false
}

// IdleFlags names the flags that mean nothing to the format of any of the files.
func (s *Source) IdleFlags() (names []string) {
	if !slices.ContainsFunc(s.files, func(f *file) bool { return f.place.Sheet != "" }) {
		names = append(names, "sheet")
	}
	if !slices.ContainsFunc(s.files, func(f *file) bool { return f.declared == nil }) {
		names = append(names, "header-line", "units-row", "skip-footer")
	}
	return names
}

// Progress returns how many bytes the current Read has covered, and of how
// many; total is 0 when a pipe makes it unknown. Any goroutine may call it.
func (s *Source) Progress() (done, total int64) {
	for _, f := range s.files {
		if f.input.pipe != nil {
			return s.done.Load(), 0
		}
		total += f.input.size
	}
	return s.done.Load(), total
}

// Read yields the wanted columns of every file, in order, in batches of about
// 1 MiB. It stops at the first error, which can come after the last batch (a
// totals row): use the batches for good only once it has ended without one.
func (s *Source) Read(ctx context.Context, wants []Want, modes ...Mode) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		err := s.read(ctx, wants, modes, func(b *Batch) bool { return yield(b, nil) })
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

// errEnough ends a walk over rows or pieces early.
var errEnough = errors.New("read enough")

func (s *Source) read(ctx context.Context, wants []Want, modes []Mode, yield func(*Batch) bool) error {
	wants, err := s.Decide(ctx, wants)
	if err != nil {
		return err
	}
	keepCells := slices.Contains(modes, KeepCells)
	levels := newLevelCheck(wants, s.guessed, !keepCells && s.files[0].LevelCase == "")
	s.done.Store(0)
	for _, f := range s.files {
		c, err := newConverter(ctx, f, wants, s.guessed)
		if err != nil {
			return err
		}
		c.lenient = slices.Contains(modes, Lenient)
		if keepCells {
			c.keep = f.align(s.files[0])
		}
		if !slices.Contains(modes, Again) {
			f.input.lastPass()
		}
		start := s.done.Load()
		var totals totalsCheck
		err = c.run(ctx, func(b *block) error {
			s.done.Store(start + b.done)
			if b.Rows() == 0 {
				return nil
			}
			if err := levels.add(b); err != nil {
				return err
			}
			totals.add(b)
			if !yield(b.Batch) {
				return errEnough
			}
			return nil
		})
		if err == nil && !keepCells && !f.KeepTotals && !f.Follow {
			err = totals.verdict(f, len(s.files) > 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxWorkers bounds the pieces in memory; more would outrun the one goroutine that cuts them.
const maxWorkers = 8

// run converts the file's pieces on several cores and visits the blocks in order.
func (c *converter) run(ctx context.Context, visit func(*block) error) error {
	type result struct {
		block *block
		err   error
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan chan result, min(runtime.GOMAXPROCS(0), maxWorkers))
	var cutErr error
	running.Go(func() {
		defer close(results)
		cutErr = c.file.cut(ctx, c.selection(), func(p piece) error {
			slot := make(chan result, 1)
			select {
			case results <- slot:
			case <-ctx.Done():
				return ctx.Err()
			}
			running.Go(func() {
				b, err := c.convert(p)
				slot <- result{b, err}
			})
			return nil
		})
	})
	for slot := range results {
		r := <-slot
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.err != nil {
			return r.err
		}
		if err := visit(r.block); err != nil {
			return err
		}
	}
	return cutErr
}
