//go:build faults && linux

package faults

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func bearing(t *testing.T, token string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
}

// serveWithTokens has the tokens "owner", "guest" and "page", and the model "long".
func serveWithTokens(t *testing.T) (p *process, rpc pb.RegressionServiceClient, tokensFile string) {
	tokensFile = filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(tokensFile, []byte("owner write\nguest read\npage predict\n"), 0o600))
	p, rpc = serveCapped(t, "--tokens", tokensFile)
	p.watchPredictions(bearing(t, "owner"))
	storeLong(bearing(t, "owner"), t, rpc)
	return p, rpc, tokensFile
}

func TestSIGHUPEndsTheReadsOfAWithdrawnToken(t *testing.T) {
	p, rpc, tokensFile := serveWithTokens(t)
	guest := bearing(t, "guest")
	paused := map[string]grpc.ClientStream{}
	for method, request := range map[string]proto.Message{
		"History":     &pb.HistoryRequest{ModelId: "long"},
		"ExportModel": &pb.ExportModelRequest{ModelId: "long"},
	} {
		paused[method] = p.stall(guest, method, encode(t, request))
		must(t, paused[method].CloseSend())
		_, err := paused[method].Header()
		must(t, err)
	}
	must(t, os.WriteFile(tokensFile, []byte("owner write\n"), 0o600))
	must(t, p.cmd.Process.Signal(syscall.SIGHUP))
	eventually(t, "the token is withdrawn", func() bool { return status.Code(predictOneRow(guest, rpc)) == codes.Unauthenticated })
	for method, stream := range paused {
		must(t, stream.RecvMsg(&pb.DeleteModelResponse{})) // the message that was on its way
		if err := stream.RecvMsg(&pb.DeleteModelResponse{}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s went on: %v", method, err)
		}
	}
}

func TestAPagesTokenOnlyPredicts(t *testing.T) {
	_, rpc, _ := serveWithTokens(t)
	page := bearing(t, "page")
	must(t, predictOneRow(page, rpc))
	_, summarizing := rpc.Summarize(page, &pb.SummarizeRequest{ModelId: "long"})
	_, narrowing := rpc.Predict(page, &pb.PredictRequest{ModelId: "long", Table: wide(20, 1), Options: &pb.Options{Window: new(1.0)}})
	if status.Code(summarizing) != codes.PermissionDenied || status.Code(narrowing) != codes.PermissionDenied {
		t.Errorf("Summarize: %v; Predict with a window: %v", summarizing, narrowing)
	}
}
