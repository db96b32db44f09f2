package guard

import (
	"bytes"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/rpcerr"
)

func (c *call) acceptJSON(data []byte, m proto.Message) error {
	cost := jsonCost(data)
	if cost > c.decodedBytes {
		return c.tooLargeDecoded(cost)
	}
	return c.accept(data, m, cost, decodeJSON)
}

// What decoding takes at most, beside its text, for each mark of JSON's syntax.
const (
	objectBytes = 512 // a message, or a map with room for its first entries
	arrayBytes  = 256 // a list and its first value
	valueBytes  = 128 // each further value or entry
)

// jsonCost bounds the memory that decoding takes. It counts marks inside strings too.
func jsonCost(data []byte) int64 {
	count := func(mark byte) int64 { return int64(bytes.Count(data, []byte{mark})) }
	return int64(len(data)) + objectBytes*count('{') + arrayBytes*count('[') + valueBytes*count(',')
}

// A body of so few bytes has no list worth lifting out.
const fewJSONBytes = 512

func decodeJSON(data []byte, m proto.Message) error {
	if len(data) == 0 {
		return rpcerr.Invalid("the request has no body: send a JSON object, such as {}")
	}
	// Windows PowerShell and Notepad start a file with a byte-order mark.
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(data) > fewJSONBytes && decodeTableJSON(data, m) == nil {
		return nil
	}
	if err := unmarshalJSON(data, m); err != nil {
		cause := strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
		return rpcerr.Invalid("the body is not a %s in JSON: %s", m.ProtoReflect().Descriptor().Name(), cause)
	}
	return nil
}

func unmarshalJSON(data []byte, m proto.Message) error {
	return protojson.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(data, m)
}
