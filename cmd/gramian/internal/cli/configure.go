package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type configureCommand struct {
	reset     bool
	retention *string
	positions map[string]int64
	options   optionFlags
	output    outputFlags
}

func newConfigureCommand() *cobra.Command {
	c := &configureCommand{}
	cmd := &cobra.Command{
		Use:   "configure MODEL",
		Short: "Change a model's default options, retention or log positions",
		Long:  "Change the options that every read of a model starts from, or its retention.\nWhat is not named stays as it is.",
		Example: `  gramian configure load --window 60d
  gramian configure load --reset --half-life 14d
  gramian configure load --retention 2y`,
		Args: command.Arguments(1, 1),
		RunE: session.OnModel(c.run),
	}
	command.Section(cmd, specTitle, func(flags *pflag.FlagSet) {
		flags.BoolVar(&c.reset, "reset", false, "first forget all the default options")
		addRetentionFlag(flags, &c.retention)
		flags.StringToInt64Var(&c.positions, "position", nil, "move a log back, so that its rows from there on count again: `source=offset`")
	})
	c.options.addSolving(cmd)
	c.options.addStatistics(cmd)
	c.output.addJSON(cmd, "UpdateModelResponse")
	session.AddFlags(cmd, 1)
	return cmd
}

func (c *configureCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, _ []string) error {
	options, err := c.options.reading(cmd.Context(), s, model)
	if err != nil {
		return err
	}
	request := &pb.UpdateModelRequest{ModelId: model.ModelId, Uid: model.Uid, Positions: c.positions, RetentionText: c.retention}
	switch {
	case c.reset:
		request.Options, request.UpdateMask = options.own, &fieldmaskpb.FieldMask{Paths: []string{"options"}}
	case proto.Size(options.own) > 0:
		request.Options = options.own
	case c.retention == nil && c.positions == nil:
		return command.BadInput("name an option to change, such as --window, or give --reset, --retention or --position")
	}
	r, err := s.UpdateModel(cmd.Context(), request)
	if err != nil {
		return err
	}
	spec := r.GetModel().GetSpec()
	text := fmt.Sprintf("Model %q has no defaults.", model.ModelId)
	if defaults := report.Defaults(spec); defaults != "" {
		text = fmt.Sprintf("Model %q has the defaults: %s.", model.ModelId, defaults)
	}
	if spec.GetRetention() > 0 {
		text += " It keeps the last " + report.Duration(spec.GetTime(), spec.GetRetention()) + "."
	} else if c.retention != nil {
		text += " It keeps every step."
	}
	for _, source := range slices.Sorted(maps.Keys(c.positions)) {
		text += fmt.Sprintf(" Source %q is at %d.", source, r.GetModel().GetPositions()[source])
	}
	return c.output.result(cmd, r, text+ingest.DescribeExpiry(r.RemovedRows))
}
