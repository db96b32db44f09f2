package store

// Exec lets tests put a database into states that the store never does.
func (tx *Tx) Exec(query string) error { return tx.exec(query) }
