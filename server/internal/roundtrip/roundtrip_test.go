package roundtrip

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
)

type recorder struct {
	net.Conn
	sent bytes.Buffer
}

func (r *recorder) Write(data []byte) (int, error) { return r.sent.Write(data) }

// The oracle is the HTTP/2 library, which refuses a frame inside another or inside a block of headers.
func TestAPingNeverSplitsAFrame(t *testing.T) {
	var stream bytes.Buffer
	framer := http2.NewFramer(&stream, nil)
	const rounds = 200
	for i := range rounds {
		err := errors.Join(
			framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: pingFrame}),
			framer.WriteContinuation(1, true, pingFrame),
			framer.WriteData(1, false, bytes.Repeat(pingFrame, i%5)),
			framer.WritePing(true, [8]byte{}),
		)
		if err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	wire := &recorder{}
	c := newConn(wire)
	for stream.Len() > 0 {
		c.sendPing()
		if _, err := c.Write(stream.Next(1 + random.IntN(12))); err != nil {
			t.Fatal(err)
		}
	}
	ours, theirs := 0, 0
	for reader := http2.NewFramer(nil, &wire.sent); wire.sent.Len() > 0; {
		frame, err := reader.ReadFrame()
		if err != nil {
			t.Fatal(err)
		}
		if ping, ok := frame.(*http2.PingFrame); ok && !ping.IsAck() {
			ours++
		} else {
			theirs++
		}
	}
	if ours < rounds/4 || theirs != 4*rounds {
		t.Errorf("got %d pings among %d frames", ours, theirs)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(answerFrame, []byte{0, 0, 17, 0, 0, 0, 0, 0, 1}, answerFrame, pingFrame), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		var want, got []byte
		for rest := bytes.NewBuffer(data); ; {
			start := rest.Bytes()
			header, err := http2.ReadFrameHeader(rest)
			if err != nil || rest.Len() < int(header.Length) {
				break
			}
			rest.Next(int(header.Length))
			if header.Type == http2.FramePing && header.Length == 8 {
				want = append(want, start[:pingBytes]...)
			}
		}
		var in frames
		for some := range slices.Chunk(data, 1+int(piece)) {
			in.pass(some, func(ping []byte) { got = append(got, ping...) })
		}
		if !bytes.Equal(got, want) {
			t.Errorf("got the pings %x, want %x", got, want)
		}
	})
}

// Each call awaits its client, and each connection is then left idle.
func TestIdleConnectionsHoldNoReadBuffer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("grpc-go lends read buffers only on Linux")
	}
	const connections, bufferBytes = 16, 4 << 20
	server := grpc.NewServer(grpc.Creds(Credentials(insecure.NewCredentials())), grpc.ReadBufferSize(bufferBytes),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			return errors.Join(Await(stream.Context()), stream.SendMsg(&emptypb.Empty{}))
		}))
	defer server.Stop()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }() // a failure shows in the calls
	for range connections {
		client, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		if err := client.Invoke(t.Context(), "/test/Await", &emptypb.Empty{}, &emptypb.Empty{}); err != nil {
			t.Fatal(err)
		}
	}
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > connections*bufferBytes/2 {
		t.Errorf("%d idle connections hold %d bytes", connections, memory.HeapAlloc)
	}
}
