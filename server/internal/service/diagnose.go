package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// Diagnose makes a second pass over the rows.
func (s *Service) Diagnose(rpc gramianv1.RegressionService_DiagnoseServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	next := keepSettings(receive(ctx, s, rpc.Recv), "table")
	request, err := next()
	if err != nil {
		return err
	}
	options, err := diagnoseOptions(request)
	if err != nil {
		return err
	}
	mem := s.lease(ctx)
	defer mem.Release()
	var kept func(*query.Diagnosis, design.Table) error
	if request.GetTable() == nil {
		kept = func(d *query.Diagnosis, t design.Table) error {
			return diagnoseKept(ctx, d, t, request.GetReturnRows(), rpc.Send)
		}
	}
	if request.GetReturnRows() {
		if err := s.catalog.AuthorizeRows(ctx, model.Advice{Text: "leave out return_rows", Field: "return_rows"}); err != nil {
			return err
		}
	}
	d, err := s.reader.Diagnose(ctx, request.GetModelId(), options, mem, kept)
	if err != nil {
		return err
	}
	if d.OfKeptRows() {
		return endKept(ctx, d, next, rpc.Send)
	}
	if request.GetReturnRows() {
		return model.Invalid("return_rows needs a model with keep_rows, and no table").Naming("return_rows", "keep_rows")
	}
	faults := unreadable{}
	for index := 0; ; index++ {
		table, err := faults.read(request.GetTable(), d.Definition, anyInput)
		if err != nil {
			return model.InBatch(index, err)
		}
		r, err := d.Add(ctx, table)
		if err != nil {
			return model.InBatch(index, err)
		}
		if err := rpc.Send(diagnoseResponse(d, r, faults)); err != nil {
			return err
		}
		if request, err = next(); errors.Is(err, io.EOF) {
			return sendSummaries(ctx, d, rpc.Send)
		} else if err != nil {
			return err
		}
	}
}

func diagnoseResponse(d *query.Diagnosis, r *infer.Residuals, faults unreadable) *gramianv1.DiagnoseResponse {
	return &gramianv1.DiagnoseResponse{
		Fitted: r.Fitted, Residuals: r.Residuals, Leverages: r.Leverages, LooResiduals: r.LOOResiduals, Standardized: r.Standardized,
		Studentized: r.Studentized, CooksDistances: r.CooksDistances, Problems: convertAll(r.Problems, faults.problem), Version: d.Version,
	}
}

// diagnoseKept answers some of a model's own rows.
func diagnoseKept(ctx context.Context, d *query.Diagnosis, t design.Table, withRows bool, send func(*gramianv1.DiagnoseResponse) error) error {
	r, err := d.Add(ctx, t)
	if err != nil {
		return err
	}
	response := diagnoseResponse(d, r, nil)
	if withRows {
		response.Table = tableMessage(t, d.Definition.Design.Inputs())
	}
	return send(response)
}

// endKept refuses rows that would be diagnosed on top of the model's own.
func endKept(ctx context.Context, d *query.Diagnosis, next func() (*gramianv1.DiagnoseRequest, error), send func(*gramianv1.DiagnoseResponse) error) error {
	switch _, err := next(); {
	case errors.Is(err, io.EOF):
		return sendSummaries(ctx, d, send)
	case err != nil:
		return err
	}
	return model.Invalid("the first message had no table, so the model's own rows were diagnosed; to diagnose others, give it a table, even an empty one")
}

// diagnoseOptions joins the two places where a request can name a covariance.
func diagnoseOptions(request *gramianv1.DiagnoseRequest) (*gramianv1.Options, error) {
	options := cmp.Or(proto.CloneOf(request.GetOptions()), &gramianv1.Options{})
	asked, other := request.GetCovariance(), options.GetCovariance()
	if asked != 0 && other != 0 && other != asked {
		return nil, model.Errorf(model.BadOptions, "covariance is %v but options.covariance is %v; set one", asked, other)
	}
	options.Covariance = cmp.Or(asked, other)
	return options, nil
}

// sendSummaries holds the messages of only one page at a time.
func sendSummaries(ctx context.Context, d *query.Diagnosis, send func(*gramianv1.DiagnoseResponse) error) error {
	summaries, err := d.Summaries(ctx)
	if err != nil {
		return err
	}
	for {
		page := newPage[*gramianv1.Summary](math.MaxInt)
		for len(summaries) > 0 && page.add(groupMessage(d.Definition, summaries[0])) {
			summaries = summaries[1:]
		}
		if err := send(&gramianv1.DiagnoseResponse{Summaries: page.entries, Version: d.Version}); err != nil || len(summaries) == 0 {
			return err
		}
	}
}
