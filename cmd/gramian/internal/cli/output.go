package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const outputTitle = "Output"

// outputFlags choose the form of a result.
type outputFlags struct {
	json, csv    bool
	exponentiate bool
	digits       int
}

func (f *outputFlags) addJSON(cmd *cobra.Command, message string) {
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.json, "json", false, "print the "+message+" as JSON")
	})
}

func (f *outputFlags) addSummaryForms(cmd *cobra.Command, message string) {
	f.addJSON(cmd, message)
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.csv, "csv", false, "print a table of every group's coefficients as CSV")
		flags.BoolVar(&f.exponentiate, "exponentiate", false, "under a log or logit link, print coefficients as ratios, with their intervals")
		flags.IntVar(&f.digits, "digits", 4, "the least `number` of significant digits in a printed summary")
	})
}

// check refuses a form that could not show what the options ask for.
func (f *outputFlags) check(o *pb.Options) error {
	switch {
	case f.json && f.csv:
		return command.BadInput("give --json or --csv, not both")
	case f.json && f.exponentiate:
		return command.BadInput("--json prints the server's answer as it is; for --exponentiate, use --csv or the printed summary")
	case f.digits < 1 || f.digits > 17:
		return command.BadInput("--digits must be from 1 to 17")
	case f.csv && addsTables(o):
		return command.BadInput("--csv holds coefficients only; use --json for --anova, --test, --covariance-matrix, --eigenvalues and --cross-validate")
	}
	return nil
}

// checkLink refuses to exponentiate what would not then be a ratio.
func (f *outputFlags) checkLink(spec *pb.ModelSpec) error {
	if f.exponentiate && !report.HasRatios(spec.Loss) {
		return command.BadInput("--exponentiate needs a log or logit link, which the %s loss does not have; leave it out, or ask for --contrast 'exp(NAME)'", report.LossWord(spec.Loss))
	}
	return nil
}

// addsTables reports whether o asks for statistics that belong to no one coefficient.
func addsTables(o *pb.Options) bool {
	return o.GetAnova() || len(o.GetTests()) > 0 || o.GetCovarianceMatrix() || o.GetEigenvalues() || o.GetCrossValidate()
}

// result prints a response as JSON, or else a sentence about it.
func (f *outputFlags) result(cmd *cobra.Command, response proto.Message, sentence string) error {
	if f.json {
		return report.JSON(cmd.OutOrStdout(), response)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), report.Line(sentence))
	return err
}

// summaries prints fits. head is the response that they belong to, without them.
func (f *outputFlags) summaries(cmd *cobra.Command, head proto.Message, all iter.Seq2[*pb.Summary, error], spec *pb.ModelSpec, inForce *pb.Options) error {
	style := report.Style{Spec: spec, Options: inForce, Digits: f.digits, Exponentiate: f.exponentiate}
	style.Advice = func(note *pb.Note) []string { return adviceForNote(cmd, note) }
	return buffered(cmd, func(w io.Writer) error {
		switch {
		case f.json:
			return printPages(w, head, all, summaryPage)
		case f.csv:
			return writeAll(report.NewCoefficients(w, style), all)
		}
		return report.Summaries(w, all, style)
	})
}

func summaryPage(s *pb.Summary) proto.Message {
	return &pb.SummarizeResponse{Summaries: []*pb.Summary{s}}
}

// printPages prints head as JSON, with the lists of each item's page joined to its own.
func printPages[T any](w io.Writer, head proto.Message, items iter.Seq2[T, error], page func(T) proto.Message) error {
	document := report.NewDocument(w, head)
	defer document.Close()
	if err := each(items, func(item T) error { return document.Add(page(item)) }); err != nil {
		return err
	}
	return document.Finish()
}

func buffered(cmd *cobra.Command, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	err := write(w)
	return cmp.Or(err, w.Flush())
}

// each visits items until there is an error.
func each[T any](items iter.Seq2[T, error], visit func(T) error) error {
	for item, err := range items {
		if err == nil {
			err = visit(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A csvTable prints a record or more for each item.
type csvTable[T any] interface {
	Write(T) error
	Flush() error
}

func writeAll[T any](table csvTable[T], items iter.Seq2[T, error]) error {
	if err := each(items, table.Write); err != nil {
		return err
	}
	return table.Flush()
}
