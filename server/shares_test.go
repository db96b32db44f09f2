package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/servertest"
	"example.com/gramian/server/store/pgtest"
)

// onBothStores runs a test on a new store of each kind, which several servers may share.
func onBothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("SQLite", func(t *testing.T) { test(t, t.TempDir()+"/models.db") })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, pgtest.Start(t).Database(t)) })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// openFeed leaves a stream idle after its first batch.
func openFeed(ctx context.Context, s *servertest.Server, id string) error {
	feed, err := s.Client.PartialFit(ctx)
	if err != nil {
		return err
	}
	_ = feed.Send(&pb.PartialFitRequest{ModelId: id, Spec: line("").GetSpec(), Table: line("").GetTable()}) // Recv has the status
	_, err = feed.Recv()
	return err
}

func expectLimit(t *testing.T, err error, reason, limit, prefix string) {
	t.Helper()
	info := rpcerr.Info(err)
	if status.Code(err) != codes.ResourceExhausted || info.GetReason() != reason || info.GetMetadata()["limit"] != limit ||
		!strings.Contains(err.Error(), limit) || !strings.Contains(err.Error(), fmt.Sprintf("%q", prefix)) {
		t.Errorf("want %s for %s of %q, got %v", reason, limit, prefix, err)
	}
}

// holdCall starts a unary call whose request never arrives, and returns how it ends.
func holdCall(t *testing.T, s *servertest.Server, token string) <-chan string {
	body, rest := io.Pipe()
	t.Cleanup(func() { _ = rest.Close() })
	outcome := make(chan string, 1)
	go func() {
		asking := &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}
		outcome <- send(t, asking, http.MethodPost, "http://"+s.HTTPAddress+methodPath+"Fit", body, "Authorization", "Bearer "+token, "Expect", "100-continue").limit
	}()
	admin := serveAdmin(t, s)
	eventually(t, "the call has its place", func() bool {
		return scrape(t, admin, token)[fmt.Sprintf(`gramian_prefix_used{limit="prefix_calls",prefix="%s-"}`, token)] == 1
	})
	return outcome
}

func TestOnePrefixAtItsLimitsLeavesAnothersCallsUnharmed(t *testing.T) {
	s := startTeams(t, server.Config{Calls: 2, Limits: limits.Limits{OpenStreams: 8}}, "a write a-", "a2 append a-", "b write b-", "a- prefix_bytes=4KiB")
	_, err := s.Client.Fit(as(t, "b"), panel("b-m"))
	must(t, err)

	idle, closeIdle := context.WithCancel(as(t, "a"))
	defer closeIdle()
	for range 4 {
		must(t, openFeed(idle, s, "a-m"))
	}
	expectLimit(t, openFeed(as(t, "a2"), s, "a-m"), "BUSY", limits.PrefixStreams, "a-")
	_, err = s.Client.Fit(as(t, "a"), longModel("a-long"))
	expectLimit(t, err, "OVER_LIMIT", limits.PrefixBytes, "a-")
	for _, p := range wireProtocols {
		if _, code := p.call(t, s, rpcCall{rpcNamed("History"), "a", &pb.HistoryRequest{ModelId: "a-m"}}); code != codes.ResourceExhausted {
			t.Errorf("one more stream over %s: %v", p.name, code)
		}
	}
	held := holdCall(t, s, "a")

	valid := validRequests("b-m", "", nil)
	for _, p := range wireProtocols {
		for _, method := range []string{"Predict", "History", "Fit"} {
			if replies, code := p.call(t, s, rpcCall{rpcNamed(method), "b", valid[method]}); code != codes.OK || len(replies) == 0 {
				t.Errorf("the other team's %s over %s: %v", method, p.name, code)
			}
		}
	}
	// A team at its share makes room among its own calls, and not among another's that are older.
	theirs := holdCall(t, s, "b")
	_, err = s.Client.ListModels(as(t, "b"), &pb.ListModelsRequest{})
	must(t, err)
	if limit := <-theirs; limit != limits.PrefixCalls || len(held) > 0 {
		t.Errorf("the call was ended for %q, and %d of the first team's", limit, len(held))
	}

	closeIdle()
	eventually(t, "the share is free again", func() bool { return openFeed(as(t, "a"), s, "a-m") == nil })
}

