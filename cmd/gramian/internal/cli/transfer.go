package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A transferCommand writes a model from other models' sums.
type transferCommand struct {
	write  writeFlags
	output outputFlags
}

// A transfer writes the model id from sources that exist.
type transfer func(ctx context.Context, s *session.Session, id string, sources []string, ifExists pb.IfExists) (transferred, error)

func (t *transferCommand) fromSources(write transfer) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ifExists, err := t.write.ifExists()
		if err != nil {
			return err
		}
		s, err := session.Open(cmd, false)
		if err != nil {
			return err
		}
		defer s.Close()
		for _, id := range args[1:] {
			if _, err := s.Require(cmd.Context(), id); err != nil {
				return err
			}
		}
		// It is one call, so an interrupt could only hide whether it happened.
		r, err := write(context.WithoutCancel(cmd.Context()), s, args[0], args[1:], ifExists)
		if err != nil {
			return err
		}
		return t.report(cmd, r)
	}
}

func newMergeCommand() *cobra.Command {
	t := &transferCommand{}
	cmd := &cobra.Command{
		Use:   "merge MODEL SOURCE...",
		Short: "Add up models that were fitted apart",
		Long:  "Write the sum of the source models to MODEL: the fit of all their rows. The sources\nmust have equal specs, and stay as they are.",
		Example: `  gramian merge all north south
  gramian merge all east --add`,
		Args: command.Arguments(2, -1),
		RunE: t.fromSources(t.merge),
	}
	command.Section(cmd, "Storing", t.write.addTo)
	t.output.addJSON(cmd, "MergeModelsResponse")
	session.AddFlags(cmd, -1)
	return cmd
}

func (t *transferCommand) merge(ctx context.Context, s *session.Session, id string, sources []string, ifExists pb.IfExists) (transferred, error) {
	return s.Merge(ctx, &pb.MergeModelsRequest{ModelId: id, SourceIds: sources, IfExists: ifExists, BatchId: t.write.batchID})
}

type copyCommand struct {
	transferCommand
	uid     string
	version int64
}

func newCopyCommand() *cobra.Command {
	t := &copyCommand{}
	cmd := &cobra.Command{
		Use:   "copy MODEL SOURCE",
		Short: "Copy a model: a snapshot, a promotion or a rollback",
		Long: `Make MODEL a copy of SOURCE, at one stroke. The copy knows the same batch ids,
files and log positions, so after a rollback each row can be sent again and counts once.

A rollback that is run again discards the rows that came after it. With --if-uid or
--if-version, which 'gramian models MODEL' shows, it is refused instead.`,
		Example: `  gramian copy load-monday load
  gramian copy load load-monday --replace --if-version 42`,
		Args: command.Arguments(2, 2),
		RunE: t.fromSources(t.copyModel),
	}
	command.Section(cmd, "Storing", func(flags *pflag.FlagSet) {
		flags.BoolVar(&t.write.replace, "replace", false, "replace the model if it exists")
		flags.StringVar(&t.uid, "if-uid", "", "with --replace, only if the model has this `uid`")
		flags.Int64Var(&t.version, "if-version", 0, "with --replace, only if the model has this `version`")
	})
	cmd.PreRunE = t.check
	t.output.addJSON(cmd, "CopyModelResponse")
	session.AddFlags(cmd, 2)
	return cmd
}

func (t *copyCommand) check(cmd *cobra.Command, _ []string) error {
	switch {
	case cmd.Flag("if-version").Changed && t.version < 1:
		return command.BadInput("--if-version is %d, but a model's first version is 1", t.version)
	case !t.write.replace && (t.uid != "" || t.version != 0):
		return command.BadInput("--if-uid and --if-version are about the model to replace, so they need --replace")
	}
	return nil
}

func (t *copyCommand) copyModel(ctx context.Context, s *session.Session, id string, sources []string, ifExists pb.IfExists) (transferred, error) {
	return s.Copy(ctx, &pb.CopyModelRequest{ModelId: id, SourceId: sources[0], IfExists: ifExists, Uid: t.uid, Version: t.version})
}

// transferred is the response to a merge, a copy or an import.
type transferred interface {
	proto.Message
	GetModel() *pb.Model
	GetDuplicate() bool
	GetRemovedRows() int64
	GetExpiredRows() int64
}

func (t *transferCommand) report(cmd *cobra.Command, r transferred) error {
	id, rows := r.GetModel().GetModelId(), report.Count(r.GetModel().GetRows(), "row")
	text := fmt.Sprintf("Model %q now holds %s.", id, rows)
	switch {
	case r.GetDuplicate():
		text = fmt.Sprintf("Model %q has these sums already; nothing changed. It holds %s.", id, rows)
	case r.GetRemovedRows() > 0:
		text = fmt.Sprintf("Model %q now holds %s, after replacing %s.", id, rows, report.Count(r.GetRemovedRows(), "row"))
	}
	return t.output.result(cmd, r, text+ingest.DescribeExpiry(r.GetExpiredRows()))
}
