package cli

import (
	"bytes"
	"errors"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// FuzzReadMessages cuts a message short, or follows it with any bytes.
func FuzzReadMessages(f *testing.F) {
	spec := &pb.ModelSpec{Formula: "y ~ x"}
	packed, err := anypb.New(spec)
	if err != nil {
		f.Fatal(err)
	}
	var whole bytes.Buffer
	if _, err := protodelim.MarshalTo(&whole, packed); err != nil {
		f.Fatal(err)
	}
	f.Add(uint(1), []byte{})
	f.Add(uint(9), []byte("\x02ab"))
	f.Add(uint(20), whole.Bytes())
	f.Fuzz(func(t *testing.T, cut uint, rest []byte) {
		short := whole.Bytes()[:1+cut%uint(whole.Len()-1)]
		if err := readInto(bytes.NewReader(short)); !errors.As(err, new(command.InputError)) {
			t.Errorf("%d bytes of %d gave %v", len(short), whole.Len(), err)
		}
		count := 0
		for message, err := range readMessages(bytes.NewReader(append(bytes.Clone(whole.Bytes()), rest...))) {
			count++
			if count == 1 && !proto.Equal(message, spec) || err != nil && !errors.As(err, new(command.InputError)) {
				t.Errorf("message %d is %v, with the error %v", count, message, err)
			}
		}
	})
}
