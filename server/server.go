// Package server runs the regression service over gRPC and HTTP, with its store,
// access control, limits, health, metrics and traces.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/proto"
	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/httpapi"
	"example.com/gramian/server/internal/ring"
	"example.com/gramian/server/internal/roundtrip"
	"example.com/gramian/server/internal/service"
	"example.com/gramian/server/internal/watch"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// The defaults of Config.
const (
	DefaultConnections   = 2048
	DefaultCalls         = guard.DefaultCalls
	DefaultMessageWait   = guard.DefaultWait
	DefaultMessageStall  = guard.DefaultStall
	DefaultWatchedModels = 1000
)

const (
	handshakeTimeout = 10 * time.Second
	// A silent peer is dropped, with its calls, after both of these.
	pingAfter   = 30 * time.Second
	pingTimeout = 20 * time.Second
)

// Config describes a server. Only Store is required.
type Config struct {
	// Store is a file path or a postgres:// URL.
	Store string
	// Scratch says that Store is a file which ends with the server, so commits are not synced, nor deletions erased.
	Scratch bool
	// Ring is memory that the Python package shares with a server that it has started. It stays the caller's to close.
	Ring   *os.File
	Access Access
	Limits limits.Limits
	// Connections bounds those open on each listener.
	Connections int
	// Calls bounds the unary calls in progress.
	Calls int
	// MessageWait is how long a message may wait for memory.
	MessageWait time.Duration
	// MessageStall is how long a client may pause while it holds memory that others need.
	MessageStall time.Duration
	// Share is that of each of the tokens' prefixes, where their file sets none.
	Share limits.Share
	// WatchedModels bounds the models that have metrics of their own, and WatchPattern, if set, must match their ids.
	WatchedModels int
	WatchPattern  *regexp.Regexp
	// Logger may be nil, for no logs.
	Logger *slog.Logger
	// OnPass, if set, is called as a fit starts a pass over rows that it has kept.
	OnPass func()
	// Trace exports traces if the OTEL_* environment variables ask for them.
	Trace bool
}

// A Server serves one store on any number of listeners.
type Server struct {
	access      Access
	logger      *slog.Logger
	secrets     atomic.Pointer[secrets]
	connections int
	shares      *shares
	guard       *guard.Guard
	store       store.Store
	service     handlers
	metrics     *metrics
	tracer      *sdktrace.TracerProvider // nil when nothing is traced
	health      *health.Server
	grpc        *grpc.Server
	json        *http.Server
	admin       *http.Server

	close    context.CancelFunc // ends the health probe, the forecasts and the side services' streams
	probing  sync.WaitGroup
	stopOnce sync.Once
	stopped  chan struct{}
	stopErr  error
}

// New opens the store and returns a server that is ready to Serve. Call
// Shutdown when done. ctx bounds only the opening.
func New(ctx context.Context, c Config) (*Server, error) {
	if err := c.Limits.Check(); err != nil {
		return nil, err
	}
	if c.Connections < 0 || c.Calls < 0 || c.MessageWait < 0 || c.MessageStall < 0 {
		return nil, errors.New("the limits connections, calls, message_wait and message_stall cannot be negative")
	}
	if c.Share.Streams < 0 || c.Share.Calls < 0 || c.Share.Bytes < 0 || c.WatchedModels < 0 {
		return nil, errors.New("the limits prefix_streams, prefix_calls, prefix_bytes and watched_models cannot be negative")
	}
	c.Limits = c.Limits.WithDefaults()
	s := &Server{
		access: c.Access, connections: cmp.Or(c.Connections, DefaultConnections), logger: cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
		health: health.NewServer(), stopped: make(chan struct{}),
	}
	secrets, err := c.Access.readSecrets(s.logger)
	if err != nil {
		return nil, err
	}
	s.secrets.Store(secrets)
	origins, err := httpapi.ParseOrigins(c.Access.Origins)
	if err != nil {
		return nil, err
	}
	s.shares = &shares{
		limits: c.Limits, calls: cmp.Or(c.Calls, DefaultCalls), given: c.Share, stored: map[string]usage{},
		tokens: func() *auth.Tokens { return s.secrets.Load().tokens },
	}
	guarding := guard.Config{Limits: c.Limits, Calls: c.Calls, Wait: c.MessageWait, Stall: c.MessageStall, Admit: s.authorize, Team: s.shares.team}
	if c.Ring != nil {
		if guarding.Ring, err = ring.Map(c.Ring); err != nil {
			return nil, fmt.Errorf("cannot map the ring: %w", err)
		}
	}
	if s.guard, err = guard.New(guarding); err != nil {
		return nil, err
	}
	open := store.Open
	if c.Scratch {
		open = store.OpenScratch
	}
	if s.store, err = open(ctx, c.Store); err != nil {
		return nil, err
	}
	if c.Trace {
		if s.tracer, err = newTracer(ctx, s.logger); err != nil {
			return nil, errors.Join(err, s.store.Close())
		}
	}
	s.metrics = newMetrics(s.guard, watch.New(s.store, c.WatchPattern, cmp.Or(c.WatchedModels, DefaultWatchedModels)), c.OnPass)
	s.service = handlers{logger: s.logger, Service: service.New(service.Config{
		Store: s.store, Limits: c.Limits, Logger: s.logger, Observer: s.metrics, AuthorizeRows: s.authorizeRows, CheckShare: s.shares.checkBytes,
	})}
	s.grpc = grpc.NewServer(s.options()...)
	s.json = s.newJSON(origins)
	s.admin = s.newAdmin()

	closing, cancel := context.WithCancel(context.Background())
	s.close = cancel
	gramianv1.RegisterRegressionServiceServer(s.guard.Main(s.grpc), s.service)
	if c.Scratch {
		gramianv1.RegisterSparkServiceServer(s.guard.Main(s.grpc), service.Spark{Service: s.service.Service})
	}
	grpc_health_v1.RegisterHealthServer(s.guard.Side(closing, s.grpc), s.health)
	registerReflection(s.guard.Side(closing, s.grpc))
	s.metrics.grpc.InitializeMetrics(s.grpc)
	s.setHealth(storeUp)
	s.probing.Go(func() { s.followStore(closing) })
	s.probing.Go(func() { s.metrics.models.Forecast(closing, s.service.NewestForecast) })
	return s, nil
}

