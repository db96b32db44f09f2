package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A consumer leaves its offsets to the model, which commits them with the rows.
// Those that it commits to Kafka serve only to show its lag.
type consumer struct {
	gramian *client.Client
	modelID string
	kafka   []kgo.Opt // the brokers and the topics
}

var errReplaced = errors.New("the model has been replaced")

// run starts again from the model's positions whenever they have moved without it:
// back by a rollback, or on by a consumer that did not know it had lost its partition.
func (c consumer) run(ctx context.Context) error {
	for {
		err := c.follow(ctx)
		replaced := errors.Is(err, errReplaced) || client.Reason(err) == client.ReasonModelReplaced
		if !replaced && client.Reason(err) != client.ReasonPositionOverlaps {
			return err
		}
		log.Printf("reading on from the model's positions: %v", err)
	}
}

// follow feeds the model for as long as it has the same uid.
func (c consumer) follow(ctx context.Context) error {
	uid, err := c.open(ctx)
	if err != nil {
		return err
	}
	kafka, err := kgo.NewClient(append([]kgo.Opt{
		kgo.ConsumerGroup(c.modelID),
		kgo.AdjustFetchOffsetsFn(c.seek),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.BlockRebalanceOnPoll(), // so that the next owner seeks past this one's last batch
	}, c.kafka...)...)
	if err != nil {
		return err
	}
	defer kafka.CloseAllowingRebalance()
	for {
		batches := poll(ctx, kafka)
		for _, records := range batches {
			if err := c.add(ctx, uid, records); err != nil {
				return err
			}
		}
		kafka.AllowRebalance()
		if len(batches) > 0 {
			continue
		}
		// On a quiet topic, no write would tell of a rollback.
		if current, err := c.open(ctx); err != nil {
			return err
		} else if current != uid {
			return errReplaced
		}
	}
}

// open returns the model's uid, and creates the model if it is missing.
func (c consumer) open(ctx context.Context) (uid string, err error) {
	model, err := c.gramian.Model(ctx, c.modelID)
	if client.Reason(err) != client.ReasonModelNotFound {
		return model.GetUid(), err
	}
	created, err := c.gramian.Fit(ctx, &pb.FitRequest{ModelId: c.modelID, Spec: spec, Table: table(nil), IfExists: pb.IfExists_IF_EXISTS_ADD})
	return created.GetUid(), err
}

// seek starts each newly assigned partition at the model's position, which is 0 if it has none.
func (c consumer) seek(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	model, err := c.gramian.Model(ctx, c.modelID)
	if err != nil {
		return nil, err
	}
	for topic, partitions := range assigned {
		for partition := range partitions {
			partitions[partition] = kgo.NewOffset().At(model.GetPositions()[source(topic, partition)])
		}
	}
	return assigned, nil
}

// add sends one partition's records. With the uid, they are refused if the model has been replaced since the seek.
func (c consumer) add(ctx context.Context, uid string, records []*kgo.Record) error {
	first, last := records[0], records[len(records)-1]
	_, err := c.gramian.Fit(ctx, &pb.FitRequest{
		ModelId: c.modelID, Uid: uid, IfExists: pb.IfExists_IF_EXISTS_ADD, OmitSummaries: true, Table: table(records),
		Position: &pb.Position{Source: source(first.Topic, first.Partition), First: first.Offset, End: last.Offset + 1},
	})
	return err
}

func source(topic string, partition int32) string { return fmt.Sprintf("%s/%d", topic, partition) }

// poll waits up to a second for records, and returns them by partition.
func poll(ctx context.Context, kafka *kgo.Client) (batches [][]*kgo.Record) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	kafka.PollRecords(ctx, 50_000).EachPartition(func(p kgo.FetchTopicPartition) {
		if p.Err != nil && !errors.Is(p.Err, ctx.Err()) {
			log.Printf("%s: %v", source(p.Topic, p.Partition), p.Err) // franz-go tries again
		}
		if len(p.Records) > 0 {
			batches = append(batches, p.Records)
		}
	})
	return batches
}
