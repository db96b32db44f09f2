package cli

import (
	"context"
	"encoding/csv"
	"strings"

	"github.com/spf13/pflag"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func addGroupFlag(flags *pflag.FlagSet, keys *[]string) {
	flags.StringArrayVar(keys, "group", nil, "only the group with this `key`: its values, separated by commas; may be repeated")
}

// groups reads the keys of --group. It refuses one that the model lacks, which
// the server would answer as a group without rows.
func (s *session) groups(ctx context.Context, model *pb.Model, keys []string) ([]*pb.Group, error) {
	var groups []*pb.Group
	columns := model.GetSpec().GetGroupBy()
	for _, key := range keys {
		if len(columns) == 0 {
			return nil, badInput("--group needs a model fitted with --group-by")
		}
		group := &pb.Group{Values: []string{key}}
		if len(columns) > 1 {
			group.Values, _ = csv.NewReader(strings.NewReader(key)).Read()
		}
		if len(group.Values) != len(columns) {
			return nil, badInput("--group %q: give one value for each of %s, separated by commas", key, strings.Join(columns, ", "))
		}
		if known, err := s.groupKeys(ctx, model, 1, group); err != nil {
			return nil, err
		} else if known == nil {
			others, _ := s.groupKeys(ctx, model, 10_000)
			return nil, badInput("model %q has no group %q%s", model.ModelId, key, didYouMean(key, others))
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// groupKeys returns the group of each of the first so many parts.
func (s *session) groupKeys(ctx context.Context, model *pb.Model, parts int, among ...*pb.Group) (keys []string, err error) {
	for part, err := range s.Parts(ctx, model.ModelId, &pb.PartSelector{Groups: among}) {
		if err != nil {
			return nil, err
		}
		if keys = append(keys, strings.Join(part.Group, ",")); len(keys) == parts {
			break
		}
	}
	return keys, nil
}
