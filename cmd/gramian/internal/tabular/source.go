// Package tabular reads delimited text, JSON Lines, Parquet and xlsx files as tables of the API.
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
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"time"

	"example.com/gramian/cmd/gramian/internal/replay"
	"example.com/gramian/cmd/gramian/internal/report"
	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/ordered"
)

// Type says how to read a column.
type Type int

// The types of columns. One that has no value at all stays Auto or Quantity.
const (
	Auto     Type = iota // Number, Boolean, Datetime or Text, whichever the cells are
	Quantity             // as Auto, but not Text
	Number               // also reads true and false as 1 and 0
	Boolean              // true and false, t and f, or 1 and 0
	Datetime             // seconds since 1970, in UTC
	Text                 // as written, but trimmed and with accents composed
)

func (t Type) undecided() bool { return t == Auto || t == Quantity }

// Want asks for one column.
type Want struct {
	Name     string
	Type     Type
	Response bool         // it cannot be put in factor()
	Declared *Declaration // what the first Parquet file says, once decided
	Guessed  bool         // its cells decided its type, so factor() would change that
}

// Mode changes how [Source.Read] reads.
type Mode int

const (
	// Again says that another Read will follow, so a pipe's content must be kept.
	Again Mode = iota + 1
	// KeepCells fills [Batch.Cells]. As each row then gets its own answer, empty
	// rows and totals are kept.
	KeepCells
	// Lenient reads text in a Number or Datetime column as +Inf, which a server
	// takes for invalid. A cell that a flag could make sense of is still refused.
	Lenient
)

// Batch is a run of rows from one file. The caller may keep it.
type Batch struct {
	Table  *gramianv1.Table // the wanted columns, in the order and with the names asked for
	Cells  report.Echo      // under [KeepCells], every cell of every row, lined up with [Source.Header]
	Places Places           // where each row came from
}

// Rows returns the number of rows, which is never 0.
func (b *Batch) Rows() int { return b.Places.rows }

// Source is one or more files, whose columns match by name. Except for
// Progress, its methods are for one goroutine at a time.
type Source struct {
	Zone      *time.Location // of the dates and datetimes that name none; nil is UTC
	AsWritten bool           // the keys 7.0 and true of JSON Lines and workbooks are not spelt 7 and 1

	files []*file
	units map[string]string // the sign of each column's numbers, in all the files
}

// Open reads the header of one or more files, and of each Parquet file in a folder.
// The path "-" is standard input.
func Open(ctx context.Context, paths []string, o Options) (*Source, error) {
	settings, err := o.settings()
	if err != nil {
		return nil, err
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, Place{}.errorf("standard input (-) can be read only once")
	}
	settings.hasSiblings = len(paths) > 1
	s := &Source{units: map[string]string{}}
	for _, path := range paths {
		err := walk(path, func(path string, folders []string) (err error) {
			f := &file{settings: *settings, place: Place{File: path}, respells: map[int]bool{}}
			if path == "-" {
				f.place.File = "standard input"
			}
			if f.input, err = replay.New(path, f.Stdin); err == nil {
				s.files = append(s.files, f)
				err = f.open(ctx, folders)
			}
			return f.unreadable(err)
		})
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close removes what was kept of pipes.
func (s *Source) Close() {
	for _, f := range s.files {
		f.input.Close()
	}
}

// Header returns the first file's header. A column without a name has "".
func (s *Source) Header() []string { return slices.Clone(s.files[0].header) }

// Columns returns the names in the first file's header.
func (s *Source) Columns() []string { return s.files[0].names() }

// Match returns the one of [Source.Columns] that a wanted name stands for.
func (s *Source) Match(name string) (column string, ok bool) {
	if found := s.files[0].matches(name); len(found) == 1 {
		return s.files[0].header[found[0]], true
	}
	return "", false
}

// NAAdvice says how to make a cell a missing value.
func (s *Source) NAAdvice(cell string) string { return s.files[0].naAdvice(cell) }

// IdleFlags names the flags that mean nothing to the format of any of the files.
func (s *Source) IdleFlags() []string {
	return slices.DeleteFunc([]string{"sheet", "names", "header-line", "units-row", "skip-rows", "skip-footer"}, func(flag string) bool {
		return slices.ContainsFunc(s.files, func(f *file) bool { return f.takes(flag) })
	})
}

// takes reports whether a flag about layouts applies to the file's format.
func (f *file) takes(flag string) bool {
	switch flag {
	case "sheet":
		return f.place.Sheet != ""
	case "names":
		return f.decoders == nil // all but Parquet
	}
	return !f.typed
}

// Progress returns how many bytes the current Read has covered, and of how
// many; total is 0 when a pipe makes it unknown. Any goroutine may call it.
func (s *Source) Progress() (done, total int64) {
	for _, f := range s.files {
		done, total = done+f.input.Done.Load(), total+f.input.Size
	}
	if slices.ContainsFunc(s.files, func(f *file) bool { return f.input.Size < 0 }) {
		return done, 0
	}
	return min(done, total), total
}

// Read yields the wanted columns of every file, in order, in batches of about
// 1 MiB. It stops at the first error, which can come after the last batch (a
// totals row): use the batches for good only once it has ended without one.
func (s *Source) Read(ctx context.Context, wants []Want, modes ...Mode) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		if err := s.read(ctx, wants, modes, func(b *Batch) bool { return yield(b, nil) }); err != nil && !errors.Is(err, errEnough) {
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
	for _, f := range s.files {
		c, err := s.newConverter(ctx, f, wants)
		if err != nil {
			return err
		}
		c.lenient, c.zone, c.asWritten = slices.Contains(modes, Lenient), s.Zone, s.AsWritten
		if slices.Contains(modes, KeepCells) {
			c.keep = f.align(s.files[0])
			c.selection.text = append(c.selection.text, slices.DeleteFunc(slices.Clone(c.keep), func(j int) bool { return j < 0 })...)
		}
		c.selection.rows = max(batchValues/max(len(wants), len(c.keep), 1), 1)
		f.input.Last = !slices.Contains(modes, Again)
		totals := totalsCheck{file: f, counts: map[string]int{}}
		err = c.run(ctx, func(b *block) error {
			if err := totals.add(b); err != nil {
				return err
			}
			if b.Rows() > 0 && !yield(b.Batch) {
				return errEnough
			}
			return nil
		})
		if err == nil {
			err = totals.judge()
		}
		if err != nil {
			return f.unreadable(err)
		}
	}
	return nil
}

// maxWorkers bounds the pieces in memory; more would outrun the one goroutine that cuts them.
const maxWorkers = 8

// run converts the file's pieces on several cores and visits the blocks in order.
func (c *converter) run(ctx context.Context, visit func(*block) error) error {
	convert := func(_ context.Context, p piece) (*block, error) { return c.convert(p) }
	for b, err := range ordered.Map(ctx, min(runtime.GOMAXPROCS(0), maxWorkers), c.eachPiece, convert) {
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) eachPiece(ctx context.Context) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		err := c.cut(ctx, c.selection, func(p piece) error {
			if !yield(p, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(piece{}, err)
		}
	}
}
