package cli

import (
	"bufio"
	"errors"
	"io"
	"iter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// newRenderCommand lends the tables and figures to the Python package, which bundles this binary.
// The two are released together, so its arguments may change at any time.
func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:    "render",
		Short:  "Print or draw the API's messages, from standard input",
		Hidden: true,
	}
	cmd.AddCommand(newRenderSummaryCommand(), newRenderPlotCommand())
	return cmd
}

// newRenderSummaryCommand reads a ModelSpec that has the options in force, and then its summaries.
func newRenderSummaryCommand() *cobra.Command {
	style := report.Style{Digits: 4}
	return &cobra.Command{
		Use: "summary",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return each(readMessages(cmd.InOrStdin()), func(message proto.Message) error {
				switch m := message.(type) {
				case *pb.ModelSpec:
					style.Spec, style.Options = m, m.Options
				case *pb.Summary:
					return report.Summaries(cmd.OutOrStdout(), func(yield func(*pb.Summary, error) bool) { yield(m, nil) }, style)
				}
				return nil
			})
		},
	}
}

// readMessages reads messages of any of the API's types. Each comes as a google.protobuf.Any, after its length.
func readMessages(r io.Reader) iter.Seq2[proto.Message, error] {
	return func(yield func(proto.Message, error) bool) {
		input := bufio.NewReader(r)
		for {
			message, err := readMessage(input)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(nil, command.BadInput("standard input does not hold the API's messages: %w", err))
				return
			}
			if !yield(message, nil) {
				return
			}
		}
	}
}

func readMessage(input *bufio.Reader) (proto.Message, error) {
	const mostBytes = 1<<31 - 1 // of any protobuf message
	var packed anypb.Any
	if err := (protodelim.UnmarshalOptions{MaxSize: mostBytes}).UnmarshalFrom(input, &packed); err != nil {
		return nil, err
	}
	return packed.UnmarshalNew()
}
