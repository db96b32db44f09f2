package cli

import (
	"cmp"
	"io"
	"iter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type summaryCommand struct {
	groups  []string
	listing listingFlags
	options optionFlags
	output  outputFlags
	plot    plotFlag
}

func newSummaryCommand() *cobra.Command {
	c := &summaryCommand{}
	cmd := &cobra.Command{
		Use:   "summary MODEL",
		Short: "Print a model's summary",
		Long:  "Solve a stored model and print its summary. Options override the model's defaults\nfor this command only.",
		Example: `  gramian summary mass --anova --contrast 'species[Gentoo] - species[Chinstrap]'
  gramian summary demand --plot smooths.png
  gramian summary betas --window 60d --csv
  gramian summary disks --fields 'estimate(t),rows' --order-by 'estimate(t)' --descending --limit 20
  gramian summary betas --group ACME --as-of 2024-06-30 --json`,
		Args: command.Arguments(1, 1),
		RunE: session.OnModel(c.run),
	}
	c.output.addSummaryForms(cmd, "SummarizeResponse")
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) { session.AddGroupFlag(flags, &c.groups) })
	c.listing.addTo(cmd)
	c.plot.addWithKinds(cmd, "the figure that suits the model", plot.Kinds...)
	c.options.addSolving(cmd)
	c.options.addStatistics(cmd)
	session.AddFlags(cmd, 1)
	return cmd
}

func (c *summaryCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, _ []string) error {
	options, err := c.options.reading(cmd.Context(), s, model)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.check(), c.plot.check(), c.output.check(options.own), c.output.checkLink(model.Spec)); err != nil {
		return err
	}
	request := c.listing.request(model.ModelId, options.own)
	if request.Groups, err = s.Groups(cmd.Context(), model, c.groups); err != nil {
		return err
	}
	first, err := s.Summarize(cmd.Context(), request)
	if err != nil {
		return err
	}
	if len(first.Summaries)+len(first.Tables) == 0 && first.NextPageToken == "" {
		command.Notify(cmd, "Model %q has no groups yet.", model.ModelId)
	}
	head, pages := &pb.SummarizeResponse{Version: first.Version}, c.listing.pages(cmd.Context(), s, first, request)
	if request.Fields != nil {
		return c.printFields(cmd, head, entries(pages, (*pb.SummarizeResponse).GetTables), model.Spec)
	}
	summaries := entries(pages, (*pb.SummarizeResponse).GetSummaries)
	if !c.plot.wanted() {
		return c.output.summaries(cmd, head, summaries, model.Spec, options.inForce)
	}
	picture := c.plot.start(cmd, s, model, options)
	picture.Only, picture.Exponentiate = request.Groups, c.output.exponentiate
	if err := c.output.summaries(cmd, head, tap(summaries, picture.Add), model.Spec, options.inForce); err != nil {
		return err
	}
	return picture.save(plot.OfSummary...)
}

func (c *summaryCommand) check() error {
	if c.listing.fields != nil && (c.plot.wanted() || c.output.exponentiate) {
		return command.BadInput("--fields prints only those fields, as they are; leave it out for --plot or --exponentiate")
	}
	if c.listing.limit != nil && *c.listing.limit < 1 {
		return command.BadInput("--limit must be at least 1")
	}
	return nil
}

func (c *summaryCommand) printFields(cmd *cobra.Command, head *pb.SummarizeResponse, tables iter.Seq2[*pb.Table, error], spec *pb.ModelSpec) error {
	return buffered(cmd, func(w io.Writer) error {
		if !c.output.json {
			return writeAll(report.NewFields(w, spec), tables)
		}
		return printPages(w, head, tables, func(t *pb.Table) proto.Message { return &pb.SummarizeResponse{Tables: []*pb.Table{t}} })
	})
}
