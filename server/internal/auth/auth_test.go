package auth

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "alpha write\nbeta read team-\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		"# tokens\n\n  alpha\twrite # the loader\nbeta  read  team-  # dashboards",
	} {
		tokens, err := parseTokens([]byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		for token, want := range map[string]Grant{"alpha": {Access: Write}, "beta": {Access: Read, Prefix: "team-"}} {
			if got, ok := tokens.Find(token); !ok || got.Access != want.Access || got.Prefix != want.Prefix {
				t.Errorf("%q: %s has %v", text, token, got)
			}
		}
		for _, token := range []string{"", "alph", "alpha ", "ALPHA", "write", "#"} {
			if _, ok := tokens.Find(token); ok {
				t.Errorf("%q accepts %q", text, token)
			}
		}
	}
}

func TestBadTokenFilesNameTheLineAndQuoteNothing(t *testing.T) {
	for text, says := range map[string]string{
		"# nothing\n":                   "no token",
		"s3cret":                        "line 1: expected",
		"a read\nwrite s3cret":          "line 2: expected",
		"s3cret admin":                  "line 1: expected",
		"s3cret read a b":               "line 1: expected",
		"s3cret read\n\ns3cret write":   "line 3: an earlier line",
		"s3creté read":                  "ASCII",
		"s3cret read team-*":            "bare",
		"s3cret write #for-the-loader ": "comment",
	} {
		_, err := parseTokens([]byte(text))
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add([]byte("alpha write\r\n# c\nbeta read team- # d"))
	f.Fuzz(func(t *testing.T, data []byte) {
		tokens, err := parseTokens(data)
		if err != nil {
			return
		}
		if _, ok := tokens.Find(""); ok || len(tokens.grants) == 0 {
			t.Errorf("%q accepts the empty token, or none", data)
		}
	})
}

type calling struct {
	grpc.ServerTransportStream
	method string
}

func (c calling) Method() string { return c.method }

func TestWhatIsNotListedIsDenied(t *testing.T) {
	tokens, _ := parseTokens([]byte("alpha write"))
	ctx := metadata.NewIncomingContext(t.Context(), metadata.Pairs("authorization", "Bearer alpha"))
	ctx = grpc.NewContextWithServerTransportStream(ctx, calling{method: "/gramian.v1.RegressionService/AddedLater"})
	if _, err := tokens.Authenticate(ctx); status.Code(err) != codes.PermissionDenied {
		t.Errorf("a new method: %v", err)
	}
	if err := tokens.Authorize(t.Context(), &pb.GetModelRequest{}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("a call that skipped authentication: %v", err)
	}
}

func TestAListingIsNarrowed(t *testing.T) {
	tokens, _ := parseTokens([]byte("alpha read team-"))
	ctx := metadata.NewIncomingContext(t.Context(), metadata.Pairs("authorization", "Bearer alpha"))
	ctx = grpc.NewContextWithServerTransportStream(ctx, calling{method: pb.RegressionService_ListModels_FullMethodName})
	for asked, want := range map[string]string{"": "team-", "te": "team-", "team-": "team-", "team-a": "team-a", "teams": "", "x": ""} {
		request := &pb.ListModelsRequest{Prefix: asked}
		if err := tokens.Authorize(ctx, request); (err != nil) != (want == "") || err == nil && request.GetPrefix() != want {
			t.Errorf("%q became %q: %v", asked, request.GetPrefix(), err)
		}
	}
}
