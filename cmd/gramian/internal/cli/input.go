package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

func addFileFlags(cmd *cobra.Command, o *tabular.Options) { section(cmd, "Files", o.AddFlags) }

// An input is a command's files, and how it reads them.
type input struct {
	*tabular.Source
	wants []tabular.Want
	modes []tabular.Mode
	piped bool
	quiet bool // no progress bar
}

func openInput(cmd *cobra.Command, paths []string, o tabular.Options) (*input, error) {
	piped := slices.Contains(paths, "-")
	if piped && isTerminal(cmd.InOrStdin()) {
		notify(cmd, "Reading rows from the terminal; end them with Ctrl-D.")
	}
	source, err := tabular.Open(cmd.Context(), paths, o)
	if err != nil {
		return nil, err
	}
	for _, name := range source.IdleFlags() {
		if typed(cmd, name) {
			source.Close()
			return nil, badInput("--%s does not apply to the format of %s", name, strings.Join(paths, " or "))
		}
	}
	return &input{Source: source, piped: piped, quiet: o.Follow || piped && isTerminal(cmd.InOrStdin())}, nil
}

// readAs reads each column as a model does, so that 007 stays an id and a date
// becomes seconds whatever these particular files look like.
func (in *input) readAs(spec *pb.ModelSpec, inputs []*pb.Input) {
	for _, input := range inputs {
		want := tabular.Want{Name: input.Name, Type: tabular.Auto}
		switch {
		case slices.Contains(spec.GetDatetimeColumns(), input.Name):
			want.Type = tabular.Datetime
		case input.Type == pb.InputType_INPUT_TYPE_NUMERIC:
			want.Type = tabular.Number
		case input.Type == pb.InputType_INPUT_TYPE_TEXT:
			want.Type = tabular.Text
		}
		in.wants = append(in.wants, want)
	}
	if spec.GetOnInvalid() == pb.OnInvalid_ON_INVALID_SKIP {
		in.modes = append(in.modes, tabular.Lenient)
	}
}

// batches makes one pass over the rows, under a progress bar that says activity.
func (in *input) batches(cmd *cobra.Command, activity string, modes ...tabular.Mode) iter.Seq2[*tabular.Batch, error] {
	return in.batchesUntil(cmd.Context(), cmd, activity, modes...)
}

func (in *input) batchesUntil(ctx context.Context, cmd *cobra.Command, activity string, modes ...tabular.Mode) iter.Seq2[*tabular.Batch, error] {
	return func(yield func(*tabular.Batch, error) bool) {
		if !in.quiet {
			defer showProgress(cmd.ErrOrStderr(), activity, in.Progress)()
		}
		in.Read(ctx, in.wants, slices.Concat(in.modes, modes)...)(yield)
	}
}

// locate rewrites an error about a row of a batch as one about a line of a file.
func locate(err error, places tabular.Places) error {
	e, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err
	}
	bare := *e
	bare.Table, bare.Row = -1, -1
	if e.Row < 0 {
		return &bare
	}
	return fmt.Errorf("%v: %w", places.Of(e.Row), &bare)
}

// tableOf returns the number of the table that err is about, or -1.
func tableOf(err error) int {
	if e, ok := errors.AsType[*client.Error](err); ok {
		return e.Table
	}
	return -1
}

// fitStream sends batches as one write, which happens whole or not at all.
func (in *input) fitStream(cmd *cobra.Command, s *session, request *pb.FitRequest, batches iter.Seq2[*tabular.Batch, error]) (*pb.FitResponse, error) {
	ctx, commit, cancel := interruptibleUntilCommit(cmd.Context())
	defer cancel()
	var places []tabular.Places
	response, err := s.FitStream(ctx, request, func(yield func(*pb.Table, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			if places = append(places, batch.Places); !yield(batch.Table, nil) {
				return
			}
		}
		if in.piped {
			// Ctrl-C also ends the program that feeds us, and the end of its output
			// can arrive just before our own signal does.
			time.Sleep(50 * time.Millisecond)
		}
		if request.ModelId == "" || s.temporary {
			return
		}
		if err := commit(); err != nil {
			yield(nil, err)
		}
	})
	if table := tableOf(err); table >= 0 && table < len(places) {
		err = locate(err, places[table])
	}
	return response, err
}

// interruptibleUntilCommit returns a context that follows parent until commit
// is called. Cancelling a write any later would leave its outcome unknown,
// whereas "interrupted" has to mean that nothing was written.
func interruptibleUntilCommit(parent context.Context) (ctx context.Context, commit func() error, cancel func()) {
	ctx, cancel = context.WithCancel(context.WithoutCancel(parent))
	detach := context.AfterFunc(parent, cancel)
	return ctx, func() error {
		detach()
		return parent.Err()
	}, cancel
}

// ahead runs seq on another goroutine, one item ahead of the loop that uses it.
// seq must end soon after its context does.
func ahead[T any](ctx context.Context, seq func(context.Context) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		type item struct {
			value T
			err   error
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		items := make(chan item)
		go func() {
			defer close(items)
			for value, err := range seq(ctx) {
				items <- item{value, err}
			}
		}()
		wanted := true
		for item := range items {
			if wanted = wanted && yield(item.value, item.err); !wanted {
				cancel()
			}
		}
	}
}
