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
	d, err := s.reader.Diagnose(ctx, request.GetModelId(), options, mem)
	if err != nil {
		return err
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
		response := &gramianv1.DiagnoseResponse{
			Fitted: r.Fitted, Residuals: r.Residuals, Leverages: r.Leverages, LooResiduals: r.LOOResiduals, Standardized: r.Standardized,
			Studentized: r.Studentized, CooksDistances: r.CooksDistances, Problems: convertAll(r.Problems, faults.problem), Version: d.Version,
		}
		if err := rpc.Send(response); err != nil {
			return err
		}
		if request, err = next(); errors.Is(err, io.EOF) {
			return sendSummaries(ctx, d, rpc.Send)
		} else if err != nil {
			return err
		}
	}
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
