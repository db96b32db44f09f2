package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/tabular"
	"example.com/gramian/internal/errno"
)

// The last two are what a shell reports for SIGINT and SIGPIPE.
const (
	exitFailure     = 1
	exitBadInput    = 2
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// exit tells the user about err and returns the exit code.
func exit(ctx context.Context, cmd *cobra.Command, err error) int {
	switch {
	case err == nil:
		return 0
	case errno.ClosedPipe(err):
		return exitClosedPipe
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(cmd.ErrOrStderr(), "gramian: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "gramian:", report.Lines(explain(cmd, err)))
	if isBadInput(err) {
		return exitBadInput
	}
	return exitFailure
}

func isBadInput(err error) bool {
	if e, ok := errors.AsType[*client.Error](err); ok {
		switch e.Code {
		case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition, codes.OutOfRange:
			return true
		default:
			return e.Reason == client.ReasonOverLimit
		}
	}
	return errors.As(err, new(command.InputError)) || errors.As(err, new(*tabular.Error))
}

// explain adds the flag that settles an error, which the server cannot know.
func explain(cmd *cobra.Command, err error) string {
	e, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
	case e.Code == codes.Unavailable && e.Reason == "":
		return fmt.Sprintf("cannot reach the server at %s: %v", command.FlagText(cmd, "server"), err)
	case e.Code == codes.Unauthenticated:
		return err.Error() + "\nGive a token in GRAMIAN_TOKEN."
	case e.Reason == client.ReasonModelExists && cmd.Flag("add") == nil:
		return "the model exists; give --replace to replace it"
	case e.Reason == client.ReasonModelExists:
		return "the model exists; give --replace to replace it, or --add to add to it"
	case e.Reason == client.ReasonOverLimit && command.FlagText(cmd, "server") == "":
		if flag := "max-" + strings.ReplaceAll(e.Metadata["limit"], "_", "-"); cmd.Flag(flag) != nil {
			return fmt.Sprintf("%v\nIf that much is intended, --%s raises the limit.", err, flag)
		}
	default:
		return strings.Join(append([]string{err.Error()}, adviceForError(cmd, e)...), "\n")
	}
	return err.Error()
}
