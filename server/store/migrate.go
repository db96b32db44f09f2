package store

import (
	"context"
	"embed"
	"fmt"
)

// Migrations run in the order of their names. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is no model's id.
const migrationLock = "\x00migrations"

// migrate brings the tables up to date in one transaction, under a lock, so
// that any number of processes may start at once.
func migrate(ctx context.Context, db backend) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	const latest = `SELECT coalesce(max(version), 0) FROM gramian_migrations`
	var applied int
	scan := func(r row) error { return r.Scan(&applied) }
	// A store that is up to date opens without waiting for its writers. In a new one this query fails.
	if db.point(ctx, latest, nil, scan) == nil && applied == len(files) {
		return nil
	}
	return db.update(ctx, []string{migrationLock}, func(open session) error {
		tx := &Tx{open}
		if err := open.script(`CREATE TABLE IF NOT EXISTS gramian_migrations (version BIGINT PRIMARY KEY)`); err != nil {
			return err
		}
		if err := tx.query(latest, scan); err != nil {
			return err
		}
		if applied > len(files) {
			return fmt.Errorf("%w (its tables are at version %d, and this program knows %d)", ErrTooNew, applied, len(files))
		}
		holdsFindings := applied == 2
		for ; applied < len(files); applied++ {
			script, err := migrations.ReadFile("migrations/" + files[applied].Name())
			if err != nil {
				return err
			}
			if err := open.script(db.dialect().Replace(string(script))); err != nil {
				return err
			}
			if err := tx.exec(`INSERT INTO gramian_migrations VALUES ($1)`, applied+1); err != nil {
				return err
			}
		}
		if holdsFindings {
			return moveAllFindings(tx)
		}
		return nil
	})
}
