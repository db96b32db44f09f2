package service

import (
	"example.com/gramian/server/store"
)

// recorded returns the groups of a model that have a Record.
func (r *rig) recorded(id string) (groups texts) {
	r.view(func(tx *store.Tx) {
		must(0, tx.AllRecords(must(tx.Model(id)), func(p store.Piece, _ int64) error {
			if p.Offset == 0 {
				groups = append(groups, p.Group)
			}
			return nil
		}))
	})
	return groups
}
