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
	held, err := d.groupsLike(tx, m, slices.Collect(maps.Keys(groups)))
	if err != nil {
		return err
	}
	return groups.Check(d.Design, d.Spec.GetGroupBy(), held)
}

// FindGroups returns, for those of some groups that a stored model spells otherwise, how it does.
func (d *Definition) FindGroups(tx *store.Tx, m *store.Model, keys []string) (map[string]design.Likeness, error) {
	list, err := d.groupsLike(tx, m, keys)
	if err != nil {
		return nil, err
	}
	held, found := setOf(list), map[string]design.Likeness{}
	like := d.Design.FindLikeness(len(d.Spec.GetGroupBy()), func() []string { return list }, func(key string) bool { return held[key] })
	for _, key := range keys {
		if held[key] {
			continue
		}
		if other := like(key); other.Key != "" {
			found[key] = other
		}
	}
	return found, nil
}

// KeysPerSearch is about how many stored keys can be listed in the time of one search.
const KeysPerSearch = 16

// groupsLike returns some of a stored model's groups, and among them every spelling of these.
func (d *Definition) groupsLike(tx *store.Tx, m *store.Model, keys []string) ([]string, error) {
	if m.Groups == 0 || len(keys) == 0 || d.Design.KeepsSpellings() {
		return nil, nil
	}
	if m.Groups <= int64(KeysPerSearch*len(keys)) {
		var all []string
		err := tx.GroupStamps(m, func(key string, _ int64) { all = append(all, key) })
		return slices.DeleteFunc(all, func(key string) bool { return key == "" }), err
	}
	searches := make([]*search, len(keys))
	for i, key := range keys {
		searches[i] = &search{Seek: store.Seek{From: key}, key: key}
	}
	held, err := d.search(searches, func(seeks []store.Seek) ([]string, error) { return tx.SeekGroups(m, seeks) })
	return held[""], err
}

// LabelsLike is groupsLike for the labels of some parts. It returns them by group.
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
	for len(searches) > 0 {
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

// A selectorWatch finds a group or a label that a selector misses because the model spells it otherwise.
// A nil one finds none.
type selectorWatch struct {
	*Selection
	columns []columnWatch // of the labels, if it names any
}

type columnWatch struct {
	named, met map[string]bool
	like       design.LikenessFinder // of the named values
	others     map[string]string     // by the named value
}

// newWatch returns one for a scan that sees all of the selection.
func (s *Selection) newWatch(from store.PartKey) *selectorWatch {
	if from != store.FirstKey || s.All() {
		return nil
	}
	w := &selectorWatch{Selection: s}
	if s.labels == nil {
		return w
	}
	for _, named := range s.labels.values {
		list := func() []string { return slices.Collect(maps.Keys(named)) }
		like := s.def.Design.FindLikeness(1, list, func(value string) bool { return named[value] })
		w.columns = append(w.columns, columnWatch{named, map[string]bool{}, like, map[string]string{}})
	}
	return w
}

func (w *selectorWatch) see(parts []store.Part) {
	if w == nil || w.labels == nil {
		return
	}
	for _, p := range parts {
		for i, value := range w.def.Design.SplitLabel(p.Label) {
			if c := w.columns[i]; c.named[value] {
				c.met[value] = true
			} else if named := c.like(value).Key; named != "" {
				c.others[named] = value
			}
		}
	}
}

func (w *selectorWatch) check(tx *store.Tx, m *store.Model) error {
	if w == nil {
		return nil
	}
	for _, c := range w.columns {
		for _, value := range slices.Sorted(maps.Keys(c.others)) {
			if !c.met[value] {
				return Invalid("the selector has the label %.80q, which the model spells %.80q", value, c.others[value])
			}
		}
	}
	return w.def.CheckNamedGroups(tx, m, w.Groups)
}

// CheckNamedGroups refuses a request for a group that a stored model spells otherwise.
func (d *Definition) CheckNamedGroups(tx *store.Tx, m *store.Model, keys []string) error {
	others, err := d.FindGroups(tx, m, keys)
	for _, key := range keys {
		if other, found := others[key]; found {
			return Invalid("the request names the group %.80q, which the model spells %.80q", design.GroupValues(key), design.GroupValues(other.Key))
		}
	}
	return err
}
