package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// With secure_delete, SQLite overwrites a row as it deletes it, and with auto_vacuum
// it cuts freed pages off the file. That leaves copies in two places: in the log, and in
// the unused middle of any B-tree page that the row once moved from or within.
//
// So a transaction that deletes sets the file's user_version to a random mark. An
// erasure zeroes those middles, empties the log, and then clears the mark if it is
// still the same. Any process that has the store open finishes what another began.

const (
	// The mark is looked for this often. After an erasure comes a rest in proportion to its length.
	eraseEvery  = time.Second
	restFactor  = 10
	longestRest = time.Minute
	// eraseOnClose is how long a process that has deleted something goes on erasing it.
	eraseOnClose = 3 * time.Second
	// promptSpans is the size of the largest store that Erase scrubs before it returns.
	promptSpans = 2
)

// From SQLite's file format. A span is a pointer map, which has an entry for each
// page until the next, and those pages. The first span starts at page 2.
const (
	pageBytes  = 4096
	entryBytes = 5
	spanPages  = 1 + pageBytes/entryBytes

	rootEntry, branchOrLeafEntry = 1, 5
	interiorIndex, interiorTable = 2, 5
	leafIndex, leafTable         = 10, 13
)

var errNotRewritten = errors.New("deleted rows may stay in the store's file until it is rewritten, " +
	"which is tried at each start and needs free space of twice its size")

// fileState is what an erasure needs to know of the file.
type fileState struct {
	mark, pages int64
	// mapped says that the file has auto_vacuum's pointer maps, where this code looks for them.
	mapped bool
}

func (f fileState) spans() int64 { return (f.pages-2)/spanPages + 1 }

func (s sqliteSession) fileState() (f fileState, err error) {
	const query = `SELECT user_version, page_count, auto_vacuum = 1 AND page_size = $1
		FROM pragma_user_version, pragma_page_count, pragma_auto_vacuum, pragma_page_size`
	err = s.once(query, []any{pageBytes}, func(r row) error { return r.Scan(&f.mark, &f.pages, &f.mapped) })
	return f, err
}

func (s *sqliteDB) fileState(ctx context.Context) (f fileState, err error) {
	err = s.borrow(ctx, s.probes, func(open sqliteSession) error {
		f, err = open.fileState()
		return err
	})
	return f, err
}

// rewrite gives auto_vacuum to a file that lacks it, and drops all that was deleted from it before.
func (s *sqliteDB) rewrite(ctx context.Context) error {
	if f, err := s.fileState(ctx); f.mapped || err != nil {
		return err
	}
	err := s.borrow(ctx, s.writer, func(open sqliteSession) error { return open.script(`PRAGMA auto_vacuum = FULL; VACUUM`) })
	return errors.Join(err, s.truncateLog(ctx, shortestPause))
}

func (s sqliteSession) noteDeletion() { s.deleted = true }

func (s sqliteSession) setMark(mark int32) error {
	return s.script(fmt.Sprintf(`PRAGMA user_version = %d`, mark))
}

func newMark() int32 { return 1 + rand.Int32N(math.MaxInt32) }

// Erase does the part of an erasure that takes no longer in a larger store.
func (s *sqliteDB) Erase(ctx context.Context) error {
	f, err := s.fileState(ctx)
	if f.mark == 0 || err != nil {
		return err
	}
	if !f.mapped {
		return errNotRewritten
	}
	if f.spans() <= promptSpans {
		if err := s.scrub(ctx, f); err != nil {
			return err
		}
	}
	if err := s.truncateLog(ctx, shortestPause); !errors.Is(err, errLogInUse) {
		return err
	}
	return nil
}

func (s *sqliteDB) followDeletions(ctx context.Context) {
	for rest := eraseEvery; ; {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return
		}
		start := time.Now()
		_ = s.eraseFully(ctx) // after a failure the mark stays
		rest = eraseEvery + restAfter(time.Since(start))
	}
}

func restAfter(work time.Duration) time.Duration { return min(restFactor*work, longestRest) }

func (s *sqliteDB) eraseFully(ctx context.Context) error {
	f, err := s.fileState(ctx)
	if err != nil {
		return err
	}
	if f.mark == 0 || !f.mapped {
		return nil
	}
	if err := s.scrub(ctx, f); err != nil {
		return err
	}
	if err := s.emptyLog(ctx); err != nil {
		return err
	}
	return s.write(ctx, func(open sqliteSession) error {
		if now, err := open.fileState(); now.mark != f.mark || err != nil {
			return err
		}
		return open.setMark(0)
	})
}

// scrub takes a span in each transaction. It starts at the end, since auto_vacuum moves pages towards the start.
func (s *sqliteDB) scrub(ctx context.Context, f fileState) error {
	for span := f.spans() - 1; span >= 0; span-- {
		if err := s.write(ctx, func(open sqliteSession) error { return open.scrubSpan(2 + span*spanPages) }); err != nil {
			return err
		}
	}
	return nil
}

func (s sqliteSession) scrubSpan(pointerMap int64) error {
	f, err := s.fileState()
	if err != nil {
		return err
	}
	if !f.mapped || pointerMap > f.pages {
		return nil
	}
	const read = `SELECT pgno, data FROM sqlite_dbpage WHERE pgno = $1`
	type page struct {
		number int64
		data   []byte
	}
	var p page
	if err := s.once(read, []any{pointerMap}, func(r row) error { return r.Scan(&p.number, &p.data) }); err != nil {
		return err
	}
	var dirty []page
	tx := &Tx{s}
	err = forEach(tx, read, treePages(pointerMap, p.data, f.pages), func(number int64) []any { return []any{number} }, func(r row) error {
		if err := r.Scan(&p.number, &p.data); err != nil {
			return err
		}
		if middle := unusedMiddle(p.data); slices.ContainsFunc(middle, func(b byte) bool { return b != 0 }) {
			clear(middle)
			dirty = append(dirty, p)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return forEach(tx, `UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`, dirty, func(p page) []any { return []any{p.number, p.data} }, nil)
}

// treePages returns the B-tree pages that a pointer map lists, up to the file's last.
func treePages(pointerMap int64, entries []byte, last int64) (pages []int64) {
	for i := range min(spanPages-1, last-pointerMap) {
		if kind := entries[i*entryBytes]; kind == rootEntry || kind == branchOrLeafEntry {
			pages = append(pages, pointerMap+1+i)
		}
	}
	return pages
}

// unusedMiddle returns the bytes of a B-tree page between the pointers to its cells
// and the cells themselves. A page that is damaged has none.
func unusedMiddle(page []byte) []byte {
	var headerBytes int
	switch page[0] {
	case leafIndex, leafTable:
		headerBytes = 8
	case interiorIndex, interiorTable:
		headerBytes = 12
	default:
		return nil
	}
	cells := int(binary.BigEndian.Uint16(page[3:]))
	start, end := headerBytes+2*cells, int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
