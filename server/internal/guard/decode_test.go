package guard

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func holding(number protowire.Number, content ...[]byte) []byte {
	return nested(slices.Concat(content...), number)
}

// The library is the oracle. A long id takes each input past the size from
// which the numbers are copied whole.
func FuzzDecode(f *testing.F) {
	fields := (&pb.FitRequest{}).ProtoReflect().Descriptor().Fields()
	table := func(columns ...[]byte) []byte { return holding(fields.ByName("table").Number(), columns...) }
	doubles, _ := binary.Append(nil, binary.LittleEndian, []float64{1, math.NaN(), math.Inf(-1)})
	run := holding(2, doubles)
	lone := protowire.AppendFixed64(protowire.AppendTag(nil, 2, protowire.Fixed64Type), 7)
	usual, _ := proto.Marshal(&pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~ ."}, Table: &pb.Table{Columns: []*pb.Column{
		{Name: "g", Strings: []string{"a"}, Codes: []uint32{0, 0}}, {}, {Name: "y", Numbers: []float64{1, 2}, Missing: []uint32{1}},
	}}})
	for _, seed := range [][]byte{
		nil, usual, slices.Concat(usual, usual), usual[:len(usual)-1],
		table(holding(1, run, run), holding(1, lone, run), holding(1, lone), holding(1, holding(2)), holding(1, run, holding(15, lone))),
		table(holding(1, []byte{run[0] | 0x80, 0}, run[1:])),
		table(holding(1, holding(2, []byte{1, 2, 3}))),
		table([]byte{1 << 3, 5}, holding(1, run), holding(9, run)),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Concat(holding(fields.ByName("batch_id").Number(), make([]byte, smallBytes)), data)
		var got, want pb.FitRequest
		wantErr := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, &want)
		if err := decode(slices.Clone(data), &got); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Fatalf("decoded %v (%v), want %v (%v)", got.Table, err, want.Table, wantErr)
		}
	})
}
