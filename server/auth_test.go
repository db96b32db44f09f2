package server_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

const (
	writer     = "s3cret-writer"
	reader     = "s3cret-reader"
	predictor  = "s3cret-page"
	teamWriter = "s3cret-team"
)

func tokensFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(path, []byte(writer+" write\n"+reader+" read\n"+teamWriter+" write team-\n"+predictor+" predict team-\n"), 0o600))
	return path
}

func startWithTokens(t *testing.T) *servertest.Server {
	return servertest.StartWith(t, server.Config{Access: server.Access{TokensFile: tokensFile(t)}})
}

func as(t *testing.T, token string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
}

// call makes a call of any shape, and returns how it ended.
func call(ctx context.Context, s *servertest.Server, method string, requests ...proto.Message) error {
	stream, err := s.Conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	for _, request := range requests {
		_ = stream.SendMsg(request) // RecvMsg has the status
	}
	_ = stream.CloseSend()
	for err == nil {
		err = stream.RecvMsg(&emptypb.Empty{})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func naming(d protoreflect.MessageDescriptor, id string) *dynamicpb.Message {
	m := dynamicpb.NewMessage(d)
	for _, name := range []protoreflect.Name{"model_id", "source_id", "prefix"} {
		if field := d.Fields().ByName(name); field != nil {
			m.Set(field, protoreflect.ValueOfString(id))
		}
	}
	return m
}

func TestEveryRPCIsCovered(t *testing.T) {
	s := startWithTokens(t)
	service := pb.File_gramian_v1_service_proto.Services().Get(0)
	for i := range service.Methods().Len() {
		m := service.Methods().Get(i)
		t.Run(string(m.Name()), func(t *testing.T) {
			expect := func(who string, ctx context.Context, want codes.Code, request proto.Message) {
				t.Helper()
				code := status.Code(call(ctx, s, "/"+string(service.FullName())+"/"+string(m.Name()), request))
				if code == codes.InvalidArgument || code == codes.NotFound {
					code = codes.OK // the handler had its say
				}
				if code != want {
					t.Errorf("%s: got %v, want %v", who, code, want)
				}
			}
			ours, theirs := naming(m.Input(), "team-a"), naming(m.Input(), "other")
			garbled := &emptypb.Empty{}
			garbled.ProtoReflect().SetUnknown([]byte{0xff})

			expect("no token", t.Context(), codes.Unauthenticated, ours)
			expect("no token, before decoding", t.Context(), codes.Unauthenticated, garbled)
			expect("an empty token", as(t, ""), codes.Unauthenticated, ours)
			expect("a wrong token", as(t, writer+"x"), codes.Unauthenticated, ours)
			expect("a writer", as(t, writer), codes.OK, theirs)
			expect("a prefix, inside it", as(t, teamWriter), codes.OK, ours)
			if m.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS {
				expect("a reader", as(t, reader), codes.OK, ours)
			} else {
				expect("a reader", as(t, reader), codes.PermissionDenied, ours)
			}
			if m.Name() == "Predict" {
				expect("a predictor", as(t, predictor), codes.OK, ours)
				expect("a predictor, outside its prefix", as(t, predictor), codes.PermissionDenied, theirs)
			} else {
				expect("a predictor", as(t, predictor), codes.PermissionDenied, ours)
			}
			if m.Name() != "DescribeFormula" && m.Name() != "Compare" { // which touch no model
				expect("a prefix, outside it", as(t, teamWriter), codes.PermissionDenied, theirs)
			}
		})
	}
}

func TestAPredictTokenHasOnlyTheModelsOwnOptions(t *testing.T) {
	s := startWithTokens(t)
	_, err := s.Client.Fit(as(t, writer), line("team-a"))
	must(t, err)
	for settings, want := range map[string]int{
		`"options": {}`: 200,
		`"interval": "INTERVAL_PREDICTION", "score": true`: 200,
		`"options": {"formula": "y ~ 1"}`:                  403,
		`"options": {"ridge": 0}`:                          403,
	} {
		body := `{"model_id": "team-a", "table": {"rows": [{"x": 1, "y": 2}]}, ` + settings + `}`
		if a := post(t, s, "Predict", body, "Authorization", "Bearer "+predictor); a.status != want {
			t.Errorf("%s: %+v", settings, a)
		}
		if a := post(t, s, "Predict", body, "Authorization", "Bearer "+reader); a.status != 200 {
			t.Errorf("%s, from a reader: %+v", settings, a)
		}
	}
	for url, want := range map[string]int{s.HTTPAddress + "/openapi.json": 200, serveAdmin(t, s) + "/metrics": 403} {
		if code, _ := get(t.Context(), http.DefaultClient, "http://"+url, predictor); code != want {
			t.Errorf("%s: %d", url, code)
		}
	}
}

func TestAPredictTokenLearnsOnlyHowAModelReadsItsColumns(t *testing.T) {
	s := startWithTokens(t)
	const secret = "hidden"
	_, err := s.Client.Fit(as(t, writer), &pb.FitRequest{
		ModelId: "team-a", IfExists: pb.IfExists_IF_EXISTS_ADD, Position: &pb.Position{Source: secret, End: 4},
		Spec: &pb.ModelSpec{
			Formula: `y ~ x + I(k == "hidden")`, GroupBy: []string{"g"},
			LevelOrders: map[string]*pb.Levels{"k": {Values: []string{secret}}},
			Options:     &pb.Options{Formula: new(`y ~ I(k == "hidden")`)},
		},
		Table: client.Table(
			client.Numbers("y", []float64{1, 2, 4, 3}), client.Numbers("x", []float64{1, 2, 3, 5}),
			client.Strings("k", []string{secret, "b", secret, "b"}), client.Strings("g", slices.Repeat([]string{secret}, 4))),
	})
	must(t, err)
	reply, err := s.Client.GetModel(as(t, predictor), &pb.GetModelRequest{ModelId: "team-a", ForPredict: true})
	must(t, err)
	got := reply.GetModel()
	want := &pb.Model{ModelId: "team-a", Uid: got.GetUid(), Version: got.GetVersion(), Inputs: got.GetInputs(), Spec: &pb.ModelSpec{GroupBy: []string{"g"}}}
	if !proto.Equal(reply, &pb.GetModelResponse{Model: want}) || strings.Contains(reply.String(), secret) || len(got.GetInputs()) != 4 {
		t.Errorf("it learnt %v", reply)
	}
	for _, input := range got.GetInputs() {
		if needed := input.GetName() == "k" || input.GetName() == "g"; input.GetPredictor() != needed {
			t.Errorf("under the default sub-model: %v", input)
		}
	}
	for request, want := range map[*pb.GetModelRequest]codes.Code{
		{ModelId: "other", ForPredict: true}:                          codes.PermissionDenied,
		{ModelId: "team-a", ForPredict: true, Options: &pb.Options{}}: codes.InvalidArgument,
	} {
		if _, err := s.Client.GetModel(as(t, predictor), request); status.Code(err) != want {
			t.Errorf("%v: %v", request, err)
		}
	}
}

// A new field that names a model needs a rule in auth.Authorize, and a test.
func TestNoRequestNamesAModelInAnotherWay(t *testing.T) {
	known := []string{
		"model_id", "source_id", "source_ids", "prefix", // checked
		"batch_id", "uid", "page_token", "columns", "fields", "order_by", "retention_text", "name", "table", // name no model
	}
	methods := pb.File_gramian_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		fields := methods.Get(i).Input().Fields()
		for j := range fields.Len() {
			if f := fields.Get(j); f.Kind() == protoreflect.StringKind && !slices.Contains(known, string(f.Name())) {
				t.Errorf("can %s name a model?", f.FullName())
			}
		}
	}
}

func TestAPrefixHoldsInLaterMessagesMergesAndListings(t *testing.T) {
	s := startWithTokens(t)
	for _, id := range []string{"a", "b", "team-a", "team-b", "z"} {
		_, err := s.Client.Fit(as(t, writer), line(id))
		must(t, err)
	}
	team, rows := as(t, teamWriter), line("").GetTable()
	for method, requests := range map[string][]proto.Message{
		"PartialFit":  {&pb.PartialFitRequest{ModelId: "team-a", Table: rows}, &pb.PartialFitRequest{ModelId: "z", Table: rows}},
		"FitStream":   {&pb.FitStreamRequest{Spec: line("").GetSpec(), Table: rows}, &pb.FitStreamRequest{ModelId: "z"}},
		"Diagnose":    {&pb.DiagnoseRequest{ModelId: "team-a", Table: rows}, &pb.DiagnoseRequest{ModelId: "z", Table: rows}},
		"ImportModel": {&pb.ImportModelRequest{ModelId: "team-c"}, &pb.ImportModelRequest{ModelId: "z"}},
		"MergeModels": {&pb.MergeModelsRequest{ModelId: "team-c", SourceIds: []string{"team-a", "z"}}},
		"CopyModel":   {&pb.CopyModelRequest{ModelId: "team-c", SourceId: "z"}},
	} {
		if err := call(team, s, "/gramian.v1.RegressionService/"+method, requests...); status.Code(err) != codes.PermissionDenied {
			t.Errorf("%s: %v", method, err)
		}
	}
	_, err := s.Client.MergeModels(team, &pb.MergeModelsRequest{ModelId: "team-c", SourceIds: []string{"team-a", "team-b"}})
	must(t, err)

	everyones, err := s.Client.ListModels(as(t, reader), &pb.ListModelsRequest{PageSize: 1})
	must(t, err)
	for _, token := range []string{"", everyones.GetNextPageToken()} {
		reply, err := s.Client.ListModels(team, &pb.ListModelsRequest{PageToken: token})
		if token != "" && status.Code(err) == codes.InvalidArgument {
			continue
		}
		must(t, err)
		var ids []string
		for _, model := range reply.GetModels() {
			ids = append(ids, model.GetModelId())
		}
		if got := strings.Join(ids, " "); got != "team-a team-b team-c" {
			t.Errorf("with page token %q, the listing is %s", token, got)
		}
	}
}

func TestHealthIsOpenAndReflectionIsNot(t *testing.T) {
	s := startWithTokens(t)
	must(t, call(t.Context(), s, grpc_health_v1.Health_Check_FullMethodName, &grpc_health_v1.HealthCheckRequest{}))
	err := call(t.Context(), s, grpc_health_v1.Health_Check_FullMethodName, &grpc_health_v1.HealthCheckRequest{Service: strings.Repeat("x", 1<<20)})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a large health check: %v", err)
	}
	request := &grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}
	for _, version := range []string{"v1", "v1alpha"} {
		method := "/grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo"
		must(t, call(as(t, reader), s, method, request))
		if err := call(t.Context(), s, method, request); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s without a token: %v", version, err)
		}
	}
}

