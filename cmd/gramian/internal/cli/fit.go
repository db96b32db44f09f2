package cli

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// scratchModel is the id of the one model in a scratch store.
const scratchModel = "scratch"

type fitCommand struct {
	model   string
	again   bool
	write   writeFlags
	spec    specFlags
	options optionFlags
	output  outputFlags
	plot    plotFlag
	files   tabular.Options
}

func newFitCommand() *cobra.Command {
	f := &fitCommand{}
	cmd := &cobra.Command{
		Use:   "fit FORMULA FILE...",
		Short: "Fit a formula to files and print its summary",
		Long: `Fit a formula to CSV, TSV, JSON Lines, Parquet or xlsx files ("-" is standard
input) and print its summary. Nothing is kept unless --model names the fit; the
options under "Solving" and "More statistics" then become a new model's defaults.`,
		Example: `  gramian fit 'body_mass_g ~ flipper_length_mm + species + sex' penguins.csv
  gramian fit 'log(price) ~ ns(area, df=4) + city' sales.parquet --covariance hc3
  gramian fit 'log(price) ~ ns(area, df=4)' sales.parquet --plot curve.png
  gramian fit 'stock ~ market' returns.csv --group-by ticker --csv
  gramian fit 'load ~ temperature' load.csv --model load --time date --step 1d --window 30d`,
		Args: command.Arguments(2, -1),
		RunE: f.run,
	}
	command.Section(cmd, "Storing", func(flags *pflag.FlagSet) {
		flags.StringVar(&f.model, "model", "", "store the fit under this `id`")
		f.write.addTo(flags)
		addAgainFlag(flags, &f.again)
	})
	f.output.addSummaryForms(cmd, "FitResponse")
	f.plot.addWithKinds(cmd, "the figure that suits the model", plot.Kinds...)
	f.spec.addTo(cmd)
	f.options.addSolving(cmd)
	f.options.addStatistics(cmd)
	ingest.AddFlags(cmd, &f.files)
	session.AddFlags(cmd, 0)
	_ = cmd.RegisterFlagCompletionFunc("model", session.CompleteModels)
	return cmd
}

// A fitting is one run of fit.
type fitting struct {
	*fitCommand
	reading
	cmd          *cobra.Command
	session      *session.Session
	existing     *pb.Model // the model that is added to
	in           *ingest.Input
	request      *pb.FitRequest
	typedFormula string
	paths        []string
}

func (f *fitCommand) run(cmd *cobra.Command, args []string) error {
	ifExists, err := f.write.ifExists()
	if err != nil {
		return err
	}
	if err := f.check(args[0]); err != nil {
		return err
	}
	r := &fitting{fitCommand: f, cmd: cmd, typedFormula: args[0], paths: args[1:], request: &pb.FitRequest{ModelId: f.model, IfExists: ifExists, BatchId: f.write.batchID}}
	if r.in, err = ingest.Open(cmd, args[1:], f.files); err != nil {
		return err
	}
	defer r.in.Close()
	// A server keeps nothing of a fit without a model, so it can neither page
	// through groups nor draw a curve. Those run on a scratch store.
	if f.model != "" || session.Remote(cmd) && len(f.spec.given.GroupBy) == 0 && !f.plot.wanted() {
		r.session, err = session.Open(cmd, true)
	} else {
		r.session, err = session.Scratch(cmd)
		r.request.ModelId = scratchModel
	}
	if err != nil {
		return err
	}
	defer r.session.Close()
	if err := r.findExisting(); err != nil {
		return err
	}
	if err := r.prepare(args[0]); err != nil {
		return err
	}
	return r.fit()
}

func (f *fitCommand) check(formula string) error {
	if _, err := os.Stat(formula); err == nil && !strings.Contains(formula, "~") {
		return command.BadInput("the formula comes first, as in: gramian fit 'y ~ x' %s", formula)
	}
	if f.model == "" && f.write != (writeFlags{}) {
		return command.BadInput("--replace, --add, --replace-parts and --batch-id need --model")
	}
	return cmp.Or(f.plot.check(), f.output.check(&f.options.given))
}

// findExisting finds the model to add to, or refuses before a long read.
func (r *fitting) findExisting() error {
	if r.model == "" || r.write.replace {
		return nil
	}
	model, err := r.session.Find(r.cmd.Context(), r.model)
	switch {
	case model == nil:
		return err
	case model.CreateTime == nil: // which is all that such a token is shown
		return command.BadInput("this token can only append, so it cannot see the fit; add the rows with 'gramian update %s FILE'", r.model)
	case r.write.add || r.write.replaceParts:
		r.existing, r.request.Uid = model, model.Uid
	case r.write.batchID == "":
		return command.BadInput("model %q exists; give --replace to replace it, or --add to add to it", r.model)
	}
	return nil
}

