package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var stream pb.RegressionService_HistoryClient
		receive := func() (*pb.HistoryResponse, error) {
			r, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil, nil
			}
			if err == nil && len(entries(r)) == 0 {
				return nil, status.Error(codes.InvalidArgument,
					"a history comes as tables only if its request has fields and its server is recent enough, and otherwise as summaries")
			}
			return r, err
		}
		r, err := retry(ctx, c, func() (_ *pb.HistoryResponse, err error) {
			if stream, err = c.rpc().History(ctx, request); err != nil {
				return nil, err
			}
			return receive()
		})
		for ; r != nil; r, err = receive() {
			for _, entry := range entries(r) {
				if !yield(entry, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, decode(err))
		}
	}
}
