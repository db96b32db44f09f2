// Package replay reads the bytes of a file or a pipe more than once.
package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"
)

// ErrSpool marks a failure of ours, which is no fault of the input.
var ErrSpool = errors.New("cannot keep a copy of a pipe")

const pipeMemory = 4 << 20

// Input is a file or a pipe. A file is open only during a pass, so there can be thousands.
type Input struct {
	Size int64        // of a file; -1 for a pipe
	Done atomic.Int64 // the bytes that the latest pass has read
	Last bool         // the next pass is the last, so a pipe need keep no more
	path string

	// What was read of a pipe is kept: its start in memory, and the rest in a temporary file.
	chunks chan []byte
	err    error // why chunks was closed
	stop   func()
	fresh  []byte // arrived, and neither kept nor passed on
	memory []byte
	spool  *os.File
	kept   int64
}

// New returns the input at a path, or stdin for "-".
func New(path string, stdin io.Reader) (_ *Input, err error) {
	source := io.NopCloser(stdin)
	if path != "-" {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return &Input{path: path, Size: info.Size(), stop: func() {}}, nil
		}
		if source, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	in := &Input{Size: -1, chunks: make(chan []byte), stop: cancel}
	// Nothing can interrupt a Read of standard input, so a goroutine does it, into alternate buffers.
	go func() {
		defer source.Close()
		defer close(in.chunks)
		buffer, other := make([]byte, 256<<10), make([]byte, 256<<10)
		for ; in.err == nil; buffer, other = other, buffer {
			var n int
			n, in.err = source.Read(buffer)
			select {
			case in.chunks <- buffer[:n]:
			case <-ctx.Done():
				in.err = ctx.Err()
			}
		}
	}()
	return in, nil
}

// Close removes what was kept of a pipe.
func (in *Input) Close() {
	in.stop()
	if in.spool != nil {
		in.spool.Close()
		os.Remove(in.spool.Name())
	}
}

// await waits for fresh bytes. At the pipe's end it returns io.EOF.
func (in *Input) await(ctx context.Context) error {
	for len(in.fresh) == 0 {
		select {
		case in.fresh = <-in.chunks:
			if in.fresh == nil {
				return in.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// keep reads a pipe until it has kept n bytes or all that there are.
func (in *Input) keep(ctx context.Context, n int64) (err error) {
	for ; in.Size < 0 && in.kept < n; in.fresh = nil {
		if err := in.await(ctx); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if in.spool == nil && len(in.memory) >= pipeMemory {
			if in.spool, err = os.CreateTemp("", "gramian-*"); err != nil {
				return fmt.Errorf("%w: %w", ErrSpool, err)
			}
			os.Remove(in.spool.Name()) // Where an open file can be removed, a crash leaves nothing.
		}
		if in.spool == nil {
			in.memory = append(in.memory, in.fresh...)
		} else if _, err := in.spool.Write(in.fresh); err != nil {
			return fmt.Errorf("%w: %w", ErrSpool, err)
		}
		in.kept += int64(len(in.fresh))
	}
	return nil
}

// Pass is one reading of an input.
type Pass struct {
	ctx    context.Context
	in     *Input
	file   *os.File // nil for a pipe
	offset int64
}

// Open starts a pass.
func (in *Input) Open(ctx context.Context) (p *Pass, err error) {
	if in.Size < 0 && in.Last && in.Done.Load() > in.kept {
		return nil, fmt.Errorf("%w: it has been read already", ErrSpool)
	}
	in.Done.Store(0)
	p = &Pass{ctx: ctx, in: in}
	if in.Size >= 0 {
		p.file, err = os.Open(in.path)
	}
	return p, err
}

// Close ends the pass.
func (p *Pass) Close() { p.file.Close() }

// Size returns the number of bytes, for which a pipe must reach its end.
func (p *Pass) Size() (int64, error) {
	err := p.in.keep(p.ctx, math.MaxInt64)
	return max(p.in.Size, p.in.kept), err
}

// Read waits only if it has no byte to give.
func (p *Pass) Read(b []byte) (n int, err error) {
	in := p.in
	switch {
	case p.file != nil:
		n, err = p.file.Read(b)
	case !in.Last || p.offset < in.kept:
		atHand := max(in.kept-p.offset, 1)
		n, err = p.ReadAt(b[:min(int64(len(b)), atHand)], p.offset)
	default: // nothing more is kept
		err = in.await(p.ctx)
		n = copy(b, in.fresh)
		in.fresh = in.fresh[n:]
	}
	p.offset += int64(n)
	in.Done.Store(p.offset)
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (p *Pass) ReadAt(b []byte, offset int64) (int, error) {
	if p.file != nil {
		p.in.Done.Add(int64(len(b)))
		return p.file.ReadAt(b, offset)
	}
	if err := p.in.keep(p.ctx, offset+int64(len(b))); err != nil {
		return 0, err
	}
	n, err := bytes.NewReader(p.in.memory).ReadAt(b, offset)
	if n < len(b) && p.in.spool != nil {
		more, err := p.in.spool.ReadAt(b[n:], offset+int64(n-len(p.in.memory)))
		return n + more, err
	}
	return n, err
}

// Quiet reports whether the deadline comes before a pipe has more to read.
func (p *Pass) Quiet(deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(p.ctx, deadline)
	defer cancel()
	return p.file == nil && p.offset >= p.in.kept && errors.Is(p.in.await(ctx), context.DeadlineExceeded)
}
