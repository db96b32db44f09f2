package server

import (
	"context"
	"io"

	"example.com/gramian/server/internal/executor"
)

// RunExecutor answers the tasks that gramian.spark sends to one task slot of a Spark executor, until in ends.
func RunExecutor(ctx context.Context, in io.Reader, out io.Writer) error {
	return executor.Serve(ctx, in, out)
}