// registerReflection is reflection.Register, with the comments of the API.
func registerReflection(s reflection.GRPCServer) {
	options := reflection.ServerOptions{Services: s, DescriptorResolver: proto.Commented{}}
	grpc_reflection_v1.RegisterServerReflectionServer(s, reflection.NewServerV1(options))
	grpc_reflection_v1alpha.RegisterServerReflectionServer(s, reflection.NewServer(options))
}

func (s *Server) options() []grpc.ServerOption {
	options := append(s.middleware(),
		grpc.ConnectionTimeout(handshakeTimeout),
		// Reused goroutines spare a small call the growing of a stack. When all are busy, a call gets its own.
		grpc.NumStreamWorkers(uint32(runtime.GOMAXPROCS(0))),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	)
	if tlsConfig := s.tlsConfig(tls.RequireAndVerifyClientCert); tlsConfig != nil {
		options = append(options, s.guard.Options(roundtrip.Credentials(credentials.NewTLS(tlsConfig)))...)
	} else {
		options = append(options, s.guard.Options(roundtrip.Credentials(insecure.NewCredentials()))...)
		// Fewer system calls. Only a plain connection borrows its buffer from a pool.
		options = append(options, grpc.ReadBufferSize(256<<10))
	}
	if s.tracer != nil {
		options = append(options, grpc.StatsHandler(traceCalls(s.tracer)))
	}
	return options
}

// Serve takes gRPC calls from l until Shutdown, and then returns nil. It
// refuses a listener that the server's Access does not allow. It closes l.
func (s *Server) Serve(l net.Listener) error {
	l, err := s.admitListener(l)
	if err != nil {
		return err
	}
	if err := s.grpc.Serve(l); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// CatchUp finishes the work that writes have left to the background, which
// speeds up later reads. It is for a server that lives for only a few calls.
func (s *Server) CatchUp(ctx context.Context) error { return s.service.CatchUp(ctx) }

// Shutdown refuses new calls, acknowledges the batches already accepted, waits
// for the calls in progress and closes the store. If ctx ends first, it cuts
// off those calls and returns ctx's error. No acknowledged batch is lost either way.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopOnce.Do(func() { go s.stop(ctx) })
	select {
	case <-s.stopped:
		return s.stopErr
	case <-ctx.Done():
		go s.grpc.Stop() // it waits for handshakes in progress
		_ = s.json.Close()
		return fmt.Errorf("calls were still in progress: %w", ctx.Err())
	}
}

func (s *Server) stop(ctx context.Context) {
	defer close(s.stopped)
	s.health.Shutdown()
	s.service.Drain()
	s.close()
	var stopping sync.WaitGroup
	stopping.Go(s.grpc.GracefulStop)
	stopping.Go(func() { _ = s.json.Shutdown(context.Background()) }) // it fails only to close a listener
	stopping.Wait()
	s.probing.Wait()
	s.metrics.models.Close()
	s.service.Close()
	s.stopErr = errors.Join(s.store.Close(), s.admin.Close())
	if s.tracer != nil {
		if err := s.tracer.Shutdown(ctx); err != nil {
			s.logger.Warn("the last traces were not exported", "error", err)
		}
	}
}
