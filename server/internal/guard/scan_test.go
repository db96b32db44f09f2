package guard

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/structpb"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func nested(content []byte, numbers ...protowire.Number) []byte {
	for _, n := range slices.Backward(numbers) {
		content = protowire.AppendBytes(protowire.AppendTag(nil, n, protowire.BytesType), content)
	}
	return content
}

// inColumn wraps the fields of a Column in a FitRequest.
func inColumn(fields []byte) []byte { return nested(fields, 3, 1) }

func marshal(t testing.TB, m proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fit(columns ...*pb.Column) *pb.FitRequest {
	return &pb.FitRequest{Table: &pb.Table{Columns: columns}}
}

func fitRows(t testing.TB, count int, values map[string]any) *pb.FitRequest {
	row, err := structpb.NewStruct(values)
	if err != nil {
		t.Fatal(err)
	}
	return &pb.FitRequest{Table: &pb.Table{Rows: slices.Repeat([]*structpb.Struct{row}, count)}}
}

func requestTypes() (types []protoreflect.MessageType) {
	methods := pb.File_gramian_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		t, _ := protoregistry.GlobalTypes.FindMessageByName(methods.Get(i).Input().FullName())
		types = append(types, t)
	}
	return types
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestHonestMessagesPassAndTheirCostCoversWhatTheyHold(t *testing.T) {
	const n = 200_000
	double := protowire.AppendFixed64(protowire.AppendTag(nil, 2, protowire.Fixed64Type), math.Float64bits(1.5))
	for name, data := range map[string][]byte{
		"packed numbers":    marshal(t, fit(&pb.Column{Numbers: make([]float64, n)})),
		"small integers":    marshal(t, fit(&pb.Column{Integers: make([]int64, n)})),
		"negative integers": marshal(t, fit(&pb.Column{Integers: slices.Repeat([]int64{-1}, n)})),
		"codes":             marshal(t, fit(&pb.Column{Strings: []string{"a"}, Codes: make([]uint32, n)})),
		"short strings":     marshal(t, fit(&pb.Column{Strings: slices.Repeat([]string{"é"}, 2_000_000)})),
		"missing strings":   marshal(t, fit(&pb.Column{Strings: make([]string, n)})),
		"sequences":         marshal(t, fit(&pb.Column{Strings: slices.Repeat([]string{strings.Repeat("ACGT", 65)}, 10_000)})),
		"a wide row":        marshal(t, fit(slices.Repeat([]*pb.Column{{Name: "x1", Integers: []int64{1}}}, 50_000)...)),
		"narrow rows":       marshal(t, fitRows(t, 20_000, map[string]any{"x": true})),
		"wide rows": marshal(t, fitRows(t, 5_000, map[string]any{
			"a": 1, "b": nil, "c": "text", "d": []any{1, 2}, "e": map[string]any{"f": 1}, "g": 1, "h": 1, "i": 1, "j": 1,
		})),
		"unpacked numbers":  inColumn(bytes.Repeat(double, n)),
		"unpacked integers": inColumn(bytes.Repeat([]byte{3 << 3, 1}, n)),
		"a few packed runs": inColumn(bytes.Repeat(nested(make([]byte, n), 2), 4)),
	} {
		t.Run(name, func(t *testing.T) {
			m := &pb.FitRequest{}
			cost, err := (&Guard{decodedBytes: 192 << 20}).inspect(data, m)
			if err != nil {
				t.Fatal(err)
			}
			before := liveBytes()
			if err := proto.Unmarshal(data, m); err != nil {
				t.Fatal(err)
			}
			held := liveBytes() - before
			if cost < held-32<<10 || cost > 3*held {
				t.Errorf("the scan says %d bytes, and the message holds %d", cost, held)
			}
			runtime.KeepAlive(m)
			runtime.KeepAlive(data)
		})
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		code codes.Code
		says string
	}{
		"one run for each number": {inColumn(bytes.Repeat(nested(make([]byte, 8), 2), 10_000)), codes.InvalidArgument, "in one piece"},
		"runs between numbers":    {inColumn(bytes.Repeat([]byte{3 << 3, 1, 3<<3 | 2, 1, 1}, 10_000)), codes.InvalidArgument, "in one piece"},
		"empty columns":           {nested(bytes.Repeat(nested(nil, 1), 50_000), 3), codes.InvalidArgument, "too costly"},
		"empty map entries":       {nested(bytes.Repeat(nested(nil, 2), 400_000), 2, 8, 4), codes.ResourceExhausted, "memory_bytes"},
		"more than fits":          {inColumn(nested(make([]byte, 2<<20), 3)), codes.ResourceExhausted, "memory_bytes"},
		"Latin-1": {
			slices.Concat(inColumn(nil), inColumn(slices.Concat(nested([]byte("a"), 4), nested([]byte("caf\xe9"), 4)))),
			codes.InvalidArgument, ".strings[1] is not valid UTF-8",
		},
		"objects within objects": {nested(nil, slices.Concat([]protowire.Number{3, 2}, slices.Repeat([]protowire.Number{1, 2, 5}, 40))...), codes.InvalidArgument, "nested too deeply"},
		"cut short":              {inColumn([]byte{1<<3 | 2, 9, 'x'}), codes.InvalidArgument, "table.columns[0] is not valid protobuf"},
		"JSON":                   {[]byte(`{"model_id": "m"}`), codes.InvalidArgument, "the message is not valid protobuf"},
	} {
		_, err := (&Guard{decodedBytes: 8 << 20}).inspect(c.data, &pb.FitRequest{})
		if status.Code(err) != c.code || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v: %v", name, status.Code(err), err)
		}
	}
}

