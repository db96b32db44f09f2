// Package ingest reads a command's files as a model does, and writes their rows to it once.
package ingest

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// AddFlags adds the flags that say how files are read.
func AddFlags(cmd *cobra.Command, o *tabular.Options) {
	command.Section(cmd, "Files", func(flags *pflag.FlagSet) {
		flags.StringVar(&o.Encoding, "encoding", "", "`name` of the encoding of text files, such as windows-1252 (default UTF-8, or what a byte-order mark says)")
		flags.StringVar(&o.Separator, "separator", "", "`character` between cells, or tab or space (default: comma, semicolon, tab, | or spaces, whichever fits)")
		command.WordFlag(flags, &o.Quotes, "quotes", "`mode` for double quotes: ignore reads them as text, trust allows quoted cells that look like rows", "ignore", "trust")
		flags.StringSliceVar(&o.NA, "na", nil, "`cells` that mean missing, besides empty ones (default "+strings.Join(tabular.DefaultNA, ",")+")")
		command.WordFlag(flags, &o.Decimal, "decimal", "decimal `mark`, point or comma; the other one then separates thousands", "point", "comma", ".", ",")
		flags.StringSliceVar(&o.Units, "unit", nil, "`signs` to drop from beside numbers, such as $, % or kg")
		command.WordFlag(flags, &o.DateOrder, "date-order", "`order` of dates like 01/02/2024: dmy, mdy or ymd", "dmy", "mdy", "ymd")
		command.WordFlag(flags, &o.NumericDates, "numeric-dates", "`mode` for numbers that look like dates, such as 45322 or 20240131: read makes them dates, keep leaves them numbers", "read", "keep")
		command.WordFlag(flags, &o.LevelCase, "level-case", "`mode` for levels that differ only in letter case: lower or upper merges them, keep leaves them apart; a new model remembers it", levelCases[1:]...)
		flags.StringVar(&o.Sheet, "sheet", "", "`name` or number of the xlsx sheet (default: the first visible one with a table)")
		flags.StringSliceVar(&o.Names, "names", nil, "`names` of the columns, in order, for a file with no header")
		flags.IntVar(&o.HeaderLine, "header-line", 0, "`number` of the line that has the column names (default: found below any titles)")
		flags.IntVar(&o.SkipRows, "skip-rows", 0, "`number` of rows to skip below the column names, or at the top of a file that has none")
		flags.Bool("units-row", false, "the same as --skip-rows 1")
		flags.IntVar(&o.SkipFooter, "skip-footer", 0, "`number` of lines, not counting blank ones, to skip at the end of each file")
		flags.BoolVar(&o.KeepTotals, "keep-totals", false, "read a row that looks like totals as data")
	})
}

// An Input is a command's files, and how it reads them.
type Input struct {
	*tabular.Source
	Wants     []tabular.Want
	Modes     []tabular.Mode
	levelCase string // the word of --level-case
	modelCase pb.LevelCase
	piped     bool
	Quiet     bool // no progress bar
}

// Open reads the header of each file.
func Open(cmd *cobra.Command, paths []string, o tabular.Options) (*Input, error) {
	piped := slices.Contains(paths, "-")
	if piped && command.IsTerminal(cmd.InOrStdin()) {
		command.Notify(cmd, "Reading rows from the terminal; end them with Ctrl-D.")
	}
	if command.FlagText(cmd, "units-row") == "true" {
		o.SkipRows = max(o.SkipRows, 1)
	}
	source, err := tabular.Open(cmd.Context(), paths, o)
	if err != nil {
		return nil, err
	}
	for _, name := range source.IdleFlags() {
		if command.Typed(cmd, name) {
			source.Close()
			return nil, command.BadInput("--%s does not apply to the format of %s", name, strings.Join(paths, " or "))
		}
	}
	return &Input{Source: source, levelCase: o.LevelCase, piped: piped, Quiet: o.Follow || piped && command.IsTerminal(cmd.InOrStdin())}, nil
}

var readingOf = map[pb.InputType]tabular.Type{
	pb.InputType_INPUT_TYPE_UNSPECIFIED: tabular.Auto,
	pb.InputType_INPUT_TYPE_NUMERIC:     tabular.Number,
	pb.InputType_INPUT_TYPE_TEXT:        tabular.Text,
	pb.InputType_INPUT_TYPE_BOOLEAN:     tabular.Boolean,
	pb.InputType_INPUT_TYPE_DATETIME:    tabular.Datetime,
}

// levelCases has the word of --level-case for each pb.LevelCase.
var levelCases = []string{"", "keep", "lower", "upper"}

// NewLevelCase returns what --level-case asks of a new model.
func (in *Input) NewLevelCase() pb.LevelCase {
	return pb.LevelCase(slices.Index(levelCases, in.levelCase))
}

// ReadAs reads each column as a model does, so that 007 stays an id and a date
// becomes seconds whatever these particular files look like.
func (in *Input) ReadAs(spec *pb.ModelSpec, inputs []*pb.Input) {
	settings := slices.Concat([]string{spec.GetWeights(), spec.GetTime().GetColumn(), spec.GetPartitionBy()}, spec.GetClusterBy())
	for _, crossing := range spec.GetClusterBy() {
		for column := range strings.SplitSeq(crossing, "^") {
			settings = append(settings, strings.TrimSpace(column))
		}
	}
	for _, input := range inputs {
		want := tabular.Want{Name: input.Name, Type: readingOf[input.Type]}
		want.Response = !input.Predictor && !slices.Contains(settings, input.Name)
		if slices.Contains(spec.GetDatetimeColumns(), input.Name) {
			want.Type = tabular.Datetime
		}
		in.Wants = append(in.Wants, want)
		if input.Type == pb.InputType_INPUT_TYPE_TEXT && !input.KeysByValue {
			in.AsWritten = true // as the model holds them
		}
	}
	if name := spec.GetTime().GetZone(); name != "" {
		in.Zone, _ = formula.LoadZone(name) // The server refuses an unknown one.
	}
	in.modelCase = spec.GetLevelCase()
	in.levelCase = cmp.Or(in.levelCase, levelCases[in.modelCase])
	if spec.GetOnInvalid() == pb.OnInvalid_ON_INVALID_SKIP {
		in.Modes = append(in.Modes, tabular.Lenient)
	}
}

// Batches makes one pass over the rows, under a progress bar that says activity.
func (in *Input) Batches(cmd *cobra.Command, activity string, modes ...tabular.Mode) iter.Seq2[*tabular.Batch, error] {
	return in.BatchesUntil(cmd.Context(), cmd, activity, modes...)
}

// BatchesUntil is Batches until ctx ends.
func (in *Input) BatchesUntil(ctx context.Context, cmd *cobra.Command, activity string, modes ...tabular.Mode) iter.Seq2[*tabular.Batch, error] {
	return func(yield func(*tabular.Batch, error) bool) {
		if in.modelCase != pb.LevelCase_LEVEL_CASE_UNSPECIFIED && in.modelCase != in.NewLevelCase() {
			yield(nil, command.BadInput("the model was made with --level-case %s, and keeps it; leave the flag out", levelCases[in.modelCase]))
			return
		}
		if !in.Quiet {
			defer showProgress(cmd.ErrOrStderr(), activity, in.Progress)()
		}
		categories := in.guessedCategories()
		for batch, err := range in.Read(ctx, in.Wants, slices.Concat(in.Modes, modes)...) {
			if err == nil {
				err = in.checkCategories(categories, batch)
			}
			if err == nil && in.modelCase != in.NewLevelCase() {
				in.convertLevels(batch.Table)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}
