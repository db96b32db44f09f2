// Package serve holds the commands that run a server and probe one.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/server"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver"
)

const defaultListen = "127.0.0.1:50051"

type serveOptions struct {
	version          string
	config           server.Config
	listen           string
	httpListen       string
	adminListen      string
	stopTimeout      time.Duration
	stopOnStdinClose bool
	oneUser          bool
	scratchStore     string
	ringDescriptor   uint
	logLevel         slog.Level
	logJSON          bool
}

// NewCommand returns "serve", for a build of this version.
func NewCommand(version string) *cobra.Command {
	o := &serveOptions{version: version, config: server.Config{Limits: limits.Default(), Trace: true}}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server until SIGTERM or an interrupt. SIGHUP reloads certificates and tokens.

It prints "listening on ADDRESS" when it is ready, and logs to standard error.
An address that other machines can reach needs TLS with --tokens or --client-ca.`,
		Example: `  gramian serve --store models.db
  gramian serve --http-listen 127.0.0.1:8080
  gramian serve --listen :50051 --tls-cert server.pem --tls-key server.key --tokens tokens.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	f, access := cmd.Flags(), &o.config.Access
	f.SortFlags = false
	f.StringVar(&o.listen, "listen", defaultListen, "the `address` to serve gRPC on: host:port or unix:path")
	f.StringVar(&o.httpListen, "http-listen", "", "an `address` for the calls that take one request, as JSON over HTTP or gRPC-Web")
	f.StringSliceVar(&access.Origins, "http-allow-origin", nil, "let web pages from this `origin`, such as https://app.example.com, call over HTTP")
	f.StringVar(&o.adminListen, "admin-listen", "", "an `address` for /livez, /healthz, /metrics and /debug/pprof/")
	f.StringVar(&access.CertFile, "tls-cert", "", "the server's certificate chain, a PEM `file`")
	f.StringVar(&access.KeyFile, "tls-key", "", "the server's private key, a PEM `file`")
	f.StringVar(&access.ClientCAFile, "client-ca", "", "require client certificates signed by an authority in this PEM `file`")
	f.StringVar(&access.TokensFile, "tokens", "", "require a bearer token from this `file`, with lines of [NAME:] TOKEN predict|append|read|write [PREFIX]")
	f.BoolVar(&access.Insecure, "insecure", false, "serve other machines without TLS or authentication, behind a service mesh")
	f.DurationVar(&o.stopTimeout, "stop-timeout", 8*time.Second, "how long calls in progress may delay a stop")
	f.BoolVar(&o.stopOnStdinClose, "stop-on-stdin-close", false, "stop when standard input closes, as it does when a parent program dies")
	f.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `level` to log: debug (every call), info, warn or error")
	f.BoolVar(&o.logJSON, "log-json", false, "log in JSON")
	f.BoolVar(&o.oneUser, "one-user", false, "size the memory limits to this machine, as for a private server")
	f.StringVar(&o.scratchStore, "scratch-store", "", "if no store is named, a new `file` for models that end with the server")
	f.UintVar(&o.ringDescriptor, "ring", 0, "the inherited `descriptor` of the memory that the Python package shares")
	_ = f.MarkHidden("ring") // the flag exists
	session.AddLimitFlags(f, &o.config)
	share := &o.config.Share
	f.IntVar(&share.Streams, "max-prefix-streams", 0, "the most streams of the tokens of one prefix (default: an equal part, and at least an eighth)")
	f.IntVar(&share.Calls, "max-prefix-calls", 0, "the most unary calls of the tokens of one prefix (default: likewise)")
	f.Func("max-prefix-bytes", "the most stored bytes of the models of one prefix, a `size` (default: four times the most of one model)",
		func(text string) (err error) {
			share.Bytes, err = limits.ParseSize(text)
			return err
		})
	f.IntVar(&o.config.WatchedModels, "max-watched-models", server.DefaultWatchedModels, "the most models that have metrics of their own")
	f.Func("watch-models", "give metrics only to the models whose ids have a match of this regular `expression`", func(text string) (err error) {
		o.config.WatchPattern, err = regexp.Compile(text)
		return err
	})
	return cmd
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
	if o.config.WatchedModels == 0 {
		o.config.WatchPattern = regexp.MustCompile(`^$`) // no id is empty, and a Config's 0 is the default
	}
	if o.oneUser {
		o.sizeToMachine(cmd.Flags())
	}
	logger := o.newLogger(cmd.ErrOrStderr())
	o.config.Logger = logger

	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	// Listen first, so that a refused address leaves no store behind.
	endpoints, err := o.openEndpoints()
	for _, e := range endpoints {
		defer e.listener.Close()
	}
	if err != nil {
		return err
	}
	if err := o.chooseStore(cmd); err != nil {
		return err
	}
	if o.ringDescriptor != 0 {
		o.config.Ring = os.NewFile(uintptr(o.ringDescriptor), "ring")
		defer o.config.Ring.Close()
	}
	s, err := server.New(ctx, o.config)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneRuntime(o.config.Limits.WithDefaults().MemoryBytes))

	failed := make(chan error, len(endpoints))
	for _, e := range endpoints {
		go func() { failed <- e.serve(s, e.listener) }()
		logger.Info("serving "+e.what, "address", server.Target(e.listener))
	}
	if o.config.Access.Insecure && !o.config.Access.Protected() {
		logger.Warn("--insecure: this server relies on its network for encryption or authentication")
	}
	logger.Info("ready", "version", o.version, "kernel", solver.Kernel())
	fmt.Fprintln(cmd.OutOrStdout(), "listening on", server.Target(endpoints[0].listener))

	for {
		select {
		case <-hangups:
			o.reload(s)
		case err := <-failed:
			return errors.Join(err, o.shutDown(s))
		case <-ctx.Done():
			return o.shutDown(s)
		}
	}
}

