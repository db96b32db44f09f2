//go:build faults && linux

package faults

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

func fileBytes(t *testing.T, path string) int64 {
	info, err := os.Stat(path)
	must(t, err)
	return info.Size()
}

// readable reports whether a store's file or its log holds some text.
func readable(location, text string) bool {
	return exec.Command("grep", "-q", "-F", text, location, location+"-wal").Run() == nil
}

// keyed has a row for each of some keys in the column k, all at one time.
func keyed(prefix string, keys int, time float64) *pb.Table {
	names := make([]string, keys)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i*7919%keys)
	}
	rows := wide(1, keys)
	rows.Columns = append(rows.Columns, client.Strings("k", names), client.Numbers("t", slices.Repeat([]float64{time}, keys)))
	return rows
}

func TestEveryKindOfDeletionErases(t *testing.T) {
	const keys = 5000
	location := newStore(t)
	_, rpc := serveWatched(t, location)
	spec := &pb.ModelSpec{Formula: "y ~ x1", PartitionBy: "k", Time: &pb.Time{Column: "t", Step: 1}, Retention: new(2.0)}
	write := func(id string, mode pb.IfExists, rows *pb.Table) error {
		_, err := rpc.Fit(t.Context(), &pb.FitRequest{ModelId: id, Spec: spec, IfExists: mode, Table: rows, OmitSummaries: true})
		return err
	}
	const add, replace = pb.IfExists_IF_EXISTS_ADD, pb.IfExists_IF_EXISTS_REPLACE
	deletions := map[string]func(id string) error{
		"deleted": func(id string) error {
			_, err := rpc.DeleteModel(t.Context(), &pb.DeleteModelRequest{ModelId: id})
			return err
		},
		"selected": func(id string) error {
			labels := keyed(id+"-key", keys, 0).GetColumns()[2].GetStrings()
			_, err := rpc.DeleteParts(t.Context(), &pb.DeletePartsRequest{ModelId: id, Selector: &pb.PartSelector{Labels: labels}})
			return err
		},
		"replaced": func(id string) error { return write(id, replace, keyed("kept", 3, 0)) },
		"expired": func(id string) (err error) {
			for step := 1.0; step < 5 && err == nil; step++ {
				err = write(id, add, keyed("kept", 3, step))
			}
			return err
		},
	}
	for id := range deletions {
		must(t, write(id, add, keyed(id+"-key", keys, 0)))
		must(t, write(id, add, keyed("kept", 3, 0)))
	}
	full := fileBytes(t, location) + fileBytes(t, location+"-wal")
	for id, remove := range deletions {
		if !readable(location, id+"-key") {
			t.Fatalf("the keys to be %s were never readable, so the test proves nothing", id)
		}
		must(t, remove(id))
		eventually(t, "the "+id+" keys are erased", func() bool { return !readable(location, id+"-key") })
	}
	eventually(t, "the manual's query says that all is erased", func() bool {
		out, _ := exec.Command("sqlite3", location, "PRAGMA user_version").Output()
		return bytes.Equal(out, []byte("0\n"))
	})
	if left := fileBytes(t, location) + fileBytes(t, location+"-wal"); left > full/10 || !readable(location, "kept") {
		t.Errorf("the store went from %d bytes to %d, or lost the keys to keep", full, left)
	}
}

func TestAnOlderStoreOpensWithoutRoomToRewriteIt(t *testing.T) {
	dir := smallDisk(t)
	location, ballast := filepath.Join(dir, "models.db"), filepath.Join(dir, "ballast")
	p := serve(t, binary, location)
	for id, keys := range map[string]int{"kept": 10_000, "gone": 10} {
		_, err := p.Fit(t.Context(), &pb.FitRequest{
			ModelId: id, Spec: &pb.ModelSpec{Formula: "y ~ x1", PartitionBy: "k"}, Table: keyed(id+"-key", keys, 0), OmitSummaries: true,
		})
		must(t, err)
	}
	p.terminate()
	must(t, exec.Command("sqlite3", location, "PRAGMA auto_vacuum = NONE", "VACUUM").Run())
	size := fileBytes(t, location)
	must(t, os.WriteFile(ballast, make([]byte, 32<<20-size-size/2), 0o600))

	p.start()
	eventually(t, "the server is healthy", p.healthy)
	must(t, p.DeleteModel(t.Context(), &pb.DeleteModelRequest{ModelId: "gone"}))
	p.terminate()
	if !strings.Contains(p.log.String(), "until it is rewritten") {
		t.Error("the deletion logged no warning")
	}

	must(t, os.Truncate(ballast, 32<<20-2*size-size/4))
	p.start()
	out, err := exec.Command("sqlite3", location, "PRAGMA auto_vacuum").Output()
	must(t, err)
	if string(out) != "1\n" || readable(location, "gone-key") || !readable(location, "kept-key") {
		t.Error("the store was not rewritten once there was room")
	}
}

func TestCrowdsOfReadersLeaveTheLogShort(t *testing.T) {
	location := newStore(t)
	_, rpc := serveWatched(t, location)
	_, err := rpc.Fit(t.Context(), &pb.FitRequest{
		ModelId: "read", Spec: &pb.ModelSpec{Formula: "y ~ x1", PartitionBy: "k"}, Table: keyed("key", 3000, 0), OmitSummaries: true,
	})
	must(t, err)
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 4 {
		readers.Go(func() {
			for reading.Err() == nil {
				if _, err := rpc.ListParts(t.Context(), &pb.ListPartsRequest{ModelId: "read", PageSize: 3000}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	var longest int64
	rows := wide(250, 2) // each write puts half a MiB in the log
	for range 240 {
		must(t, feedOnce(t.Context(), rpc, &pb.PartialFitRequest{ModelId: "written", Spec: &pb.ModelSpec{Formula: "y ~ ."}, Table: rows}))
		longest = max(longest, fileBytes(t, location+"-wal"))
	}
	t.Logf("the log reached %d MiB", longest>>20)
	if longest > 48<<20 {
		t.Error("the log grew with the writes")
	}
}
