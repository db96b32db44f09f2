package client

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/ordered"
)

// Predict answers every row of request.Table, of any size, in order.
//
// A large table takes several calls, a few at a time. If the model is written
// meanwhile, some rows see later versions than the one that the response names.
func (c *Client) Predict(ctx context.Context, request *pb.PredictRequest) (*pb.PredictResponse, error) {
	predict := func(ctx context.Context, p piece) (*pb.PredictResponse, error) {
		part := copyInto(&pb.PredictRequest{}, request)
		part.Table = p.table
		r, err := repeatable(ctx, c, c.rpc().Predict, part)
		if err != nil {
			return nil, decode(err).place(p.from)
		}
		shift(r.Problems, p.from.row)
		return r, nil
	}
	table := request.GetTable()
	if c.fitsOneMessage(table) {
		return predict(ctx, piece{table: table, from: location{-1, 0}})
	}
	pieces := func(context.Context) iter.Seq2[piece, error] { return c.cut(table, -1) }
	var all *pb.PredictResponse
	for r, err := range ordered.Map(ctx, piecesInFlight, pieces, predict) {
		switch {
		case err != nil:
			return nil, err
		case all == nil:
			all = r
			makeRoom(predictionLists(all), Rows(table))
		default:
			join(all, r)
		}
	}
	return all, nil
}

// piecesInFlight lets the client encode one piece while the server answers others.
const piecesInFlight = 3

// predictionLists returns those that have a number for each row, or none.
func predictionLists(r *pb.PredictResponse) []*[]float64 {
	return []*[]float64{&r.Values, &r.StdErrors, &r.Lower, &r.Upper, &r.Leverages, &r.Residuals, &r.PredictionStdErrors, &r.ZScores, &r.NewestTimes}
}

// makeRoom lets the lists of a first piece take so many rows in all.
func makeRoom(lists []*[]float64, rows int) {
	for _, list := range lists {
		if len(*list) > 0 {
			*list = slices.Grow(*list, max(rows-len(*list), 0))
		}
	}
}

func extend(lists, more []*[]float64) {
	for i, list := range lists {
		*list = append(*list, *more[i]...)
	}
}

// join appends the answers of the next piece.
func join(all, next *pb.PredictResponse) {
	extend(predictionLists(all), predictionLists(next))
	all.Problems = append(all.Problems, next.Problems...)
	for _, note := range next.Notes {
		if !slices.ContainsFunc(all.Notes, func(seen *pb.Note) bool { return proto.Equal(seen, note) }) {
			all.Notes = append(all.Notes, note)
		}
	}
	if next.Uid == all.Uid {
		all.Version = min(all.Version, next.Version)
	}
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
	return summaries(ctx, c, request, (*pb.SummarizeResponse).GetSummaries)
}

// SummaryTables is Summaries for a request that has Fields: it yields just those, as columns.
func (c *Client) SummaryTables(ctx context.Context, request *pb.SummarizeRequest) iter.Seq2[*pb.Table, error] {
	return summaries(ctx, c, request, (*pb.SummarizeResponse).GetTables)
}

// summaries yields the entries of each page.
func summaries[T any](ctx context.Context, c *Client, request *pb.SummarizeRequest, entries func(*pb.SummarizeResponse) []*T) iter.Seq2[*T, error] {
	return pages(request.GetPageToken(), func(token string) ([]*T, string, error) {
		page := copyInto(&pb.SummarizeRequest{}, request)
		page.PageToken = token
		r, err := c.Summarize(ctx, page)
		if len(entries(r)) < len(r.GetSummaries())+len(r.GetTables()) {
			err = otherForm()
		}
		return entries(r), r.GetNextPageToken(), err
	})
}

// otherForm refuses an answer in tables where summaries were due, or the reverse.
func otherForm() error {
	return decode(status.Error(codes.InvalidArgument,
		"fits come as tables only if their request has fields and their server is recent enough, and otherwise as summaries"))
}

// Compare tests each fit against the one before it, where one is nested in the other.
func (c *Client) Compare(ctx context.Context, request *pb.CompareRequest) (*pb.CompareResponse, error) {
	return repeatable(ctx, c, c.rpc().Compare, request)
}

// ListEffects returns one page of a factor's levels, with the names of its columns and terms.
func (c *Client) ListEffects(ctx context.Context, request *pb.ListEffectsRequest) (*pb.ListEffectsResponse, error) {
	return repeatable(ctx, c, c.rpc().ListEffects, request)
}

// Effects yields each level of a random term or an absorbed effect in order,
// from request.PageToken on, fetching pages as they are needed.
func (c *Client) Effects(ctx context.Context, request *pb.ListEffectsRequest) iter.Seq2[*pb.LevelEffects, error] {
	return pages(request.GetPageToken(), func(token string) ([]*pb.LevelEffects, string, error) {
		page := copyInto(&pb.ListEffectsRequest{}, request)
		page.PageToken = token
		r, err := c.ListEffects(ctx, page)
		return r.GetLevels(), r.GetNextPageToken(), err
	})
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
