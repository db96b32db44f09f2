package cli

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// plotFlag is --plot and --plot-kind. Its file is nil when no picture is wanted.
type plotFlag struct {
	file *plot.File
	kind plot.Kind
}

// addTo refuses a bad path as the flag is parsed, before any work.
func (p *plotFlag) addTo(cmd *cobra.Command, what string) {
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.Func("plot", "draw "+what+" in this .png or .svg `file`", func(path string) (err error) {
			p.file, err = plot.NewFile(path)
			return err
		})
	})
	_ = cmd.MarkFlagFilename("plot", "png", "svg")
}

// addWithKinds is addTo for a command that can draw several figures of a fit.
func (p *plotFlag) addWithKinds(cmd *cobra.Command, usual string, kinds ...plot.Kind) {
	p.addTo(cmd, usual)
	var choices []command.Choice[plot.Kind]
	var words []string
	for _, kind := range kinds {
		choices, words = append(choices, command.Choice[plot.Kind]{Word: string(kind), Value: kind}), append(words, string(kind))
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		command.ChoiceFlag(flags, &p.kind, "plot-kind", "draw this `figure` instead: "+strings.Join(words, ", "), choices)
	})
}

func (p *plotFlag) wanted() bool { return p.file != nil }

func (p *plotFlag) check() error {
	if p.kind != "" && !p.wanted() {
		return command.BadInput("a figure needs a file: give --plot too")
	}
	return nil
}

// A picture is a drawing, and where it gets what it needs.
type picture struct {
	*plot.Drawing
	flag    *plotFlag
	cmd     *cobra.Command
	session *session.Session
	in      *ingest.Input // nil for the rows that the model keeps
	files   int
}

func (p *plotFlag) start(cmd *cobra.Command, s *session.Session, model *pb.Model, options reading) *picture {
	return &picture{Drawing: &plot.Drawing{Model: model, Options: options.own, InForce: options.inForce}, flag: p, cmd: cmd, session: s}
}

// save is for a picture that has its summaries. usual has the kinds to prefer if none was asked for.
func (p *picture) save(usual ...plot.Kind) error {
	if err := p.Choose(p.flag.kind, usual...); err != nil {
		return err
	}
	return p.complete()
}

// complete is for a picture that has its kind.
func (p *picture) complete() error {
	if p.Kind.NeedsRows() {
		if err := p.readRows(); err != nil {
			return err
		}
	}
	return p.finish()
}

// finish is for a picture that has its kind and its rows.
func (p *picture) finish() error {
	ctx := p.cmd.Context()
	if err := errors.Join(p.readSummaries(ctx), p.readGrid(ctx)); err != nil {
		return err
	}
	figure, err := p.Figure()
	if err != nil {
		return err
	}
	return p.flag.file.Save(figure)
}

func (p *picture) readSummaries(ctx context.Context) error {
	for _, request := range p.Reads() {
		err := each(p.session.Summaries(ctx, request), func(s *pb.Summary) error {
			p.Answer(s)
			return nil
		})
		if client.Reason(err) == client.ReasonModelFrozen {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *picture) readGrid(ctx context.Context) error {
	request := p.Grid()
	if request == nil {
		return nil
	}
	fit, err := p.session.Predict(ctx, request)
	if client.Reason(err) == client.ReasonBadOptions {
		request.Interval = pb.Interval_INTERVAL_UNSPECIFIED
		fit, err = p.session.Predict(ctx, request)
	}
	p.AnswerGrid(fit)
	return err
}

// readRows takes leverages from Diagnose where the figure uses them and the fit has them. Predict scores the rows of any fit.
func (p *picture) readRows() error {
	ctx := p.cmd.Context()
	request := &pb.DiagnoseRequest{ModelId: p.Model.ModelId, Options: p.RowOptions()}
	switch {
	case p.in == nil && !p.Model.Spec.KeepRows:
		return command.BadInput("the figure %q needs rows, and model %q keeps none: draw it with 'gramian diagnose' and the files", p.Kind, p.Model.ModelId)
	case p.in == nil:
		request.ReturnRows = len(p.Columns()) > 0
		return p.takeRows(diagnoseKept(ctx, p.session, p.Model, request, false))
	case p.Kind == plot.KindResiduals && p.diagnosable(request):
		return p.takeRows(diagnoseFiles(p.cmd, p.session, p.in, p.files, request))
	}
	return each(p.in.Batches(p.cmd, "drawing"), func(batch *tabular.Batch) error {
		scores, err := p.session.Predict(ctx, &pb.PredictRequest{ModelId: request.ModelId, Table: batch.Table, Options: request.Options, Score: true})
		if err != nil {
			return ingest.Locate(err, batch.Places)
		}
		p.AddRows(&pb.DiagnoseResponse{Fitted: scores.Values, Residuals: scores.Residuals}, batch.Table, rowNamer(batch.Places, p.files))
		return nil
	})
}

func (p *picture) diagnosable(request *pb.DiagnoseRequest) bool {
	err := each(p.session.Diagnose(p.cmd.Context(), request, client.Tables()), func(*pb.DiagnoseResponse) error { return nil })
	return client.Reason(err) != client.ReasonBadOptions
}

func (p *picture) takeRows(pass diagnosis) error {
	return each(pass, func(next diagnosed) error {
		p.addRows(next)
		return nil
	})
}

func (p *picture) addRows(next diagnosed) { p.AddRows(next.response, next.table, next.name) }

// rowNamer calls a row "line 7", and names its file only if there are several.
func rowNamer(places tabular.Places, files int) func(row int) string {
	return func(row int) string {
		place := places.Of(row)
		name := place.String()
		name = name[strings.LastIndex(name, ", ")+2:]
		if files > 1 {
			return filepath.Base(place.File) + ", " + name
		}
		return name
	}
}

// tap shows visit each item that passes.
func tap[T any](items iter.Seq2[T, error], visit func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if err == nil {
				visit(item)
			}
			if !yield(item, err) {
				return
			}
		}
	}
}
