package cli

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type compareCommand struct {
	names, groups []string
	tests         bool
	options       optionFlags
	output        outputFlags
	table         report.Comparison
}

func newCompareCommand() *cobra.Command {
	c := &compareCommand{}
	cmd := &cobra.Command{
		Use:   "compare MODEL...",
		Short: "Print models side by side, with tests of those that are nested",
		Long: `Print a column for each model, or for each of its groups, and test it against the
one before: by F, by the likelihood ratio or, under robust errors, by Wald's test.
Where no test is valid, a note says why. Options apply to every model.`,
		Example: `  gramian compare small large
  gramian compare small large --name Baseline --name Full --format latex
  gramian compare wages --coefficient 'education=Years of school' --coefficient sector`,
		Args: command.Arguments(1, -1),
		RunE: c.run,
	}
	c.output.addJSON(cmd, "CompareResponse")
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&c.names, "name", nil, "head a model's column with this `text`; give one for each (default: its id)")
		flags.BoolVar(&c.tests, "tests", true, "test each model against the one before")
		session.AddGroupFlag(flags, &c.groups)
		addComparisonFlags(flags, &c.table)
	})
	c.options.addSolving(cmd)
	session.AddFlags(cmd, -1)
	return cmd
}

func addFormatFlag(flags *pflag.FlagSet, format *report.Format) {
	command.ChoiceFlag(flags, format, "format", "the table's `format`: text, markdown, html or latex", []command.Choice[report.Format]{
		{Word: "text", Value: report.Text}, {Word: "markdown", Value: report.Markdown}, {Word: "html", Value: report.HTML}, {Word: "latex", Value: report.LaTeX},
	})
}

func addComparisonFlags(flags *pflag.FlagSet, table *report.Comparison) {
	addFormatFlag(flags, &table.Format)
	flags.StringArrayVar(&table.Coefficients, "coefficient", nil, "show only this coefficient or term, as `name[=label]`; may be repeated")
	flags.StringArrayVar(&table.Statistics, "statistic", nil, "under the estimates, show only the row with this `title`; may be repeated")
	flags.BoolVar(&table.MarginalEffects, "marginal-effects", false, "show average marginal effects in place of the coefficients")
	flags.IntVar(&table.Digits, "digits", 3, "the least `number` of significant digits")
	flags.Float64SliceVar(&table.Stars, "stars", []float64{0.05, 0.01, 0.001}, "the `p-values` that earn a star each, or 0 for none")
	flags.Lookup("stars").DefValue = "0.05,0.01,0.001" // pflag would print six decimals
	flags.BoolVar(&table.Exponentiate, "exponentiate", false, "under a log or logit link, print coefficients as ratios, with their intervals")
}

// printComparison serves Python too, so its errors name no flags.
func printComparison(w io.Writer, table report.Comparison) error {
	isProbability := func(p float64) bool { return 0 <= p && p < 1 }
	switch {
	case table.Digits < 1 || table.Digits > 17:
		return command.BadInput("digits must be from 1 to 17, not %d", table.Digits)
	case slices.ContainsFunc(table.Stars, func(p float64) bool { return !isProbability(p) }):
		return command.BadInput("stars takes p-values, such as 0.1, 0.05 and 0.01, not %v", table.Stars)
	case table.Exponentiate && table.MarginalEffects:
		return command.BadInput("marginal effects are differences in the response, so they have no ratios: ask for one or the other")
	}
	for _, f := range table.Fits {
		if table.Exponentiate && !report.HasRatios(f.Spec.GetLoss()) {
			return command.BadInput("exponentiate needs a log or logit link, and %s has the %s loss", f.Name, report.LossWord(f.Spec.GetLoss()))
		}
	}
	text, err := table.Render()
	if err != nil {
		return command.InputError{Err: err}
	}
	_, err = io.WriteString(w, text)
	return err
}

func (c *compareCommand) run(cmd *cobra.Command, ids []string) error {
	if c.names != nil && len(c.names) != len(ids) {
		return command.BadInput("there are %s; give --name once for each", report.Count(int64(len(ids)), "model"))
	}
	if c.names == nil {
		c.names = ids
	}
	s, err := session.Open(cmd, false)
	if err != nil {
		return err
	}
	defer s.Close()
	var reads []*pb.SummarizeRequest // one for each fit
	for i, id := range ids {
		own, err := c.addFits(cmd.Context(), s, id, c.names[i])
		if err != nil {
			return err
		}
		reads = append(reads, own...)
	}
	response := &pb.CompareResponse{}
	if c.tests {
		if response, err = testFits(cmd.Context(), s, c.table.Fits, reads); err != nil {
			return err
		}
	}
	if c.output.json {
		return report.JSON(cmd.OutOrStdout(), response)
	}
	c.table.Tests = response.Tests
	return printComparison(cmd.OutOrStdout(), c.table)
}

// addFits adds a column for each of a model's groups, and returns the requests that would read each again.
func (c *compareCommand) addFits(ctx context.Context, s *session.Session, id, name string) (reads []*pb.SummarizeRequest, err error) {
	model, err := s.Require(ctx, id)
	if err != nil {
		return nil, err
	}
	options, err := c.options.reading(ctx, s, model)
	if err != nil {
		return nil, err
	}
	request := &pb.SummarizeRequest{ModelId: id, Options: options.own}
	if c.table.MarginalEffects {
		request.Options = cmp.Or(request.Options, &pb.Options{})
		request.Options.MarginalEffects = new(true)
	}
	if request.Groups, err = s.Groups(ctx, model, c.groups); err != nil {
		return nil, err
	}
	model.Spec.Options = options.inForce
	err = each(s.Summaries(ctx, request), func(summary *pb.Summary) error {
		if len(c.table.Fits) == report.MostCompared {
			return command.BadInput("a table has at most %d columns, and each group takes one; choose some with --group", report.MostCompared)
		}
		read := proto.CloneOf(request)
		if len(summary.Group) > 0 {
			read.Groups = []*pb.Group{{Values: summary.Group}}
		}
		c.table.Fits, reads = append(c.table.Fits, &pb.ComparedFit{Name: name, Spec: model.Spec, Summary: summary}), append(reads, read)
		return nil
	})
	if err == nil && reads == nil {
		return nil, command.BadInput("model %q has no groups yet", id)
	}
	return reads, err
}

// testFits reads again the fits that the server wants a Wald test of.
func testFits(ctx context.Context, s *session.Session, fits []*pb.ComparedFit, reads []*pb.SummarizeRequest) (*pb.CompareResponse, error) {
	request := proto.CloneOf(&pb.CompareRequest{Fits: fits})
	response, err := s.Compare(ctx, request)
	if err != nil {
		return nil, err
	}
	wanted := map[int32][]*pb.Test{}
	for _, test := range response.Tests {
		if test.WaldTest != nil {
			wanted[test.Larger] = append(wanted[test.Larger], test.WaldTest)
		}
	}
	if len(wanted) == 0 {
		return response, nil
	}
	for place, tests := range wanted {
		read := reads[place]
		read.Options = cmp.Or(read.Options, &pb.Options{})
		read.Options.Tests = tests
		again, err := s.Summarize(ctx, read)
		if err != nil {
			return nil, err
		}
		if len(again.Summaries) == 1 {
			request.Fits[place].Summary = again.Summaries[0]
		}
	}
	return s.Compare(ctx, request)
}
