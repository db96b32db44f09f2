// Gramian fits least-squares regressions to files and serves them over gRPC.
package main

import (
	"os"

	"example.com/gramian/cmd/gramian/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
