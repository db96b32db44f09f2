//go:build faults && linux

package faults

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store/pgtest"
)

// killOnce kills the server amid writes and, now and then, again as it recovers.
func killOnce(t *testing.T, p *process, tr *traffic, random *rand.Rand) {
	t.Helper()
	tr.flow(t)
	time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
	p.kill()
	if random.IntN(4) == 0 {
		p.launch()
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
		p.kill()
	}
	p.start()
}

// killInTurn kills the servers one after another, and then checks their answers.
func killInTurn(t *testing.T, tr *traffic, servers ...*process) {
	t.Helper()
	random := rand.New(rand.NewPCG(*seed, 0))
	// Until a kill falls between a commit and its acknowledgement, little is proved.
	n := 0
	for ; n < *kills || tr.duplicates.Load() == 0 && n < 200; n++ {
		killOnce(t, servers[n%len(servers)], tr, random)
		for _, p := range servers {
			tr.holds(t, p, tr.mark())
		}
	}
	t.Logf("%d kills", n)
	tr.verify(t, servers...)
	if tr.duplicates.Load() == 0 {
		t.Error("no committed batch was ever sent again")
	}
}

func TestKills(t *testing.T) {
	p, tr := serve(t, binary, newStore(t)), newTraffic()
	tr.start(t, p)
	killInTurn(t, tr, p)
}

// The same traffic and check must catch a server that forgets its batch ids.
func TestKillsCatchAServerWithoutDeduplication(t *testing.T) {
	const remembering = "found[b.ID] = b"
	original, err := filepath.Abs("../server/store/batches.go")
	must(t, err)
	source, err := os.ReadFile(original)
	must(t, err)
	if strings.Count(string(source), remembering) != 1 {
		t.Fatalf("%s no longer has one %q to remove", original, remembering)
	}
	dir := t.TempDir()
	mutant, overlay, program := filepath.Join(dir, "batches.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "gramian")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
	must(t, err)
	must(t, os.WriteFile(overlay, replace, 0o600))
	must(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), remembering, "_ = b", 1)), 0o600))
	must(t, build(program, "-overlay", overlay))

	t.Run("sums", func(t *testing.T) { _ = killUntilMiscounted(t, serve(t, program, newStore(t)), newTraffic()) })
	t.Run("kept rows", func(t *testing.T) {
		err := killUntilMiscounted(t, serve(t, program, newStore(t)), keptTraffic())
		mustMiscount(t, err, errInSums, errInRows, errInCoefficients)
	})
}

func killUntilMiscounted(t *testing.T, p *process, tr *traffic) error {
	t.Helper()
	random := rand.New(rand.NewPCG(*seed, 0))
	for n := 1; n <= 200; n++ {
		tr.start(t, p)
		killOnce(t, p, tr, random)
		must(t, tr.finish())
		for _, id := range tr.models {
			_, err := tr.compare(t.Context(), p, id)
			if errors.Is(err, errMiscounted) {
				t.Logf("caught at kill %d: %v", n, err)
				return err
			}
			must(t, err)
		}
	}
	t.Fatal("the check passed a server that counts resent batches twice")
	return nil
}

func (p *process) healthy() bool {
	reply, err := grpc_health_v1.NewHealthClient(p.Conn()).Check(p.t.Context(), &grpc_health_v1.HealthCheckRequest{})
	must(p.t, err)
	return reply.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING
}

func TestPostgresCrashesUnderTwoReplicas(t *testing.T) {
	postgres := pgtest.Start(t)
	database := postgres.Database(t)
	replicas := []*process{serve(t, binary, database), serve(t, binary, database)}
	tr, random := newTraffic(), rand.New(rand.NewPCG(*seed, 0))
	tr.start(t, replicas...)
	for n := range *restarts {
		tr.flow(t)
		must(t, postgres.Crash())
		eventually(t, "both replicas are unhealthy", func() bool { return !replicas[0].healthy() && !replicas[1].healthy() })
		must(t, postgres.Resume())
		eventually(t, "both replicas are healthy", func() bool { return replicas[0].healthy() && replicas[1].healthy() })
		killOnce(t, replicas[n%2], tr, random)
		for _, p := range replicas {
			tr.holds(t, p, tr.mark()) // each sees what the other acknowledged
		}
	}
	tr.flow(t)
	t.Logf("%d crashes of PostgreSQL, and as many kills of a replica", *restarts)
	tr.verify(t, replicas...)
	for _, p := range replicas {
		if p.terminate(); strings.Contains(p.log.String(), pgtest.Password) {
			t.Error("the log holds the store's password")
		}
	}
}

func TestSIGTERMAcknowledgesWhatItCommits(t *testing.T) {
	p, tr := serve(t, binary, newStore(t), "--stop-timeout", "50s"), newTraffic()
	tr.start(t, p)
	for range 3 {
		tr.flow(t)
		watch, err := grpc_health_v1.NewHealthClient(p.Conn()).Watch(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		must(t, err)
		_, err = watch.Recv()
		must(t, err)
		idle, err := pb.NewRegressionServiceClient(p.Conn()).PartialFit(t.Context())
		must(t, err)
		p.terminate()
		if strings.Contains(p.log.String(), "--stop-timeout") {
			t.Fatal("open streams held the server until its timeout")
		}
		if _, err := idle.Recv(); err == nil {
			t.Error("the idle stream goes on")
		}
		p.start()
	}
	tr.verify(t, p)
	if n := tr.duplicates.Load(); n > 0 {
		t.Errorf("%d batches were committed and not acknowledged", n)
	}
}

func TestSIGTERMDoesNotWaitForASilentPeer(t *testing.T) {
	p := serve(t, binary, newStore(t), "--stop-timeout", "200ms")
	conn, err := net.Dial("tcp", p.address)
	must(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1)) // the server's settings, which it never answers
	must(t, err)
	if p.terminate(); !strings.Contains(p.log.String(), "stopped at --stop-timeout") {
		t.Error("the server did not stop at its timeout")
	}
}
