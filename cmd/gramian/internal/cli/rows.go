package cli

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A rowPrinter prints an answer for each row: as CSV beside the row's own
// cells, or as one JSON response for all the batches.
type rowPrinter struct {
	cmd            *cobra.Command
	table          *report.Rows
	document       *report.Document
	rows, problems int64
}

// echo tells in to keep every row and its cells, and returns their header. JSON has no cells,
// but its answers are matched to the rows by position.
func echo(cmd *cobra.Command, in *ingest.Input) []string {
	in.Quiet = in.Quiet || command.IsTerminal(cmd.OutOrStdout()) // the bar and the rows would overwrite each other
	in.Modes = append(in.Modes, tabular.KeepCells)
	return in.Header()
}

func newRowPrinter(cmd *cobra.Command, header []string, asJSON bool, head proto.Message, columns []string) *rowPrinter {
	if asJSON {
		return &rowPrinter{cmd: cmd, document: report.NewDocument(cmd.OutOrStdout(), head)}
	}
	return &rowPrinter{cmd: cmd, table: report.NewRows(cmd.OutOrStdout(), header, columns)}
}

// write prints a batch. answers and problems are those in response, and the first answer has every row.
func (p *rowPrinter) write(cells *report.Echo, response proto.Message, answers [][]float64, problems []*pb.Problem) error {
	before := p.rows
	p.rows, p.problems = p.rows+int64(len(answers[0])), p.problems+int64(len(problems))
	if p.table != nil {
		return p.table.Write(p.cmd.Context(), cells, answers, problems)
	}
	for _, problem := range problems {
		problem.Row += before
	}
	return p.document.Add(response)
}

// reword mends the messages about an infinity that stands for an unreadable cell.
func reword(in *ingest.Input, table *pb.Table, problems []*pb.Problem) {
	for _, problem := range problems {
		i := slices.IndexFunc(table.GetColumns(), func(c *pb.Column) bool { return len(c.Numbers) > 0 && math.IsInf(c.Numbers[problem.Row], 1) })
		if problem.Reason != pb.Reason_REASON_INVALID_VALUE || i < 0 {
			continue
		}
		kind := "a finite number"
		if in.Wants[i].Type == tabular.Datetime {
			kind = "a date or a time"
		}
		problem.Message = fmt.Sprintf("column %q is not %s", table.Columns[i].Name, kind)
	}
}

// finish ends the output, and says how many rows have no answer.
func (p *rowPrinter) finish(answer string) error {
	if p.document != nil {
		return p.document.Finish()
	}
	if err := p.table.Flush(); err != nil {
		return err
	}
	if p.problems > 0 {
		command.Notify(p.cmd, "No %s for %s of %s; the last column says why.", answer, report.Count(p.problems, "row"), humanize.Comma(p.rows))
	}
	return nil
}

func (p *rowPrinter) close() {
	if p.document != nil {
		p.document.Close()
	}
}
