package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type updateCommand struct {
	formula string
	source  string
	again   bool
	write   writeFlags
	spec    specFlags
	output  outputFlags
	files   tabular.Options
}

func newUpdateCommand() *cobra.Command {
	u := &updateCommand{}
	cmd := &cobra.Command{
		Use:   "update MODEL FILE...",
		Short: "Add rows to a model",
		Long: `Add the rows of files ("-" is standard input) to a model, all or nothing.
A file whose rows the model has is refused. A model that --formula creates keeps
its rows if its fit needs them, as under another loss.

With --follow, rows count as they arrive, until the input ends or you interrupt.
Run again, it resumes after the last row counted of each file, or of --source.
A pipe needs --source if it starts from its first row each time, or else --again.`,
		Example: `  gramian update mass 2010.csv --batch-id penguins-2010
  gramian update clicks monday.csv --formula 'clicked ~ ad + position' --loss logistic
  gramian update load corrected-day.csv --replace-parts
  tail -n +1 -f readings.csv | gramian update load - --follow --source readings`,
		Args: command.Arguments(2, -1),
		RunE: u.run,
	}
	command.Section(cmd, "Writing", func(flags *pflag.FlagSet) {
		flags.BoolVar(&u.files.Follow, "follow", false, "count rows as they arrive, and resume where the last run ended")
		flags.StringVar(&u.source, "source", "", "with --follow, the `name` to resume under (default: a file's path)")
		addAgainFlag(flags, &u.again)
		u.write.addCorrections(flags)
		flags.StringVar(&u.formula, "formula", "", "create a missing model with this `formula` and the flags under \"Model\"")
	})
	u.output.addJSON(cmd, "FitResponse")
	u.spec.addTo(cmd)
	ingest.AddFlags(cmd, &u.files)
	session.AddFlags(cmd, 1)
	return cmd
}

func (u *updateCommand) check(cmd *cobra.Command, paths []string) (err error) {
	if command.Typed(cmd, "source") && !u.files.Follow || u.source != "" && u.files.Follow && len(paths) > 1 {
		return command.BadInput("--source names the one input of --follow")
	}
	if u.files.Follow && u.write != (writeFlags{}) {
		return command.BadInput("--follow writes many batches, so it cannot go with --replace-parts or --batch-id")
	}
	if u.files.Follow && u.source == "" && !u.again && slices.ContainsFunc(paths, ingest.IsPipe) {
		return command.BadInput("a pipe may repeat the rows of an earlier run. Follow it by itself, with\n" +
			"  --source NAME  if it starts from its first row each time: rows that the model has are passed over\n" +
			"  --again        if it never repeats a row: all its rows count")
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if fixedByModel(cmd, f) && command.Typed(cmd, f.Name) {
			err = command.BadInput("--%s is fixed when a model is created, so it needs --formula", f.Name)
		}
	})
	return err
}

// fixedByModel reports whether a flag is part of a spec, in an update that creates no model.
func fixedByModel(cmd *cobra.Command, f *pflag.Flag) bool {
	return cmd.Name() == "update" && command.FlagText(cmd, "formula") == "" && slices.Contains(f.Annotations[command.SectionTitle], specTitle)
}

func (u *updateCommand) run(cmd *cobra.Command, args []string) error {
	if err := u.check(cmd, args[1:]); err != nil {
		return err
	}
	s, err := session.Open(cmd, u.formula != "")
	if err != nil {
		return err
	}
	defer s.Close()
	find := s.Require
	if u.formula != "" {
		find = s.Find
	}
	model, err := find(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	in, err := ingest.Open(cmd, args[1:], u.files)
	if err != nil {
		return err
	}
	defer in.Close()
	request := &pb.FitRequest{ModelId: args[0], Uid: model.GetUid(), IfExists: pb.IfExists_IF_EXISTS_ADD, BatchId: u.write.batchID}
	request.OmitSummaries = !u.output.json // or the write would wait for a fit that nobody sees
	if u.write.replaceParts {
		request.IfExists = pb.IfExists_IF_EXISTS_REPLACE_PARTS
	}
	if request.Spec, err = u.prepare(cmd, s, in, model); err != nil {
		return err
	}
	if u.files.Follow {
		f := &ingest.Follower{Cmd: cmd, Session: s, Model: model, Source: u.source, Again: u.again}
		total, err := f.Run(in, request)
		if err != nil {
			return err
		}
		return u.output.result(cmd, total, ingest.DescribeWrite(total))
	}
	w := &ingest.Write{Request: request, Existing: model, Again: u.again}
	response, err := w.Send(cmd, s, in, in.Batches(cmd, "updating"))
	if err != nil {
		return err
	}
	if !u.output.json {
		return u.output.result(cmd, response, ingest.DescribeWrite(response))
	}
	summaries := s.AllPages(cmd.Context(), response.Summaries, &pb.SummarizeRequest{ModelId: args[0], Options: current(nil), PageToken: response.NextPageToken})
	response.Summaries, response.NextPageToken = nil, ""
	return u.output.summaries(cmd, response, summaries, nil, nil)
}

// prepare settles how the columns are read, and returns the spec to send, if any.
func (u *updateCommand) prepare(cmd *cobra.Command, s *session.Session, in *ingest.Input, model *pb.Model) (*pb.ModelSpec, error) {
	if u.formula != "" {
		return u.spec.plan(cmd, s, u.formula, in, model)
	}
	in.ReadAs(model.Spec, model.Inputs)
	if spec := proto.CloneOf(model.Spec); keepApart(spec, in) {
		return spec, nil
	}
	return nil, nil
}
