// Package cli holds the commands of the gramian binary.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Main runs the command in os.Args and returns its exit code. The first
// interrupt cancels the command's context and the second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gramian:", err)
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "gramian",
		Short:             "Least-squares regression on files, and as a service",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) },
	}
	root.PersistentFlags().String("store", "", "where models are kept: a file `path` or a postgres:// URL (default: your data directory)")
	root.AddCommand(
		newServeCommand(),
		newVersionCommand(),
	)
	return root
}

// readEnvironment gives each flag that is not on the command line the value
// of its variable: GRAMIAN_HALF_LIFE for --half-life.
func readEnvironment(flags *pflag.FlagSet) error {
	var first error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "GRAMIAN_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if f.Changed || value == "" || first != nil {
			return
		}
		if err := flags.Set(f.Name, value); err != nil {
			first = fmt.Errorf("%s: %w", name, err)
		}
	})
	return first
}

// storeLocation returns --store, or else the store in the user's data
// directory, whose folder it creates.
func storeLocation(cmd *cobra.Command) (string, error) {
	if location := cmd.Flag("store").Value.String(); location != "" {
		return location, nil
	}
	dir, err := dataDirectory()
	if err != nil {
		return "", fmt.Errorf("no data directory, so give --store: %w", err)
	}
	dir = filepath.Join(dir, "gramian")
	return filepath.Join(dir, "models.db"), os.MkdirAll(dir, 0o700)
}

func dataDirectory() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir() // %AppData% and ~/Library/Application Support hold data too
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
