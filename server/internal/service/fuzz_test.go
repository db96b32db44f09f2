package service

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

func fuzzRig(t *testing.T) *rig {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Columns: 64}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	r.add("m", richSpec, sample(11, 60))
	r.add("n", line, sample(12, 20))
	return r
}

// sound fails on any error but a refusal with a reason.
func sound(t *testing.T, err error, what ...any) {
	t.Helper()
	switch status.Code(err) {
	case codes.OK:
	case codes.Internal, codes.Unknown, codes.DataLoss, codes.Unavailable, codes.Unimplemented:
		t.Fatalf("%v: %v", what, err)
	default:
		if rpcerr.Info(err) == nil {
			t.Fatalf("%v: no reason in %v", what, err)
		}
	}
}

// FuzzRequests calls every RPC in the descriptor with messages that are random
// but plausible, so that they get past the first checks. Its input is a seed, and
// bytes to lay over the first message.
func FuzzRequests(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(seed, []byte{})
	}
	methods := pb.File_gramian_v1_service_proto.Services().Get(0).Methods()
	f.Fuzz(func(t *testing.T, seed uint64, overlay []byte) {
		r, g := fuzzRig(t), generator{rand.New(rand.NewPCG(seed, 0))}
		for i := range 20 * methods.Len() {
			method := methods.Get(g.IntN(methods.Len()))
			requests := []proto.Message{g.message(method.Input())}
			if overlaid := proto.Clone(requests[0]); i%4 == 0 && (proto.UnmarshalOptions{Merge: true}).Unmarshal(overlay, overlaid) == nil {
				requests[0] = overlaid
			}
			for method.IsStreamingClient() && g.IntN(2) == 0 {
				requests = append(requests, g.message(method.Input()))
			}
			sound(t, r.call(method, requests), method.Name(), requests)
		}
		for _, m := range must(r.ListModels(r.ctx, &pb.ListModelsRequest{})).Models {
			r.consistent(m.ModelId)
			must(r.upload(&pb.ImportModelRequest{ModelId: "copy", IfExists: replace}, must(r.export(m.ModelId))))
			must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "copy"})) // an empty model replaces none that has rows
		}
	})
}

func (r *rig) call(method protoreflect.MethodDescriptor, requests []proto.Message) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	name := "/" + string(method.Parent().FullName()) + "/" + string(method.Name())
	stream := must(r.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, name))
	for _, request := range requests {
		_ = stream.SendMsg(request)
	}
	_ = stream.CloseSend()
	for {
		if err := stream.RecvMsg(dynamicpb.NewMessage(method.Output())); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

type generator struct{ *rand.Rand }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) message(descriptor protoreflect.MessageDescriptor) proto.Message {
	if descriptor.Name() == "Table" && g.IntN(10) > 0 {
		t := sample(g.Uint64(), oneOf(g, 0, 1, 2, 30))
		if c := oneOf(g, t.Columns...); len(c.Numbers) > 0 && g.IntN(3) == 0 {
			c.Numbers[0] = g.number()
		} else if g.IntN(8) == 0 {
			proto.Merge(c, g.message(c.ProtoReflect().Descriptor()))
		}
		return t
	}
	m := dynamicpb.NewMessage(descriptor)
	for i := range descriptor.Fields().Len() {
		field, rarity := descriptor.Fields().Get(i), 5
		switch field.Name() {
		case "model_id", "table", "column", "step", "source", "end", "selector", "source_id", "source_ids", "values", "fits", "summary":
			rarity = 1
		case "spec", "options", "if_exists":
			rarity = 2
		case "formula":
			rarity = map[protoreflect.Name]int{"ModelSpec": 1, "Summary": 1, "Options": 8}[descriptor.Name()]
		case "uid", "page_token":
			rarity = 20
		}
		switch {
		case g.IntN(rarity) > 0 || g.IntN(50) == 0:
		case field.IsMap():
			m.Mutable(field).Map().Set(protoreflect.ValueOfString(oneOf(g, "x", "c[c1]", "?")).MapKey(), g.value(field.MapValue()))
		case field.IsList():
			for range 1 + g.IntN(2) {
				m.Mutable(field).List().Append(g.value(field))
			}
		default:
			m.Set(field, g.value(field))
		}
	}
	return m
}

