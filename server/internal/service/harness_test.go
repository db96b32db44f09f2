package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/roundtrip"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

const (
	failIfExists = pb.IfExists_IF_EXISTS_FAIL
	replace      = pb.IfExists_IF_EXISTS_REPLACE
	add          = pb.IfExists_IF_EXISTS_ADD
	replaceParts = pb.IfExists_IF_EXISTS_REPLACE_PARTS
)

// patience outlasts any test, so that no call is refused because the machine is slow.
const patience = time.Hour

// rig is a service on loopback, behind the guard and the transport that a server has, with a clock and a store that tests can steer.
type rig struct {
	pb.RegressionServiceClient
	t                      testing.TB
	ctx                    context.Context
	conn                   *grpc.ClientConn
	service                *Service
	store                  *gatedStore
	clock                  atomic.Int64 // seconds since 1970
	commits                atomic.Int64
	duplicates             atomic.Int64
	solves                 atomic.Int64
	coldRefits, warmRefits atomic.Int64
}

func (r *rig) Committed(int, int64, int64, time.Duration) { r.commits.Add(1) }
func (r *rig) Wrote(string, int64, int64, int64)          {}
func (r *rig) Predicted(string, int, []infer.Problem)     {}
func (r *rig) Duplicated(n int)                           { r.duplicates.Add(int64(n)) }
func (r *rig) AnsweredStale(time.Duration)                {}
func (r *rig) Passed()                                    {}
func (r *rig) Solved(time.Duration)                       { r.solves.Add(1) }

func (r *rig) Refitted(warm bool, _, _ time.Duration) {
	if warm {
		r.warmRefits.Add(1)
	} else {
		r.coldRefits.Add(1)
	}
}

// gatedStore holds back updates while its gate is locked, and can fail them.
type gatedStore struct {
	store.Store
	gate           sync.RWMutex
	waiting, views atomic.Int64
	failure        atomic.Pointer[error]
	before         atomic.Pointer[func()] // runs before each update
}

func (g *gatedStore) Update(ctx context.Context, ids []string, write func(*store.Tx) error) error {
	g.waiting.Add(int64(len(ids)))
	g.gate.RLock()
	g.waiting.Add(-int64(len(ids)))
	g.gate.RUnlock()
	if err := g.failure.Load(); err != nil {
		return *err
	}
	if before := g.before.Swap(nil); before != nil { // its own updates do not run it
		(*before)()
		g.before.Store(before)
	}
	return g.Store.Update(ctx, ids, write)
}

func (g *gatedStore) View(ctx context.Context, read func(*store.Tx) error) error {
	g.views.Add(1)
	return g.Store.View(ctx, read)
}

// skipIfShort spares the race detector a test that has one caller and takes long.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("one caller, and slow")
	}
}

func tempStore(t testing.TB) string { return filepath.Join(t.TempDir(), "models.db") }

func start(t testing.TB) *rig { return startOn(t, tempStore(t), Config{}) }

