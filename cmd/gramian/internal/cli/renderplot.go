package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A plotRenderer draws from messages, in this order:
//
//	a Model, whose spec has the options in force
//	a SummarizeRequest with the read's own options and groups, and the fit's Summaries
//	any rows, as DiagnoseResponses with their tables
//	a SummarizeResponse for each of the plan's reads, and a PredictResponse for its grid
type plotRenderer struct {
	plot.Drawing
	asked   string
	hasData bool
	rows    int
}

// A plotPlan says what a figure needs besides the messages so far. Its requests are serialised.
type plotPlan struct {
	Kind    plot.Kind `json:"kind"`
	Rows    bool      `json:"rows"`
	Columns []string  `json:"columns"`
	Reads   [][]byte  `json:"reads"`
	Grid    []byte    `json:"grid"`
}

func newRenderPlotCommand() *cobra.Command {
	r := &plotRenderer{}
	cmd := &cobra.Command{
		Use:  "plot plan|draw",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := each(readMessages(cmd.InOrStdin()), r.take); err != nil {
				return err
			}
			if err := r.choose(); err != nil {
				return err
			}
			return r.write(cmd.OutOrStdout(), args[0])
		},
	}
	cmd.Flags().StringVar(&r.asked, "kind", "", "the figure (default: the one that suits the model)")
	cmd.Flags().BoolVar(&r.hasData, "data", false, "the caller was given data, so the default shows rows")
	cmd.Flags().BoolVar(&r.Exponentiate, "exponentiate", false, "draw coefficients as ratios")
	return cmd
}

func (r *plotRenderer) take(message proto.Message) error {
	switch m := message.(type) {
	case *pb.Model:
		r.Model, r.InForce = m, m.GetSpec().GetOptions()
	case *pb.SummarizeRequest:
		r.Options, r.Only = m.Options, m.Groups
	case *pb.Summary:
		r.Add(m)
	case *pb.DiagnoseResponse:
		if err := r.choose(); err != nil {
			return err
		}
		before := r.rows
		r.rows += len(m.Fitted)
		r.AddRows(m, m.Table, func(row int) string { return fmt.Sprint("row ", before+row) })
	case *pb.SummarizeResponse:
		for _, s := range m.Summaries {
			r.Answer(s)
		}
	case *pb.PredictResponse:
		r.AnswerGrid(m)
	}
	return nil
}

func (r *plotRenderer) choose() error {
	switch {
	case r.Model.GetSpec() == nil:
		return command.BadInput("standard input does not start with a model")
	case r.Exponentiate && !report.HasRatios(r.Model.Spec.Loss):
		return command.BadInput("exponentiate needs a log or logit link, which the %s loss does not have", report.LossWord(r.Model.Spec.Loss))
	case r.Kind != "":
		return nil
	case r.hasData:
		return r.Choose(plot.Kind(r.asked), plot.KindCurve, plot.KindCalibration, plot.KindResiduals)
	}
	return r.Choose(plot.Kind(r.asked), plot.OfSummary...)
}

// write answers in JSON. A figure comes in both forms, so that the caller need not keep its rows.
func (r *plotRenderer) write(w io.Writer, step string) error {
	if step == "plan" {
		return r.writePlan(w)
	}
	figure, err := r.Figure()
	if err != nil {
		return err
	}
	svg, svgErr := figure.SVG()
	png, pngErr := figure.PNG()
	if err := errors.Join(svgErr, pngErr); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(map[string]any{"svg": string(svg), "png": png})
}

func (r *plotRenderer) writePlan(w io.Writer) (err error) {
	plan := plotPlan{Kind: r.Kind, Rows: r.Kind.NeedsRows(), Columns: r.Columns()}
	for _, request := range r.Reads() {
		data, err := proto.Marshal(request)
		if err != nil {
			return err
		}
		plan.Reads = append(plan.Reads, data)
	}
	if grid := r.Grid(); grid != nil {
		if plan.Grid, err = proto.Marshal(grid); err != nil {
			return err
		}
	}
	return json.NewEncoder(w).Encode(plan)
}
