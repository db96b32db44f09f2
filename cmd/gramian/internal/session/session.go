// Package session connects a command to its models: on a server, or in a store
// through a server inside the command.
package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// AddFlags also completes model ids in the first so many arguments,
// or in all of them for -1.
func AddFlags(cmd *cobra.Command, modelArguments int) {
	command.Section(cmd, command.ConnectionTitle, func(flags *pflag.FlagSet) {
		flags.String("server", "", "call the server at this `address`, host:port or unix:PATH, instead of opening --store")
		flags.String("token", "", "bearer `token` for the server; GRAMIAN_TOKEN keeps it out of process listings")
		flags.Bool("tls", false, "use TLS, trusting the system's authorities")
		flags.String("ca", "", "use TLS, trusting the authorities in this PEM `file`")
		flags.String("cert", "", "use mutual TLS, with the certificate in this PEM `file`")
		flags.String("key", "", "the PEM `file` with the key of --cert")
		flags.Bool("cleartext-token", false, "allow a token without TLS to another machine, as in a service mesh")
		flags.Duration("retry-for", 0, "how long to retry an unavailable server (default 3s, or 5m while following)")
		addLocalLimitFlags(flags)
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if modelArguments >= 0 && len(args) >= modelArguments {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return CompleteModels(cmd, args, prefix)
	}
}

// RetryFor returns --retry-for as the client takes it.
func RetryFor(cmd *cobra.Command, usual time.Duration) time.Duration {
	if !cmd.Flag("retry-for").Changed {
		return usual
	}
	if d, _ := cmd.Flags().GetDuration("retry-for"); d > 0 {
		return d
	}
	return -1
}

// A Session is a client and, without --server, the server behind it.
type Session struct {
	*client.Client
	cleanups  []func()
	Temporary bool         // nothing written to it lasts
	Passes    atomic.Int64 // over the rows of fits, by a server in this process
}

// Close ends the connection, and the server and store behind a local one.
func (s *Session) Close() {
	_ = s.Client.Close()
	for _, cleanup := range s.cleanups {
		cleanup()
	}
}

// Remote reports whether the command calls a server. --store on the command
// line overrides GRAMIAN_SERVER.
func Remote(cmd *cobra.Command) bool {
	return command.Typed(cmd, "server") || command.FlagText(cmd, "server") != "" && !command.Typed(cmd, "store")
}

// Open opens the models that the flags name. A command that cannot create a
// model must not create a store either, or a mistyped path would look empty.
func Open(cmd *cobra.Command, mayCreate bool) (*Session, error) {
	if Remote(cmd) {
		return Dial(cmd)
	}
	if path := command.FlagText(cmd, "store"); !mayCreate && path != "" && !strings.Contains(path, "://") {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, command.BadInput("there is no store at %s", path)
		}
	}
	location, err := StoreLocation(cmd)
	if err != nil {
		return nil, err
	}
	return serveInProcess(cmd, location, false)
}

// Dial connects to --server.
func Dial(cmd *cobra.Command) (*Session, error) {
	if command.Typed(cmd, "store") {
		return nil, command.BadInput("give --server or --store, not both: a server has its own store")
	}
	config := client.Config{
		Token:          command.FlagText(cmd, "token"),
		CleartextToken: command.FlagText(cmd, "cleartext-token") == "true",
		RetryFor:       RetryFor(cmd, 3*time.Second),
	}
	ca, cert, key := command.FlagText(cmd, "ca"), command.FlagText(cmd, "cert"), command.FlagText(cmd, "key")
	if command.FlagText(cmd, "tls") == "true" || ca+cert+key != "" {
		var err error
		if config.TLS, err = client.LoadTLS(ca, cert, key); err != nil {
			return nil, command.InputError{Err: err}
		}
	}
	c, err := client.Dial(command.FlagText(cmd, "server"), config)
	if errors.Is(err, client.ErrCleartextToken) {
		err = fmt.Errorf("%w; give --tls or --ca, or --cleartext-token if something else encrypts it", err)
	}
	if err != nil {
		return nil, command.InputError{Err: err}
	}
	return &Session{Client: c}, nil
}

// OnModel makes the RunE of a command whose first argument is a model that
// exists. run gets the other arguments.
func OnModel(run func(cmd *cobra.Command, s *Session, model *pb.Model, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := Open(cmd, false)
		if err != nil {
			return err
		}
		defer s.Close()
		model, err := s.Require(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd, s, model, args[1:])
	}
}

// Require is GetModel with a suggestion for a misspelt id.
func (s *Session) Require(ctx context.Context, id string) (*pb.Model, error) {
	model, err := s.Model(ctx, id)
	return model, s.SuggestModel(ctx, id, err)
}

// SuggestModel adds a like id to the error of one that names no model.
func (s *Session) SuggestModel(ctx context.Context, id string, err error) error {
	if client.Reason(err) != client.ReasonModelNotFound {
		return err
	}
	return command.BadInput("there is no model %q%s", id, command.DidYouMean(id, s.modelIDs(ctx, "")))
}

// Find returns nil for a model that does not exist.
func (s *Session) Find(ctx context.Context, id string) (*pb.Model, error) {
	model, err := s.Model(ctx, id)
	if client.Reason(err) == client.ReasonModelNotFound {
		return nil, nil
	}
	return model, err
}

// modelIDs lists as many ids as are worth offering.
func (s *Session) modelIDs(ctx context.Context, prefix string) (ids []string) {
	for model, err := range s.Models(ctx, prefix) {
		if err != nil || len(ids) == 1000 {
			break
		}
		ids = append(ids, model.ModelId)
	}
	return ids
}

// CompleteModels offers model ids to the shell.
func CompleteModels(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if command.ReadEnvironment(cmd.Flags()) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	s, err := Open(cmd, false)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer s.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	return s.modelIDs(ctx, prefix), cobra.ShellCompDirectiveNoFileComp
}

// AllPages yields a page of summaries that is at hand, and then those that
// rest.PageToken leads to.
func (s *Session) AllPages(ctx context.Context, first []*pb.Summary, rest *pb.SummarizeRequest) iter.Seq2[*pb.Summary, error] {
	return func(yield func(*pb.Summary, error) bool) {
		for _, summary := range first {
			if !yield(summary, nil) {
				return
			}
		}
		if rest.GetPageToken() != "" {
			s.Summaries(ctx, rest)(yield)
		}
	}
}
