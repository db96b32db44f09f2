package service

import (
	"cmp"
	"slices"
	"strings"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/infer"
)

// An itemSearch tells a misspelt item, as in estimate(x), from one that only some fits lack.
type itemSearch struct {
	setting string
	unseen  []field
	example *infer.Summary // the first fit with rows
}

func newItemSearch(setting string, fields ...field) *itemSearch {
	return &itemSearch{setting: setting, unseen: slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.whole == nil })}
}

func (s *itemSearch) lookIn(row *summaryRow) {
	if len(s.unseen) == 0 || row.Solved == nil {
		return
	}
	s.unseen = slices.DeleteFunc(s.unseen, func(f field) bool {
		_, found := f.whole.find(row.Solved, f.item)
		return found
	})
	if s.example == nil && row.Solved.Rows > 0 {
		s.example = row.Solved
	}
}

// check refuses an item that no fit has had. A level's may be in any other fit, and so is refused only once all have been seen.
func (s *itemSearch) check(seenAll bool) error {
	if s.example == nil {
		return nil
	}
	for _, f := range s.unseen {
		ofLevel := strings.Contains(f.item, "[")
		if seenAll || !ofLevel {
			return s.refuse(f)
		}
	}
	return nil
}

func (s *itemSearch) refuse(f field) error {
	var columns []string
	for item := range f.whole.items(s.example) {
		columns = append(columns, f.whole.column(item))
	}
	others := cmp.Or(strings.Join(columns, ", "), "no "+f.whole.name)
	return model.Invalid("%s has %.80q, which no fit has; one has %.400s", s.setting, f.name, others).Naming(s.setting)
}
