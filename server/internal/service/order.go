package service

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
)

// An order sorts groups by a column of numbers.
type order struct {
	field
	descending bool
}

// findOrder returns nil for the order of the keys.
func findOrder(request *gramianv1.SummarizeRequest) (*order, error) {
	if request.GetOrderBy() == "" {
		if request.GetDescending() {
			return nil, model.Invalid("descending needs order_by").Naming("descending", "order_by")
		}
		return nil, nil
	}
	f, err := findField("order_by", request.GetOrderBy())
	if err != nil {
		return nil, err
	}
	if f.items != nil {
		return nil, model.Invalid("order_by has %q, which gives several columns: name one, as in estimate(x)", f.name).Naming("order_by")
	}
	if f.text != nil {
		return nil, model.Invalid("order_by has %q, which is text: name a number, such as r_squared", f.name).Naming("order_by")
	}
	return &order{f, request.GetDescending()}, refuseForecasts("order_by", f)
}

// list names the list in its page tokens, so that no other order takes them.
func (o *order) list() string {
	switch {
	case o == nil:
		return summarizeList
	case o.descending:
		return fmt.Sprintf("%s by %.80q, descending,", summarizeList, o.name)
	}
	return fmt.Sprintf("%s by %.80q", summarizeList, o.name)
}

// A place is where a group stands in an order.
type place struct {
	value float64 // negated if the order descends
	key   string
}

func (o *order) placeOf(row *summaryRow) place {
	var value float64
	if o.integer != nil {
		value = float64(o.integer(&row.Step))
	} else {
		value = o.number(&row.Step)
	}
	if o.descending {
		value = -value
	}
	return place{value, row.Key}
}

// compare puts NaN last. cmp.Compare has it first, so that is asked for the reverse order of the negations.
func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(-q.value, -p.value), strings.Compare(p.key, q.key))
}

// readInOrder is readByKey under an order. It solves every group, and holds only those that can be in the page.
func readInOrder[T any](
	ctx context.Context, r summaryRead, encode func(*model.Definition, query.Summary) T, accept func(T) (bool, error),
) (version int64, next string, err error) {
	from := place{math.Inf(-1), ""}
	if r.token.List != "" {
		from = place{math.Float64frombits(r.token.Value), string(r.token.Key)}
	}
	best := shortlist{size: r.size, room: min(shortlistBytes, int(r.mostBytes/4))}
	sought := newItemSearch("order_by", r.order.field)
	end, err := r.everyGroup(ctx, func(row *summaryRow) error {
		sought.lookIn(row)
		at := r.order.placeOf(row)
		if at.compare(from) < 0 {
			return nil
		}
		before := best.bytes
		best.offer(placedRow{at, row})
		return r.mem.Grow(ctx, int64(best.bytes-before))
	})
	if err != nil {
		return 0, "", err
	}
	if err := sought.check(true); err != nil {
		return 0, "", err
	}
	following := best.firstLeftOut
	for _, row := range best.sorted() {
		accepted, err := accept(encode(row.def, row.Summary))
		if err != nil {
			return 0, "", err
		}
		if !accepted {
			following = &row.place
			break
		}
	}
	if following != nil {
		next = pageToken{List: r.order.list(), UID: end.UID, Key: []byte(following.key), Value: math.Float64bits(following.value)}.String()
	}
	return end.Version, next, nil
}

// everyGroup visits the groups by key, and returns the earliest version that any came from.
// It goes on where the model changes, or a busy one could never be ordered.
func (r summaryRead) everyGroup(ctx context.Context, visit func(*summaryRow) error) (query.PageEnd, error) {
	page := r.page
	page.Limit = math.MaxInt32
	page.Details |= r.order.details
	earliest := int64(math.MaxInt64)
	for {
		end, err := query.Summarize(ctx, r.reader, page, r.mem, groupRow, func(row *summaryRow) (bool, error) { return true, visit(row) })
		earliest = min(earliest, end.Version)
		if err != nil || end.Next == "" {
			return query.PageEnd{UID: end.UID, Version: earliest}, err
		}
		page.UID, page.From = end.UID, end.Next
	}
}

// shortlistBytes bounds the summaries that wait for their page.
const shortlistBytes = 32 << 20

type placedRow struct {
	place
	*summaryRow
}

// A shortlist keeps the first rows of an order, up to a count and some bytes, from rows that come in any other.
type shortlist struct {
	size, room   int
	rows         lastOnTop
	bytes        int
	firstLeftOut *place
}

func (s *shortlist) offer(row placedRow) {
	if s.firstLeftOut != nil && row.compare(*s.firstLeftOut) > 0 { // even if it would fit, or the page would have a hole
		return
	}
	heap.Push(&s.rows, row)
	s.bytes += row.bytes()
	for len(s.rows) > s.size || s.bytes > s.room && len(s.rows) > 1 {
		last := heap.Pop(&s.rows).(placedRow)
		s.bytes -= last.bytes()
		s.firstLeftOut = new(last.place)
	}
}

func (s *shortlist) sorted() []placedRow {
	return slices.SortedFunc(slices.Values(s.rows), func(a, b placedRow) int { return a.compare(b.place) })
}

// lastOnTop is a heap.Interface.
type lastOnTop []placedRow

func (h lastOnTop) Len() int           { return len(h) }
func (h lastOnTop) Less(i, j int) bool { return h[i].compare(h[j].place) > 0 }
func (h lastOnTop) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *lastOnTop) Push(row any)      { *h = append(*h, row.(placedRow)) }

func (h *lastOnTop) Pop() any {
	end := len(*h)
	row := (*h)[end-1]
	*h = slices.Delete(*h, end-1, end)
	return row
}