func TestGrowthFromBothSides(t *testing.T) {
	g := &Guard{decodedBytes: 1 << 30}
	flood := nested(bytes.Repeat(nested(nil, 1), 50_000), 3)
	scan := scanner{limit: g.decodedBytes}
	scan.message(flood, shapeOf((&pb.FitRequest{}).ProtoReflect().Descriptor()))
	// An unknown field adds to the size, and next to nothing to the cost.
	fairSize := int(scan.cost-1<<20) / 64
	for size, want := range map[int]codes.Code{fairSize * 102 / 100: codes.OK, fairSize * 98 / 100: codes.InvalidArgument} {
		padded := slices.Concat(flood, nested(make([]byte, size-len(flood)), 99))
		if _, err := g.inspect(padded, &pb.FitRequest{}); status.Code(err) != want {
			t.Errorf("%d bytes that decode to %d: %v", size, scan.cost, err)
		}
	}
}

// The scan counts a list's values within one occurrence of its message. A
// message that is not in a list may occur again and again, and is merged.
func TestNoPackedListCanBeSplitAcrossMergedMessages(t *testing.T) {
	var walk func(s *shape, path string, merged bool)
	walk = func(s *shape, path string, merged bool) {
		for _, f := range s.fields {
			if merged && f.packs() {
				t.Errorf("%s.%s could be decoded in quadratic time", path, f.name)
			}
			if f.message != nil && strings.Count(path, ".") < 10 { // a row's values can nest without end
				walk(f.message, path+"."+f.name, !f.list && (merged || !f.once))
			}
		}
	}
	for _, request := range requestTypes() {
		walk(shapeOf(request.Descriptor()), string(request.Descriptor().Name()), false)
	}
}

func TestAMessageWithListsOfNumbersMayNotComeInPieces(t *testing.T) {
	fit := marshal(t, &pb.ComparedFit{Summary: &pb.Summary{Eigenvalues: []float64{1}}})
	guard := &Guard{decodedBytes: 1 << 20}
	if _, err := guard.inspect(nested(fit, 1), &pb.CompareRequest{}); err != nil {
		t.Error(err)
	}
	_, err := guard.inspect(nested(slices.Concat(fit, fit), 1), &pb.CompareRequest{})
	if err == nil || !strings.Contains(err.Error(), "fits[0].summary comes more than once") {
		t.Errorf("got %v", err)
	}
}

// FuzzScan holds the scan to the real decoder: it refuses as malformed only
// what the decoder does, and its cost bounds what decoding allocates.
func FuzzScan(f *testing.F) {
	request := fit(&pb.Column{Name: "x", Numbers: []float64{1, 2}, Missing: []uint32{1}}, &pb.Column{Name: "g", Strings: []string{"a"}, Codes: []uint32{0, 0}})
	request.Spec = &pb.ModelSpec{Formula: "y ~ x", Options: &pb.Options{Ridge: new(1.0), Contrasts: []*pb.Contrast{{Weights: map[string]float64{"x": 1}}}}}
	f.Add(uint8(0), marshal(f, request))
	f.Add(uint8(0), marshal(f, fitRows(f, 50, map[string]any{"x": 1, "y": []any{"a", map[string]any{"z": nil}}})))
	f.Add(uint8(0), inColumn(bytes.Repeat(nested([]byte{1, 2}, 3), 400)))
	f.Add(uint8(2), nested(bytes.Repeat(nested(nil, 1), 400), 4))
	f.Add(uint8(4), marshal(f, &pb.SummarizeRequest{Groups: []*pb.Group{{Values: []string{"a", "b"}}}}))
	f.Add(uint8(6), marshal(f, &pb.DescribeFormulaRequest{Quantiles: []*pb.Quantiles{{Values: []float64{1}}}}))
	types := requestTypes()
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		message := types[int(kind)%len(types)]
		scan := scanner{limit: math.MaxInt64}
		bad := scan.message(data, shapeOf(message.Descriptor()))
		var err error
		allocated := int64(math.MaxInt64)
		for range 3 { // the least of them leaves out first-use tables and other goroutines
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message.New().Interface())
			runtime.ReadMemStats(&after)
			if allocated = min(allocated, int64(after.TotalAlloc-before.TotalAlloc)); allocated <= 4*scan.cost+2048 {
				break
			}
		}
		switch {
		case bad != nil && err == nil && !errors.Is(bad.err, errTooDeep) && !errors.Is(bad.err, errInPieces):
			t.Fatalf("the scan refused a valid message: %s %v", bad.path, bad.err)
		case bad == nil && err != nil && strings.Contains(err.Error(), "UTF-8"):
			t.Fatalf("the scan missed: %v", err)
		case bad == nil && allocated > 4*scan.cost+2048: // append's garbage adds up to 5 times a list
			t.Fatalf("the scan says %d bytes, and decoding allocated %d", scan.cost, allocated)
		case bad != nil && errors.Is(bad.err, errCostly):
			t.Fatal("the cost overflowed")
		}
	})
}

// BenchmarkScan compares the scan with the decoding that it guards.
func BenchmarkScan(b *testing.B) {
	for name, column := range map[string]*pb.Column{
		"numbers": {Name: "x", Numbers: make([]float64, 8192)},
		"codes":   {Name: "x", Strings: []string{"a"}, Codes: make([]uint32, 65536)},
		"strings": {Name: "x", Strings: slices.Repeat([]string{"Gentoo"}, 8192)},
	} {
		data := marshal(b, fit(slices.Repeat([]*pb.Column{column}, 16)...))
		b.Run(name+"/scan", func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for s := (&Guard{decodedBytes: 1 << 30}); b.Loop(); {
				if _, err := s.inspect(data, &pb.FitRequest{}); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/decode", func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if err := proto.Unmarshal(data, &pb.FitRequest{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
