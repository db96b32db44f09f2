package cli

import (
	"cmp"
	"io"
	"iter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/clock"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type historyCommand struct {
	groups      []string
	from, until *string
	options     optionFlags
	output      outputFlags
	plot        plotFlag
}

func newHistoryCommand() *cobra.Command {
	h := &historyCommand{}
	cmd := &cobra.Command{
		Use:   "history MODEL [COEFFICIENT...]",
		Short: "Print coefficients over time",
		Long: `Solve a model as of each time step that holds rows, and print its coefficients
(all, or the coefficients and terms named) as CSV. Each fit uses all the rows
up to the end of its step, unless --window or --half-life or the model's
defaults say otherwise.
Beside each is the error of forecasting the step's rows by the fit before it.
With --plot, draw both instead of printing them.`,
		Example: `  gramian history betas market --window 60d --group ACME
  gramian history betas market --plot betas.svg
  gramian history load --half-life 14d --from 2024-01-01`,
		Args: command.Arguments(1, -1),
		RunE: session.OnModel(h.run),
	}
	h.output.addJSON(cmd, "summaries, as one SummarizeResponse,")
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		session.AddGroupFlag(flags, &h.groups)
		addSpanFlags(flags, &h.from, &h.until)
		h.options.addContrast(flags)
	})
	h.plot.addTo(cmd, "the coefficients and the forecast error")
	h.options.addSolving(cmd)
	session.AddFlags(cmd, 1)
	return cmd
}

func addSpanFlags(flags *pflag.FlagSet, from, until **string) {
	command.TextFlag(flags, from, "from", "only the steps that start at this `time` or later")
	command.TextFlag(flags, until, "until", "only the steps that start before this `time`")
}

func (h *historyCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, names []string) error {
	ctx, spec := cmd.Context(), model.Spec
	if spec.GetTime().GetColumn() == "" {
		return command.BadInput("model %q has no history: fit it with --time and --step", model.ModelId)
	}
	options, err := h.options.reading(ctx, s, model)
	if err != nil {
		return err
	}
	c := clock.New(spec)
	request := &pb.HistoryRequest{ModelId: model.ModelId, Options: options.own, StartTime: c.Time("from", h.from), EndTime: c.Time("until", h.until)}
	if c.Err != nil {
		return c.Err
	}
	if request.Groups, err = s.Groups(ctx, model, h.groups); err != nil {
		return err
	}
	if !h.plot.wanted() && !h.output.json {
		request.Fields = append(report.HistoryFields(spec), "formula")
		tables := keepNamed(names, s.HistoryTables(ctx, request), (*namer).narrowTable)
		return buffered(cmd, func(w io.Writer) error { return writeAll(report.NewHistory(w, spec), tables) })
	}
	fits := keepNamed(names, s.History(ctx, request), (*namer).narrowSummary)
	if !h.plot.wanted() {
		return printHistoryJSON(cmd, model, fits)
	}
	picture := &plot.History{Calendar: report.NewCalendar(spec, cmp.Or(options.inForce.GetFormula(), spec.Formula))}
	fits = tap(fits, picture.Add)
	if h.output.json {
		err = printHistoryJSON(cmd, model, fits)
	} else {
		err = each(fits, func(*pb.Summary) error { return nil })
	}
	if err != nil {
		return err
	}
	return h.plot.file.Save(picture.Figure(spec, options.inForce))
}

func printHistoryJSON(cmd *cobra.Command, model *pb.Model, fits iter.Seq2[*pb.Summary, error]) error {
	return buffered(cmd, func(w io.Writer) error {
		return printPages(w, &pb.SummarizeResponse{Version: model.Version}, fits, summaryPage)
	})
}
