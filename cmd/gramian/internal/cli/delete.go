package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/clock"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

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
