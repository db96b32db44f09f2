package cli

import (
	"fmt"
	"math"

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
	in             *ingest.Input
	table          *report.Rows
	document       *report.Document
	rows, problems int64
}

// newRowPrinter also tells in to keep every row and its cells. JSON has no cells,
// but its answers are matched to the rows by position.
func newRowPrinter(cmd *cobra.Command, in *ingest.Input, asJSON bool, head proto.Message, columns []string) *rowPrinter {
	w := cmd.OutOrStdout()
	in.Quiet = in.Quiet || command.IsTerminal(w) // the bar and the rows would overwrite each other
	in.Modes = append(in.Modes, tabular.KeepCells)
	if asJSON {
		return &rowPrinter{cmd: cmd, in: in, document: report.NewDocument(w, head)}
	}
	return &rowPrinter{cmd: cmd, in: in, table: report.NewRows(w, in.Header(), columns)}
}

// write prints a batch. answers and problems are those in response.
func (p *rowPrinter) write(batch *tabular.Batch, response proto.Message, answers [][]float64, problems []*pb.Problem) error {
	before := p.rows
	p.rows, p.problems = p.rows+int64(batch.Rows()), p.problems+int64(len(problems))
	for _, problem := range problems {
		p.reword(batch.Table, problem)
	}
	if p.table != nil {
		return p.table.Write(p.cmd.Context(), &batch.Cells, answers, problems)
	}
	for _, problem := range problems {
		problem.Row += before
	}
	return p.document.Add(response)
}

// reword mends a message about the infinity that stands for an unreadable cell.
func (p *rowPrinter) reword(table *pb.Table, problem *pb.Problem) {
	if problem.Reason != pb.Reason_REASON_INVALID_VALUE {
		return
	}
	for i, column := range table.GetColumns() {
		if len(column.Numbers) > 0 && math.IsInf(column.Numbers[problem.Row], 1) {
			kind := "a finite number"
			if p.in.Wants[i].Type == tabular.Datetime {
				kind = "a date or a time"
			}
			problem.Message = fmt.Sprintf("column %q is not %s", column.Name, kind)
			return
		}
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
