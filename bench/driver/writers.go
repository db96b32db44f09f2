package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log"
	"strings"

	_ "modernc.org/sqlite" // the store's driver

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// writers gives each caller a connection of its own, on which it waits until its row is durable.
func writers(ctx context.Context, table *pb.Table) result {
	prefix, one := rand.Text(), row(table, 0)
	var all []*client.Writer
	write := func(caller int) {
		check(all[caller].Write(one))
		check(all[caller].Flush())
	}
	for caller := range *callers {
		all = append(all, dial().PartialFit(ctx, client.WriterConfig{ModelID: fmt.Sprint(prefix, "-", caller%*models), Spec: spec()}))
		write(caller)
	}
	perSecond, written := rate(write)
	for _, w := range all {
		check(w.Close())
	}
	var stored int64
	for model, err := range dial().Models(ctx, prefix) {
		stored += must(model, err).Rows
	}
	if written += int64(*callers); stored != written {
		log.Panicf("%d rows were acknowledged, and %d stored", written, stored)
	}
	return result{Figures: map[string]float64{"rate": perSecond}}
}

// commits inserts one row in each transaction, as durably as the store does.
func commits(_ context.Context, table *pb.Table) result {
	db := must(sql.Open("sqlite", *store+"?_journal_mode=WAL&_synchronous=FULL"))
	defer db.Close()
	var names []string
	var values []any
	for _, c := range table.Columns {
		names, values = append(names, c.Name), append(values, c.Numbers[0])
	}
	must(db.Exec("CREATE TABLE IF NOT EXISTS samples (" + strings.Join(names, ", ") + ")"))
	insert := must(db.Prepare("INSERT INTO samples VALUES (?" + strings.Repeat(", ?", *columns) + ")"))
	defer insert.Close()
	perSecond, _ := rate(func(int) { must(insert.Exec(values...)) })
	return result{Figures: map[string]float64{"rate": perSecond}}
}
