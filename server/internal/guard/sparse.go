package guard

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// A few bytes of a sparse column can stand for any number of rows. So each may be only
// as long as a message could carry in full, and all together so many times that.
const fullColumnsPerMessage = 128

// sparseCost refuses sparse columns that stand for too many numbers. It returns the size of
// the longest in full, since some of a call's work goes by the row whatever its columns hold.
func (g *gate) sparseCost(m proto.Message) (bytes int64, err error) {
	r, hasTable := m.(interface{ GetTable() *gramianv1.Table })
	if !hasTable {
		return 0, nil
	}
	var total int64
	for _, c := range r.GetTable().GetColumns() {
		full := 8 * int64(c.GetSparseLength())
		if full > g.messageBytes {
			return 0, tooManyZeros(fmt.Sprintf("the bytes of sparse column %.80q, with its zeros", c.GetName()), full, g.messageBytes)
		}
		bytes, total = max(bytes, full), total+full
	}
	if share := (total + fullColumnsPerMessage - 1) / fullColumnsPerMessage; share > g.messageBytes {
		return 0, tooManyZeros(fmt.Sprintf("1/%d of the bytes of the sparse columns, with their zeros", fullColumnsPerMessage), share, g.messageBytes)
	}
	return bytes, nil
}

func tooManyZeros(what string, bytes, allowed int64) error {
	err := model.Exceeds(limits.MessageBytes, what, bytes, allowed)
	err.Message += "; send the rows in smaller messages"
	return rpcerr.From(err)
}
