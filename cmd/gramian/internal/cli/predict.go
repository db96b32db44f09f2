package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/ordered"
)

type predictCommand struct {
	interval pb.Interval
	score    bool
	link     bool
	options  optionFlags
	output   outputFlags
	files    tabular.Options
}

// predicted is a batch of rows with their answers.
type predicted struct {
	batch    *tabular.Batch
	response *pb.PredictResponse
}

// batchesInFlight keeps the server busy while answers are printed.
const batchesInFlight = 2

func newPredictCommand() *cobra.Command {
	p := &predictCommand{}
	cmd := &cobra.Command{
		Use:   "predict MODEL FILE...",
		Short: "Predict the rows of files",
		Long: `Print every row of the files ("-" is standard input) as CSV, in order, with its
prediction. A row without one keeps its place, and the column "problem" says why.`,
		Example: `  gramian predict mass new-penguins.csv > predicted.csv
  gramian predict load tomorrow.csv --interval prediction --confidence-level 0.9
  gramian predict load today.csv --score
  gramian predict signups visits.csv --link`,
		Args: command.Arguments(2, -1),
		RunE: p.run,
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		command.EnumFlag(flags, &p.interval, "interval", "add this `kind` of interval: confidence, for the mean, or prediction, for a new row")
		flags.BoolVar(&p.score, "score", false, "the files hold the response too: add each row's residual and z-score")
		flags.BoolVar(&p.link, "link", false, "answer on the scale of the loss's link, such as log odds")
	})
	p.output.addJSON(cmd, "PredictResponse")
	p.options.addSolving(cmd)
	ingest.AddFlags(cmd, &p.files)
	session.AddFlags(cmd, 1)
	return cmd
}

// describe asks no more than a predict token may, unless the flags set options.
func (p *predictCommand) describe(ctx context.Context, s *session.Session, id string) (*pb.Model, reading, error) {
	if p.options.none() {
		model, err := s.ModelForPredict(ctx, id)
		return model, reading{}, s.SuggestModel(ctx, id, err)
	}
	model, err := s.Require(ctx, id)
	if err != nil {
		return nil, reading{}, err
	}
	options, err := p.options.reading(ctx, s, model)
	return model, options, err
}

func (p *predictCommand) run(cmd *cobra.Command, args []string) error {
	if command.Typed(cmd, "confidence-level") && p.interval == pb.Interval_INTERVAL_UNSPECIFIED {
		return command.BadInput("--confidence-level needs --interval confidence or --interval prediction")
	}
	s, err := session.Open(cmd, false)
	if err != nil {
		return err
	}
	defer s.Close()
	model, options, err := p.describe(cmd.Context(), s, args[0])
	if err != nil {
		return err
	}
	in, err := ingest.Open(cmd, args[1:], p.files)
	if err != nil {
		return err
	}
	defer in.Close()
	inputs, absent := p.inputs(model, in)
	in.ReadAs(model.Spec, inputs)
	in.Modes = append(in.Modes, tabular.Lenient) // a bad cell costs its own row only
	head := &pb.PredictResponse{Version: model.Version, Uid: model.Uid}
	names, _ := p.columns(head)
	out := newRowPrinter(cmd, echo(cmd, in), p.output.json, head, names)
	defer out.close()
	var notes []*pb.Note
	batches := func(ctx context.Context) iter.Seq2[*tabular.Batch, error] {
		return in.BatchesUntil(ctx, cmd, "predicting")
	}
	predict := func(ctx context.Context, batch *tabular.Batch) (predicted, error) {
		table := batch.Table
		if len(table.GetColumns()) == 0 { // a table needs a column to have rows, under a name that no fit reads
			table = client.Table(client.Numbers(strings.Join(absent, "")+"row", make([]float64, batch.Rows())))
		}
		r, err := s.Predict(ctx, &pb.PredictRequest{ModelId: model.ModelId, Table: table, Interval: p.interval, Score: p.score, Link: p.link, Options: options.own})
		return predicted{batch, r}, ingest.Locate(err, batch.Places)
	}
	err = each(ordered.Map(cmd.Context(), batchesInFlight, batches, predict), func(next predicted) error {
		r := next.response
		r.Notes = slices.DeleteFunc(r.Notes, func(note *pb.Note) bool {
			return len(notes) >= 100 || slices.ContainsFunc(notes, func(seen *pb.Note) bool { return seen.Message == note.Message })
		})
		notes = append(notes, r.Notes...)
		head.Version, head.Uid = r.Version, r.Uid // JSON names the first, which may be a stale one
		reword(in, next.batch.Table, r.Problems)
		_, answers := p.columns(r)
		return out.write(&next.batch.Cells, r, answers, r.Problems)
	})
	if e, ok := errors.AsType[*client.Error](err); ok && slices.Contains(absent, e.Column) {
		return cmp.Or(lacks(cmd.Context(), in, e.Column), err)
	}
	if err != nil {
		return err
	}
	if out.rows == 0 && inputs == nil && absent != nil { // its only row may have been taken for a header
		return lacks(cmd.Context(), in, absent[0])
	}
	if err := out.finish("prediction"); err != nil {
		return err
	}
	for _, note := range notes {
		command.Notify(cmd, "Note: %s", note.Message)
		for _, line := range adviceForNote(cmd, note) {
			command.Notify(cmd, "%s", line)
		}
	}
	return nil
}

// columns returns the answers that the flags ask for.
func (p *predictCommand) columns(r *pb.PredictResponse) (names []string, answers [][]float64) {
	names, answers = []string{"prediction"}, [][]float64{r.Values}
	if p.interval != pb.Interval_INTERVAL_UNSPECIFIED {
		names = append(names, "std_error", "lower", "upper", "leverage")
		answers = append(answers, r.StdErrors, r.Lower, r.Upper, r.Leverages)
	}
	if p.score {
		names = append(names, "residual", "prediction_std_error", "z_score")
		answers = append(answers, r.Residuals, r.PredictionStdErrors, r.ZScores)
	}
	return names, answers
}

// inputs returns the columns that a prediction reads, and the predictors that the files lack.
// A sub-model or a lasso needs only some, and the server says so if it needs one of those.
func (p *predictCommand) inputs(model *pb.Model, in *ingest.Input) (inputs []*pb.Input, absent []string) {
	for _, input := range model.Inputs {
		_, present := in.Match(input.Name)
		weights := input.Name == model.Spec.Weights && p.interval == pb.Interval_INTERVAL_PREDICTION
		switch {
		case !present && input.Predictor:
			absent = append(absent, input.Name)
		case present && (input.Predictor || weights || p.score): // a score needs the response
			inputs = append(inputs, input)
		}
	}
	return inputs, absent
}

// lacks returns the reader's refusal of a column, which knows what the files have in its place.
func lacks(ctx context.Context, in *ingest.Input, column string) error {
	_, err := in.Decide(ctx, []tabular.Want{{Name: column}})
	return err
}
