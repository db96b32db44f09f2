package design

// Unbound returns the buffer's rows as a table to be bound again. They are not copied.
func (b *Buffer) Unbound() (t Table) {
	for _, s := range b.columns {
		if s.Column == nil {
			continue
		}
		column := *s.Column
		for row, missing := range s.missing {
			if missing {
				column.Missing = append(column.Missing, uint32(row))
			}
		}
		t = append(t, column)
	}
	return t
}
