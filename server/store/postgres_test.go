package store_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/gramian/server/store"
	"example.com/gramian/server/store/pgtest"
)

func TestPostgreSQLAsItIsRun(t *testing.T) {
	server := pgtest.Start(t)
	t.Run("commits wait for the disk", func(t *testing.T) { testSynchronousCommit(t, server, func(url string) string { return url }) })
	t.Run("a read-only database says so, then is writable", func(t *testing.T) { testReadOnly(t, server.Database(t)) })
	t.Run("silence ends every wait", func(t *testing.T) { testSilence(t, server) })
	t.Run("a long statement is no silence", func(t *testing.T) { testLongStatement(t, server.Database(t)) })
	t.Run("a slow probe is no silence", func(t *testing.T) { testSlowPing(t, server.Database(t)) })
	t.Run("sixteen connections, and the probe's", func(t *testing.T) { testConnections(t, server.Database(t)) })
	t.Run("a read-only database falls silent", func(t *testing.T) { testSilenceWhileReadOnly(t, server) })
	t.Run("the manual's grant is enough", func(t *testing.T) { testOrdinaryRole(t, server.Database(t)) })
	t.Run("behind PgBouncer", func(t *testing.T) {
		through := server.Pooler(t)
		t.Run("commits wait for the disk", func(t *testing.T) { testSynchronousCommit(t, server, through) })
		for name, test := range suite {
			t.Run(name, func(t *testing.T) { test(t, through(server.Database(t))) })
		}
	})
}

// setDefault changes a setting for the later sessions of a database.
func setDefault(t *testing.T, url, setting string) {
	name := regexp.MustCompile(`test\d+`).FindString(url)
	pgtest.Exec(t, url, "SET default_transaction_read_only = off", "ALTER DATABASE "+name+" SET "+setting)
}

func testSynchronousCommit(t *testing.T, server *pgtest.Server, route func(string) string) {
	for configured, want := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
		url := server.Database(t)
		setDefault(t, url, "synchronous_commit = "+configured)
		s := open(t, route(url))
		update(t, s, func(tx *store.Tx) { equal(t, must(tx.Setting(`SHOW synchronous_commit`)), want) })
		// Behind a pooler, the session may go on to serve another program.
		view(t, s, func(tx *store.Tx) { equal(t, must(tx.Setting(`SHOW synchronous_commit`)), configured) })
	}
}

func testReadOnly(t *testing.T, url string) {
	open(t, url)
	setDefault(t, url, "default_transaction_read_only = on")
	pinged, written := open(t, url), open(t, url)
	write := func() error {
		return written.Update(t.Context(), nil, func(tx *store.Tx) error { return tx.PutModel(newModel("m")) })
	}
	equal(t, errors.Is(pinged.Ping(t.Context()), store.ErrReadOnly), true)
	must(pinged.Probe(t.Context(), "m", "", 0)) // which leaves a read-only session in the pool
	equal(t, errors.Is(write(), store.ErrUnavailable), true)
	setDefault(t, url, "default_transaction_read_only = off")
	check(t, pinged.Ping(t.Context()))
	check(t, write())
	update(t, pinged, func(tx *store.Tx) { check(t, tx.PutModel(newModel("n"))) })
}

func testLongStatement(t *testing.T, url string) {
	t.Parallel()
	s, done := open(t, url+"&pool_max_conns=1"), make(chan error)
	go func() {
		done <- s.Update(t.Context(), nil, func(tx *store.Tx) error { return tx.Exec(`SELECT pg_sleep(6)`) })
	}()
	for {
		select {
		case err := <-done:
			check(t, err)
			return
		case <-time.After(100 * time.Millisecond):
			check(t, s.Ping(t.Context()))
		}
	}
}

func testSlowPing(t *testing.T, url string) {
	t.Parallel()
	s, pinged := open(t, url), make(chan error)
	update(t, s, func(tx *store.Tx) {
		check(t, tx.Exec(`LOCK gramian_migrations`))
		go func() { pinged <- s.Ping(t.Context()) }()
		check(t, tx.Exec(`SELECT pg_sleep(3)`))
	})
	check(t, <-pinged)
}

func testConnections(t *testing.T, url string) {
	s := open(t, url)
	var hold func(more int)
	hold = func(more int) {
		check(t, s.Update(t.Context(), nil, func(tx *store.Tx) error {
			if more > 1 {
				hold(more - 1)
				return nil
			}
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			_, err := s.Probe(ctx, "m", "", 0)
			equal(t, errors.Is(err, context.DeadlineExceeded), true)
			const count = `SELECT count(*)::text FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`
			equal(t, must(tx.Setting(count)), "17")
			return nil
		}))
	}
	hold(16)
}

func testSilenceWhileReadOnly(t *testing.T, server *pgtest.Server) {
	t.Parallel()
	url, relay := server.Database(t), server.Relay(t)
	open(t, url)
	setDefault(t, url, "default_transaction_read_only = on")
	s := open(t, relay.URL(url))
	equal(t, s.Ping(t.Context()), store.ErrReadOnly)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // only a hang reaches this
	defer cancel()
	err := s.View(ctx, func(tx *store.Tx) error {
		relay.Switch(server)
		equal(t, errors.Is(s.Ping(ctx), store.ErrReadOnly), false)
		_, err := tx.Model("m")
		return err
	})
	equal(t, errors.Is(err, store.ErrUnavailable), true)
	check(t, ctx.Err())
}

func testSilence(t *testing.T, server *pgtest.Server) {
	t.Parallel()
	relay := server.Relay(t)
	s := open(t, relay.URL(server.Database(t))+"&pool_max_conns=4")
	begun, silent, failures := make(chan struct{}), make(chan struct{}), make(chan error)
	inSilence := func(work func(*store.Tx) error) func(*store.Tx) error {
		return func(tx *store.Tx) error {
			begun <- struct{}{}
			<-silent
			return work(tx)
		}
	}
	read := func(tx *store.Tx) error {
		_, err := tx.Model("m")
		return err
	}
	commit := func(*store.Tx) error { return nil }
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // only a hang reaches this
	defer cancel()

	// These fill the pool, and then wait for a statement or a commit.
	for range 2 {
		go func() { failures <- s.View(ctx, inSilence(read)) }()
		go func() { failures <- s.Update(ctx, nil, inSilence(commit)) }()
	}
	for range 4 {
		<-begun
	}
	relay.Switch(server)
	close(silent)
	// These wait for a snapshot's turn, and for a connection.
	go func() { failures <- s.View(ctx, read) }()
	go func() { failures <- s.Update(ctx, nil, commit) }()

	equal(t, errors.Is(s.Ping(ctx), store.ErrUnavailable), true)
	for range 6 {
		equal(t, errors.Is(<-failures, store.ErrUnavailable), true)
	}
	check(t, ctx.Err())
	check(t, s.Ping(ctx))
	check(t, s.View(ctx, read))
}

func testOrdinaryRole(t *testing.T, url string) {
	pgtest.Exec(t, url, "CREATE ROLE models LOGIN PASSWORD '"+pgtest.Password+"'", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	ordinary := strings.Replace(url, "gramian:", "models:", 1)
	if _, err := store.Open(t.Context(), ordinary); err == nil || !strings.Contains(err.Error(), "GRANT CREATE") {
		t.Fatalf("got %v", err)
	}
	manual := must(os.ReadFile("../../docs/operations.md"))
	pgtest.Exec(t, url, string(regexp.MustCompile(`GRANT [^;]*;`).Find(manual)))
	update(t, open(t, ordinary), func(tx *store.Tx) { check(t, tx.PutModel(newModel("m"))) })
}
