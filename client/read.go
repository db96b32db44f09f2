package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Predict answers every row of request.Table, of any size, in order.
//
// A large table takes several calls. If the model is written meanwhile, later
// rows see later versions, and the response names the first.
func (c *Client) Predict(ctx context.Context, request *pb.PredictRequest) (*pb.PredictResponse, error) {
	var all *pb.PredictResponse
	for p, err := range c.cut(request.GetTable(), -1) {
		if err != nil {
			return nil, err
		}
		part := copyInto(&pb.PredictRequest{}, request)
		part.Table = p.table
		r, err := repeatable(ctx, c, c.rpc().Predict, part)
		if err != nil {
			return nil, decode(err).place(p.from)
		}
		if all == nil {
			all = r
			continue
		}
		shift(r.Problems, p.from.row)
		r.Notes = slices.DeleteFunc(r.Notes, func(note *pb.Note) bool {
			return slices.ContainsFunc(all.Notes, func(seen *pb.Note) bool { return proto.Equal(seen, note) })
		})
		r.Uid, r.Version = all.Uid, all.Version
		proto.Merge(all, r) // appends to every list
	}
	return all, nil
}

// copyInto gives an empty message the fields of another, whose tables it shares.
func copyInto[M proto.Message](empty, from M) M {
	from.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		empty.ProtoReflect().Set(field, value)
		return true
	})
	return empty
}

func shift(problems []*pb.Problem, rows int) {
	for _, problem := range problems {
		problem.Row += int64(rows)
	}
}

// Summarize returns one page of summaries, with the model's version.
func (c *Client) Summarize(ctx context.Context, request *pb.SummarizeRequest) (*pb.SummarizeResponse, error) {
	return repeatable(ctx, c, c.rpc().Summarize, request)
}

// Summaries yields each group's summary in order, from request.PageToken on,
// fetching pages as they are needed.
func (c *Client) Summaries(ctx context.Context, request *pb.SummarizeRequest) iter.Seq2[*pb.Summary, error] {
	return pages(request.GetPageToken(), func(token string) ([]*pb.Summary, string, error) {
		page := copyInto(&pb.SummarizeRequest{}, request)
		page.PageToken = token
		r, err := c.Summarize(ctx, page)
		return r.GetSummaries(), r.GetNextPageToken(), err
	})
}

// History yields each group's fit as of each of its time steps, by group and
// then by step. It is retried only until the first has arrived.
func (c *Client) History(ctx context.Context, request *pb.HistoryRequest) iter.Seq2[*pb.Summary, error] {
	return func(yield func(*pb.Summary, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var stream pb.RegressionService_HistoryClient
		receive := func() (*pb.HistoryResponse, error) {
			r, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil, nil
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
			for _, summary := range r.Summaries {
				if !yield(summary, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, decode(err))
		}
	}
}

// Models yields the models whose ids start with prefix, in order.
func (c *Client) Models(ctx context.Context, prefix string) iter.Seq2[*pb.Model, error] {
	return pages("", func(token string) ([]*pb.Model, string, error) {
		r, err := repeatable(ctx, c, c.rpc().ListModels, &pb.ListModelsRequest{Prefix: prefix, PageToken: token})
		return r.GetModels(), r.GetNextPageToken(), err
	})
}

// Parts yields the stored parts that selector picks, or all if it is nil.
func (c *Client) Parts(ctx context.Context, modelID string, selector *pb.PartSelector) iter.Seq2[*pb.Part, error] {
	return pages("", func(token string) ([]*pb.Part, string, error) {
		r, err := repeatable(ctx, c, c.rpc().ListParts, &pb.ListPartsRequest{ModelId: modelID, Selector: selector, PageToken: token})
		return r.GetParts(), r.GetNextPageToken(), err
	})
}

func pages[T any](first string, fetch func(token string) (items []*T, next string, err error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for token := first; ; {
			items, next, err := fetch(token)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			token = next
			if token == "" {
				return
			}
		}
	}
}
