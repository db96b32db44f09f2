package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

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
