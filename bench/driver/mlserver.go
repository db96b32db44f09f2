package main

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Field numbers of the Open Inference Protocol, of which one call does not merit stubs.
const (
	modelName, tensors              = 1, 5       // of ModelInferRequest and ModelInferResponse
	name, datatype, shape, contents = 1, 2, 3, 5 // of a tensor
	fp64Contents                    = 7
)

func mlserverRate(ctx context.Context, table *pb.Table) result {
	var values []byte
	for _, c := range table.Columns[1:] {
		values = protowire.AppendFixed64(values, math.Float64bits(c.Numbers[0]))
	}
	input := slices.Concat(
		field(name, []byte("x")), field(datatype, []byte("FP64")),
		field(shape, protowire.AppendVarint([]byte{1}, uint64(*columns))), field(contents, field(fp64Contents, values)),
	)
	conn, request := dialBare(), &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(slices.Concat(field(modelName, []byte("model")), field(tensors, input)))
	return predictions(func() float64 {
		var response emptypb.Empty
		check(conn.Invoke(ctx, "/inference.GRPCInferenceService/ModelInfer", request, &response))
		output := find(response.ProtoReflect().GetUnknown(), tensors)
		return math.Float64frombits(binary.LittleEndian.Uint64(find(find(output, contents), fp64Contents)))
	})
}

func field(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func find(message []byte, wanted protowire.Number) []byte {
	for {
		number, _, n := protowire.ConsumeField(message)
		check(protowire.ParseError(n))
		if number == wanted {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			return value
		}
		message = message[n:]
	}
}
