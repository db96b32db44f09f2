package multipass

import (
	"context"

	"example.com/gramian/solver/design"
)

// Room says where Sum may keep rows, to spare its passes work.
type Room struct {
	// Bytes is about the memory that they may take.
	Bytes int64
	// Spool takes the rows of many groups as they are sorted. Without one they all stay in memory.
	Spool Spool
}

// A Spool keeps a table out of the way, and returns how to get it back. That may be called from any goroutine.
type Spool func(design.Table) (func() (design.Table, error), error)

// More room than this would gain little.
const ampleBytes = 96 << 20

type roomKey struct{}

// WithRoom returns a context under which Sum keeps to some room.
func WithRoom(ctx context.Context, room Room) context.Context {
	room.Bytes = min(room.Bytes, ampleBytes)
	return context.WithValue(ctx, roomKey{}, room)
}

func roomOf(ctx context.Context) Room {
	if room, ok := ctx.Value(roomKey{}).(Room); ok {
		return room
	}
	return Room{Bytes: ampleBytes}
}

// gatherBytes bounds the rows that are dealt out before they are put aside.
func (r Room) gatherBytes() int64 { return r.Bytes / 2 }

// heldBytes bounds the frames of one group. A larger one is evaluated anew for each pass.
func (r Room) heldBytes() int64 { return r.Bytes / 6 }

// cohortBytes bounds the frames of a cohort of several groups.
func (r Room) cohortBytes() int64 { return r.Bytes / 12 }
