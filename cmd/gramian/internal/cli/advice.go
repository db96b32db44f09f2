package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// flagOf names the flags that are not called after their fields of the API.
var flagOf = map[string]string{
	"on_invalid": "skip-invalid", "cluster_by": "cluster", "allow_repeats": "again", "if_exists": "replace",
	"bounds": "bound", "contrasts": "contrast", "partial_effects": "plot",
}

// flagsFor returns a line that gives the flags for the fields that a server's message names, or no line.
func flagsFor(cmd *cobra.Command, fields []string) []string {
	var pairs []string
	for _, field := range fields {
		flag := cmp.Or(flagOf[field], strings.ReplaceAll(field, "_", "-"))
		switch {
		case cmd.Flag(flag) != nil && !fixedByModel(cmd, cmd.Flag(flag)):
			pairs = append(pairs, fmt.Sprintf("%s is --%s", field, flag))
		case newFitCommand().Flag(flag) != nil:
			pairs = append(pairs, fmt.Sprintf("%s is --%s of 'gramian fit'", field, flag))
		}
	}
	if pairs == nil {
		return nil
	}
	return []string{"Here " + strings.Join(pairs, ", and ") + "."}
}

// adviceForError returns the lines that spell a refusal's settings and calls as the command line does.
func adviceForError(cmd *cobra.Command, e *client.Error) []string {
	lines := flagsFor(cmd, strings.Split(e.Metadata["fields"], ","))
	switch {
	case cmd.Name() == "diagnose" && strings.Contains(e.Error(), "z-score"):
		lines = append(lines, "Here that is 'gramian predict MODEL FILE... --score'.")
	case cmd.Name() == "effects" && strings.Contains(e.Error(), "name one of them"):
		lines = append(lines, "Here that is 'gramian effects MODEL NAME'.")
	case e.Metadata["needs_rows"] == "":
	case strings.Contains(e.Error(), "Diagnose"):
		lines = append(lines, "Here Diagnose is 'gramian diagnose MODEL FILE...'.")
	case strings.Contains(e.Error(), "FitStream"):
		lines = append(lines, "Here Fit is 'gramian fit'.")
	}
	return lines
}

// settingPattern matches the fields that a note may advise. Unlike an error, a note does not list them.
var settingPattern = regexp.MustCompile(`\b(as_of|cluster_by|keep_rows|marginal_effects|partition_by)\b`)

// adviceForNote is adviceForError for a note.
func adviceForNote(cmd *cobra.Command, note *pb.Note) []string {
	if note.Code == "OVERDISPERSED" {
		lines := []string{"Here those losses are --loss quasipoisson and --loss negative-binomial."}
		if strings.Contains(note.Message, "robust") { // which not every model can have
			lines = append(lines, "A robust covariance is --covariance hc1.")
		}
		return lines
	}
	fields := settingPattern.FindAllString(note.Message, -1)
	slices.Sort(fields)
	return flagsFor(cmd, slices.Compact(fields))
}
