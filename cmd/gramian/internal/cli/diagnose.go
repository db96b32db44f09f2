package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type diagnoseCommand struct {
	summary bool
	options optionFlags
	output  outputFlags
	plot    plotFlag
	files   tabular.Options
}

func newDiagnoseCommand() *cobra.Command {
	d := &diagnoseCommand{}
	cmd := &cobra.Command{
		Use:   "diagnose MODEL [FILE...]",
		Short: "Compute residuals, influence and robust errors from the fitted rows",
		Long: `Read a model's rows again and print each as CSV, with its residuals, leverage
and Cook's distance. With --summary, or --covariance hc0 to hc3, print the
summary instead; robust errors need exactly the rows that were fitted.
With --plot, draw the rows in R's residual panels instead of printing them.
Without files, the rows are those that the model keeps, by group and time step.`,
		Example: `  gramian diagnose mass penguins.csv > residuals.csv
  gramian diagnose mass penguins.csv --plot residuals.png
  gramian diagnose churn next-month.csv --plot calibration.svg --plot-kind calibration
  gramian diagnose mass penguins.csv --covariance hc3
  gramian diagnose clicks --window 7d`,
		Args: command.Arguments(1, -1),
		RunE: session.OnModel(d.run),
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.BoolVar(&d.summary, "summary", false, "print the summary instead of the rows")
	})
	d.output.addSummaryForms(cmd, "DiagnoseResponse")
	d.plot.addWithKinds(cmd, "the residuals", plot.KindResiduals, plot.KindCalibration, plot.KindCurve)
	d.options.addSolving(cmd)
	d.options.addStatistics(cmd)
	ingest.AddFlags(cmd, &d.files)
	session.AddFlags(cmd, 1)
	return cmd
}

func (d *diagnoseCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, paths []string) error {
	options, err := d.options.reading(cmd.Context(), s, model)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.plot.check(), d.output.check(options.own), d.output.checkLink(model.Spec)); err != nil {
		return err
	}
	if !d.summarise() && !d.output.json && (d.output.exponentiate || addsToSummary(options.own)) {
		return command.BadInput("--exponentiate and the flags under \"More statistics\" add to a summary, so they need --summary")
	}
	picture := d.plot.start(cmd, s, model, options)
	if len(paths) == 0 && !model.Spec.KeepRows {
		return command.BadInput("model %q was made without --keep-rows, so name the files that it was fitted to", model.ModelId)
	}
	if len(paths) > 0 {
		if picture.in, err = ingest.Open(cmd, paths, d.files); err != nil {
			return err
		}
		defer picture.in.Close()
		picture.in.ReadAs(model.Spec, model.Inputs)
		picture.files = len(paths)
	}
	if !d.plot.wanted() {
		header, pass := d.diagnosis(picture, d.printsRows())
		return d.print(cmd, s, model, options, header, pass)
	}
	return d.draw(picture, options)
}

// diagnosis returns the pass over the files or the kept rows, and the header of any cells that it has.
func (d *diagnoseCommand) diagnosis(p *picture, returnRows bool) (header []string, pass diagnosis) {
	request := &pb.DiagnoseRequest{ModelId: p.Model.ModelId, Options: p.Options}
	if p.in == nil {
		request.ReturnRows = returnRows
		return report.KeptHeader(p.Model), diagnoseKept(p.cmd.Context(), p.session, p.Model, request, d.output.json)
	}
	if d.printsRows() {
		header = echo(p.cmd, p.in)
	}
	return header, diagnoseFiles(p.cmd, p.session, p.in, p.files, request)
}

// draw makes one pass, which also prints what the flags ask for.
func (d *diagnoseCommand) draw(p *picture, options reading) error {
	page, err := p.session.Summarize(p.cmd.Context(), &pb.SummarizeRequest{ModelId: p.Model.ModelId, Options: p.RowOptions()})
	if err != nil {
		return err
	}
	for _, s := range page.Summaries {
		p.Add(s)
	}
	if err := p.Choose(cmp.Or(d.plot.kind, plot.KindResiduals)); err != nil {
		return err
	}
	if !d.printsRows() && !d.summarise() {
		return p.complete()
	}
	header, pass := d.diagnosis(p, d.printsRows() || len(p.Columns()) > 0)
	if err := d.print(p.cmd, p.session, p.Model, options, header, tap(pass, p.addRows)); err != nil {
		return err
	}
	return p.finish()
}

func addsToSummary(o *pb.Options) bool {
	return addsTables(o) || o.GetVarianceInflation() || o.GetMarginalEffects() || o.Contrasts != nil
}

