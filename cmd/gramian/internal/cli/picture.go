package cli

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A summaryPicture draws a model's smooths if it has any, or else its coefficients.
type summaryPicture struct {
	coefficients plot.Coefficients
	smooths      plot.Smooths
	last         *pb.Summary // that was solved
}

func (p *summaryPicture) add(s *pb.Summary) {
	p.coefficients.Add(s)
	p.smooths.Choose(s)
	if report.NotSolved(s) == nil {
		p.last = s
	}
}

// figure asks for the curves by itself, so that they are neither printed nor made for groups that it leaves out.
func (p *summaryPicture) figure(ctx context.Context, s *session.Session, model *pb.Model, options *pb.Options, title, intervals string) (*plot.Figure, error) {
	if len(p.smooths.Chosen) == 0 {
		return p.coefficients.Figure(title, intervals), nil
	}
	request := &pb.SummarizeRequest{ModelId: model.ModelId, Options: cmp.Or(proto.CloneOf(options), &pb.Options{})}
	request.Options.SmoothCurves = new(true)
	if len(model.Spec.GroupBy) > 0 {
		request.Groups = p.smooths.Chosen
	}
	err := each(s.Summaries(ctx, request), func(summary *pb.Summary) error {
		p.smooths.Add(summary)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.smooths.Figure(title, intervals, func(term string) plot.Variable { return smoothedIn(model, term) }), nil
}

// smoothedIn returns the x of "s(x)": a column, or an expression such as log(x).
func smoothedIn(model *pb.Model, term string) plot.Variable {
	inside := strings.TrimSuffix(strings.TrimPrefix(term, "s("), ")")
	for _, input := range model.Inputs {
		if formula.QuoteName(input.Name) == inside {
			return variable(model.Spec, input.Name)
		}
	}
	return plot.Variable{Name: inside}
}
