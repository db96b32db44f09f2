package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/server"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver"
)

type serveOptions struct {
	config              server.Config
	listen, adminListen string
	stopTimeout         time.Duration
	stopOnStdinClose    bool
	logLevel            slog.Level
	logJSON             bool
}

func newServeCommand() *cobra.Command {
	o := &serveOptions{config: server.Config{Limits: limits.Default(), Trace: true}}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gRPC server",
		Long: `Run the gRPC server until SIGTERM or an interrupt.

It prints "listening on ADDRESS" when it is ready, and logs to standard error.
An address that other machines can reach needs TLS with --tokens or --client-ca.`,
		Example: `  gramian serve --store models.db
  gramian serve --listen :50051 --tls-cert server.pem --tls-key server.key --tokens tokens.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	f, access := cmd.Flags(), &o.config.Access
	f.SortFlags = false
	f.StringVar(&o.listen, "listen", "127.0.0.1:50051", "the `address` to serve on: host:port or unix:path")
	f.StringVar(&o.adminListen, "admin-listen", "", "an `address` for /metrics, /healthz and /debug/pprof/")
	f.StringVar(&access.CertFile, "tls-cert", "", "the server's certificate chain, a PEM `file`")
	f.StringVar(&access.KeyFile, "tls-key", "", "the server's private key, a PEM `file`")
	f.StringVar(&access.ClientCAFile, "client-ca", "", "require client certificates signed by an authority in this PEM `file`")
	f.StringVar(&access.TokensFile, "tokens", "", "require a bearer token from this `file`, with lines of TOKEN read|write [PREFIX]")
	f.BoolVar(&access.Insecure, "insecure", false, "serve other machines without TLS or authentication, behind a service mesh")
	f.DurationVar(&o.stopTimeout, "stop-timeout", 8*time.Second, "how long calls in progress may delay a stop")
	f.BoolVar(&o.stopOnStdinClose, "stop-on-stdin-close", false, "stop when standard input closes, as it does when a parent program dies")
	f.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `level` to log: debug (every call), info, warn or error")
	f.BoolVar(&o.logJSON, "log-json", false, "log in JSON")
	addLimitFlags(f, &o.config)
	return cmd
}

// addLimitFlags names each flag after the limit that errors cite: --max-open-streams for open_streams.
func addLimitFlags(f *pflag.FlagSet, c *server.Config) {
	l := &c.Limits
	f.Var(byteSize[int64]{&l.MemoryBytes}, "max-memory-bytes", "the memory budget of the whole server")
	f.Var(byteSize[int]{&l.MessageBytes}, "max-message-bytes", "the largest request message")
	f.IntVar(&l.OpenStreams, "max-open-streams", l.OpenStreams, "the most streams open at once")
	f.IntVar(&c.Calls, "max-calls", server.DefaultCalls, "the most unary calls in progress")
	f.DurationVar(&c.MessageWait, "max-message-wait", server.DefaultMessageWait, "how long a message may wait for memory")
	f.DurationVar(&c.MessageStall, "max-message-stall", server.DefaultMessageStall, "how long a slow client may hold memory that others wait for")
	f.Var(byteSize[int]{&l.FormulaBytes}, "max-formula-bytes", "the longest formula")
	f.IntVar(&l.Columns, "max-columns", l.Columns, "the most design columns, after expansion")
	f.IntVar(&l.Levels, "max-levels", l.Levels, "the most levels of one categorical variable")
	f.IntVar(&l.Groups, "max-groups", l.Groups, "the most groups of one model")
	f.IntVar(&l.Parts, "max-parts", l.Parts, "the most stored parts of one model")
	f.IntVar(&l.Sources, "max-sources", l.Sources, "the most log sources of one model, and models in one merge")
	f.Var(byteSize[int64]{&l.ModelBytes}, "max-model-bytes", "the most stored bytes of one model")
	f.Var(byteSize[int64]{&l.BatchBytes}, "max-batch-bytes", "the most bytes of sums that one write touches")
	f.Var(byteSize[int]{&l.KeyBytes}, "max-key-bytes", "the longest batch id, log source, group key or partition label")
	f.DurationVar(&l.BatchIDLifetime, "batch-id-lifetime", l.BatchIDLifetime, "how long a batch id is remembered")
}

func (o *serveOptions) run(cmd *cobra.Command) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if o.stopOnStdinClose {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin())
			stop()
		}()
	}
	if o.stopTimeout <= 0 {
		return errors.New("--stop-timeout must be positive")
	}
	logger := o.newLogger(cmd.ErrOrStderr())
	o.config.Logger = logger

	// Listen first, so that a refused address leaves no store behind.
	listener, err := o.config.Access.Listen(o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var admin net.Listener
	if o.adminListen != "" {
		if admin, err = o.config.Access.Listen(o.adminListen); err != nil {
			return fmt.Errorf("--admin-listen: %w", err)
		}
		defer admin.Close()
	}
	if o.config.Store, err = storeLocation(cmd); err != nil {
		return err
	}
	s, err := server.New(ctx, o.config)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneRuntime(o.config.Limits.WithDefaults().MemoryBytes))

	failed := make(chan error, 2)
	go func() { failed <- s.Serve(listener) }()
	if admin != nil {
		go func() { failed <- s.ServeAdmin(admin) }()
		logger.Info("serving metrics", "address", server.Target(admin))
	}
	if o.config.Access.Insecure && !o.config.Access.Protected() {
		logger.Warn("--insecure: this server relies on its network for encryption or authentication")
	}
	logger.Info("serving", "address", server.Target(listener), "version", buildVersion(), "kernel", solver.Kernel())
	fmt.Fprintln(cmd.OutOrStdout(), "listening on", server.Target(listener))

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return errors.Join(err, o.shutDown(s))
}

func (o *serveOptions) shutDown(s *server.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), o.stopTimeout)
	defer cancel()
	err := s.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		// No failure: clients resend what was not acknowledged.
		o.config.Logger.Warn("stopped at --stop-timeout, with calls in progress")
		return nil
	}
	o.config.Logger.Info("stopped")
	return err
}

func (o *serveOptions) newLogger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: o.logLevel}
	if o.logJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// byteSize is a flag that takes sizes such as 64MiB.
type byteSize[T int | int64] struct{ value *T }

func (b byteSize[T]) String() string { return humanize.IBytes(uint64(*b.value)) }

func (byteSize[T]) Type() string { return "size" }

func (b byteSize[T]) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/64 || uint64(T(n)) != n {
		return errors.New("expected a positive size, such as 65536, 64KiB or 2GiB")
	}
	*b.value = T(n)
	return nil
}
