package model

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// WithLevelCaseOf returns the definition that a model has after a write with a
// spec. One that keeps look-alike keys apart says so for good.
func (d *Definition) WithLevelCaseOf(spec *gramianv1.ModelSpec) (*Definition, error) {
	const keep = gramianv1.LevelCase_LEVEL_CASE_KEEP
	if spec.GetLevelCase() != keep || d.Spec.GetLevelCase() != gramianv1.LevelCase_LEVEL_CASE_UNSPECIFIED {
		return d, nil
	}
	message := proto.CloneOf(d.Message())
	message.Spec.LevelCase = keep
	kept, err := Restore(message, d.limits)
	if err != nil {
		return nil, err
	}
	kept.UID, kept.Revision = d.UID, d.Revision
	return kept, nil
}

// CheckGroups refuses the first of some groups that respells one of a stored model's, or another of them.
func (d *Definition) CheckGroups(tx *store.Tx, m *store.Model, groups sum.SentKeys) error {
	held, err := d.GroupsLike(tx, m, slices.Collect(maps.Keys(groups)))
	if err != nil {
		return err
	}
	return groups.Check(d.Design, d.Spec.GetGroupBy(), held)
}

// CheckNamedGroups is CheckGroups for those that a request names.
func (d *Definition) CheckNamedGroups(tx *store.Tx, m *store.Model, keys []string) error {
	held, err := d.GroupsLike(tx, m, keys)
	if err != nil {
		return err
	}
	if clash, found := d.Design.FindClash(len(d.Spec.GetGroupBy()), held, keys); found {
		return d.Design.RefuseClash(d.Spec.GetGroupBy(), keys[clash.Index], clash.Other)
	}
	return nil
}

// GroupsLike returns some of a stored model's groups, and among them every spelling of these.
func (d *Definition) GroupsLike(tx *store.Tx, m *store.Model, keys []string) ([]string, error) {
	if m.Groups == 0 {
		return nil, nil
	}
	searches := make([]*search, len(keys))
	for i, key := range keys {
		searches[i] = &search{Seek: store.Seek{From: key}, key: key}
	}
	held, err := d.search(searches, func(seeks []store.Seek) ([]string, error) { return tx.SeekGroups(m, seeks) })
	return held[""], err
}

// LabelsLike is GroupsLike for the labels of some parts. It returns them by group.
func (d *Definition) LabelsLike(tx *store.Tx, m *store.Model, parts []store.PartKey) (map[string][]string, error) {
	searches := make([]*search, len(parts))
	for i, part := range parts {
		searches[i] = &search{Seek: store.Seek{Group: part.Group, From: part.Label}, key: design.GroupKey(part.Label)}
	}
	return d.search(searches, func(seeks []store.Seek) ([]string, error) { return tx.SeekLabels(m, seeks) })
}

// A search leaps through an index: first to a key itself and, if that is not there, to each of its spellings.
type search struct {
	store.Seek // the next
	key        string
	spellings  design.Spellings
}

// search runs all searches in step, so that they share their few round trips. It returns the keys met, by group.
func (d *Definition) search(searches []*search, seek func([]store.Seek) ([]string, error)) (map[string][]string, error) {
	met := map[string][]string{}
	for len(searches) > 0 && !d.Design.KeepsSpellings() {
		seeks := make([]store.Seek, len(searches))
		for i, s := range searches {
			seeks[i] = s.Seek
		}
		found, err := seek(seeks)
		if err != nil {
			return nil, err
		}
		var unfinished []*search
		for i, s := range searches {
			if found[i] != "" {
				met[s.Group] = append(met[s.Group], found[i])
			}
			if s.advance(d.Design, found[i]) {
				unfinished = append(unfinished, s)
			}
		}
		searches = unfinished
	}
	return met, nil
}

// advance takes the key that a seek found, and reports whether another is needed.
func (s *search) advance(d *design.Design, found string) (more bool) {
	switch {
	case s.spellings == nil && found != s.From:
		s.spellings = d.Spellings(s.key)
		s.From, more = s.spellings.First(), true
	case s.spellings != nil && found != "":
		s.From, more = s.spellings.From(found + "\x00")
	}
	return more
}
