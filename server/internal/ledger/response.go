package ledger

import (
	"iter"

	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
)

// checkResponse refuses a write that leaves a text response with levels that it cannot be fitted on.
// It asks the rows first, since the definition may list the levels of some that have gone.
func (c *change) checkResponse(w *Write) error {
	if c.def.Design.CheckResponseLevels(c.def.ResponseLevels()) == nil {
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	var levels []string
	if w.kind == ofRows {
		levels = w.Definition.ResponseLevels() // so that a refusal seldom reads more than one block
	}
	var listed []store.Block
	err := c.tx.AllBlocks(c.model, 0, func(b store.Block) error {
		listed = append(listed, b)
		return nil
	})
	if err != nil {
		return err
	}
	err = c.readBlocks(listed, func(b store.Block) (err error) {
		rows := func([]string) iter.Seq2[design.Table, error] { return kept.Tables(c.def.Design, b.Data) }
		levels, err = c.def.Design.ResponseLevels(levels, rows)
		return err
	})
	if err != nil {
		return err
	}
	return c.redefine(c.def.WithResponseLevels(levels))
}
