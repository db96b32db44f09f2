package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !cmd.Hidden && !strings.Contains(cmd.Example, "gramian "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
		for line := range strings.Lines(cmd.Example) {
			var last *cobra.Command
			words := strings.Fields(line)
			for i, word := range words {
				if word == "gramian" {
					last, _, _ = cmd.Root().Find(words[i+1 : i+2])
				} else if name, ok := strings.CutPrefix(word, "--"); ok && last.Flag(name) == nil {
					t.Errorf("%s has no flag %s", last.Name(), word)
				}
			}
		}
	}
}

func TestEveryFieldOfASpecAndItsOptionsHasAFlag(t *testing.T) {
	otherwise := map[string]string{"ModelSpec.formula": "", "ModelSpec.options": "", "ModelSpec.on_invalid": "skip-invalid",
		"ModelSpec.cluster_by": "cluster", "Time.column": "time", "Time.months": "step", "Time.zone": "time-zone", "Options.formula": "sub-model", "Options.contrasts": "contrast", "Options.tests": "test",
		"ModelSpec.column_types": "", "ModelSpec.level_orders": "", "ModelSpec.single_precision_columns": "", "Options.bounds": "bound",
		"Options.partial_effects": "plot"}
	fit := newFitCommand()
	for _, m := range []proto.Message{&pb.ModelSpec{}, &pb.Time{}, &pb.Options{}} {
		fields := m.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			name, ok := otherwise[strings.TrimPrefix(string(fields.Get(i).FullName()), "gramian.v1.")]
			if !ok {
				name = strings.ReplaceAll(strings.TrimSuffix(string(fields.Get(i).Name()), "_text"), "_", "-")
			}
			if name != "" && fit.Flag(name) == nil {
				t.Errorf("there is no --%s", name)
			}
		}
	}
}
