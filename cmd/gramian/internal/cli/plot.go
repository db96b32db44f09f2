package cli

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/plot"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// plotFlag is --plot. Its file is nil when no picture is wanted.
type plotFlag struct{ file *plot.File }

// addTo refuses a bad path as the flag is parsed, before any work.
func (p *plotFlag) addTo(cmd *cobra.Command, what string) {
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.Func("plot", "draw "+what+" in this .png or .svg `file`", func(path string) (err error) {
			p.file, err = plot.NewFile(path)
			return err
		})
	})
	_ = cmd.MarkFlagFilename("plot", "png", "svg")
}

func (p *plotFlag) wanted() bool { return p.file != nil }

// rowNamer calls a row "line 7", and names its file only if there are several.
func rowNamer(places tabular.Places, files int) func(row int) string {
	return func(row int) string {
		place := places.Of(row)
		name := place.String()
		name = name[strings.LastIndex(name, ", ")+2:]
		if files > 1 {
			return filepath.Base(place.File) + ", " + name
		}
		return name
	}
}

// tap shows visit each item that passes.
func tap[T any](items iter.Seq2[T, error], visit func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if err == nil {
				visit(item)
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

// variable describes an axis that shows a column of a model.
func variable(spec *pb.ModelSpec, name string) plot.Variable {
	return plot.Variable{Name: name, Dates: slices.Contains(spec.DatetimeColumns, name) || name == spec.Time.GetColumn() && report.InSeconds(spec.Time)}
}

// intervalKind names the intervals that a summary has under its options, as in "95% HC3 confidence".
func intervalKind(s *pb.Summary, o *pb.Options) string {
	kind := "confidence"
	switch c := s.GetCovariance(); {
	case o.GetRidge() > 0 || o.GetRidgeGcv() || len(s.GetSmooths()) > 0:
		kind = "Bayesian"
	case c == pb.Covariance_COVARIANCE_CLUSTER:
		kind = "cluster-robust confidence"
	case c != pb.Covariance_COVARIANCE_UNSPECIFIED && c != pb.Covariance_COVARIANCE_CLASSICAL:
		kind = report.Covariance(s) + " confidence"
	}
	return fmt.Sprintf("%.10g%% %s", 100*cmp.Or(o.GetConfidenceLevel(), 0.95), kind)
}

// describeWindow says which rows each fit of a history uses.
func describeWindow(t *pb.Time, o *pb.Options) string {
	how := "from all the rows up to each step"
	if o.GetWindow() > 0 {
		how = "from a window of " + report.Duration(t, o.GetWindow())
	}
	if o.GetHalfLife() > 0 {
		how += ", with a half-life of " + report.Duration(t, o.GetHalfLife())
	}
	return how
}