func (o *serveOptions) chooseStore(cmd *cobra.Command) (err error) {
	if o.scratchStore == "" || command.FlagText(cmd, "store") != "" {
		o.config.Store, err = session.StoreLocation(cmd)
		return err
	}
	o.config.Store, o.config.Scratch = o.scratchStore, true
	return nil
}

// An endpoint is one of the server's addresses.
type endpoint struct {
	flag, address string
	what          string
	serve         func(*server.Server, net.Listener) error
	listener      net.Listener
}

// openEndpoints returns gRPC's endpoint first. After an error, it returns those that did open.
func (o *serveOptions) openEndpoints() (opened []endpoint, err error) {
	if len(o.config.Access.Origins) > 0 && o.httpListen == "" {
		return nil, command.BadInput("--http-allow-origin needs --http-listen")
	}
	for i, e := range []endpoint{
		{flag: "--listen", address: o.listen, what: "gRPC", serve: (*server.Server).Serve},
		{flag: "--http-listen", address: o.httpListen, what: "HTTP", serve: (*server.Server).ServeJSON},
		{flag: "--admin-listen", address: o.adminListen, what: "metrics", serve: (*server.Server).ServeAdmin},
	} {
		if i > 0 && e.address == "" {
			continue
		}
		if e.listener, err = o.config.Access.Listen(e.address); err != nil {
			return opened, fmt.Errorf("%s: %w", e.flag, err)
		}
		opened = append(opened, e)
	}
	return opened, nil
}

func (o *serveOptions) reload(s *server.Server) {
	if err := s.Reload(); err != nil {
		o.config.Logger.Error("kept the old certificates and tokens", "error", err)
		return
	}
	o.config.Logger.Info("reloaded the certificates and tokens")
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

func (o *serveOptions) sizeToMachine(flags *pflag.FlagSet) {
	sized := session.OneUserLimits()
	if !flags.Changed("max-memory-bytes") {
		o.config.Limits.MemoryBytes = sized.MemoryBytes
	}
	if !flags.Changed("max-batch-bytes") {
		o.config.Limits.BatchBytes = min(sized.BatchBytes, o.config.Limits.MemoryBytes/3)
	}
	if !flags.Changed("max-spool-bytes") {
		o.config.Limits.SpoolBytes = sized.SpoolBytes
	}
}

func (o *serveOptions) newLogger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: o.logLevel}
	if o.logJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
