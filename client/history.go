package client

import (
	"context"
	"iter"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// History yields each group's fit as of each of its time steps, by group and
// then by step. It is retried only until the first has arrived.
func (c *Client) History(ctx context.Context, request *pb.HistoryRequest) iter.Seq2[*pb.Summary, error] {
	return history(ctx, c, request, (*pb.HistoryResponse).GetSummaries)
}

// HistoryTables is History for a request that has Fields: it yields just those, as columns.
func (c *Client) HistoryTables(ctx context.Context, request *pb.HistoryRequest) iter.Seq2[*pb.Table, error] {
	return history(ctx, c, request, (*pb.HistoryResponse).GetTables)
}

// history yields the entries of each response.
func history[T any](ctx context.Context, c *Client, request *pb.HistoryRequest, entries func(*pb.HistoryResponse) []*T) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for r, err := range responses(ctx, c, c.rpc().History, request) {
			if err == nil && len(entries(r)) == 0 {
				err = otherForm()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range entries(r) {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}
