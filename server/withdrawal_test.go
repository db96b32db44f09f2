package server_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

func reloadTokens(t *testing.T, s *servertest.Server, lines string) {
	must(t, os.WriteFile(s.Config.Access.TokensFile, []byte(lines+"\nrenewed write\n"), 0o600))
	must(t, s.Reload())
}

// longModel has a history and an export of several messages each.
func longModel(id string) *pb.FitRequest {
	const steps = 16_000
	times, y := make([]float64, steps), make([]float64, steps)
	for i := range times {
		times[i], y[i] = float64(i), float64(i%7)
	}
	return &pb.FitRequest{
		ModelId: id, OmitSummaries: true, Spec: &pb.ModelSpec{Formula: "y ~ t + I(t^2)", Time: &pb.Time{Column: "t", Step: 1}},
		Table: client.Table(client.Numbers("t", times), client.Numbers("y", y)),
	}
}

func TestAWithdrawnTokensReadsStop(t *testing.T) {
	s := startWithTokens(t)
	_, err := s.Client.Fit(as(t, writer), longModel("team-a"))
	must(t, err)
	// With a fixed window, the client takes no more than it reads.
	conn, err := grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))
	must(t, err)
	defer conn.Close()
	for method, request := range map[string]proto.Message{
		"History":     &pb.HistoryRequest{ModelId: "team-a"},
		"ExportModel": &pb.ExportModelRequest{ModelId: "team-a"},
	} {
		for after, want := range map[string]codes.Code{
			"":                      codes.Unauthenticated,
			reader + " predict":     codes.PermissionDenied,
			reader + " read other-": codes.PermissionDenied,
			reader + " write":       codes.OK,
		} {
			reloadTokens(t, s, reader+" read team-")
			stream, err := conn.NewStream(as(t, reader), &grpc.StreamDesc{ServerStreams: true}, methodPath+method)
			must(t, err)
			must(t, stream.SendMsg(request))
			_, err = stream.Header() // comes with the first message
			must(t, err)
			reloadTokens(t, s, after)
			messages := -1
			for ; err == nil; messages++ {
				err = stream.RecvMsg(&emptypb.Empty{})
			}
			if errors.Is(err, io.EOF) {
				err = nil
			}
			if status.Code(err) != want || (messages > 1) != (want == codes.OK) {
				t.Errorf("%s under %q: %d messages, then %v", method, after, messages, err)
			}
		}
	}
}

func TestAWithdrawnTokensIdleStreamsEnd(t *testing.T) {
	s := startWithTokens(t)
	feed, err := s.Client.PartialFit(as(t, writer))
	must(t, err)
	must(t, feed.Send(&pb.PartialFitRequest{ModelId: "m", Spec: line("").GetSpec(), Table: line("").GetTable()}))
	_, err = feed.Recv()
	must(t, err)
	diagnosis, err := s.Client.Diagnose(as(t, reader))
	must(t, err)
	must(t, diagnosis.Send(&pb.DiagnoseRequest{ModelId: "m", Table: line("").GetTable()}))
	_, err = diagnosis.Recv()
	must(t, err)

	reloadTokens(t, s, "")
	if _, err := feed.Recv(); status.Code(err) != codes.Unauthenticated {
		t.Errorf("the feed: %v", err)
	}
	if _, err := diagnosis.Recv(); status.Code(err) != codes.Unauthenticated {
		t.Errorf("the diagnosis: %v", err)
	}
	reply, err := s.Client.GetModel(as(t, "renewed"), &pb.GetModelRequest{ModelId: "m"})
	if reply.GetModel().GetRows() != 4 {
		t.Errorf("with the new token: %v, %v", reply, err)
	}
}

func TestAWithdrawnTokensUploadStoresNothing(t *testing.T) {
	s := startWithTokens(t)
	upload, err := s.Client.FitStream(as(t, writer))
	must(t, err)
	// Each is larger than the stream's window, so the first has been admitted when the last is sent.
	for range 4 {
		must(t, upload.Send(&pb.FitStreamRequest{ModelId: "m", Spec: line("").GetSpec(), Table: client.Table(
			client.Numbers("x", make([]float64, 1<<16)), client.Numbers("y", make([]float64, 1<<16)))}))
	}
	reloadTokens(t, s, "")
	if _, err := upload.CloseAndRecv(); status.Code(err) != codes.Unauthenticated {
		t.Errorf("the upload: %v", err)
	}
	if _, err := s.Client.GetModel(as(t, "renewed"), &pb.GetModelRequest{ModelId: "m"}); status.Code(err) != codes.NotFound {
		t.Errorf("its model: %v", err)
	}
}
