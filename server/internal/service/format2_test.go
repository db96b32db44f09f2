package service

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/sum"
)

// recordedCall is a request to the server that made testdata/v2, and what it answered.
type recordedCall struct {
	Method    string
	Request   json.RawMessage
	Responses []any
}

func (c recordedCall) model() string {
	var request struct {
		Model string `json:"model_id"`
	}
	must(0, json.Unmarshal(c.Request, &request))
	return request.Model
}

func recordedCalls(t *testing.T) (reads, writes []recordedCall) {
	var calls struct{ Reads, Writes []recordedCall }
	must(0, json.Unmarshal(readFormat(t, 2, "answers.json"), &calls))
	equal(t, []int{len(calls.Reads), len(calls.Writes)}, []int{94, 35})
	return calls.Reads, calls.Writes
}

func TestAStoreOfFormat2AnswersAsItDid(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		openFormat(t, 2, location)
		r := startOn(t, location, Config{})
		reads, writes := recordedCalls(t)
		withRecords := map[string]bool{}
		for _, call := range reads {
			var ignored map[string]bool
			if id := call.model(); len(r.records(id)) > 0 {
				// A Record is not the size of the findings that it was made of.
				withRecords[id], ignored = true, map[string]bool{"bytes": true}
				r.consistent(id)
			}
			r.replay([]recordedCall{call}, ignored)
		}
		equal(t, len(withRecords), 18)
		r.replay(writes, nil)
	})
}

func TestExportsOfFormat2AnswerAsTheirModelsDid(t *testing.T) {
	r := start(t)
	exports := tar.NewReader(bytes.NewReader(readFormat(t, 2, "exports.tar")))
	for {
		file, err := exports.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(r.upload(&pb.ImportModelRequest{ModelId: must(file, err).Name}, must(io.ReadAll(exports))))
	}
	reads, _ := recordedCalls(t)
	r.replay(reads, map[string]bool{"uid": true, "version": true, "createTime": true, "updateTime": true, "bytes": true})
}

// replay makes the calls again. Their answers may gain fields, and must keep all but the ignored ones.
func (r *rig) replay(calls []recordedCall, ignored map[string]bool) {
	for _, call := range calls {
		name := fmt.Sprintf("%s of %s: ", call.Method, call.model())
		responses, err := r.callJSON(call.Method, call.Request)
		if err != nil {
			r.t.Error(name, err)
			continue
		}
		keeps(r.t, name, responses, call.Responses, ignored)
	}
}

func (r *rig) callJSON(name string, text []byte) (responses []any, err error) {
	service := pb.File_gramian_v1_service_proto.Services().Get(0)
	method := service.Methods().ByName(protoreflect.Name(name))
	request := dynamicpb.NewMessage(method.Input())
	must(0, protojson.Unmarshal(text, request))
	stream := must(r.conn.NewStream(r.ctx, &grpc.StreamDesc{ServerStreams: true}, fmt.Sprintf("/%s/%s", service.FullName(), name)))
	must(0, stream.SendMsg(request))
	for {
		response := dynamicpb.NewMessage(method.Output())
		if err := stream.RecvMsg(response); errors.Is(err, io.EOF) {
			return responses, nil
		} else if err != nil {
			return nil, err
		}
		var decoded any
		must(0, json.Unmarshal(must(protojson.Marshal(response)), &decoded))
		responses = append(responses, decoded)
	}
}

// keeps checks that got holds all of want, both being decoded JSON. Sentences for people may change.
func keeps(t testing.TB, path string, got, want any, ignored map[string]bool) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if !ignored[name] && name != "message" {
				keeps(t, path+"."+name, fields[name], value, ignored)
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
			return
		}
		for i := range want {
			keeps(t, fmt.Sprintf("%s[%d]", path, i), items[i], want[i], ignored)
		}
	case float64:
		if number, ok := got.(float64); !ok || !(math.Abs(number-want) <= 1e-9*math.Abs(want)+1e-14) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	default:
		if got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestTheMigrationOfFindingsIsMadeOnceAndWhole(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		db := openFormat(t, 2, location)
		// The first attempt changes the tables, and then fails as it reads the sums.
		must(db.Exec(`ALTER TABLE gramian_parts RENAME COLUMN skip_count TO hidden`))
		if _, err := store.Open(t.Context(), location); err == nil {
			t.Fatal("the store opened")
		}
		must(db.Exec(`ALTER TABLE gramian_parts RENAME COLUMN hidden TO skip_count`))

		var replicas errgroup.Group
		for range 4 {
			replicas.Go(func() error {
				s, err := store.Open(t.Context(), location)
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		equal(t, replicas.Wait(), nil)
		r := startOn(t, location, Config{})
		for id, groups := range map[string]int{"hc1": 2, "hc-of-parts": 1, "two-effects": 1, "rollups": 0} {
			equal(t, len(r.records(id)), groups)
			r.consistent(id)
			r.view(func(tx *store.Tx) {
				must(0, tx.AllParts(must(tx.Model(id)), func(p store.Part, _ []int64) error {
					_, findings := sum.Format2Findings(p.Sum)
					equal(t, len(findings), 0)
					return nil
				}))
			})
		}
	})
}
