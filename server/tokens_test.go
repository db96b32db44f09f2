package server_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

const appender = "s3cret-feed"

// startTeams runs a server with these lines of tokens.
func startTeams(t *testing.T, config server.Config, lines ...string) *servertest.Server {
	config.Access.TokensFile = filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(config.Access.TokensFile, []byte(strings.Join(lines, "\n")), 0o600))
	return servertest.StartWith(t, config)
}

// tokenRows returns the methods that the manual's table gives each kind of token.
func tokenRows(t *testing.T) map[string][]string {
	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	_, table, _ := strings.Cut(string(manual), "| Token | May call |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|(.*)").FindAllStringSubmatch(table, -1) {
		var methods []string
		if strings.Contains(row[2], "all of those") {
			methods = slices.Concat(slices.Collect(maps.Values(rows))...)
		}
		rows[row[1]] = append(methods, regexp.MustCompile(`\b[A-Z][a-z]\w+`).FindAllString(row[2], -1)...)
	}
	if len(rows) != 4 {
		t.Fatalf("the manual has the rows %v", rows)
	}
	return rows
}

// panel is a model on which every method has something to do.
func panel(id string) *pb.FitRequest {
	return &pb.FitRequest{
		ModelId: id, IfExists: pb.IfExists_IF_EXISTS_REPLACE,
		Spec: &pb.ModelSpec{Formula: "y ~ x | shop", PartitionBy: "shop", Time: &pb.Time{Column: "t", Step: 1}},
		Table: client.Table(
			client.Numbers("x", []float64{1, 2, 3, 4, 6, 5}), client.Numbers("y", []float64{1, 3, 2, 5, 4, 9}),
			client.Numbers("t", []float64{0, 0, 0, 0, 1, 1}), client.Strings("shop", []string{"a", "a", "b", "b", "a", "b"})),
	}
}

// validRequests has one for each method, about a panel, within what the least of its tokens may ask.
func validRequests(id, source string, exported []byte) map[string]proto.Message {
	const add, replace = pb.IfExists_IF_EXISTS_ADD, pb.IfExists_IF_EXISTS_REPLACE
	rows := panel(id).GetTable()
	return map[string]proto.Message{
		"Fit":             &pb.FitRequest{ModelId: id, IfExists: add, Table: rows},
		"FitStream":       &pb.FitStreamRequest{ModelId: id, IfExists: add, Table: rows},
		"PartialFit":      &pb.PartialFitRequest{ModelId: id, Table: rows},
		"Predict":         &pb.PredictRequest{ModelId: id, Table: rows},
		"Summarize":       &pb.SummarizeRequest{ModelId: id},
		"ListEffects":     &pb.ListEffectsRequest{ModelId: id},
		"Compare":         &pb.CompareRequest{Fits: []*pb.ComparedFit{{Spec: panel(id).GetSpec(), Summary: &pb.Summary{}}}},
		"ExportSql":       &pb.ExportSqlRequest{ModelId: id, Dialect: pb.Dialect_DIALECT_SQLITE, Table: "rows"},
		"History":         &pb.HistoryRequest{ModelId: id},
		"Diagnose":        &pb.DiagnoseRequest{ModelId: id, Table: rows},
		"DescribeFormula": &pb.DescribeFormulaRequest{Spec: panel(id).GetSpec()},
		"ListModels":      &pb.ListModelsRequest{Prefix: id},
		"GetModel":        &pb.GetModelRequest{ModelId: id, ForPredict: true},
		"UpdateModel":     &pb.UpdateModelRequest{ModelId: id, Options: &pb.Options{Window: new(5.0)}},
		"DeleteModel":     &pb.DeleteModelRequest{ModelId: id},
		"ListParts":       &pb.ListPartsRequest{ModelId: id},
		"DeleteParts":     &pb.DeletePartsRequest{ModelId: id, Selector: &pb.PartSelector{Labels: []string{"a"}}},
		"MergeModels":     &pb.MergeModelsRequest{ModelId: id, SourceIds: []string{source}, IfExists: replace},
		"CopyModel":       &pb.CopyModelRequest{ModelId: id, SourceId: source, IfExists: replace},
		"ExportModel":     &pb.ExportModelRequest{ModelId: id},
		"ImportModel":     &pb.ImportModelRequest{ModelId: id, IfExists: replace, Data: exported},
	}
}

func export(t *testing.T, s *servertest.Server, id string) (file []byte) {
	pieces, _ := overGRPC(t, s, rpcCall{rpcNamed("ExportModel"), writer, &pb.ExportModelRequest{ModelId: id}})
	for _, piece := range pieces {
		file = append(file, piece.(*pb.ExportModelResponse).GetData()...)
	}
	return file
}

func allModels(t *testing.T, s *servertest.Server) *pb.ListModelsResponse {
	reply, err := s.Client.ListModels(as(t, writer), &pb.ListModelsRequest{})
	must(t, err)
	return reply
}

// startEveryKind has a token called after each kind, and held to "team-".
func startEveryKind(t *testing.T) *servertest.Server {
	s := startTeams(t, server.Config{}, writer+" write", "predict predict team-", "append append team-", "read read team-", "write write team-")
	for _, id := range []string{"team-a", "team-b", "other"} {
		_, err := s.Client.Fit(as(t, writer), panel(id))
		must(t, err)
	}
	return s
}

