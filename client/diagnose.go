package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Diagnose makes a second pass over the rows. It yields one response for each
// table, in order, and then responses that hold only summaries. request holds
// the settings, and no table.
//
// With nil for tables, a model that keeps its rows diagnoses those, in responses
// of its own cutting. They are not in the order of arrival: request.ReturnRows
// puts each response's rows in its Table.
//
// tables is read on another goroutine, a little ahead of the responses, and is
// no longer in use when the loop ends. Its error is returned as it is.
func (c *Client) Diagnose(ctx context.Context, request *pb.DiagnoseRequest, tables iter.Seq2[*pb.Table, error]) iter.Seq2[*pb.DiagnoseResponse, error] {
	return func(yield func(*pb.DiagnoseResponse, error) bool) {
		if err := c.diagnose(ctx, request, tables, func(r *pb.DiagnoseResponse) bool { return yield(r, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (c *Client) diagnose(ctx context.Context, request *pb.DiagnoseRequest, tables iter.Seq2[*pb.Table, error], yield func(*pb.DiagnoseResponse) bool) error {
	if request.GetTable() != nil {
		return errors.New("client: Diagnose takes its rows from tables, so the request must have none")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx, c, c.rpc().Diagnose)
	if err != nil {
		return err
	}
	if tables == nil {
		return diagnoseKept(stream, request, yield)
	}
	sent := make(chan piece, 4)
	var sendErr error
	go func() {
		defer close(sent)
		if sendErr = sendDiagnose(ctx, stream, request, c.cutAll(tables), sent); sendErr != nil {
			cancel()
		}
	}()
	// stop waits for the sender, whose error is the cause of any on the stream.
	stop := func() error {
		cancel()
		for range sent { //nolint:revive // draining is the point
		}
		return sendErr
	}
	defer stop() //nolint:errcheck // every path that needs the error asks for it

	var joined *pb.DiagnoseResponse
	for {
		p, ofRows := <-sent
		r, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			e, interrupted := decode(err), ctx.Err() != nil
			if sendErr := stop(); sendErr != nil && interrupted {
				return sendErr
			}
			if ofRows && (e.Table >= 0 || e.Row >= 0) {
				e = e.place(p.from)
			}
			return e
		case !ofRows:
			if len(r.Summaries) > 0 && !yield(r) {
				return nil
			}
			continue
		case p.from.row == 0:
			joined = r
			makeRoom(diagnosisLists(joined), p.tableRows)
		default:
			shift(r.Problems, p.from.row)
			joined.Problems = append(joined.Problems, r.Problems...)
			extend(diagnosisLists(joined), diagnosisLists(r))
		}
		if p.last && !yield(joined) {
			return nil
		}
	}
}

func diagnoseKept(stream pb.RegressionService_DiagnoseClient, request *pb.DiagnoseRequest, yield func(*pb.DiagnoseResponse) bool) error {
	if err := stream.Send(cmp.Or(request, &pb.DiagnoseRequest{})); sendFailed(err) {
		return decode(err)
	}
	if err := stream.CloseSend(); err != nil {
		return decode(err)
	}
	for {
		r, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return decode(err)
		case len(r.Fitted)+len(r.Summaries) > 0 && !yield(r):
			return nil
		}
	}
}

func diagnosisLists(r *pb.DiagnoseResponse) []*[]float64 {
	return []*[]float64{&r.Fitted, &r.Residuals, &r.Leverages, &r.LooResiduals, &r.Standardized, &r.Studentized, &r.CooksDistances}
}

// sendDiagnose announces each piece on sent and then sends it.
func sendDiagnose(ctx context.Context, stream pb.RegressionService_DiagnoseClient, request *pb.DiagnoseRequest, pieces iter.Seq2[piece, error], sent chan<- piece) error {
	message := copyInto(&pb.DiagnoseRequest{}, request)
	message.Table = &pb.Table{} // without one, the model's own rows would stand in for an input that has none
	empty := true
	var sendErr error
	for p, err := range pieces {
		if err != nil {
			return err
		}
		message.Table, p.table, empty = p.table, nil, false
		select {
		case sent <- p:
		case <-ctx.Done():
			return decode(ctx.Err())
		}
		if sendErr = stream.Send(message); sendErr != nil {
			break
		}
		message = &pb.DiagnoseRequest{}
	}
	if empty {
		sendErr = stream.Send(message)
	}
	if sendFailed(sendErr) {
		return decode(sendErr)
	}
	return stream.CloseSend()
}
