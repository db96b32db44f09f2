package design

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/refusal"
)

// Spec says what to sum. Only Formula is required.
type Spec struct {
	// Formula is the model in R's notation, such as "y ~ x + log(z) * species".
	Formula string
	// Weights names the column of row weights. They are precisions, as in R's
	// lm, unless FrequencyWeights makes each the number of rows it stands for.
	Weights          string
	FrequencyWeights bool
	// GroupBy names the columns that pick a row's group. Each group is fitted alone.
	GroupBy []string
	// PartitionBy names the column that labels clusters, folds or an absorbed effect, so that sums can serve them.
	PartitionBy string
	// ClusterBy names one or two columns, or crossings such as a^b, to cluster the errors on. Any but
	// PartitionBy needs all the rows in one call, as does any other absorbed effect.
	ClusterBy []string
	// Time cuts each group into steps, for windows and decay.
	Time Time
	// Loss is what the fit minimises; nil is the squared error. Any other needs
	// all the rows in one call.
	Loss Loss
	// KeepRows says that the rows are stored beside their sums, and that each fit goes over them.
	// The formula may then wait for them: see [Design.Unresolved].
	KeepRows bool
	// SkipInvalid skips and counts rows with an invalid value, where the
	// default refuses their whole table.
	SkipInvalid bool
	// ColumnTypes declares types, where the first values should not decide them.
	ColumnTypes map[string]InputType
	// LevelCase converts the letters of every level, group and label.
	LevelCase LevelCase
	// LevelOrders lists, by column, the levels that come first where the formula does not say.
	LevelOrders map[string][]string
	// Ordered marks those of the LevelOrders that < and > follow.
	Ordered map[string]bool
	// SinglePrecision names the columns whose numbers have been rounded to 32-bit floats.
	SinglePrecision []string
	// Bases adds the caller's own functions to those that formulas know.
	Bases  basis.Registry
	Limits Limits
}

// Limits bound the cost of hostile or mistaken input. Zero means the default.
type Limits struct {
	FormulaBytes int   // the formula's length; default as in package formula
	Columns      int   // the coefficients of one group, and its instruments; default 2,048
	Levels       int   // levels of one category; default Columns
	Parts        int   // parts that one call may produce; default 1,000,000
	Bytes        int64 // and their size; default 4 GiB
}

func (l Limits) orDefaults() Limits {
	l.Columns = cmp.Or(l.Columns, 2048)
	l.Levels = cmp.Or(l.Levels, l.Columns)
	l.Parts = cmp.Or(l.Parts, 1_000_000)
	l.Bytes = cmp.Or(l.Bytes, 4<<30)
	return l
}

func (s Spec) validate() error {
	switch {
	case s.FrequencyWeights && s.Weights == "":
		return refusal.New(refusal.BadSpec, "frequency weights need a weights column")
	case s.LevelCase < OneSpelling || s.LevelCase > UpperCase:
		return refusal.New(refusal.BadSpec, "level case %d is unknown", s.LevelCase)
	}
	for name, t := range s.ColumnTypes {
		if t < Undecided || t > Datetime {
			return refusal.New(refusal.BadSpec, "the type %d of column %q is unknown", t, name).At(name, -1)
		}
	}
	seen := map[string]bool{}
	for _, name := range s.GroupBy {
		if name == "" || seen[name] {
			return refusal.New(refusal.BadSpec, "%s has an empty or repeated column name, %q", refusal.Setting("group_by"), name)
		}
		seen[name] = true
	}
	return cmp.Or(s.checkClusters(), s.Time.validate())
}

// dotColumns returns the columns that "." may stand for.
func (s Spec) dotColumns(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	reserved := map[string]bool{"": true, s.Weights: true, s.PartitionBy: true, s.Time.Column: true}
	for _, name := range slices.Concat(s.GroupBy, slices.Concat(s.clusterColumns(names)...)) {
		reserved[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return reserved[name] })
}

// settings are what must be equal for two resolved specs to sum alike.
type settings []struct {
	name  any // text, a Setting or a Phrase
	verb  string
	value any
}

func (s Spec) settings() settings {
	return settings{
		{"formula", "%q", s.Formula},
		{"loss", "%s", lossName(s.Loss)},
		{"weights", "%q", s.Weights},
		{refusal.Say("frequency %s", refusal.Setting("weight_kind")), "%t", s.FrequencyWeights},
		{refusal.Setting("group_by"), "%s", fmt.Sprintf("%+q", s.GroupBy)},
		{refusal.Setting("partition_by"), "%q", s.PartitionBy},
		{refusal.Setting("cluster_by"), "%s", fmt.Sprintf("%+q", s.ClusterBy)},
		{"time column", "%q", s.Time.Column},
		{"time step", "%v", s.Time.Step},
		{"time in months", "%t", s.Time.InMonths},
		{"time zone", "%q", cmp.Or(s.Time.Zone, "UTC")},
		{refusal.Say("skipping %s", refusal.Setting("on_invalid")), "%t", s.SkipInvalid},
		{refusal.Setting("level_case"), "%s", s.LevelCase.String()},
	}
}

// difference names the first setting that differs.
func (s settings) difference(other settings) error {
	for i, ours := range s {
		if theirs := other[i]; ours.value != theirs.value {
			return refusal.New(refusal.SpecDiffers, "the specs differ in %s: the model has %s, not %s",
				ours.name, fmt.Sprintf(ours.verb, ours.value), fmt.Sprintf(ours.verb, theirs.value))
		}
	}
	return nil
}
