package client

import (
	"cmp"
	"context"
	"errors"
	"io"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Model describes one model, with its log positions.
func (c *Client) Model(ctx context.Context, modelID string) (*pb.Model, error) {
	r, err := repeatable(ctx, c, c.rpc().GetModel, &pb.GetModelRequest{ModelId: modelID})
	return r.GetModel(), err
}

// ModelForPredict describes only how a model reads the table of a prediction,
// which a token that can only predict may ask.
func (c *Client) ModelForPredict(ctx context.Context, modelID string) (*pb.Model, error) {
	r, err := repeatable(ctx, c, c.rpc().GetModel, &pb.GetModelRequest{ModelId: modelID, ForPredict: true})
	return r.GetModel(), err
}

// OptionsInForce returns the options that a read with these would use, given
// the model's defaults.
func (c *Client) OptionsInForce(ctx context.Context, modelID string, options *pb.Options) (*pb.Options, error) {
	r, err := repeatable(ctx, c, c.rpc().GetModel, &pb.GetModelRequest{ModelId: modelID, Options: cmp.Or(options, &pb.Options{})})
	return r.GetOptions(), err
}

// UpdateModel changes a model's default options or its retention.
func (c *Client) UpdateModel(ctx context.Context, request *pb.UpdateModelRequest) (*pb.UpdateModelResponse, error) {
	return once(ctx, c.rpc().UpdateModel, request)
}

// DeleteModel deletes a model. With a uid, which keeps it from deleting a later
// model of that id, it is retried, and a retry that finds the model gone succeeds.
func (c *Client) DeleteModel(ctx context.Context, request *pb.DeleteModelRequest) error {
	if request.GetUid() == "" {
		_, err := once(ctx, c.rpc().DeleteModel, request)
		return err
	}
	attempts := 0
	_, err := retry(ctx, c, func() (*pb.DeleteModelResponse, error) {
		attempts++
		return c.rpc().DeleteModel(ctx, request)
	})
	if reason := Reason(err); attempts > 1 && (reason == ReasonModelNotFound || reason == ReasonModelReplaced) {
		return nil
	}
	return err
}

// DeleteParts deletes the selected parts, all or nothing.
func (c *Client) DeleteParts(ctx context.Context, request *pb.DeletePartsRequest) (*pb.DeletePartsResponse, error) {
	return once(ctx, c.rpc().DeleteParts, request)
}

// Merge adds up models with equal specs, all or nothing.
func (c *Client) Merge(ctx context.Context, request *pb.MergeModelsRequest) (*pb.MergeModelsResponse, error) {
	return repeatable(ctx, c, c.rpc().MergeModels, request)
}

// Copy copies a model with its batch ids and positions: a snapshot, a promotion
// or a rollback. It is retried only with the uid or the version of the model to
// replace, since a second replacement could undo rows that came after the first.
func (c *Client) Copy(ctx context.Context, request *pb.CopyModelRequest) (*pb.CopyModelResponse, error) {
	if request.GetUid() == "" && request.GetVersion() == 0 {
		return once(ctx, c.rpc().CopyModel, request)
	}
	return repeatable(ctx, c, c.rpc().CopyModel, request)
}

// Export writes a model to w, with any rows that it keeps. After an error, what w holds is of no use.
func (c *Client) Export(ctx context.Context, modelID string, w io.Writer) error {
	return c.export(ctx, &pb.ExportModelRequest{ModelId: modelID}, w)
}

// ExportWithoutRows is [Client.Export] for the fit alone, as a Fit that keeps no rows would store it.
func (c *Client) ExportWithoutRows(ctx context.Context, modelID string, w io.Writer) error {
	return c.export(ctx, &pb.ExportModelRequest{ModelId: modelID, OmitRows: true}, w)
}

func (c *Client) export(ctx context.Context, request *pb.ExportModelRequest, w io.Writer) error {
	for r, err := range responses(ctx, c, c.rpc().ExportModel, request) {
		if err != nil {
			return err
		}
		if _, err := w.Write(r.Data); err != nil {
			return err
		}
	}
	return nil
}

// SQL writes a model to w as a SELECT that gives what Predict gives. After an error, what w holds is of no use.
func (c *Client) SQL(ctx context.Context, request *pb.ExportSqlRequest, w io.Writer) error {
	for r, err := range responses(ctx, c, c.rpc().ExportSql, request) {
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, r.Sql); err != nil {
			return err
		}
	}
	return nil
}

// Import reads an exported model from r, all or nothing. request holds the
// settings, and no data.
func (c *Client) Import(ctx context.Context, request *pb.ImportModelRequest, r io.Reader) (*pb.ImportModelResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx, c, c.rpc().ImportModel)
	if err != nil {
		return nil, err
	}
	err = stream.Send(request)
	for err == nil {
		data := make([]byte, min(c.messageBytes(nil), 256<<10))
		n, readErr := r.Read(data)
		if n > 0 {
			err = stream.Send(&pb.ImportModelRequest{Data: data[:n]})
		}
		if errors.Is(readErr, io.EOF) {
			break
		}
		if readErr != nil {
			return nil, readErr
		}
	}
	if sendFailed(err) {
		return nil, decode(err)
	}
	response, err := stream.CloseAndRecv()
	if err != nil {
		return nil, decode(err)
	}
	return response, nil
}
