package guard

import (
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
)

// readRing gives a request's table the values that its sender left in the ring.
// They count as part of the message. It returns the request's cost with them.
func (c *call) readRing(m proto.Message, sent, cost int64) (int64, error) {
	r, hasTable := m.(interface{ GetTable() *gramianv1.Table })
	if !hasTable || len(r.GetTable().GetRing()) == 0 {
		return cost, nil
	}
	if c.ring == nil || !c.connection.private {
		return 0, rpcerr.Invalid("table.ring is only for the Python package and the server that it starts: send the values in the columns")
	}
	slot, err := c.ring.Find(r.GetTable())
	if err != nil {
		return 0, rpcerr.Invalid("table.ring %v", err)
	}
	if err := c.reserve(sent+slot.Bytes(), cost); err != nil {
		return 0, err
	}
	// The rows of a write or a stream may outlive their message, and even their call.
	if c.readOnly && c.slots == c.calls {
		c.leaveRing, err = slot.Lend()
	} else {
		err = slot.Copy()
	}
	if err != nil {
		return 0, rpcerr.Invalid("table.ring %v", err)
	}
	return cost + slot.Bytes(), nil
}
