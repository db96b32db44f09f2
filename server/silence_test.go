package server_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// onAFakeClock runs a test with one connection to a server in memory.
func onAFakeClock(t *testing.T, serve func(*server.Server, net.Listener) error, test func(*testing.T, net.Conn)) {
	servertest.Start(t) // a process's first server leaves goroutines behind for a moment
	synctest.Test(t, func(t *testing.T) {
		s, err := server.New(t.Context(), server.Config{Store: filepath.Join(t.TempDir(), "models.db")})
		must(t, err)
		listener := bufconn.Listen(1 << 20)
		go func() { _ = serve(s, listener) }() // a failure shows in the test
		conn, err := listener.Dial()
		must(t, err)
		defer func() {
			_ = conn.Close()
			must(t, s.Shutdown(context.Background()))
			time.Sleep(time.Minute) // for the timers of closed connections
		}()
		test(t, conn)
	})
}

// Types of HTTP/2 frames.
const (
	settingsFrame = 4
	pingFrame     = 6
	goAwayFrame   = 7
)

func writeFrame(conn net.Conn, kind byte, payload []byte) {
	_, _ = conn.Write(append([]byte{0, 0, byte(len(payload)), kind, 0, 0, 0, 0, 0}, payload...)) // a failure shows in the next read
}

// nextFrame passes over frames of other types.
func nextFrame(conn net.Conn, kinds ...byte) (kind byte, payload []byte, err error) {
	for {
		header := make([]byte, 9)
		if _, err := io.ReadFull(conn, header); err != nil {
			return 0, nil, err
		}
		payload := make([]byte, binary.BigEndian.Uint32(header)>>8)
		if _, err := io.ReadFull(conn, payload); err != nil || slices.Contains(kinds, header[3]) {
			return header[3], payload, err
		}
	}
}

func greet(conn net.Conn) {
	_, _ = io.WriteString(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
	writeFrame(conn, settingsFrame, nil)
}

func TestPingsFromBothSides(t *testing.T) {
	for every, want := range map[time.Duration]byte{5 * time.Second: pingFrame, 4900 * time.Millisecond: goAwayFrame} {
		onAFakeClock(t, (*server.Server).Serve, func(t *testing.T, conn net.Conn) {
			greet(conn)
			kind := byte(pingFrame)
			for i := 0; i < 10 && kind == pingFrame; i++ {
				time.Sleep(every)
				writeFrame(conn, pingFrame, make([]byte, 8))
				kind, _, _ = nextFrame(conn, pingFrame, goAwayFrame)
			}
			if kind != want {
				t.Errorf("pings every %v got a frame of type %d", every, kind)
			}
		})
	}
}

func TestASilentPeerIsDroppedAfterFiftySeconds(t *testing.T) {
	for door, serve := range map[string]func(*server.Server, net.Listener) error{"gRPC": (*server.Server).Serve, "HTTP/2": (*server.Server).ServeJSON} {
		onAFakeClock(t, serve, func(t *testing.T, conn net.Conn) {
			start := time.Now()
			greet(conn)
			_, _ = io.Copy(io.Discard, conn)
			if took := time.Since(start); took < 50*time.Second || took > 51*time.Second {
				t.Errorf("over %s it was dropped after %v", door, took)
			}
		})
	}
}

func TestABodyMayPauseForFiftySeconds(t *testing.T) {
	const request = "POST " + methodPath + "ListModels HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: 3\r\n\r\n{"
	onAFakeClock(t, (*server.Server).ServeJSON, func(t *testing.T, conn net.Conn) {
		_, _ = fmt.Fprintf(conn, request, "application/json")
		for _, rest := range []string{" ", "}"} {
			time.Sleep(49 * time.Second)
			_, _ = io.WriteString(conn, rest)
		}
		if reply, _ := io.ReadAll(conn); !strings.HasPrefix(string(reply), "HTTP/1.1 200") {
			t.Errorf("a slow body got %q", reply)
		}
	})
	for _, contentType := range []string{"application/json", "text/plain"} { // one that the guard reads, and one that is refused
		onAFakeClock(t, (*server.Server).ServeJSON, func(t *testing.T, conn net.Conn) {
			start := time.Now()
			_, _ = fmt.Fprintf(conn, request, contentType)
			_, _ = io.Copy(io.Discard, conn)
			if took := time.Since(start); took < 50*time.Second || took > 51*time.Second {
				t.Errorf("a body of %s that stopped was dropped after %v", contentType, took)
			}
		})
	}
}

func TestAStreamsWindow(t *testing.T) {
	const initialWindowSize = 4
	onAFakeClock(t, (*server.Server).Serve, func(t *testing.T, conn net.Conn) {
		_, settings, err := nextFrame(conn, settingsFrame)
		must(t, err)
		window := uint32(0)
		for setting := range slices.Chunk(settings, 6) {
			if binary.BigEndian.Uint16(setting) == initialWindowSize {
				window = binary.BigEndian.Uint32(setting[2:])
			}
		}
		if window != 64<<10 {
			t.Errorf("it is %d bytes", window)
		}
	})
}
