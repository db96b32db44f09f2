package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

const topic, modelID, partitions = "deliveries", "eta", 4

// TestMain makes this program a consumer too, so that the test has a process to kill.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "consume" {
		os.Exit(m.Run())
	}
	gramian, err := client.Dial(os.Args[2], client.Config{Token: "token-of-the-consumers"})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	err = consumer{gramian, modelID, []kgo.Opt{
		kgo.SeedBrokers(os.Args[3]), kgo.ConsumeTopics(topic),
		kgo.SessionTimeout(time.Second), kgo.HeartbeatInterval(50 * time.Millisecond), kgo.FetchMaxWait(50 * time.Millisecond),
	}}.run(ctx)
	if ctx.Err() == nil {
		log.Fatal(err)
	}
}

type rig struct {
	*testing.T
	server   *servertest.Server
	gramian  *client.Client
	broker   *kfake.Cluster
	producer *kgo.Client
	random   *rand.Rand
	records  []*kgo.Record
	ends     map[string]int64
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, random: rand.New(rand.NewPCG(1, 2)), ends: map[string]int64{}}
	tokens := filepath.Join(t.TempDir(), "tokens")
	r.must(os.WriteFile(tokens, []byte("token-of-the-consumers append\ntoken-of-the-operator write\n"), 0o600))
	r.server = servertest.StartWith(t, server.Config{Access: server.Access{TokensFile: tokens}})
	var err error
	r.gramian, err = client.Dial(r.server.Address, client.Config{Token: "token-of-the-operator"})
	r.must(err)
	t.Cleanup(func() { _ = r.gramian.Close() })
	r.broker, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic), kfake.GroupMinSessionTimeout(time.Second))
	r.must(err)
	t.Cleanup(r.broker.Close)
	r.producer, err = kgo.NewClient(kgo.SeedBrokers(r.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.must(err)
	t.Cleanup(r.producer.Close)
	return r
}

// startConsumer returns the ways to end it.
func (r *rig) startConsumer() (kill, stop func()) {
	process := exec.CommandContext(r.Context(), os.Args[0], "consume", r.server.Address, r.broker.ListenAddrs()[0])
	process.Stderr = r.Output()
	stdin, err := process.StdinPipe()
	r.must(err)
	r.must(process.Start())
	r.Cleanup(func() { _ = process.Wait() })
	kill = func() {
		r.must(process.Process.Kill())
		_ = process.Wait()
	}
	stop = func() {
		r.must(stdin.Close())
		r.must(process.Wait())
	}
	return kill, stop
}

// draw makes the next records of a partition.
func (r *rig) draw(partition int32, count int) (records []*kgo.Record) {
	for range count {
		km := 10 * r.random.Float64()
		value := fmt.Appendf(nil, `{"km": %v, "minutes": %v}`, km, 12+2*km+r.random.NormFloat64())
		if r.random.IntN(50) == 0 {
			value = value[:10]
		}
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Offset: r.ends[source(topic, partition)], Value: value})
		r.ends[source(topic, partition)]++
	}
	r.records = append(r.records, records...)
	return records
}

func (r *rig) produce(records []*kgo.Record) {
	r.must(r.producer.ProduceSync(r.Context(), records...).FirstErr())
}

func (r *rig) produceToAll() {
	for partition := range int32(partitions) {
		r.produce(r.draw(partition, 1+r.random.IntN(40)))
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

// produceUntilShared keeps the topic busy until so many consumers each have some of it.
func (r *rig) produceUntilShared(consumers int) {
	r.Helper()
	r.await(fmt.Sprint(consumers, " consumers"), func() bool {
		r.produceToAll()
		group := r.broker.GroupInfo(modelID)
		return group != nil && len(group.Members) == consumers &&
			!slices.ContainsFunc(group.Members, func(m kfake.GroupMember) bool { return len(m.Assignment[topic]) != partitions/consumers })
	})
}

// check waits for the model to reach the topic's end, and compares it with one fit of every record.
func (r *rig) check(after string) {
	r.Helper()
	r.await("the topic's end, after "+after, func() bool {
		model, _ := r.gramian.Model(r.Context(), modelID)
		return maps.Equal(model.GetPositions(), r.ends)
	})
	page, err := r.gramian.Summarize(r.Context(), &pb.SummarizeRequest{ModelId: modelID})
	r.must(err)
	fit, err := r.gramian.Fit(r.Context(), &pb.FitRequest{Spec: spec, Table: table(r.records)})
	r.must(err)
	got, want := page.Summaries[0], fit.Summaries[0]
	sameSlope := math.Abs(got.Coefficients[1].GetEstimate()-want.Coefficients[1].GetEstimate()) < 1e-12
	if !sameSlope || got.Rows != want.Rows || got.Rows+got.SkippedRows != int64(len(r.records)) {
		r.Fatalf("after %s the model is\n%v\nand one fit of the %d records is\n%v", after, got, len(r.records), want)
	}
}

func (r *rig) copy(to, from string) {
	_, err := r.gramian.Copy(r.Context(), &pb.CopyModelRequest{ModelId: to, SourceId: from, IfExists: pb.IfExists_IF_EXISTS_REPLACE})
	r.must(err)
}

func TestEachRecordCountsOnce(t *testing.T) {
	r := newRig(t)
	kill, _ := r.startConsumer()
	r.produceUntilShared(1)
	r.check("the start")
	r.copy("snapshot", modelID)

	r.produceToAll()
	kill()
	_, stop := r.startConsumer()
	r.produceUntilShared(1)
	r.check("a kill")

	r.startConsumer()
	r.produceUntilShared(2)
	r.check("a rebalance")

	r.copy(modelID, "snapshot")
	r.produceUntilShared(2)
	r.check("a rollback of a busy topic")

	stop()
	r.produceUntilShared(1)
	r.check("a consumer has left")

	r.copy(modelID, "snapshot")
	r.check("a rollback of a quiet topic")

	// A former owner's last batch lands late, and is the start of the present one's next.
	late := r.draw(0, 10)
	model, err := r.gramian.Model(t.Context(), modelID)
	r.must(err)
	r.must(consumer{gramian: r.gramian, modelID: modelID}.add(t.Context(), model.Uid, late[:4]))
	r.produce(late)
	r.check("a late batch")
}
