package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Models prints a line for each model.
func Models(w io.Writer, models iter.Seq2[*pb.Model, error]) error {
	rows := [][]string{{"MODEL", "ROWS", "GROUPS", "HOLDS", "UPDATED", "FORMULA"}}
	var gapped []string
	for m, err := range models {
		if err != nil {
			return err
		}
		formula := []rune(m.GetSpec().GetFormula())
		if len(formula) > 60 {
			formula = append(formula[:57], []rune("...")...)
		}
		rows = append(rows, []string{m.ModelId, humanize.Comma(m.Rows), humanize.Comma(m.Groups), holds(m).word, m.UpdateTime.AsTime().Format(time.RFC3339), string(formula)})
		if len(m.Gaps) > 0 {
			gapped = append(gapped, m.ModelId)
		}
	}
	var p page
	p.table("lrrll", rows)
	for _, id := range gapped {
		p.line("Model %q has gaps in its logs; 'gramian models %[1]s' lists them.", id)
	}
	return p.writeTo(w)
}

// Model prints all that is known of one model.
func Model(w io.Writer, m *pb.Model) error {
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name + ":", value})
		}
	}
	spec := m.GetSpec()
	add("Model", m.ModelId)
	add("Formula", spec.GetFormula())
	add("Columns", inputs(m))
	add("Loss", lossName(spec.GetLoss(), cmp.Or(spec.HuberK, spec.Quantile, spec.TweediePower)))
	add("Weights", weights(spec))
	add("Group by", strings.Join(spec.GetGroupBy(), ", "))
	add("Cluster by", strings.Join(spec.GetClusterBy(), ", "))
	add("Partition by", spec.GetPartitionBy())
	if t := spec.GetTime(); t.GetColumn() != "" {
		add("Time", t.Column+", in steps of "+Step(t))
	}
	add("Time zone", spec.GetTime().GetZone())
	if spec.GetRetention() > 0 {
		add("Retention", Duration(spec.GetTime(), spec.GetRetention()))
	}
	if spec.GetOnInvalid() == pb.OnInvalid_ON_INVALID_SKIP {
		add("Invalid rows", "skipped")
	}
	add("Defaults", Defaults(spec))
	whole := m.CreateTime != nil // a token that can only append is shown less
	if whole {
		add("Rows", humanize.Comma(m.Rows)+" used, "+humanize.Comma(m.SkippedRows)+" dropped")
	}
	add("Holds", holds(m).phrase)
	if whole {
		add("Stored", Count(m.Groups, "group")+", "+Count(m.Parts, "part")+", "+humanize.IBytes(uint64(m.Bytes)))
	}
	for _, source := range slices.Sorted(maps.Keys(m.Positions)) {
		add("Position", source+" at "+strconv.FormatInt(m.Positions[source], 10))
	}
	for _, gap := range m.Gaps {
		add("Gap", fmt.Sprintf("%s lacks offsets %d to %d", gap.Source, gap.First, gap.End))
	}
	add("Version", strconv.FormatInt(m.Version, 10))
	add("UID", m.Uid)
	if whole {
		add("Created", m.CreateTime.AsTime().Format(time.RFC3339))
		add("Updated", m.UpdateTime.AsTime().Format(time.RFC3339))
	}
	var p page
	p.table("l", rows)
	return p.writeTo(w)
}

// A holding says what a model has of its rows: in a listing, and in full.
type holding struct{ word, phrase string }

func holds(m *pb.Model) holding {
	switch {
	case m.GetSpec().GetKeepRows():
		return holding{"rows", "its rows, and their sums"}
	case m.Frozen:
		return holding{"frozen", "a frozen fit, which takes no more rows"}
	}
	return holding{"sums", "sums, and no rows"}
}

func inputs(m *pb.Model) string {
	var list []string
	for _, input := range m.Inputs {
		kind := "undecided"
		if input.Type != pb.InputType_INPUT_TYPE_UNSPECIFIED {
			kind = enumWord(input.Type, "INPUT_TYPE_")
		}
		list = append(list, input.Name+" ("+kind+")")
	}
	return strings.Join(list, ", ")
}

// Defaults lists a spec's default options, as in "ridge 0.5, window 30d".
func Defaults(spec *pb.ModelSpec) string {
	var list []string
	options := spec.GetOptions().ProtoReflect()
	fields := options.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !options.Has(field) {
			continue
		}
		name, value := strings.ReplaceAll(string(field.Name()), "_", "-"), options.Get(field)
		switch {
		case name == "window" || name == "half-life":
			list = append(list, name+" "+Duration(spec.GetTime(), value.Float()))
		case name == "max-staleness":
			list = append(list, name+" "+Duration(&pb.Time{EpochSeconds: true}, value.Float()))
		case name == "as-of":
			list = append(list, name+" "+Time(spec.GetTime(), value.Float()))
		case name == "covariance":
			list = append(list, name+" "+enumWord(spec.GetOptions().GetCovariance(), "COVARIANCE_"))
		case name == "formula":
			if value.String() != "" {
				list = append(list, "sub-model "+value.String())
			}
		case name == "contrasts":
			for _, contrast := range spec.GetOptions().GetContrasts() {
				list = append(list, "contrast "+cmp.Or(contrast.Name, contrast.Expression))
			}
		case name == "bounds":
			for _, bound := range bounds(spec.GetOptions()) {
				list = append(list, "bound "+bound)
			}
		case name == "tests":
			for _, test := range spec.GetOptions().GetTests() {
				list = append(list, "test "+cmp.Or(test.Name, "("+strings.Join(test.Hypotheses, ", ")+")"))
			}
		case field.Kind() == protoreflect.Int32Kind:
			list = append(list, name+" "+value.String())
		case field.Kind() == protoreflect.DoubleKind:
			list = append(list, name+" "+Exact(value.Float()))
		case field.Kind() == protoreflect.BoolKind && value.Bool():
			list = append(list, name)
		}
	}
	return strings.Join(list, ", ")
}