func (g generator) number() float64 {
	return oneOf(g, 0, 1, 1, 1, 2, 2, 0.5, 0.5, -1, 1e-300, 1e18, 1e150, -1e308, math.Inf(1), math.NaN())
}

func (g generator) value(field protoreflect.FieldDescriptor) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return protoreflect.ValueOfMessage(g.message(field.Message()).ProtoReflect())
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(g.IntN(field.Enum().Values().Len() + 1)))
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(g.text(field.Name()))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(g.number())
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(oneOf[int64](g, 0, 1, 5, -1, math.MaxInt64, math.MinInt64))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(oneOf[int32](g, 1, 2, -1, math.MaxInt32))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(oneOf[uint32](g, 0, 1, math.MaxUint32))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(true)
	}
	return protoreflect.ValueOf([]byte("\x89GRAMIAN\r\n\x1a\n\x01\x00\x00\x00"))
}

func (g generator) text(field protoreflect.Name) string {
	switch field {
	case "model_id", "source_id", "source_ids":
		return oneOf(g, "m", "m", "n", "n", "o", "p")
	case "formula":
		return oneOf(g, "y ~ x", "y ~ x", "y ~ 1", "y ~ 0", "y ~ .", "y ~ x * c", "y ~ x | l", "log(y) ~ poly(x, 3) + factor(t)",
			"y ~ bs(x, df=5)", "y ~ kmers(c, 1):fourier(t, 7, 1)", "y ~ (x + c + g + l + t)^5", "y ~ (")
	case "weights", "column":
		return oneOf(g, "t", "t", "x", "c")
	}
	return oneOf(g, "g", "l", "l", "t", "x", "l0", "g\x000", "")
}

// FuzzImport seals what it is given under sound checksums, then reads what was accepted.
func FuzzImport(f *testing.F) {
	reader := must(export.NewReader(bytes.NewReader(readFixture(f, "models.gramian")), 1<<20))
	for range 3 {
		p := must(reader.NextPart())
		f.Add(must(proto.Marshal(reader.Model)), p.Group, p.Step, p.Label, p.Sum[:len(p.Sum)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, header []byte, group string, step int64, label string, sum []byte) {
		described := &pb.Model{}
		if proto.Unmarshal(header, described) != nil {
			return
		}
		sum = binary.LittleEndian.AppendUint32(bytes.Clone(sum), crc32.Checksum(sum, crc32.MakeTable(crc32.Castagnoli)))
		file, r := forge(described, export.Part{PartKey: store.PartKey{Group: group, Step: step, Label: label}, Sum: sum}), fuzzRig(t)
		for _, id := range (texts{"a", "b"}) {
			sound(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "new", IfExists: add, BatchId: id}, file)))
		}
		sound(t, errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "new"})))
		sound(t, errOf(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: "new"})))
		sound(t, errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "new", Table: sample(1, 9)})))
	})
}

func FuzzPageToken(f *testing.F) {
	f.Add(pageToken{List: "List", UID: "u", Key: []byte("a\x00\xff"), Step: math.MinInt64, Label: []byte("l")}.String())
	f.Add("e30")
	f.Fuzz(func(t *testing.T, text string) {
		token, err := parsePageToken(text, "List")
		if err != nil {
			equal(t, model.Refusal(err).Reason, model.BadPageToken)
		} else if text != "" {
			again := must(parsePageToken(token.String(), "List"))
			equal(t, again.String(), token.String())
			equal(t, reflect.DeepEqual([]any{again.Step, string(again.Key)}, []any{token.Step, string(token.Key)}), true)
		}
	})
}
