package main

import (
	"encoding/json"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// spec skips and counts a bad row. To refuse it would stop its partition for good.
var spec = &pb.ModelSpec{Formula: "minutes ~ km", OnInvalid: pb.OnInvalid_ON_INVALID_SKIP}

// table must give the same rows for the same records, whenever they are read.
func table(records []*kgo.Record) *pb.Table {
	var km, minutes []float64
	for _, record := range records {
		delivery := struct{ Km, Minutes float64 }{math.NaN(), math.NaN()}
		_ = json.Unmarshal(record.Value, &delivery) // what it cannot read stays missing
		km, minutes = append(km, delivery.Km), append(minutes, delivery.Minutes)
	}
	return client.Table(client.Numbers("km", km), client.Numbers("minutes", minutes))
}
