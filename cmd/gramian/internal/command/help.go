package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/report"
)

// SectionTitle annotates a flag with its section.
const SectionTitle = "gramian_section"

// ConnectionTitle is the section in which help also lists --store.
const ConnectionTitle = "Connection"

// Section adds flags that --help lists together under a title.
func Section(cmd *cobra.Command, title string, add func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags, cmd.Flags().SortFlags = false, false
	add(flags)
	flags.VisitAll(func(f *pflag.Flag) { _ = flags.SetAnnotation(f.Name, SectionTitle, []string{title}) })
	cmd.Flags().AddFlagSet(flags)
}

// Usage is cobra's layout with the flags in sections, since fit has over fifty.
func Usage(cmd *cobra.Command) error {
	var b strings.Builder
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&b, "Usage:\n  %s COMMAND\n", cmd.CommandPath())
	} else {
		fmt.Fprintf(&b, "Usage:\n  %s\n", cmd.UseLine())
	}
	if cmd.HasExample() {
		fmt.Fprintf(&b, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		b.WriteString("\nCommands:\n")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&b, "  %-11s %s\n", sub.Name(), sub.Short)
		}
	}
	var titles []string
	sections := map[string]*pflag.FlagSet{}
	cmd.InheritedFlags() // merges them into Flags
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		title := "Flags"
		if given := f.Annotations[SectionTitle]; given != nil {
			title = given[0]
		} else if f.Name == "store" && slices.Contains(titles, ConnectionTitle) {
			title = ConnectionTitle
		}
		if sections[title] == nil {
			titles, sections[title] = append(titles, title), &pflag.FlagSet{}
		}
		sections[title].AddFlag(f)
	})
	for _, title := range titles {
		fmt.Fprintf(&b, "\n%s:\n%s", title, sections[title].FlagUsagesWrapped(110))
	}
	_, err := io.WriteString(cmd.OutOrStderr(), b.String())
	return err
}

// Arguments checks their number against the command's usage line. A most of
// -1 allows any number.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments. Usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q. Usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// SuggestFlag adds the nearest flag to an error about an unknown one.
func SuggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return fmt.Errorf("%w%s", err, DidYouMean("--"+unknown.GetSpecifiedName(), names))
}

// DidYouMean returns the end of a message that offers the nearest candidate, or "".
func DidYouMean(name string, candidates []string) string {
	if nearest := report.Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
