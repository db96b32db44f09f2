package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/gramian/cmd/gramian/internal/clock"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type modelsCommand struct {
	prefix string
	parts  bool
	output outputFlags
}

func newModelsCommand() *cobra.Command {
	m := &modelsCommand{}
	cmd := &cobra.Command{
		Use:   "models [MODEL]",
		Short: "List the models, or describe one",
		Example: `  gramian models
  gramian models mass
  gramian models load --parts`,
		Args: command.Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return m.list(cmd)
			}
			return session.OnModel(m.show)(cmd, args)
		},
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.StringVar(&m.prefix, "prefix", "", "list only the ids that start with this `text`")
		flags.BoolVar(&m.parts, "parts", false, "list the model's stored parts as CSV")
	})
	m.output.addJSON(cmd, "response")
	session.AddFlags(cmd, 1)
	return cmd
}

func (m *modelsCommand) list(cmd *cobra.Command) error {
	if m.parts {
		return command.BadInput("--parts needs a model")
	}
	s, err := session.Open(cmd, false)
	if err != nil {
		return err
	}
	defer s.Close()
	models := s.Models(cmd.Context(), m.prefix)
	return buffered(cmd, func(w io.Writer) error {
		if m.output.json {
			return printPages(w, &pb.ListModelsResponse{}, models, func(model *pb.Model) proto.Message {
				return &pb.ListModelsResponse{Models: []*pb.Model{model}}
			})
		}
		return report.Models(w, models)
	})
}

func (m *modelsCommand) show(cmd *cobra.Command, s *session.Session, model *pb.Model, _ []string) error {
	if command.Typed(cmd, "prefix") {
		return command.BadInput("give a model or --prefix, not both")
	}
	return buffered(cmd, func(w io.Writer) error {
		parts := s.Parts(cmd.Context(), model.ModelId, nil)
		switch {
		case m.parts && m.output.json:
			return printPages(w, &pb.ListPartsResponse{}, parts, func(part *pb.Part) proto.Message {
				return &pb.ListPartsResponse{Parts: []*pb.Part{part}}
			})
		case m.parts:
			description, err := s.DescribeFormula(cmd.Context(), &pb.DescribeFormulaRequest{Spec: model.Spec})
			if err != nil {
				return err
			}
			labelled := model.Spec.PartitionBy != "" || len(description.LabelColumns) > 0
			return writeAll(report.NewParts(w, model.Spec, labelled), parts)
		case m.output.json:
			return report.JSON(w, &pb.GetModelResponse{Model: model})
		}
		return report.Model(w, model)
	})
}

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

type deleteCommand struct {
	groups, labels []string
	from, until    *string
	output         outputFlags
}

func newDeleteCommand() *cobra.Command {
	d := &deleteCommand{}
	cmd := &cobra.Command{
		Use:   "delete MODEL",
		Short: "Delete a model, or some of its parts",
		Long:  "Delete a model. With any flag under \"Parts\", delete only the parts that meet\nthem all; 'gramian models MODEL --parts' lists what there is.",
		Example: `  gramian delete mass
  gramian delete betas --group ACME
  gramian delete load --from 2024-03-01 --until 2024-03-08`,
		Args: command.Arguments(1, 1),
		RunE: session.OnModel(d.run),
	}
	command.Section(cmd, "Parts", func(flags *pflag.FlagSet) {
		session.AddGroupFlag(flags, &d.groups)
		flags.StringArrayVar(&d.labels, "label", nil, "only the partition with this `label`; may be repeated")
		addSpanFlags(flags, &d.from, &d.until)
	})
	d.output.addJSON(cmd, "response")
	session.AddFlags(cmd, 1)
	return cmd
}

func (d *deleteCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, _ []string) error {
	if d.groups == nil && d.labels == nil && d.from == nil && d.until == nil {
		if err := s.DeleteModel(cmd.Context(), &pb.DeleteModelRequest{ModelId: model.ModelId, Uid: model.Uid}); err != nil {
			return err
		}
		return d.output.result(cmd, &pb.DeleteModelResponse{}, fmt.Sprintf("Deleted model %q and its %s.", model.ModelId, report.Count(model.Rows, "row")))
	}
	groups, err := s.Groups(cmd.Context(), model, d.groups)
	if err != nil {
		return err
	}
	c := clock.New(model.Spec)
	selector := &pb.PartSelector{Groups: groups, Labels: d.labels, StartTime: c.Time("from", d.from), EndTime: c.Time("until", d.until)}
	if c.Err != nil {
		return c.Err
	}
	r, err := s.DeleteParts(cmd.Context(), &pb.DeletePartsRequest{ModelId: model.ModelId, Uid: model.Uid, Selector: selector})
	if err != nil {
		return err
	}
	return d.output.result(cmd, r, fmt.Sprintf("Deleted %s with %s from model %q.", report.Count(r.RemovedParts, "part"), report.Count(r.RemovedRows, "row"), model.ModelId))
}
