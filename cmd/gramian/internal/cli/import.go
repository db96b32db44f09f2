package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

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
