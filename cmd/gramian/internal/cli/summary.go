package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type summaryCommand struct {
	groups  []string
	options optionFlags
	output  outputFlags
}

func newSummaryCommand() *cobra.Command {
	c := &summaryCommand{}
	cmd := &cobra.Command{
		Use:   "summary MODEL",
		Short: "Print a model's summary",
		Long:  "Solve a stored model and print its summary. Options override the model's defaults\nfor this command only.",
		Example: `  gramian summary mass --anova --contrast 'species[Gentoo] - species[Chinstrap]'
  gramian summary betas --window 60d --csv
  gramian summary betas --group ACME --as-of 2024-06-30 --json`,
		Args: command.Arguments(1, 1),
		RunE: session.OnModel(c.run),
	}
	c.output.addSummaryForms(cmd, "SummarizeResponse")
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) { session.AddGroupFlag(flags, &c.groups) })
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
	if err := cmp.Or(c.output.check(options.own), c.output.checkLink(model.Spec)); err != nil {
		return err
	}
	request := &pb.SummarizeRequest{ModelId: model.ModelId, Options: options.own}
	if request.Groups, err = s.Groups(cmd.Context(), model, c.groups); err != nil {
		return err
	}
	first, err := s.Summarize(cmd.Context(), request)
	if err != nil {
		return err
	}
	if len(first.Summaries) == 0 && first.NextPageToken == "" {
		command.Notify(cmd, "Model %q has no groups yet.", model.ModelId)
	}
	request.PageToken = first.NextPageToken
	return c.output.summaries(cmd, &pb.SummarizeResponse{Version: first.Version}, s.AllPages(cmd.Context(), first.Summaries, request), model.Spec, options.inForce)
}
