package guard

import (
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/ring"
	"example.com/gramian/server/internal/rpcerr"
)

// readRing gives a request's table the values that its sender has left in the
// ring, if any. They count as part of the message, which had so many bytes and this cost.
//
// A read uses them in place, for as long as the message counts. A write takes a
// copy, since it may keep its rows for more passes, or sum them after its call has ended.
func (c *call) readRing(m proto.Message, sent, cost int64) error {
	r, hasTable := m.(tableRequest)
	if !hasTable || len(r.GetTable().GetRing()) == 0 {
		return nil
	}
	if c.ring == nil || !c.connection.private {
		return rpcerr.Invalid("table.ring is only for the Python package and the server that it starts: send the values in the columns")
	}
	slot, err := c.ring.Find(r.GetTable())
	if err != nil {
		return badReference(err)
	}
	if err := c.reserve(sent+slot.Bytes(), cost); err != nil {
		return err
	}
	if c.readOnly {
		return c.borrow(slot)
	}
	return badReference(slot.Copy())
}

// borrow lends a slot to the latest message.
func (c *call) borrow(slot *ring.Slot) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return errEnded
	}
	if err := slot.Lend(); err != nil {
		return badReference(err)
	}
	if c.borrowed == nil {
		c.borrowed = map[*budget.Lease]*ring.Slot{}
	}
	c.borrowed[c.latest] = slot
	return nil
}

func badReference(err error) error {
	if err == nil {
		return nil
	}
	return rpcerr.Invalid("table.ring %v", err)
}