func startOn(t testing.TB, location string, config Config) *rig {
	r := &rig{t: t, ctx: t.Context(), store: &gatedStore{Store: must(store.Open(t.Context(), location))}}
	r.clock.Store(1_800_000_000)
	config.Store, config.Observer, config.Now = r.store, r, func() time.Time { return time.Unix(r.clock.Load(), 0) }
	config.MemoryWait = patience
	r.service = New(config)
	admitAll := func(context.Context, proto.Message) error { return nil }
	gate := must(guard.New(guard.Config{Limits: config.Limits, Wait: patience, Stall: patience, Admit: admitAll}))
	server := grpc.NewServer(append(gate.Options(roundtrip.Credentials(insecure.NewCredentials())), grpc.WaitForHandlers(true))...)
	pb.RegisterRegressionServiceServer(gate.Main(server), r.service)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	// The client keeps gRPC's default of 4 MiB for a reply.
	r.conn = must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	r.RegressionServiceClient = pb.NewRegressionServiceClient(r.conn)
	t.Cleanup(func() {
		r.conn.Close()
		server.Stop()
		r.service.Close()
		r.await("all memory to come back", func() bool { return r.service.catalog.Memory.Used() == 0 && gate.MessageBytes() == 0 })
		if err := r.store.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("still waiting for %s", what)
		}
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// refused checks an error's code and reason, given as "Aborted MODEL_REPLACED", and some of its metadata.
func refused(t testing.TB, err error, want string, metadata ...string) {
	t.Helper()
	info := rpcerr.Info(err)
	if got := fmt.Sprint(status.Code(err), " ", info.GetReason()); got != want {
		t.Fatalf("got %s (%v), want %s", got, err, want)
	}
	for _, entry := range metadata {
		if key, value, _ := strings.Cut(entry, "="); info.GetMetadata()[key] != value {
			t.Fatalf("want %s in %v", entry, info.GetMetadata())
		}
	}
}

type (
	nums  = []float64
	texts = []string
)

// table takes names and values in turn.
func table(pairs ...any) *pb.Table {
	t := &pb.Table{}
	for pair := range slices.Chunk(pairs, 2) {
		c := &pb.Column{Name: pair[0].(string)}
		c.Numbers, _ = pair[1].(nums)
		c.Strings, _ = pair[1].(texts)
		c.Booleans, _ = pair[1].([]bool)
		t.Columns = append(t.Columns, c)
	}
	return t
}

var (
	line      = &pb.ModelSpec{Formula: "y ~ x"}
	firstTwo  = table("x", nums{1, 2}, "y", nums{1, 3})
	secondTwo = table("x", nums{3, 4}, "y", nums{2, 5}) // all four have a slope of 1.1
)

// sample has a response y, a number x, a category c, a group g, a label l and a time t.
func sample(seed uint64, rows int) *pb.Table {
	random := rand.New(rand.NewPCG(seed, 1))
	var x, y, t nums
	var c, g, l texts
	for range rows {
		level := random.IntN(3)
		x, t = append(x, 100+random.NormFloat64()), append(t, float64(random.IntN(6)))
		y = append(y, 2*x[len(x)-1]+float64(level)+random.NormFloat64())
		c, g, l = append(c, fmt.Sprint("c", level)), append(g, fmt.Sprint("g\x00", random.IntN(2))), append(l, fmt.Sprint("l", random.IntN(3)))
	}
	return table("y", y, "x", x, "c", c, "g", g, "l", l, "t", t)
}

func where(t *pb.Table, keep func(row int) bool) *pb.Table {
	kept := &pb.Table{}
	for _, c := range t.Columns {
		k := &pb.Column{Name: c.Name}
		for row := range max(len(c.Numbers), len(c.Strings)) {
			if keep(row) && c.Numbers != nil {
				k.Numbers = append(k.Numbers, c.Numbers[row])
			} else if keep(row) {
				k.Strings = append(k.Strings, c.Strings[row])
			}
		}
		kept.Columns = append(kept.Columns, k)
	}
	return kept
}

func cut(t *pb.Table, from, to int) *pb.Table {
	return where(t, func(row int) bool { return from <= row && row < to })
}

func column(t *pb.Table, name string) *pb.Column {
	return t.Columns[slices.IndexFunc(t.Columns, func(c *pb.Column) bool { return c.Name == name })]
}

// manyGroups has three rows of y = group·x for each group.
func manyGroups(groups int) *pb.Table {
	var x, y nums
	var g texts
	for i := range 3 * groups {
		x, y, g = append(x, float64(i/groups)), append(y, float64(i/groups*(i%groups))), append(g, fmt.Sprintf("%06d", i%groups))
	}
	return table("x", x, "y", y, "g", g)
}

var lineByGroup = &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}}

func (r *rig) tryAdd(id string, spec *pb.ModelSpec, t *pb.Table) (*pb.FitResponse, error) {
	return r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: t, IfExists: add})
}

func (r *rig) add(id string, spec *pb.ModelSpec, t *pb.Table) *pb.FitResponse {
	r.t.Helper()
	response, err := r.tryAdd(id, spec, t)
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

// create makes a model by a Fit that does not add, and so keeps no rows unless the spec says to.
func (r *rig) create(id string, spec *pb.ModelSpec, t *pb.Table) *pb.FitResponse {
	return must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: t}))
}

// offline fits rows without storing them.
func (r *rig) offline(spec *pb.ModelSpec, t *pb.Table) []*pb.Summary {
	return must(r.Fit(r.ctx, &pb.FitRequest{Spec: spec, Table: t})).Summaries
}

func (r *rig) model(id string) *pb.Model {
	return must(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: id})).Model
}

func (r *rig) summaries(id string) []*pb.Summary {
	return must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id})).Summaries
}

func (r *rig) predict(id string, t *pb.Table) *pb.PredictResponse {
	return must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: t}))
}

func (r *rig) parts(id string) []*pb.Part {
	return must(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: id, PageSize: 10_000})).Parts
}

// exchange sends requests on a stream while it collects the responses.
func exchange[Request, Response any](stream grpc.BidiStreamingClient[Request, Response], requests ...*Request) (responses []*Response, err error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() {
		for _, request := range requests {
			if stream.Send(request) != nil {
				break
			}
		}
		_ = stream.CloseSend()
	})
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return responses, nil
		} else if err != nil {
			return responses, err
		}
		responses = append(responses, response)
	}
}

func sendAll[Request, Response any](stream grpc.ClientStreamingClient[Request, Response], requests ...*Request) (*Response, error) {
	for _, request := range requests {
		if stream.Send(request) != nil {
			break
		}
	}
	return stream.CloseAndRecv()
}

func (r *rig) feed(requests ...*pb.PartialFitRequest) ([]*pb.PartialFitResponse, error) {
	return exchange(must(r.PartialFit(r.ctx)), requests...)
}

