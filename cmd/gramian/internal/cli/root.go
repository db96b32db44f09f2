// Package cli holds the commands of the gramian binary.
package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/serve"
)

// Main runs the command in os.Args and returns its exit code. The first
// interrupt cancels the command's context and the second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A closed pipe becomes a write error, so temporary files are still removed.
	signal.Ignore(syscall.SIGPIPE)

	root, parsed := newRootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		if err := command.CheckValues(cmd, os.Args[1:]); err != nil {
			return err
		}
		return command.ReadEnvironment(cmd.Flags())
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = command.BadInput("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return exit(ctx, cmd, err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gramian",
		Short: "Least-squares regression on files, and as a service",
		Long: `Least-squares regression on files, and as a service.

Commands use the models in --store, or those of a running server with --server.
Every flag has a variable: GRAMIAN_HALF_LIFE stands for --half-life.`,
		Example: `  gramian fit 'body_mass_g ~ flipper_length_mm + species' penguins.csv --model mass
  gramian update mass more-penguins.csv
  gramian predict mass new-penguins.csv --interval prediction`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().String("store", "", "where models are kept: a file's `path` or a postgres:// URL (default: in your data directory)")
	root.SetUsageFunc(command.Usage)
	root.SetFlagErrorFunc(command.SuggestFlag)
	cobra.EnableCommandSorting = false
	root.AddCommand(
		newFitCommand(),
		newUpdateCommand(),
		newPredictCommand(),
		newSummaryCommand(),
		newCompareCommand(),
		newEffectsCommand(),
		newDiagnoseCommand(),
		newHistoryCommand(),
		newModelsCommand(),
		newConfigureCommand(),
		newDeleteCommand(),
		newMergeCommand(),
		newCopyCommand(),
		newExportCommand(),
		newImportCommand(),
		newSQLCommand(),
		serve.NewCommand(buildVersion()),
		serve.NewHealthCommand(),
		newVersionCommand(),
		newRenderCommand(),
		serve.NewExecutorCommand(),
	)
	for _, cmd := range root.Commands() {
		command.CompleteEnums(cmd)
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(gramian completion bash)\n  gramian completion fish > ~/.config/fish/completions/gramian.fish"
	}
	return root
}
