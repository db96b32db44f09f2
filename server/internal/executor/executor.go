// Package executor is the process that answers a driver's tasks on a Spark executor. It keeps nothing between them.
//
// A request is a task and the path of a file of blocks, each after its length in four bytes,
// big-endian. If the path is empty, the blocks follow. The reply is the answer, after its length.
package executor

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"example.com/gramian/internal/wire"
	"example.com/gramian/server/internal/fitting"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/refusal"
)

// Serve answers requests until there are no more. It fails only where another attempt at the task might not.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if pipe, ok := in.(*os.File); ok {
		widen(pipe)
	}
	requests := bufio.NewReader(in)
	for {
		task, err := wire.ReadSized(requests)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		answer, err := run(ctx, task, requests)
		if err != nil {
			return err
		}
		if _, err := out.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(answer))), answer...)); err != nil {
			return err
		}
	}
}

func run(ctx context.Context, task []byte, in io.Reader) ([]byte, error) {
	path, err := wire.ReadSized(in)
	if err != nil {
		return nil, err
	}
	t := fitting.ReadTask(task)
	if len(path) == 0 {
		rows := &piped{in: in, keeps: t.Rereads()}
		reply, err := answer(ctx, t, rows.blocks)
		return reply, errors.Join(err, rows.drain())
	}
	data, unmap, err := mapFile(string(path))
	if err != nil {
		return nil, err
	}
	defer unmap()
	return answer(ctx, t, mappedBlocks(data))
}

// answer sends a refusal to the driver, since another attempt would fail alike.
func answer(ctx context.Context, t fitting.Task, blocks blocks) ([]byte, error) {
	p := &partition{blocks: blocks, columns: t.Columns}
	reply, err := t.Answer(ctx, p.tables)
	if e, ok := errors.AsType[*refusal.Error](err); ok {
		if e.Batch >= 0 && e.Row >= 0 { // users do not see the blocks
			e.Row += p.starts[e.Batch]
		}
		e.Batch = -1
	}
	if refused := model.Refusal(err); refused != nil {
		return fitting.Refused(refused)
	}
	return reply, err
}
