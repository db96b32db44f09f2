package guard

import (
	"bytes"
	"io"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// replay is a transport that gives fixed bytes.
type replay struct{ *bytes.Reader }

func (r replay) ReadMessageHeader(header []byte) error {
	_, err := io.ReadFull(r.Reader, header)
	return err
}

func (r replay) Read(n int) (mem.BufferSlice, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(r.Reader, data)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (replay) WriteStatus(*status.Status) error { return nil }

func TestTheCheckAtStartNoticesAnotherTransport(t *testing.T) {
	if err := tryTransport(); err != nil {
		t.Fatal(err)
	}
	want := []byte("abc")
	for name, other := range map[string]transport{
		"without the methods":  transportOf(t.Context()),
		"that reads ahead":     replay{bytes.NewReader(nil)},
		"with other bytes":     replay{bytes.NewReader(frame(0, []byte("abd")))},
		"that never gives EOF": replay{bytes.NewReader(bytes.Repeat(frame(0, want), 2))},
	} {
		if expectMessage(other, want) == nil {
			t.Errorf("a transport %s passed", name)
		}
	}
}
