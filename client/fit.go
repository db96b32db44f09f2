package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/google/uuid"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Fit fits request.Table, of any size, all or nothing. It gives a stored fit a
// batch id if it has none, so that its own retries count once.
//
// The response holds the first page of groups; pass its NextPageToken to
// [Client.Summaries] for the rest.
func (c *Client) Fit(ctx context.Context, request *pb.FitRequest) (*pb.FitResponse, error) {
	request = copyInto(&pb.FitRequest{}, request)
	request.BatchId = batchID(request)
	table := request.Table
	attempt := func() (*pb.FitResponse, error) { return c.rpc().Fit(ctx, request) }
	if !c.fitsOneMessage(table) {
		request.Table = nil
		attempt = func() (*pb.FitResponse, error) { return c.FitStream(ctx, request, Tables(table)) }
	}
	response, err := retry(ctx, c, attempt)
	if err != nil {
		return nil, decode(err).place(location{table: -1})
	}
	return response, nil
}

// FitStream fits any number of tables, all or nothing, holding one at a time.
// request holds the settings, and no table. An error from tables abandons the
// fit and is returned as it is.
//
// The tables cannot be read again, so FitStream does not retry. To do so
// yourself, set request.BatchId and send the same tables.
func (c *Client) FitStream(ctx context.Context, request *pb.FitRequest, tables iter.Seq2[*pb.Table, error]) (*pb.FitResponse, error) {
	return c.FitFiles(ctx, request, tables, Origins{})
}

// Origins name the files that a stream's rows come from, so that a model can
// refuse one that it holds.
type Origins struct {
	// List is called after the last table, when the files' fingerprints are known.
	List func() []*pb.Origin
	// AllowRepeats adds the rows even so.
	AllowRepeats bool
}

// FitFiles is [Client.FitStream] for tables that have origins.
func (c *Client) FitFiles(ctx context.Context, request *pb.FitRequest, tables iter.Seq2[*pb.Table, error], origins Origins) (*pb.FitResponse, error) {
	if request.GetTable() != nil {
		return nil, errors.New("client: a stream takes its rows from tables, so the request must have no table")
	}
	// Leaving early must cancel the stream: closing it would commit.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx, c, c.rpc().FitStream)
	if err != nil {
		return nil, err
	}
	message := &pb.FitStreamRequest{
		ModelId: request.GetModelId(), Spec: request.GetSpec(), IfExists: request.GetIfExists(),
		BatchId: batchID(request), Uid: request.GetUid(), Position: request.GetPosition(), OmitSummaries: request.GetOmitSummaries(),
		Origins: request.GetOrigins(), AllowRepeats: request.GetAllowRepeats() || origins.AllowRepeats,
	}
	var starts []location
	var sendErr error
	for p, err := range c.cutAll(tables) {
		if err != nil {
			return nil, err
		}
		message.Table = p.table
		starts = append(starts, p.from)
		if sendErr = stream.Send(message); sendErr != nil {
			break
		}
		message = &pb.FitStreamRequest{}
	}
	if sendErr == nil && origins.List != nil {
		message.Origins = slices.Concat(message.Origins, origins.List())
	}
	if starts == nil || message.Origins != nil {
		sendErr = stream.Send(message)
	}
	if sendFailed(sendErr) {
		return nil, decode(sendErr)
	}
	if err := ctx.Err(); err != nil { // gRPC notices a moment later, which may be after the commit
		return nil, decode(err)
	}
	response := &pb.FitResponse{} // field for field a FitStreamResponse
	if err := stream.CloseSend(); err != nil {
		return nil, decode(err)
	}
	if err := stream.RecvMsg(response); err != nil {
		e := decode(err)
		if e.Table >= 0 && e.Table < len(starts) {
			e = e.place(starts[e.Table])
		}
		return nil, e
	}
	return response, nil
}

func batchID(request *pb.FitRequest) string {
	if request.GetModelId() == "" || request.GetPosition() != nil {
		return request.GetBatchId()
	}
	return cmp.Or(request.GetBatchId(), newBatchID())
}

// newBatchID sorts by time, so that the ids of one commit share a page of the store.
func newBatchID() string { return uuid.Must(uuid.NewV7()).String() }

// DescribeFormula says which columns and quantiles a spec needs, and resolves
// its formula once it is given them.
func (c *Client) DescribeFormula(ctx context.Context, request *pb.DescribeFormulaRequest) (*pb.DescribeFormulaResponse, error) {
	return repeatable(ctx, c, c.rpc().DescribeFormula, request)
}