func TestASharesStreamsFromBothSides(t *testing.T) {
	s := startTeams(t, server.Config{Share: limits.Share{Streams: 1}}, "a write a-", "b write b-", writer+" write", "b- prefix_streams=2")
	for token, share := range map[string]int{"a": 1, "b": 2} {
		for range share {
			must(t, openFeed(as(t, token), s, token+"-m"))
		}
		expectLimit(t, openFeed(as(t, token), s, token+"-m"), "BUSY", limits.PrefixStreams, token+"-")
	}
	must(t, openFeed(as(t, writer), s, "m"))
	expectLimit(t, openFeed(as(t, writer), s, "m"), "BUSY", limits.PrefixStreams, "*")
	reloadTokens(t, s, "a write a-\na- prefix_streams=2")
	must(t, openFeed(as(t, "a"), s, "a-m"))
	expectLimit(t, openFeed(as(t, "a"), s, "a-m"), "BUSY", limits.PrefixStreams, "a-")
}

func TestASharesBytesFromBothSides(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		s := startTeams(t, server.Config{Store: store}, writer+" write")
		_, err := s.Client.Fit(as(t, writer), panel("a-1"))
		must(t, err)
		size, exported := allModels(t, s).GetModels()[0].GetBytes(), export(t, s, "a-1")
		share := func(bytes int64) {
			reloadTokens(t, s, fmt.Sprintf("%s write\na append a-\ninner write a-in-\na- prefix_bytes=%d", writer, bytes))
		}
		fit := func(id string) error { return call(as(t, writer), s, methodPath+"Fit", panel(id)) }

		share(2*size - 1)
		expectLimit(t, fit("a-2"), "OVER_LIMIT", limits.PrefixBytes, "a-")
		share(2 * size)
		must(t, fit("a-in-1")) // another team's
		must(t, fit("other"))
		must(t, fit("a-2"))

		before, valid := allModels(t, s), validRequests("a-3", "other", exported)
		for _, method := range []string{"MergeModels", "CopyModel", "ImportModel"} {
			expectLimit(t, call(as(t, writer), s, methodPath+method, valid[method]), "OVER_LIMIT", limits.PrefixBytes, "a-")
		}
		later := panel("").GetTable()
		later.Columns[2] = client.Numbers("t", []float64{5, 5, 5, 5, 5, 5})
		expectLimit(t, call(as(t, "a"), s, methodPath+"PartialFit", &pb.PartialFitRequest{ModelId: "a-1", Table: later}), "OVER_LIMIT", limits.PrefixBytes, "a-")
		if after := allModels(t, s); after.String() != before.String() {
			t.Errorf("refusals changed %v into %v", before, after)
		}

		share(size) // it can now do all but grow
		must(t, fit("a-1"))
		share(2 * size)
		must(t, call(as(t, writer), s, methodPath+"DeleteModel", &pb.DeleteModelRequest{ModelId: "a-2"}))
		must(t, fit("a-3"))

		replica := servertest.StartWith(t, s.Config)
		expectLimit(t, call(as(t, writer), replica, methodPath+"Fit", panel("a-4")), "OVER_LIMIT", limits.PrefixBytes, "a-")
	})
}

func TestWritesThatShareACommitAreHeldToTheirOwnShares(t *testing.T) {
	s := startTeams(t, server.Config{}, writer+" write")
	_, err := s.Client.Fit(as(t, writer), line("m"))
	must(t, err)
	reloadTokens(t, s, fmt.Sprintf("%s write\na write a-\nb write b-\na- prefix_bytes=%d", writer, 5*allModels(t, s).GetModels()[0].GetBytes()))
	var writers sync.WaitGroup
	for i := range 40 {
		team := string("ab"[i%2])
		writers.Go(func() { _, _ = s.Client.Fit(as(t, team), line(fmt.Sprintf("%s-%d", team, i))) })
	}
	writers.Wait()
	stored := map[byte]int{}
	for _, m := range allModels(t, s).GetModels() {
		stored[m.GetModelId()[0]]++
	}
	if stored['a'] != 5 || stored['b'] != 20 {
		t.Errorf("a has %d models and b %d", stored['a'], stored['b'])
	}
}
