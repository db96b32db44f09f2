// Kafka feeds a model from a topic of deliveries, such as {"km": 3.2, "minutes": 19.5}, and counts each once.
// Run as many as the topic has partitions, and kill them at will.
//
//	go run . -gramian 127.0.0.1:50051 -brokers 127.0.0.1:9092 -topic deliveries -model eta
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/gramian/client"
)

func main() {
	address := flag.String("gramian", "127.0.0.1:50051", "the server")
	brokers := flag.String("brokers", "127.0.0.1:9092", "Kafka's brokers, between commas")
	topic := flag.String("topic", "deliveries", "the topic to read")
	modelID := flag.String("model", "eta", "the model to feed, and the name of the consumer group")
	flag.Parse()

	gramian, err := client.Dial(*address, client.Config{Token: os.Getenv("GRAMIAN_TOKEN"), RetryFor: 5 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = consumer{gramian, *modelID, []kgo.Opt{kgo.SeedBrokers(strings.Split(*brokers, ",")...), kgo.ConsumeTopics(*topic)}}.run(ctx)
	if ctx.Err() == nil {
		log.Fatal(err)
	}
	stop()
}
