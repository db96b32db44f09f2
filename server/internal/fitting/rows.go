package fitting

import (
	"errors"
	"io"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// Rows are the tables of one call. They can be read once.
type Rows struct {
	first      design.Table                 // the first that has rows
	firstIndex int                          // its place in the stream
	next       func() (design.Table, error) // the tables after it; nil when there is no stream
	sent       bool                         // there was a table with columns
	cluster    *Cluster                     // has them all, unless it is nil
}

// OneTable returns the rows of a table.
func OneTable(t design.Table) *Rows { return &Rows{first: t, sent: len(t) > 0} }

// Stream returns the rows of first and of the tables that next gives until
// io.EOF. It reads on to the first that has rows.
func Stream(first design.Table, next func() (design.Table, error)) (*Rows, error) {
	r := &Rows{first: first, next: next, sent: len(first) > 0}
	for index := 1; r.first.Len() == 0; index++ {
		switch table, err := next(); {
		case errors.Is(err, io.EOF):
			return r, nil
		case err != nil:
			return nil, err
		case len(table) > 0:
			r.first, r.sent = table, true
			r.firstIndex = index
		}
	}
	return r, nil
}

func (r *Rows) streamed() bool { return r.next != nil }

// all yields the tables that are left of a stream, from first on. It keeps none
// while it waits for the next, since by then the memory budget has let go of it.
func (r *Rows) all(yield func(design.Table, error) bool) {
	table, err := r.first, error(nil)
	r.first = nil
	for !errors.Is(err, io.EOF) && yield(table, err) && err == nil {
		table, err = r.next()
	}
}

// unread makes the table that all last yielded the first again.
func (r *Rows) unread(t design.Table) { r.first = t }

// locate turns an error's place among the tables that all yields into its place in the call.
func (r *Rows) locate(err error) error {
	e, ok := errors.AsType[*refusal.Error](err)
	switch {
	case ok && !r.streamed():
		e.Batch = -1
	case ok && e.Batch >= 0:
		e.Batch += r.firstIndex
	}
	return err
}
