package server_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
)

// logBuffer is a log that a test may read while the server runs.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.text.Reset()
	return l.text.String()
}

func TestChangesAreLoggedWithTheModelAndTheTokensName(t *testing.T) {
	log := &logBuffer{}
	s := startTeams(t, server.Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, writer+" write", "team-ci: "+teamWriter+" write team-")
	_, err := s.Client.Fit(as(t, writer), panel("team-b"))
	must(t, err)
	if got := log.take(); !strings.Contains(got, `token="line 1"`) {
		t.Errorf("a token without a name: %s", got)
	}
	const replace, replaceParts = pb.IfExists_IF_EXISTS_REPLACE, pb.IfExists_IF_EXISTS_REPLACE_PARTS
	valid, p := validRequests("team-a", "team-b", export(t, s, "team-b")), panel("team-a")
	type change struct {
		request proto.Message
		logged  string // a pattern, or "" for no line
	}
	changes := map[string][]change{
		"Fit": {
			{p, "action=replace .* version=\\d+ removed_rows=6"}, {valid["Fit"], ""},
			{&pb.FitRequest{ModelId: "team-a", IfExists: replaceParts, Table: p.GetTable()}, "action=replace_parts "},
		},
		"FitStream":   {{&pb.FitStreamRequest{ModelId: "team-a", IfExists: replace, Spec: p.GetSpec(), Table: p.GetTable()}, "action=replace .* uid=\\w"}},
		"ImportModel": {{valid["ImportModel"], "action=replace .* removed_rows=6"}},
		"MergeModels": {{valid["MergeModels"], "action=replace .* source=team-b "}, {&pb.MergeModelsRequest{ModelId: "team-a", IfExists: replace}, ""}},
		"CopyModel":   {{valid["CopyModel"], "action=promote .* source=team-b "}},
		"DeleteParts": {{valid["DeleteParts"], "action=delete_parts .* removed_rows=3"}},
		"DeleteModel": {{valid["DeleteModel"], "action=delete "}},
		"UpdateModel": {
			{&pb.UpdateModelRequest{ModelId: "team-a", Options: &pb.Options{WindowText: new("3")}, Retention: new(9.0)}, "action=update .* settings=options.window,retention "},
			{&pb.UpdateModelRequest{ModelId: "team-a", UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"options.ridge"}}}, "settings=options.ridge "},
		},
		"PartialFit": {{valid["PartialFit"], ""}},
	}
	rows := tokenRows(t)
	for _, method := range rows["write"] {
		if !slices.Contains(rows["read"], method) && changes[method] == nil {
			t.Errorf("is %s logged?", method)
		}
	}
	for _, protocol := range wireProtocols {
		for method, list := range changes {
			for _, c := range list {
				if !protocol.carries(rpcNamed(method)) {
					continue
				}
				_, err := s.Client.Fit(as(t, writer), p)
				must(t, err)
				log.take()
				protocol.call(t, s, rpcCall{rpcNamed(method), teamWriter, c.request})
				got := log.take()
				who := fmt.Sprintf(" model=team-a outcome=done method=%s token=team-ci peer=127.0.0.1:", method)
				lines := strings.Count(got, "level=INFO msg=audit ")
				if c.logged == "" && lines > 0 || strings.Contains(got, "s3cret") ||
					c.logged != "" && (lines != 1 || !strings.Contains(got, who) || !regexp.MustCompile(c.logged).MatchString(got)) {
					t.Errorf("%s over %s should log %q:\n%s", method, protocol.name, c.logged, got)
				}
			}
		}
	}
}

func TestTheLogOfDuplicatesRefusalsAndCallsThatAreCutOff(t *testing.T) {
	log := &logBuffer{}
	s := startTeams(t, server.Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, "ci\x1b[2J: "+writer+" write", "feed: "+appender+" append")
	request := panel("m")
	request.BatchId = "once"
	for range 2 {
		_, err := s.Client.Fit(as(t, writer), request)
		must(t, err)
	}
	if got := log.take(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `token="ci\x1b[2J"`) {
		t.Errorf("a replacement and its retry:\n%s", got)
	}
	_, _ = s.Client.DeleteModel(as(t, appender), &pb.DeleteModelRequest{ModelId: "m"})
	if got := log.take(); strings.Contains(got, "audit") || !strings.Contains(got, "token=feed") {
		t.Errorf("a refusal:\n%s", got)
	}

	ctx, cancel := context.WithCancel(as(t, writer))
	upload, err := s.Client.FitStream(ctx)
	must(t, err)
	for range 4 { // each is larger than the stream's window
		must(t, upload.Send(&pb.FitStreamRequest{ModelId: "m", IfExists: request.GetIfExists(), Spec: line("").GetSpec(), Table: client.Table(
			client.Numbers("x", make([]float64, 1<<16)), client.Numbers("y", make([]float64, 1<<16)))}))
	}
	cancel()
	s.Stop()
	if got := log.take(); !strings.Contains(got, "action=replace model=m outcome=unknown") {
		t.Errorf("a call that was cut off:\n%s", got)
	}
}

func TestAWriteThatChangesLevelCaseIsLogged(t *testing.T) {
	log := &logBuffer{}
	s := startTeams(t, server.Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, "ci: "+writer+" write")
	request := panel("m")
	_, err := s.Client.Fit(as(t, writer), request)
	must(t, err)
	request.IfExists, request.Spec.LevelCase = pb.IfExists_IF_EXISTS_ADD, pb.LevelCase_LEVEL_CASE_KEEP
	for _, changes := range []bool{true, false} {
		log.take()
		_, err = s.Client.Fit(as(t, writer), request)
		must(t, err)
		if got := log.take(); strings.Contains(got, "settings=level_case") != changes {
			t.Errorf("a write that changes it (%t) logged %q", changes, got)
		}
	}
}
