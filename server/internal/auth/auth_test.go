package auth

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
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

func TestNamesAndSharesChangeNoOlderLine(t *testing.T) {
	tokens, err := parseTokens([]byte(`a- prefix_streams=3 prefix_bytes=2KiB # before its tokens
		ci: alpha== write a-
		ci: beta append
		gamma: read write
		delta write name=x
		epsilon read prefix_calls=1
		* prefix_calls=5`))
	if err != nil {
		t.Fatal(err)
	}
	for token, want := range map[string]Grant{
		"alpha==": {"ci", Write, "a-"}, "beta": {"ci", Append, ""}, "ci:": {}, "a-": {}, "*": {}, "read": {},
		"gamma:": {"line 4", Read, "write"}, "delta": {"line 5", Write, "name=x"}, "epsilon": {"line 6", Read, "prefix_calls=1"},
	} {
		if got, _ := tokens.Find(token); got != want {
			t.Errorf("%s has %v", token, got)
		}
	}
	if a, rest := tokens.Share("a-"), tokens.Share(""); a != (limits.Share{Streams: 3, Bytes: 2048}) || rest != (limits.Share{Calls: 5}) {
		t.Errorf("the shares are %v and %v", a, rest)
	}
}

func TestTheManualsFileOfTokens(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	var file []byte
	for block := range strings.SplitSeq(string(manual), "```") {
		if text, ok := strings.CutPrefix(block, "tokens\n"); ok {
			file = append(file, strings.ReplaceAll(text, "…", "")...)
		}
	}
	tokens, err := parseTokens(file)
	if err != nil || len(tokens.grants) != 5 || tokens.Share("pricing-").Streams != 300 {
		t.Errorf("%v, %v", tokens, err)
	}
}

func TestAModelCountsAgainstTheLongestPrefixThatStores(t *testing.T) {
	tokens, _ := parseTokens([]byte("o write\na write a-\nb append a-b-\nc read a-c-\nd read d-\ne read e-\ne- prefix_bytes=1"))
	for id, want := range map[string]string{"a-1": "a-", "a-": "a-", "a-b-1": "a-b-", "a-c-1": "a-", "d-1": "", "e-1": "e-", "a": ""} {
		if got, owned := tokens.Owner(id); got != want || owned != (want != "") {
			t.Errorf("%s counts against %q", id, got)
		}
	}
}

func TestConceal(t *testing.T) {
	for message, want := range map[string]string{
		`column "k" has "a \"b\" (", not "c"`:                `column "k" has "…", not "…"`,
		`bs(x, knots=c(1, 2)):I(k == "a)") is 3 (the limit)`: `bs(…):I(…) is 3 (the limit)`,
		`it has "long … er", not "a"`:                        `it has "…"`,
	} {
		if got := conceal(message, []string{`"k"`}); got != want {
			t.Errorf("%s became %s", message, got)
		}
	}
}

func TestBadTokenFilesNameTheLineAndQuoteNothing(t *testing.T) {
	for text, says := range map[string]string{
		"# nothing\n":                       "no token",
		"s3cret":                            "line 1: expected",
		"a read\nwrite s3cret":              "line 2: expected",
		"s3cret admin":                      "line 1: expected",
		"s3cret read a b":                   "line 1: expected",
		"s3cret read\n\ns3cret write":       "line 3: an earlier line",
		"s3creté read":                      "ASCII",
		"s3cret read team-*":                "bare",
		"ci s3cret write":                   "line 1: expected",
		"ci: s3cret":                        "line 1: expected",
		"s3cret: s3cret write":              "cannot be the token",
		"a read a-\ns3cret prefix_calls=1":  "line 2: this share is for a prefix that no token has",
		"a read a-\n* prefix_calls=1":       "no token has",
		"a read a-\na- s3cret=1":            "line 2: expected PREFIX",
		"a read a-\na- prefix_calls=0":      "positive",
		"a read a-\na- prefix_bytes=s3cret": "positive size",
		"a read a-\na- prefix_calls=1\na- prefix_streams=1": "line 3: an earlier line",
		"s3cret write #for-the-loader ":                     "comment",
	} {
		_, err := parseTokens([]byte(text))
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add([]byte("ci: alpha append a-\na- prefix_bytes=1KiB"))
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
