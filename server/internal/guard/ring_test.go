//go:build unix

package guard

import (
	"encoding/binary"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

const ringRows = 10_000

// A testRing is one slot, of one column of numbers.
type testRing struct {
	ticket, readers atomic.Uint64
	numbers         [ringRows]float64
}

func (r *testRing) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r)) }

func (r *testRing) table() *pb.Table {
	r.ticket.Store(1)
	words, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 1, ringRows})
	return &pb.Table{Columns: []*pb.Column{{Name: "x"}}, Ring: append(words, 1)}
}

func startPrivate(t *testing.T, c Config) fixture {
	l, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, c, l, "unix:")
}

func TestRingRefused(t *testing.T) {
	r := new(testRing)
	for _, c := range []struct {
		server fixture
		code   codes.Code
		want   string
	}{
		{startPrivate(t, Config{}), codes.InvalidArgument, "only for the Python package"},
		{start(t, Config{Ring: r.bytes()}), codes.InvalidArgument, "only for the Python package"},
		{startPrivate(t, Config{Ring: r.bytes()[:1000]}), codes.InvalidArgument, `table.ring puts column "x" beyond`},
		{startPrivate(t, Config{Ring: r.bytes(), Limits: limits.Limits{MessageBytes: 8 * ringRows}}), codes.ResourceExhausted, limits.MessageBytes},
		{startPrivate(t, Config{Ring: r.bytes(), Limits: limits.Limits{MemoryBytes: 32 * ringRows}}), codes.ResourceExhausted, limits.MemoryBytes},
	} {
		_, err := c.server.Fit(t.Context(), &pb.FitRequest{Table: r.table()})
		if status.Code(err) != c.code || !strings.Contains(err.Error(), c.want) || r.ticket.Load() != 1 {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestRingCopiedByAWrite(t *testing.T) {
	r := new(testRing)
	f := startPrivate(t, Config{Ring: r.bytes()})
	stream, _ := f.PartialFit(t.Context())
	_ = stream.Send(&pb.PartialFitRequest{Table: r.table()})
	_, err := stream.Recv()
	if err != nil || r.ticket.Load() != 0 || r.readers.Load() != 0 || f.guard.MessageBytes() < 8*ringRows {
		t.Errorf("error %v, ticket %d, %d readers, %d bytes counted", err, r.ticket.Load(), r.readers.Load(), f.guard.MessageBytes())
	}
}

func TestRingLentToARead(t *testing.T) {
	r := new(testRing)
	r.numbers[ringRows-1] = 2.5
	f := startPrivate(t, Config{Ring: r.bytes()})
	if _, err := f.Predict(t.Context(), &pb.PredictRequest{Table: r.table()}); err != nil || r.ticket.Load() != 0 || r.readers.Load() != 0 {
		t.Fatalf("after a unary call: error %v, ticket %d, %d readers", err, r.ticket.Load(), r.readers.Load())
	}
	stream, _ := f.Diagnose(t.Context())
	_ = stream.Send(&pb.DiagnoseRequest{Table: r.table()})
	// The handler cannot ask for the next message until most of its reply has been read.
	for r.readers.Load() == 0 && r.ticket.Load() != 0 {
		time.Sleep(time.Millisecond)
	}
	if r.ticket.Load() == 0 {
		t.Error("the slot was freed while its message was in use")
	}
	if reply, err := stream.Recv(); err != nil || !slices.Equal(reply.GetResiduals(), r.numbers[:]) {
		t.Fatalf("error %v, or other numbers", err)
	}
	for r.ticket.Load() != 0 {
		time.Sleep(time.Millisecond)
	}
}