func (d *diagnoseCommand) summarise() bool {
	return d.summary || strings.HasPrefix(d.options.given.Covariance.String(), "COVARIANCE_HC")
}

func (d *diagnoseCommand) printsRows() bool {
	return !d.summarise() && (!d.plot.wanted() || d.output.json || d.output.csv)
}

func (d *diagnoseCommand) print(cmd *cobra.Command, s *session.Session, model *pb.Model, options reading, header []string, pass diagnosis) error {
	if d.printsRows() {
		return d.printRows(cmd, model, header, pass)
	}
	return d.printSummaries(cmd, s, model, options, pass)
}

func (d *diagnoseCommand) printSummaries(cmd *cobra.Command, s *session.Session, model *pb.Model, options reading, pass diagnosis) error {
	head := &pb.SummarizeResponse{}
	var summaries []*pb.Summary
	err := each(pass, func(next diagnosed) error {
		summaries, head.Version = append(summaries, next.response.Summaries...), next.response.Version
		return nil
	})
	if err != nil {
		return err
	}
	return d.output.summaries(cmd, head, s.AllPages(cmd.Context(), summaries, nil), model.Spec, options.inForce)
}

func (d *diagnoseCommand) printRows(cmd *cobra.Command, model *pb.Model, header []string, pass diagnosis) error {
	head := &pb.DiagnoseResponse{Version: model.Version}
	out := newRowPrinter(cmd, header, d.output.json, head,
		[]string{"fitted", "residual", "leverage", "loo_residual", "standardized", "studentized", "cooks_distance"})
	defer out.close()
	err := each(pass, func(next diagnosed) error {
		r := next.response
		head.Version = r.Version
		if r.Table != nil {
			head.Table = &pb.Table{} // JSON joins the rows of each response in it
		}
		answers := [][]float64{r.Fitted, r.Residuals, r.Leverages, r.LooResiduals, r.Standardized, r.Studentized, r.CooksDistances}
		return out.write(cmp.Or(next.cells, &report.Echo{}), r, answers, r.Problems)
	})
	if err != nil {
		return err
	}
	return out.finish("diagnostics")
}

// A diagnosis yields the rows' diagnostics in order, and then the summaries.
type diagnosis = iter.Seq2[diagnosed, error]

// diagnosed is a response, with what shows its rows if it has any.
type diagnosed struct {
	response *pb.DiagnoseResponse
	table    *pb.Table
	cells    *report.Echo
	name     func(row int) string
}

// diagnoseKept diagnoses the rows that a model keeps. They have no lines, and are named in the order in which they are printed.
func diagnoseKept(ctx context.Context, s *session.Session, model *pb.Model, request *pb.DiagnoseRequest, asJSON bool) diagnosis {
	return func(yield func(diagnosed, error) bool) {
		rows := 0
		for r, err := range s.Diagnose(ctx, request, nil) {
			before := rows
			rows += len(r.GetFitted())
			next := diagnosed{response: r, table: r.GetTable(), name: func(row int) string { return fmt.Sprint("row ", before+row+1) }}
			switch {
			case r.GetTable() == nil:
			case asJSON:
				r.Table = report.KeptObjects(model, r.Table)
			default:
				next.cells = report.KeptCells(model, r.Table)
			}
			if !yield(next, err) {
				return
			}
		}
	}
}

// diagnoseFiles streams the rows of so many files through Diagnose.
func diagnoseFiles(cmd *cobra.Command, s *session.Session, in *ingest.Input, files int, request *pb.DiagnoseRequest) diagnosis {
	return func(yield func(diagnosed, error) bool) {
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		// A batch enters before its table is sent. There is room for more than the client reads ahead.
		sent := make(chan *tabular.Batch, 64)
		tables := func(yield func(*pb.Table, error) bool) {
			for batch, err := range in.BatchesUntil(ctx, cmd, "diagnosing") {
				if err != nil {
					yield(nil, err)
					return
				}
				sent <- batch
				if !yield(batch.Table, nil) {
					return
				}
			}
		}
		for r, err := range s.Diagnose(ctx, request, tables) {
			next := diagnosed{response: r}
			select {
			case batch := <-sent:
				next.cells, next.name, err = &batch.Cells, rowNamer(batch.Places, files), ingest.Locate(err, batch.Places)
				next.table = batch.Table
				reword(in, batch.Table, r.GetProblems())
			default:
			}
			if !yield(next, err) {
				cancel()
				return
			}
		}
	}
}
