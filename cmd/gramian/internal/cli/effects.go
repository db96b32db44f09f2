package cli

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type effectsCommand struct {
	groups  []string
	options optionFlags
	output  outputFlags
}

func newEffectsCommand() *cobra.Command {
	e := &effectsCommand{}
	cmd := &cobra.Command{
		Use:   "effects MODEL [NAME]",
		Short: "Print the effect of each level of a random term or an absorbed effect",
		Long: `Print as CSV what each level of a factor adds to the coefficients. NAME is the
factor as the summary names it, and may be left out if the model has only one.
A random effect comes with its conditional standard error.`,
		Example: `  gramian effects prices
  gramian effects jobs 'state^year'
  gramian effects prices store --group coffee --window 28d --json`,
		Args: command.Arguments(1, 2),
		RunE: session.OnModel(e.run),
	}
	e.output.addJSON(cmd, "ListEffectsResponse")
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) { session.AddGroupFlag(flags, &e.groups) })
	e.options.addSolving(cmd)
	session.AddFlags(cmd, 1)
	return cmd
}

func (e *effectsCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, args []string) error {
	options, err := e.options.options(model.Spec)
	if err != nil {
		return err
	}
	request := &pb.ListEffectsRequest{ModelId: model.ModelId, Options: options}
	if len(args) > 0 {
		request.Name = args[0]
	}
	groups, err := s.Groups(cmd.Context(), model, e.groups)
	if err != nil {
		return err
	}
	if len(model.Spec.GroupBy) == 0 {
		groups = []*pb.Group{nil}
	}
	if e.output.json && len(groups) != 1 {
		return command.BadInput("--json prints the effects of one group; choose it with --group")
	}
	return buffered(cmd, func(w io.Writer) error {
		if e.output.json {
			request.Group = groups[0]
			return printEffectsJSON(w, effectPages(cmd.Context(), s, request))
		}
		return printEffects(cmd, w, s, model, request, chosenOrSolved(cmd, s, request, groups))
	})
}

// chosenOrSolved yields the groups that were chosen or, if none was, every one that has a fit.
func chosenOrSolved(cmd *cobra.Command, s *session.Session, request *pb.ListEffectsRequest, chosen []*pb.Group) iter.Seq2[*pb.Group, error] {
	return func(yield func(*pb.Group, error) bool) {
		for _, group := range chosen {
			if !yield(group, nil) {
				return
			}
		}
		if chosen != nil {
			return
		}
		for summary, err := range s.Summaries(cmd.Context(), &pb.SummarizeRequest{ModelId: request.ModelId, Options: request.Options}) {
			if note := report.NotSolved(summary); note != nil {
				command.Notify(cmd, "No effects for group %q: %s", strings.Join(summary.Group, ","), note.Message)
			} else if !yield(&pb.Group{Values: summary.GetGroup()}, err) {
				return
			}
		}
	}
}

func effectPages(ctx context.Context, s *session.Session, request *pb.ListEffectsRequest) iter.Seq2[*pb.ListEffectsResponse, error] {
	return func(yield func(*pb.ListEffectsResponse, error) bool) {
		for next := proto.CloneOf(request); ; {
			page, err := s.ListEffects(ctx, next)
			next.PageToken = page.GetNextPageToken()
			if !yield(page, err) || next.PageToken == "" {
				return
			}
		}
	}
}

func printEffects(cmd *cobra.Command, w io.Writer, s *session.Session, model *pb.Model, request *pb.ListEffectsRequest, groups iter.Seq2[*pb.Group, error]) error {
	var table *report.Effects // its header waits for the factor's columns
	err := each(groups, func(group *pb.Group) error {
		request.Group = group
		return each(effectPages(cmd.Context(), s, request), func(page *pb.ListEffectsResponse) error {
			if table == nil {
				table = report.NewEffects(w, model.Spec, page.Columns)
			}
			return table.Write(group.GetValues(), page)
		})
	})
	if err != nil {
		return err
	}
	if table == nil {
		command.Notify(cmd, "Model %q has no group with a fit yet.", model.ModelId)
		return nil
	}
	return table.Flush()
}

func printEffectsJSON(w io.Writer, pages iter.Seq2[*pb.ListEffectsResponse, error]) error {
	head := &pb.ListEffectsResponse{} // it is written with the first page
	return printPages(w, head, pages, func(page *pb.ListEffectsResponse) proto.Message {
		head.Name, head.Columns, head.Terms, head.Version = page.Name, page.Columns, page.Terms, page.Version
		return &pb.ListEffectsResponse{Levels: page.Levels}
	})
}
