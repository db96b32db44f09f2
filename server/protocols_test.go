package server_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

// An rpcCall is one request to a method, under a token or none.
type rpcCall struct {
	method  protoreflect.MethodDescriptor
	token   string
	request proto.Message
}

func rpcNamed(name string) protoreflect.MethodDescriptor {
	return pb.File_gramian_v1_service_proto.Services().Get(0).Methods().ByName(protoreflect.Name(name))
}

func (c rpcCall) newReply(t *testing.T) proto.Message {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(c.method.Output().FullName())
	must(t, err)
	return kind.New().Interface()
}

// A wireProtocol makes calls as its specification says, without the server's libraries for HTTP.
type wireProtocol struct {
	name string
	// clientStreams says that it carries the methods which take many requests.
	clientStreams bool
	call          func(*testing.T, *servertest.Server, rpcCall) ([]proto.Message, codes.Code)
}

func (p wireProtocol) carries(m protoreflect.MethodDescriptor) bool {
	return p.clientStreams || !m.IsStreamingClient()
}

var wireProtocols = []wireProtocol{
	{"gRPC", true, overGRPC},
	{"Connect JSON", false, jsonEncoding.overConnect},
	{"Connect binary", false, binaryEncoding.overConnect},
	{"gRPC-Web", false, binaryEncoding.overGRPCWeb},
}

func overGRPC(t *testing.T, s *servertest.Server, c rpcCall) (replies []proto.Message, _ codes.Code) {
	ctx := t.Context()
	if c.token != "" {
		ctx = as(t, c.token)
	}
	stream, err := s.Conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, methodPath+string(c.method.Name()))
	must(t, err)
	_ = stream.SendMsg(c.request) // RecvMsg has the status
	_ = stream.CloseSend()
	for {
		reply := c.newReply(t)
		if err := stream.RecvMsg(reply); errors.Is(err, io.EOF) {
			return replies, codes.OK
		} else if err != nil {
			return replies, status.Code(err)
		}
		replies = append(replies, reply)
	}
}

type wireEncoding struct {
	name      string
	marshal   func(proto.Message) ([]byte, error)
	unmarshal func([]byte, proto.Message) error
}

var (
	jsonEncoding   = wireEncoding{"json", protojson.Marshal, protojson.Unmarshal}
	binaryEncoding = wireEncoding{"proto", proto.Marshal, proto.Unmarshal}
)

func (e wireEncoding) post(t *testing.T, s *servertest.Server, c rpcCall, contentType string, framed bool) answer {
	body, err := e.marshal(c.request)
	must(t, err)
	if framed {
		body = slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body)
	}
	headers := []string{"Content-Type", contentType + e.name}
	if c.token != "" {
		headers = append(headers, "Authorization", "Bearer "+c.token)
	}
	return send(t, http.DefaultClient, http.MethodPost, "http://"+s.HTTPAddress+methodPath+string(c.method.Name()), bytes.NewReader(body), headers...)
}

func (e wireEncoding) decode(t *testing.T, c rpcCall, data string) proto.Message {
	reply := c.newReply(t)
	must(t, e.unmarshal([]byte(data), reply))
	return reply
}

// unframe returns a body's messages, and the frame that ends it.
func (e wireEncoding) unframe(t *testing.T, c rpcCall, a answer) (replies []proto.Message, end string) {
	if a.status != http.StatusOK {
		t.Fatalf("%+v", a)
	}
	for body := a.body; body != ""; {
		size := 5 + binary.BigEndian.Uint32([]byte(body[1:5]))
		if body[0] != 0 {
			return replies, body[5:size]
		}
		replies, body = append(replies, e.decode(t, c, body[5:size])), body[size:]
	}
	return replies, ""
}

func (e wireEncoding) overConnect(t *testing.T, s *servertest.Server, c rpcCall) ([]proto.Message, codes.Code) {
	if !c.method.IsStreamingServer() {
		a := e.post(t, s, c, "application/", false)
		if a.status != http.StatusOK {
			return nil, codeNamed(t, a.code)
		}
		return []proto.Message{e.decode(t, c, a.body)}, codes.OK
	}
	replies, end := e.unframe(t, c, e.post(t, s, c, "application/connect+", true))
	var outcome struct{ Error *struct{ Code string } }
	must(t, json.Unmarshal([]byte(end), &outcome))
	if outcome.Error == nil {
		return replies, codes.OK
	}
	return replies, codeNamed(t, outcome.Error.Code)
}

func codeNamed(t *testing.T, name string) (code codes.Code) {
	must(t, code.UnmarshalJSON([]byte(strconv.Quote(strings.ToUpper(name)))))
	return code
}

func (e wireEncoding) overGRPCWeb(t *testing.T, s *servertest.Server, c rpcCall) ([]proto.Message, codes.Code) {
	a := e.post(t, s, c, "application/grpc-web+", true)
	replies, trailers := e.unframe(t, c, a)
	number := a.header.Get("Grpc-Status")
	if match := regexp.MustCompile(`(?i)grpc-status: ?(\d+)`).FindStringSubmatch(trailers); match != nil {
		number = match[1]
	}
	code, err := strconv.Atoi(number)
	must(t, err)
	return replies, codes.Code(code)
}
