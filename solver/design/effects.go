package design

import (
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// Summable reports whether sums of the rows are all that a fit of the design
// needs: it has the squared loss, and its effects, clusters and groupings are the parts' labels.
func (d *Design) Summable() bool { return d.summable }

func (s Spec) summable(f *formula.Formula) bool {
	return s.Loss == nil && s.AbsorbsLabels(f) && s.ClustersLabels() && s.GroupsByLabels(f)
}

// ClustersLabels reports whether the spec's clusters, if it has any, are the partition's labels.
func (s Spec) ClustersLabels() bool {
	return len(s.ClusterBy) == 0 || slices.Equal(s.ClusterBy, []string{s.PartitionBy})
}

// AbsorbsLabels reports whether the formula's effects, if it has any, are the partition's labels.
func (s Spec) AbsorbsLabels(f *formula.Formula) bool {
	return len(f.Effects) == 0 || len(f.Effects) == 1 && slices.Equal(f.Effects[0], []string{s.PartitionBy})
}

func effectNames(f *formula.Formula) string {
	names := make([]string, len(f.Effects))
	for i, effect := range f.Effects {
		names[i] = effect.String()
	}
	return note.JoinNames(names)
}

// EffectNames lists the absorbed effects, for a message.
func (m *Model) EffectNames() string { return effectNames(m.Formula) }

// Partitioned reports whether each partition label has a sum of its own. In a
// frozen model, from which nothing can be taken, it is a column like any other.
func (d *Design) Partitioned() bool { return len(d.labelColumns) > 0 }

// SumsLabels reports whether those sums serve the fit, as its effect, its clusters and its folds.
func (d *Design) SumsLabels() bool { return d.spec.PartitionBy != "" && d.summable }

// levelColumns returns those that effects, random terms, clusters or folds may be of.
func (d *Design) levelColumns() []string {
	columns := slices.Concat(slices.Concat(d.Model.Formula.Effects...), groupingColumns(d.Model.Formula))
	if len(d.spec.ClusterBy) > 0 {
		columns = append(columns, slices.Concat(d.clusters...)...)
	}
	if d.spec.PartitionBy != "" {
		columns = append(columns, d.spec.PartitionBy)
	}
	return columns
}

// Clusters returns the columns that the cluster covariance uses.
func (s Spec) Clusters() []string {
	if len(s.ClusterBy) == 0 && s.PartitionBy != "" {
		return []string{s.PartitionBy}
	}
	return s.ClusterBy
}

// ClusterColumns returns those of each of the spec's Clusters.
func (d *Design) ClusterColumns() []formula.Effect { return d.clusters }

// clusterColumns reads a^b as the crossing of two columns, unless the data have one of that name.
func (s Spec) clusterColumns(data []string) (clusters []formula.Effect) {
	for _, name := range s.Clusters() {
		columns := strings.Split(name, "^")
		for i := range columns {
			columns[i] = strings.TrimSpace(columns[i])
		}
		isColumn := len(columns) == 1 || name == s.PartitionBy || slices.Contains(data, name)
		if isColumn || slices.Contains(columns, "") {
			columns = []string{name}
		}
		clusters = append(clusters, columns)
	}
	return clusters
}

func (s Spec) checkClusters() error {
	switch by := s.ClusterBy; {
	case len(by) > 2:
		return refusal.New(refusal.BadSpec, "%s takes one or two columns, not %d", refusal.Setting("cluster_by"), len(by))
	case slices.Contains(by, "") || len(by) == 2 && by[0] == by[1]:
		return refusal.New(refusal.BadSpec, "%s has an empty or repeated column name, %q", refusal.Setting("cluster_by"), by)
	}
	return nil
}

// checkEffects refuses a sub-model's effects of columns that the design does not read as levels.
func (d *Design) checkEffects(f *formula.Formula) error {
	if d.summable && !d.spec.AbsorbsLabels(f) {
		return refusal.New(refusal.BadOptions, "a sub-model can absorb only the %s column, not %s", refusal.Setting("partition_by"), effectNames(f))
	}
	for _, column := range slices.Concat(f.Effects...) {
		if !slices.Contains(d.levelColumns(), column) {
			return refusal.New(refusal.BadOptions, "the sub-model absorbs %s, which the model neither absorbs nor clusters by", column)
		}
	}
	return nil
}

// UnlistedColumns returns, sorted, the columns of keys that no sum and no label lists by
// itself: those of labels that join several, and the effects, groupings and clusters of kept rows.
func (d *Design) UnlistedColumns() []string {
	columns := d.LabelColumns()
	if d.spec.KeepRows {
		columns = d.levelColumns()
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	if len(d.LabelColumns()) != 1 {
		return columns
	}
	return slices.DeleteFunc(columns, func(column string) bool { return column == d.LabelColumns()[0] })
}
