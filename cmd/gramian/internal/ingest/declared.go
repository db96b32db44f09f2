package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// Declare gives a new model's spec what Parquet files say of the columns that
// it reads, once those are decided: their zone, precision and order of levels.
func (in *Input) Declare(spec *pb.ModelSpec) error {
	zones := map[string]string{} // by column
	for _, want := range in.Wants {
		d := want.Declared
		if d == nil {
			continue
		}
		zones[want.Name] = d.Zone
		if d.SinglePrecision {
			spec.SinglePrecisionColumns = append(spec.SinglePrecisionColumns, want.Name)
		}
		levels := slices.DeleteFunc(slices.Clone(d.Levels), func(level string) bool { return level == "" })
		if len(levels) > 0 && !slices.Contains(slices.Concat(spec.GroupBy, spec.ClusterBy), want.Name) {
			if spec.LevelOrders == nil {
				spec.LevelOrders = map[string]*pb.Levels{}
			}
			spec.LevelOrders[want.Name] = &pb.Levels{Values: levels, Ordered: d.Ordered}
		}
	}
	if spec.GetTime().GetZone() != "" {
		return nil
	}
	return in.adoptZone(spec, zones)
}

// adoptZone takes the zone of the time column, or else the one that the columns have beside UTC.
func (in *Input) adoptZone(spec *pb.ModelSpec, byColumn map[string]string) error {
	zones := slices.Compact(slices.Sorted(maps.Values(byColumn)))
	if own := byColumn[spec.GetTime().GetColumn()]; own != "" {
		zones = []string{own}
	}
	zones = slices.DeleteFunc(zones, func(zone string) bool { return slices.Contains([]string{"", "UTC", "Etc/UTC", "+00:00", "Z"}, zone) })
	switch {
	case len(zones) == 0:
		return nil
	case len(zones) > 1:
		return command.BadInput("the columns are in the zones %s; say with --time-zone in which one days and months start", strings.Join(zones, " and "))
	}
	spec.Time = cmp.Or(spec.Time, &pb.Time{})
	spec.Time.Zone = zones[0]
	in.Zone, _ = formula.LoadZone(zones[0]) // The server refuses an unknown one.
	return nil
}