// prepare settles the spec and the options.
func (r *fitting) prepare(formula string) (err error) {
	ctx := r.cmd.Context()
	if r.request.Spec, err = r.spec.plan(r.cmd, r.session, formula, r.in, r.existing); err != nil {
		return err
	}
	if err := r.output.checkLink(r.request.Spec); err != nil {
		return err
	}
	if r.existing == nil {
		if r.request.Spec.Options, err = r.options.options(r.request.Spec); err != nil {
			return err
		}
		r.request.Spec, err = readDurations(r.cmd, r.session, r.request.Spec)
		r.inForce = r.request.Spec.GetOptions()
		return err
	}
	if r.reading, err = r.options.reading(ctx, r.session, r.existing); err != nil || proto.Size(r.own) == 0 {
		return err
	}
	// The options apply only after the write, too late to refuse it.
	_, err = r.session.Summarize(ctx, &pb.SummarizeRequest{ModelId: r.model, Options: r.own, PageSize: 1})
	return err
}

func (r *fitting) fit() error {
	var modes []tabular.Mode
	if r.plot.wanted() {
		modes = append(modes, tabular.Again)
	}
	w := &ingest.Write{Request: r.request, Existing: r.existing, Again: r.again, NeedsRows: true}
	r.request.OmitSummaries = r.existing != nil // which are asked for under this command's options
	response, err := w.Send(r.cmd, r.session, r.in, r.in.Batches(r.cmd, "fitting", modes...))
	if err != nil {
		return err
	}
	summaries := r.summaries(response)
	if r.model == "" {
		if err := r.checkSolved(response); err != nil {
			return err
		}
		response.ModelId, response.Uid, response.Version = "", "", 0
	}
	spec := r.request.Spec
	if r.existing != nil {
		spec = r.existing.Spec
	}
	if r.model != "" {
		defer command.Notify(r.cmd, "%s", r.outcome(response)) // also when printing fails, since the model has changed
	}
	if len(spec.GroupBy) > 0 && r.existing == nil && response.SkippedRows > 0 {
		// A row without a group is in no group's summary.
		defer command.Notify(r.cmd, "In all, %s used and %s dropped, counting any with no %s.",
			report.Count(response.Rows, "row"), report.Count(response.SkippedRows, "row"), strings.Join(spec.GroupBy, " or "))
	}
	response.Summaries, response.NextPageToken = nil, ""
	if !r.plot.wanted() {
		return r.output.summaries(r.cmd, response, summaries, spec, r.inForce)
	}
	return r.printAndDraw(response, summaries, spec)
}

func (r *fitting) printAndDraw(response *pb.FitResponse, summaries iter.Seq2[*pb.Summary, error], spec *pb.ModelSpec) error {
	stored, err := r.session.Model(r.cmd.Context(), r.request.ModelId)
	if err != nil {
		return err
	}
	stored.Spec.Formula = r.typedFormula // for the title, which is better without knots
	picture := r.plot.start(r.cmd, r.session, stored, reading{current(r.own), r.inForce})
	picture.in, picture.files = r.in, len(r.paths)
	picture.Exponentiate = r.output.exponentiate
	if err := r.output.summaries(r.cmd, response, tap(summaries, picture.Add), spec, r.inForce); err != nil {
		return err
	}
	return picture.save(append([]plot.Kind{plot.KindCurve}, plot.OfSummary...)...)
}

// checkSolved fails for a fit that is not kept, and that the server could only solve once it had stored it.
func (r *fitting) checkSolved(response *pb.FitResponse) error {
	if len(r.request.Spec.GroupBy) > 0 || r.request.Spec.KeepRows || len(response.Summaries) == 0 {
		return nil
	}
	for _, note := range response.Summaries[0].Notes {
		if note.Code == "NOT_SOLVED" {
			return command.BadInput("%s", strings.TrimPrefix(note.Message, "the rows are stored, but were not solved: "))
		}
	}
	return nil
}

// summaries returns every group's fit under the options given, with the rows just written.
func (r *fitting) summaries(response *pb.FitResponse) iter.Seq2[*pb.Summary, error] {
	ctx, id := r.cmd.Context(), r.request.ModelId
	if r.existing != nil {
		return r.session.Summaries(ctx, &pb.SummarizeRequest{ModelId: id, Options: current(r.own)})
	}
	return r.session.AllPages(ctx, response.Summaries, &pb.SummarizeRequest{ModelId: id, Options: current(nil), PageToken: response.NextPageToken})
}

func (r *fitting) outcome(response *pb.FitResponse) string {
	if r.existing != nil && proto.Size(r.own) > 0 && !proto.Equal(r.inForce, r.existing.Spec.Options) {
		return ingest.DescribeWrite(response) + " The options were for this summary only; 'gramian configure' changes the model's defaults."
	}
	if r.existing != nil || response.Duplicate {
		return ingest.DescribeWrite(response)
	}
	text := fmt.Sprintf("Stored as model %q", r.model)
	if defaults := report.Defaults(r.request.Spec); defaults != "" {
		text += ", with the defaults: " + defaults
	}
	return text + "." + ingest.DescribeExpiry(response.ExpiredRows)
}
