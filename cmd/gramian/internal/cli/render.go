package cli

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"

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
	cmd.AddCommand(newRenderSummaryCommand(), newRenderCompareCommand(), newRenderPlotCommand())
	return cmd
}

// newRenderSummaryCommand reads a ModelSpec that has the options in force, and a SummarizeResponse.
func newRenderSummaryCommand() *cobra.Command {
	style := report.Style{Digits: 4, Advice: adviceForPython}
	var remark string
	cmd := &cobra.Command{Use: "summary"}
	addFormatFlag(cmd.Flags(), &style.Format)
	cmd.Flags().StringVar(&remark, "remark", "", "end with this `line`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		response := &pb.SummarizeResponse{}
		style.Spec = &pb.ModelSpec{}
		if err := readInto(cmd.InOrStdin(), style.Spec, response); err != nil {
			return err
		}
		style.Options = style.Spec.Options
		summaries := func(yield func(*pb.Summary, error) bool) {
			for _, summary := range response.Summaries {
				if !yield(summary, nil) {
					return
				}
			}
		}
		if err := report.Summaries(cmd.OutOrStdout(), summaries, style); err != nil || remark == "" {
			return err
		}
		return report.Remark(cmd.OutOrStdout(), style.Format, remark)
	}
	return cmd
}

// adviceForPython is adviceForNote for Python, most of whose keywords are called as the API's fields are.
func adviceForPython(note *pb.Note) (lines []string) {
	if note.Code == "OVERDISPERSED" {
		lines = append(lines, `Here those losses are loss="quasipoisson" and loss="negative_binomial".`)
		if strings.Contains(note.Message, "robust") {
			lines = append(lines, `A robust covariance is covariance="HC1".`)
		}
	}
	if strings.Contains(note.Message, "cluster_by") {
		lines = append(lines, "Here cluster_by is cluster=.")
	}
	return lines
}

// newRenderCompareCommand reads a CompareRequest and its response.
func newRenderCompareCommand() *cobra.Command {
	var table report.Comparison
	cmd := &cobra.Command{Use: "compare"}
	addComparisonFlags(cmd.Flags(), &table)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, response := &pb.CompareRequest{}, &pb.CompareResponse{}
		if err := readInto(cmd.InOrStdin(), request, response); err != nil {
			return err
		}
		table.Fits, table.Tests = request.Fits, response.Tests
		return printComparison(cmd.OutOrStdout(), table)
	}
	return cmd
}

// readInto merges each message that it reads into the target of its type.
func readInto(r io.Reader, targets ...proto.Message) error {
	return each(readMessages(r), func(message proto.Message) error {
		for _, target := range targets {
			if proto.MessageName(target) == proto.MessageName(message) {
				proto.Merge(target, message)
			}
		}
		return nil
	})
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