func TestOnlyAWriteTokenGetsKeptRows(t *testing.T) {
	s := startWithTokens(t)
	rows := client.Table(client.Numbers("y", []float64{1, 2, 4, 3}), client.Numbers("x", []float64{1, 2, 3, 5}))
	for id, keep := range map[string]bool{"rows": true, "sums": false} {
		_, err := s.Client.Fit(as(t, writer), &pb.FitRequest{ModelId: id, Spec: &pb.ModelSpec{Formula: "y ~ x", KeepRows: keep}, Table: rows})
		must(t, err)
	}
	const export, diagnose = pb.RegressionService_ExportModel_FullMethodName, pb.RegressionService_Diagnose_FullMethodName
	for _, c := range []struct {
		method   string
		request  proto.Message
		ofReader codes.Code
	}{
		{export, &pb.ExportModelRequest{ModelId: "rows"}, codes.PermissionDenied},
		{export, &pb.ExportModelRequest{ModelId: "rows", OmitRows: true}, codes.OK},
		{export, &pb.ExportModelRequest{ModelId: "sums"}, codes.OK},
		{diagnose, &pb.DiagnoseRequest{ModelId: "rows", ReturnRows: true}, codes.PermissionDenied},
		{diagnose, &pb.DiagnoseRequest{ModelId: "rows"}, codes.OK},
	} {
		must(t, call(as(t, writer), s, c.method, c.request))
		if err := call(as(t, reader), s, c.method, c.request); status.Code(err) != c.ofReader {
			t.Errorf("%v: %v", c.request, err)
		}
	}
}
