package fitting

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/sum"
)

// gathered is the sums of the partitions so far.
type gathered struct {
	definition *model.Definition
	parts      sum.Parts
	partitions map[string][]int // that have rows of each group
	last       []byte           // the last partition's definition
}

func (g *gathered) add(ctx context.Context, partition int, a answer, c *model.Catalog) error {
	if err := g.settle(a.Model, c); err != nil {
		return err
	}
	groups, grown := map[string]bool{}, 0
	for key, data := range a.Parts {
		own, err := sum.Unmarshal(g.definition.Design, data)
		if err != nil {
			return err
		}
		if own.Rows() > 0 {
			groups[key.Group] = true
		}
		if held := g.parts[key]; held != nil {
			grown -= held.Bytes()
		}
		if err := g.parts.Add(sum.Parts{key: own}); err != nil {
			return err
		}
		grown += g.parts[key].Bytes()
	}
	for group := range groups {
		g.partitions[group] = append(g.partitions[group], partition)
	}
	return sum.Meter(ctx, int64(grown))
}

// settle takes the types that a partition has decided, and moves the sums to the design that has them.
func (g *gathered) settle(definition []byte, c *model.Catalog) error {
	if slices.Equal(definition, g.last) {
		return nil
	}
	var stored gramianv1.Model
	if err := proto.Unmarshal(definition, &stored); err != nil {
		return err
	}
	theirs, err := model.Restore(&stored, &c.Limits)
	if err != nil {
		return err
	}
	joined, err := g.definition.Join(theirs)
	if err != nil {
		return err
	}
	for key, s := range g.parts {
		if s.Design() == joined.Design {
			break
		}
		data, err := s.MarshalBinary()
		if err != nil {
			return err
		}
		if g.parts[key], err = sum.Unmarshal(joined.Design, data); err != nil {
			return err
		}
	}
	g.definition, g.last = joined, definition
	return nil
}
