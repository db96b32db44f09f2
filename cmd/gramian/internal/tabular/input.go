package tabular

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"
)

// input is the bytes of a file or a pipe, which can be read more than once. A
// file is open only while it is read, so there can be thousands.
type input struct {
	path string
	size int64 // of a file
	pipe *pipe // nil for a file
}

func newInput(path string, stdin io.Reader) (*input, error) {
	if path == "-" {
		return &input{pipe: newPipe(io.NopCloser(stdin))}, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory; name the files in it")
	case info.Mode().IsRegular():
		return &input{path: path, size: info.Size()}, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &input{pipe: newPipe(f)}, nil
}

// content is one pass over an input.
type content interface {
	io.ReadCloser
	io.ReaderAt
}

func (in *input) open(ctx context.Context) (content, error) {
	if in.pipe != nil {
		return &pipeReader{ctx: ctx, pipe: in.pipe}, nil
	}
	return os.Open(in.path)
}

// length returns the number of bytes in c, for which a pipe must reach its end.
func (in *input) length(c content) (int64, error) {
	if in.pipe == nil {
		return in.size, nil
	}
	if _, err := c.ReadAt(make([]byte, 1), math.MaxInt64-1); !errors.Is(err, io.EOF) {
		return 0, err
	}
	return in.pipe.kept, nil
}

// lastPass says that the next pass is the last, so a pipe need keep no more.
func (in *input) lastPass() {
	if in.pipe != nil {
		in.pipe.last = true
	}
}

func (in *input) close() error {
	if in.pipe == nil {
		return nil
	}
	return in.pipe.close()
}

// pipe makes a stream readable again by keeping what was read of it: the start
// in memory and the rest in a temporary file.
type pipe struct {
	source   io.ReadCloser
	arrivals chan arrival // the answer to the one Read that may be under way
	reading  bool
	buffer   []byte
	fresh    []byte // arrived, and neither kept nor passed on
	err      error  // what comes after fresh

	memory []byte
	spool  *os.File
	kept   int64
	last   bool // keep no more
	lost   bool // bytes were passed on and not kept
}

type arrival struct {
	n   int
	err error
}

const pipeMemory = 4 << 20

// errSpool marks a failure of ours, which is no fault of the input.
var errSpool = errors.New("cannot keep a copy of a pipe")

func newPipe(source io.ReadCloser) *pipe {
	return &pipe{source: source, arrivals: make(chan arrival, 1), buffer: make([]byte, 256<<10)}
}

// await waits until there are fresh bytes or the stream has ended. A goroutine
// does the reading because nothing can interrupt a Read of standard input.
func (p *pipe) await(ctx context.Context) error {
	for len(p.fresh) == 0 && p.err == nil {
		if !p.reading {
			p.reading = true
			go func() {
				n, err := p.source.Read(p.buffer)
				p.arrivals <- arrival{n, err}
			}()
		}
		select {
		case a := <-p.arrivals:
			p.reading, p.fresh, p.err = false, p.buffer[:a.n], a.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// keepMore waits for bytes and keeps them.
func (p *pipe) keepMore(ctx context.Context) (err error) {
	if err := p.await(ctx); err != nil {
		return err
	}
	if len(p.fresh) == 0 {
		return p.err
	}
	if p.spool == nil && len(p.memory) >= pipeMemory {
		if p.spool, err = os.CreateTemp("", "gramian-*"); err != nil {
			return fmt.Errorf("%w: %w", errSpool, err)
		}
		os.Remove(p.spool.Name()) // Where an open file can be removed, a crash leaves nothing.
	}
	if p.spool == nil {
		p.memory = append(p.memory, p.fresh...)
	} else if _, err := p.spool.Write(p.fresh); err != nil {
		return fmt.Errorf("%w: %w", errSpool, err)
	}
	p.kept += int64(len(p.fresh))
	p.fresh = nil
	return nil
}

func (p *pipe) close() error {
	if p.spool != nil {
		p.spool.Close()
		if err := os.Remove(p.spool.Name()); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, p.source.Close())
		}
	}
	return p.source.Close()
}

// pipeReader is one pass over a pipe.
type pipeReader struct {
	ctx    context.Context
	pipe   *pipe
	offset int64
}

// Read waits only if it has no byte to give.
func (r *pipeReader) Read(b []byte) (n int, err error) {
	p := r.pipe
	if p.last && r.offset >= p.kept {
		if err := p.await(r.ctx); err != nil {
			return 0, err
		}
		if len(p.fresh) == 0 {
			return 0, p.err
		}
		n = copy(b, p.fresh)
		p.fresh, p.lost = p.fresh[n:], true
	} else {
		n, err = r.ReadAt(b[:min(int64(len(b)), max(p.kept-r.offset, 1))], r.offset)
	}
	r.offset += int64(n)
	return n, err
}

func (r *pipeReader) ReadAt(b []byte, offset int64) (int, error) {
	p := r.pipe
	if p.lost && r.offset == 0 {
		return 0, fmt.Errorf("%w: it has been read already", errSpool)
	}
	for p.kept < offset+int64(len(b)) {
		if err := p.keepMore(r.ctx); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
	}
	n, err := bytes.NewReader(p.memory).ReadAt(b, offset)
	if n < len(b) && p.spool != nil {
		more, err := p.spool.ReadAt(b[n:], offset+int64(n-len(p.memory)))
		return n + more, err
	}
	return n, err
}

func (r *pipeReader) Close() error { return nil }

// quiet reports whether the deadline passes with nothing to read.
func (r *pipeReader) quiet(deadline time.Time) bool {
	if r.offset < r.pipe.kept {
		return false
	}
	ctx, cancel := context.WithDeadline(r.ctx, deadline)
	defer cancel()
	return r.pipe.await(ctx) != nil
}
