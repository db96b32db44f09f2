package cli

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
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
