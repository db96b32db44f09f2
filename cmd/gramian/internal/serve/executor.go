package serve

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/gramian/server"
)

// NewExecutorCommand returns the one that gramian.spark starts on Spark's executors.
func NewExecutorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "executor",
		Short:  "Answer a Spark driver's tasks, from standard input",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// In local mode Ctrl-C comes here too, and is meant only for the job in progress.
			return server.RunExecutor(context.WithoutCancel(cmd.Context()), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