// expectCode also requires that a refused call shows and changes nothing.
func (p wireProtocol) expectCode(t *testing.T, s *servertest.Server, c rpcCall, want codes.Code) []proto.Message {
	t.Helper()
	before := allModels(t, s)
	replies, code := p.call(t, s, c)
	if code != want {
		t.Errorf("%s over %s with the token %q: %v, want %v, for %.200v", c.method.Name(), p.name, c.token, code, want, c.request)
	}
	if want != codes.OK && (len(replies) > 0 || !proto.Equal(before, allModels(t, s))) {
		t.Errorf("%s over %s with the token %q had an effect", c.method.Name(), p.name, c.token)
	}
	return replies
}

func TestEachTokenCanDoWhatItsRowSaysAndNothingElse(t *testing.T) {
	s, rows := startEveryKind(t), tokenRows(t)
	exported := export(t, s, "team-b")
	ours, theirs := validRequests("team-a", "team-b", exported), validRequests("other", "team-b", exported)
	methods := pb.File_gramian_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		m, name := methods.Get(i), string(methods.Get(i).Name())
		if ours[name] == nil || !slices.Contains(rows["write"], name) {
			t.Errorf("%s needs a rule, a place in the manual's table, and a request here", name)
			continue
		}
		for _, p := range wireProtocols {
			if !p.carries(m) {
				continue
			}
			p.expectCode(t, s, rpcCall{m, "", ours[name]}, codes.Unauthenticated)
			p.expectCode(t, s, rpcCall{m, "guess", ours[name]}, codes.Unauthenticated)
			for kind, allowed := range rows {
				_, err := s.Client.Fit(as(t, writer), panel("team-a"))
				must(t, err)
				want := codes.PermissionDenied
				if slices.Contains(allowed, name) {
					want = codes.OK
				}
				p.expectCode(t, s, rpcCall{m, kind, ours[name]}, want)
				if name != "DescribeFormula" && name != "Compare" { // which touch no model
					p.expectCode(t, s, rpcCall{m, kind, theirs[name]}, codes.PermissionDenied)
				}
			}
		}
	}
}

func TestWhatARowExceptsIsDeniedOverEveryProtocol(t *testing.T) {
	s, rows := startEveryKind(t), panel("").GetTable()
	kept := line("team-kept")
	kept.Spec.KeepRows = true
	_, err := s.Client.Fit(as(t, writer), kept)
	must(t, err)
	window, keepCase := &pb.Options{Window: new(1.0)}, panel("").GetSpec()
	keepCase.LevelCase = pb.LevelCase_LEVEL_CASE_KEEP
	calls := []rpcCall{
		{rpcNamed("Predict"), "predict", &pb.PredictRequest{ModelId: "team-a", Table: rows, Options: window}},
		{rpcNamed("GetModel"), "predict", &pb.GetModelRequest{ModelId: "team-a"}},
		{rpcNamed("GetModel"), "append", &pb.GetModelRequest{ModelId: "team-a", Options: &pb.Options{}}},
		{rpcNamed("ExportModel"), "read", &pb.ExportModelRequest{ModelId: "team-kept"}},
		{rpcNamed("Diagnose"), "read", &pb.DiagnoseRequest{ModelId: "team-kept", ReturnRows: true}},
		{rpcNamed("MergeModels"), "write", &pb.MergeModelsRequest{ModelId: "team-c", SourceIds: []string{"team-a", "other"}}},
		{rpcNamed("CopyModel"), "write", &pb.CopyModelRequest{ModelId: "team-c", SourceId: "other"}},
		{rpcNamed("Fit"), "append", &pb.FitRequest{Spec: panel("").GetSpec(), Table: rows}},
		{rpcNamed("FitStream"), "append", &pb.FitStreamRequest{Spec: panel("").GetSpec(), Table: rows}},
		{rpcNamed("Fit"), "append", &pb.FitRequest{ModelId: "team-a", IfExists: pb.IfExists_IF_EXISTS_ADD, Spec: keepCase, Table: rows}},
		{rpcNamed("FitStream"), "append", &pb.FitStreamRequest{ModelId: "team-a", IfExists: pb.IfExists_IF_EXISTS_ADD, Spec: keepCase, Table: rows}},
		{rpcNamed("PartialFit"), "append", &pb.PartialFitRequest{ModelId: "team-a", Spec: keepCase, Table: rows}},
	}
	for number := range pb.IfExists_name {
		if mode := pb.IfExists(number); mode != pb.IfExists_IF_EXISTS_ADD {
			calls = append(calls,
				rpcCall{rpcNamed("Fit"), "append", &pb.FitRequest{ModelId: "team-a", IfExists: mode, Spec: panel("").GetSpec(), Table: rows}},
				rpcCall{rpcNamed("FitStream"), "append", &pb.FitStreamRequest{ModelId: "team-a", IfExists: mode, Table: rows}})
		}
	}
	for _, p := range wireProtocols {
		for _, c := range calls {
			if p.carries(c.method) {
				p.expectCode(t, s, c, codes.PermissionDenied)
			}
		}
	}
}

// A new field of these needs a look: could an append token replace, change or learn a model by it?
func TestAnAppendTokensFieldsHaveBeenConsidered(t *testing.T) {
	const requests = "model_id spec table if_exists batch_id uid position omit_summaries origins allow_repeats more resumed "
	const replies = "version duplicate summaries next_page_token rows skipped_rows removed_rows expired_rows"
	for _, name := range []string{"Fit", "FitStream", "PartialFit"} {
		for _, fields := range []protoreflect.FieldDescriptors{rpcNamed(name).Input().Fields(), rpcNamed(name).Output().Fields()} {
			for i := range fields.Len() {
				if f := fields.Get(i); !slices.Contains(strings.Fields(requests+replies), string(f.Name())) {
					t.Errorf("%s is new", f.FullName())
				}
			}
		}
	}
}
