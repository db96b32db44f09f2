package command

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// CheckValues refuses what an unset shell variable leaves of a flag's value:
// nothing or, without quotes, the next flag. Either would pass for no flag.
func CheckValues(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing { // as when completing
		return nil
	}
	return cmd.Flags().ParseAll(args, func(f *pflag.Flag, value string) error {
		next, dashed := strings.CutPrefix(value, "--")
		next, _, _ = strings.Cut(next, "=")
		switch {
		case dashed && cmd.Flag(next) != nil:
			return BadInput("--%s has no value: %s is a flag", f.Name, value)
		case f.Name == "na" || f.Name == "sub-model" || f.Name == "bound": // where nothing is a value too
			return nil
		case value == "":
			return BadInput("--%s is empty; give it a value, or leave it out", f.Name)
		case f.Value.Type() == "stringSlice" && slices.Contains(strings.Split(value, ","), ""):
			return BadInput("--%s %q has an empty item", f.Name, value)
		}
		return nil
	})
}

// fromEnvironment annotates a flag that got its value from its variable.
const fromEnvironment = "gramian_from_environment"

// neverEmpty lists the flags that choose rows or how they count. For the others
// an empty variable is the usual way to unset one.
var neverEmpty = []string{"weights", "group-by", "partition-by", "cluster", "time", "batch-id", "source", "group", "label"}

// ReadEnvironment gives each flag that is not on the command line the value
// of its variable.
func ReadEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "GRAMIAN_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value, set := os.LookupEnv(name)
		if err != nil {
			return // an earlier variable was refused
		}
		if f.Changed || !set || f.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		if value == "" {
			if slices.Contains(neverEmpty, f.Name) {
				err = BadInput("%s is empty; give it a value, or unset it", name)
			}
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = BadInput("%s: %w", name, err)
			return
		}
		err = flags.SetAnnotation(f.Name, fromEnvironment, []string{name})
	})
	return err
}

// Typed reports whether a flag is on the command line itself.
func Typed(cmd *cobra.Command, name string) bool {
	f := cmd.Flag(name)
	return f != nil && f.Changed && f.Annotations[fromEnvironment] == nil
}

// FlagText returns the value of a flag.
func FlagText(cmd *cobra.Command, name string) string { return cmd.Flag(name).Value.String() }
