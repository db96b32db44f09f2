package guard

import (
	"fmt"

	"google.golang.org/protobuf/proto"
)

// A few bytes of a sparse column can stand for any number of rows. So each may be only
// as long as a message could carry in full, and all together so many times that.
const fullColumnsPerMessage = 128

// sparseCost refuses sparse columns that stand for too many numbers. It returns the size of
// the longest in full, since some of a call's work goes by the row whatever its columns hold.
func (g *gate) sparseCost(m proto.Message) (bytes int64, err error) {
	r, hasTable := m.(tableRequest)
	if !hasTable {
		return 0, nil
	}
	var total int64
	for _, c := range r.GetTable().GetColumns() {
		full := 8 * int64(c.GetSparseLength())
		if full > g.messageBytes {
			return 0, messageTooLarge(fmt.Sprintf("the bytes of sparse column %.80q, with its zeros", c.GetName()), full, g.messageBytes)
		}
		bytes, total = max(bytes, full), total+full
	}
	if share := (total + fullColumnsPerMessage - 1) / fullColumnsPerMessage; share > g.messageBytes {
		return 0, messageTooLarge(fmt.Sprintf("1/%d of the bytes of the sparse columns, with their zeros", fullColumnsPerMessage), share, g.messageBytes)
	}
	return bytes, nil
}