func (r *rig) fitStream(requests ...*pb.FitStreamRequest) (*pb.FitStreamResponse, error) {
	return sendAll(must(r.FitStream(r.ctx)), requests...)
}

type feeding = grpc.BidiStreamingClient[pb.PartialFitRequest, pb.PartialFitResponse]

func roundTrip[Request, Response any](stream grpc.BidiStreamingClient[Request, Response], request *Request) (*Response, error) {
	_ = stream.Send(request) // Recv gives the reason
	return stream.Recv()
}

// open returns a stream whose first batch has been acknowledged.
func (r *rig) open(id string, spec *pb.ModelSpec, t *pb.Table) feeding {
	stream := must(r.PartialFit(r.ctx))
	must(roundTrip(stream, &pb.PartialFitRequest{ModelId: id, Spec: spec, Table: t}))
	return stream
}

func (r *rig) export(id string) ([]byte, error) {
	return download(must(r.ExportModel(r.ctx, &pb.ExportModelRequest{ModelId: id})))
}

func download(stream grpc.ServerStreamingClient[pb.ExportModelResponse]) ([]byte, error) {
	var file bytes.Buffer
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return file.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		file.Write(piece.Data)
	}
}

func (r *rig) upload(settings *pb.ImportModelRequest, file []byte) (*pb.ImportModelResponse, error) {
	requests := []*pb.ImportModelRequest{settings}
	for piece := range slices.Chunk(file, max(7, len(file)/20)) {
		requests = append(requests, &pb.ImportModelRequest{Data: piece})
	}
	return sendAll(must(r.ImportModel(r.ctx)), requests...)
}

func near(t testing.TB, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-11*math.Abs(want)+1e-13) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// nearOrAbsent is near for optional values. One that is absent equals only another.
func nearOrAbsent(t testing.TB, what string, got, want *float64) {
	t.Helper()
	if (got == nil) != (want == nil) {
		t.Fatalf("%s: got one is %t, want one is %t", what, got != nil, want != nil)
	}
	if want != nil {
		near(t, *got, *want)
	}
}

func sameFits(t testing.TB, got, want []*pb.Summary) {
	t.Helper()
	equal(t, len(got), len(want))
	for i, w := range want {
		if g := got[i]; !reflect.DeepEqual(g.Group, w.Group) || g.Rows != w.Rows || len(g.Coefficients) != len(w.Coefficients) || w.Rows == 0 {
			t.Fatalf("got %v\nwant %v", g, w)
		}
		for j, c := range w.Coefficients {
			equal(t, got[i].Coefficients[j].Name, c.Name)
			nearOrAbsent(t, "the estimate of "+c.Name, got[i].Coefficients[j].Estimate, c.Estimate)
			nearOrAbsent(t, "the error of "+c.Name, got[i].Coefficients[j].StdError, c.StdError)
		}
	}
}

// consistent checks the counts that writes keep against what is stored.
func (r *rig) consistent(id string) {
	r.t.Helper()
	var rows, skipped, parts, size int64
	groups := map[string]bool{}
	var m *pb.Model
	if err := r.store.View(r.ctx, func(tx *store.Tx) error {
		stored := must(tx.Model(id))
		m = must(model.Describe(tx, stored))
		unkept := map[store.PartKey]int64{}
		must(0, tx.AllParts(stored, func(p store.Part, _ []int64) error {
			rows, skipped, parts, size, groups[p.Group] = rows+p.Rows, skipped+p.Skipped, parts+1, size+int64(len(p.Sum)), true
			unkept[p.PartKey] = p.Rows
			return nil
		}))
		must(0, tx.AllBlocks(stored, 0, func(b store.Block) error {
			size += int64(b.Bytes)
			if _, hasPart := unkept[b.PartKey]; !hasPart || !m.Spec.KeepRows {
				return fmt.Errorf("the block of %v belongs to no part that keeps rows", b.PartKey)
			}
			if !b.Skipped {
				unkept[b.PartKey] -= b.Total
			}
			return nil
		}))
		for key, rows := range unkept {
			if m.Spec.KeepRows && rows != 0 {
				return fmt.Errorf("the part %v has summed %d rows more than it keeps", key, rows)
			}
		}
		return tx.Records(stored, slices.Collect(maps.Keys(groups)), func(p store.Piece, current bool) error {
			if !current && !m.Spec.KeepRows {
				return fmt.Errorf("the group %q has the record of other rows", p.Group)
			}
			size += int64(len(p.Data))
			return nil
		})
	}); err != nil {
		r.t.Fatal(err)
	}
	if len(m.Spec.GroupBy) > 0 {
		delete(groups, "")
	}
	equal(r.t, []int64{m.Rows, m.SkippedRows, m.Parts, m.Bytes, m.Groups}, []int64{rows, skipped, parts, size, int64(len(groups))})
}

func noteCodes(s *pb.Summary) texts {
	return convertAll(s.Notes, (*pb.Note).GetCode)
}
