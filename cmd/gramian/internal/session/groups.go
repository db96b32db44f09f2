package session

import (
	"context"
	"encoding/csv"
	"strings"

	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// AddGroupFlag adds --group.
func AddGroupFlag(flags *pflag.FlagSet, keys *[]string) {
	flags.StringArrayVar(keys, "group", nil, "only the group with this `key`: its values, separated by commas; may be repeated")
}

// Groups reads the keys of --group. It refuses one that the model lacks, which
// the server would answer as a group without rows.
func (s *Session) Groups(ctx context.Context, model *pb.Model, keys []string) ([]*pb.Group, error) {
	var groups []*pb.Group
	columns := model.GetSpec().GetGroupBy()
	for _, key := range keys {
		if len(columns) == 0 {
			return nil, command.BadInput("--group needs a model fitted with --group-by")
		}
		group := &pb.Group{Values: []string{key}}
		if len(columns) > 1 {
			group.Values, _ = csv.NewReader(strings.NewReader(key)).Read()
		}
		if len(group.Values) != len(columns) {
			return nil, command.BadInput("--group %q: give one value for each of %s, separated by commas", key, strings.Join(columns, ", "))
		}
		known, err := s.groupKeys(ctx, model, 1, group)
		if err != nil {
			return nil, err
		}
		if known == nil {
			others, _ := s.groupKeys(ctx, model, 10_000)
			return nil, command.BadInput("model %q has no group %q%s", model.ModelId, key, command.DidYouMean(key, others))
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// groupKeys returns the group of each of the first so many parts.
func (s *Session) groupKeys(ctx context.Context, model *pb.Model, parts int, among ...*pb.Group) (keys []string, err error) {
	for part, err := range s.Parts(ctx, model.ModelId, &pb.PartSelector{Groups: among}) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, strings.Join(part.Group, ","))
		if len(keys) == parts {
			break
		}
	}
	return keys, nil
}
