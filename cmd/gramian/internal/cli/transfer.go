package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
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

type exportCommand struct{ omitRows bool }

func newExportCommand() *cobra.Command {
	e := &exportCommand{}
	cmd := &cobra.Command{
		Use:   "export MODEL FILE",
		Short: "Write a model to a file",
		Long:  "Write a model to a file (\"-\" is standard output) that any Gramian can import.\nThe file appears whole or not at all, and holds any rows that the model keeps.",
		Example: `  gramian export mass mass.gramian
  gramian export mass - | gramian import mass - --server models.internal:50051 --tls`,
		Args: command.Arguments(2, 2),
		RunE: session.OnModel(e.run),
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.BoolVar(&e.omitRows, "omit-rows", false, "leave out the rows that the model keeps: a fit that needs them is then frozen")
	})
	session.AddFlags(cmd, 1)
	return cmd
}

func (e *exportCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, args []string) error {
	ctx, path := cmd.Context(), args[0]
	export := func(w io.Writer) error {
		if e.omitRows {
			return s.ExportWithoutRows(ctx, model.ModelId, w)
		}
		return s.Export(ctx, model.ModelId, w)
	}
	if path == "-" {
		if command.IsTerminal(cmd.OutOrStdout()) {
			return command.BadInput("an export is binary: name a file, or redirect the output")
		}
		return export(cmd.OutOrStdout())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // renaming would replace the link
	}
	if info, err := os.Stat(path); err == nil {
		if store, err := os.Stat(command.FlagText(cmd, "store")); err == nil && os.SameFile(info, store) {
			return command.BadInput("%s is the store itself", args[0])
		}
		if !info.Mode().IsRegular() { // a pipe or a device, which must not be renamed over
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return command.InputError{Err: err}
			}
			return errors.Join(export(file), file.Close())
		}
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return command.InputError{Err: err}
	}
	if err := writeWhole(path, export); err != nil {
		return errors.Join(fmt.Errorf("%s was not written: %w", args[0], err), ctx.Err())
	}
	return nil
}

// writeWhole replaces a file whole or not at all. An error of write's is returned as it is.
func writeWhole(path string, write func(io.Writer) error) error {
	r, w := io.Pipe()
	defer r.Close()
	ended := make(chan error, 1)
	go func() {
		err := write(w)
		ended <- err
		w.CloseWithError(err)
	}()
	fileErr := atomic.WriteFile(path, r)
	select {
	case err := <-ended:
		return cmp.Or(err, fileErr)
	default:
		return fileErr
	}
}

func newImportCommand() *cobra.Command {
	t := &transferCommand{}
	cmd := &cobra.Command{
		Use:   "import MODEL FILE",
		Short: "Read a model from an exported file",
		Long:  "Read an exported file (\"-\" is standard input) into MODEL, all or nothing.",
		Example: `  gramian import mass mass.gramian
  gramian import all north.gramian --add`,
		Args: command.Arguments(2, 2),
		RunE: t.importFile,
	}
	command.Section(cmd, "Storing", t.write.addTo)
	t.output.addJSON(cmd, "ImportModelResponse")
	session.AddFlags(cmd, 1)
	return cmd
}

func (t *transferCommand) importFile(cmd *cobra.Command, args []string) error {
	ifExists, err := t.write.ifExists()
	if err != nil {
		return err
	}
	data := cmd.InOrStdin()
	if args[1] != "-" {
		file, err := os.Open(args[1])
		if err != nil {
			return command.InputError{Err: err}
		}
		defer file.Close()
		data = file
	}
	s, err := session.Open(cmd, true)
	if err != nil {
		return err
	}
	defer s.Close()
	r, err := importModel(cmd.Context(), s, &pb.ImportModelRequest{ModelId: args[0], IfExists: ifExists, BatchId: t.write.batchID}, data)
	if err != nil {
		return err
	}
	return t.report(cmd, r)
}

// importModel can be interrupted until it has read all of data.
func importModel(parent context.Context, s *session.Session, request *pb.ImportModelRequest, data io.Reader) (*pb.ImportModelResponse, error) {
	ctx, commit, cancel := ingest.InterruptibleUntilCommit(parent)
	defer cancel()
	r, w := io.Pipe()
	defer r.Close()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) }) // data may be a pipe that stays silent
	go func() {
		_, err := io.Copy(w, data)
		if err == nil {
			err = commit()
		}
		w.CloseWithError(err)
	}()
	return s.Import(ctx, request, r)
}
