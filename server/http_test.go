package server_test

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/servertest"
)

const methodPath = "/gramian.v1.RegressionService/"

// An answer is a reply over HTTP, with the parts of an error picked out.
type answer struct {
	status                       int
	header                       http.Header
	body, protocol               string
	code, message, reason, limit string
}

// post calls a method with JSON, and with headers given as pairs.
func post(t testing.TB, s *servertest.Server, method, body string, headers ...string) answer {
	t.Helper()
	return send(t, http.DefaultClient, http.MethodPost, "http://"+s.HTTPAddress+methodPath+method, strings.NewReader(body), headers...)
}

func send(t testing.TB, c *http.Client, verb, url string, body io.Reader, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), verb, url, body)
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := c.Do(request)
	if err != nil {
		return answer{message: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var refusal struct {
		Code, Message string
		Details       [1]struct {
			Debug struct {
				Reason   string
				Metadata struct{ Limit string }
			}
		}
	}
	_ = json.Unmarshal(text, &refusal) // a reply leaves it empty
	info := refusal.Details[0].Debug
	return answer{response.StatusCode, response.Header, string(text), response.Proto, refusal.Code, refusal.Message, info.Reason, info.Metadata.Limit}
}

func toJSON(t testing.TB, m proto.Message) string {
	data, err := protojson.Marshal(m)
	must(t, err)
	return string(data)
}

func httpsClient(t *testing.T, ca, cert, key string) *http.Client {
	config, err := client.LoadTLS(ca, cert, key)
	must(t, err)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
}

func TestJSONOverEveryProtocol(t *testing.T) {
	c := servertest.NewCertificates(t)
	plain := servertest.Start(t)
	secure := servertest.StartWith(t, server.Config{Access: server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, ClientCAFile: c.CA}})
	for _, address := range []string{"http://" + plain.HTTPAddress, "https://" + secure.HTTPAddress} {
		for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
			caller, protocols := httpsClient(t, c.CA, c.ClientCert, c.ClientKey), new(http.Protocols)
			protocols.SetHTTP1(protocol == "HTTP/1.1")
			protocols.SetHTTP2(protocol == "HTTP/2.0")
			protocols.SetUnencryptedHTTP2(protocol == "HTTP/2.0")
			caller.Transport.(*http.Transport).Protocols = protocols
			call := func(method, body string) answer {
				return send(t, caller, http.MethodPost, address+methodPath+method, strings.NewReader(body))
			}
			call("Fit", toJSON(t, line("m")))
			a := call("Predict", `{"model_id": "m", "table": {"columns": [{"name": "x", "numbers": [10, "NaN"]}]}}`)
			var reply pb.PredictResponse
			must(t, protojson.Unmarshal([]byte(a.body), &reply))
			if a.protocol != protocol || math.Abs(reply.GetValues()[0]-11) > 1e-12 || !math.IsNaN(reply.GetValues()[1]) {
				t.Errorf("%s at %s: %+v", protocol, address, a)
			}
			caller.CloseIdleConnections()
		}
	}
	for name, address := range map[string]string{"no TLS": "http://", "no certificate": "https://"} {
		if a := send(t, httpsClient(t, c.CA, "", ""), http.MethodPost, address+secure.HTTPAddress+methodPath+"ListModels", strings.NewReader("{}")); a.status == 200 {
			t.Errorf("%s got in", name)
		}
	}
}

func TestEveryRPCIsCoveredOverHTTP(t *testing.T) {
	s := startWithTokens(t)
	methods := pb.File_gramian_v1_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		m := methods.Get(i)
		t.Run(string(m.Name()), func(t *testing.T) {
			expect := func(who, token, body, want string) {
				t.Helper()
				a := post(t, s, string(m.Name()), body, "Authorization", "Bearer "+token)
				got := a.code
				if a.status == 200 || got == "invalid_argument" || got == "not_found" {
					got = "admitted"
				}
				if got != want {
					t.Errorf("%s: got %+v, want %s", who, a, want)
				}
			}
			ours, theirs := toJSON(t, naming(m.Input(), "team-a")), toJSON(t, naming(m.Input(), "other"))
			if m.IsStreamingClient() || m.IsStreamingServer() {
				expect("a stream", writer, ours, "unimplemented")
				return
			}
			expect("no token", "", ours, "unauthenticated")
			expect("no token, before decoding", "", "{", "unauthenticated")
			expect("a wrong token", writer+"x", ours, "unauthenticated")
			expect("a writer", writer, theirs, "admitted")
			expect("a prefix, inside it", teamWriter, ours, "admitted")
			if m.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS {
				expect("a reader", reader, ours, "admitted")
			} else {
				expect("a reader", reader, ours, "permission_denied")
			}
			if m.Name() != "DescribeFormula" && m.Name() != "Compare" { // which touch no model
				expect("a prefix, outside it", teamWriter, theirs, "permission_denied")
			}
			if m.Input().Fields().ByName("source_id") != nil {
				expect("a source outside the prefix", teamWriter, `{"model_id": "team-a", "source_id": "other"}`, "permission_denied")
			}
			if m.Input().Fields().ByName("source_ids") != nil {
				expect("a source outside the prefix", teamWriter, `{"model_id": "team-a", "source_ids": ["team-b", "other"]}`, "permission_denied")
			}
		})
	}
	for _, id := range []string{"other", "team-a"} {
		_, err := s.Client.Fit(as(t, writer), line(id))
		must(t, err)
	}
	if a := post(t, s, "ListModels", "{}", "Authorization", "Bearer "+teamWriter); !strings.Contains(a.body, "team-a") || strings.Contains(a.body, "other") {
		t.Errorf("the listing is %s", a.body)
	}
}

func TestRefusalsOverHTTPSayWhy(t *testing.T) {
	s := servertest.Start(t)
	for _, test := range []struct {
		method, body string
		headers      []string
		status       int
		reason, says string
	}{
		{"GetModel", `{"modelId": "m"}`, nil, 404, "MODEL_NOT_FOUND", `"m"`},
		{"GetModel", "\uFEFF" + `{"model_id": "m"}`, []string{"Content-Type", "Application/JSON; charset=UTF8"}, 404, "MODEL_NOT_FOUND", `"m"`},
		{"Fit", `{"spec": {"formula": "y ~ x", "groupby": ["g"]}}`, nil, 400, "BAD_REQUEST", `unknown field "groupby"`},
		{"Fit", `{"if_exists": "REPLACE"}`, nil, 400, "BAD_REQUEST", "REPLACE"},
		{"Fit", `{"table": {"columns": [{"numbers": [1, null]}]}}`, nil, 400, "BAD_REQUEST", "null"},
		{"Fit", `{"model_id": "a", "modelId": "b"}`, nil, 400, "BAD_REQUEST", "duplicate"},
		{"Fit", "{\"model_id\": \"caf\xe9\"}", nil, 400, "BAD_REQUEST", "UTF-8"},
		{"Fit", "", nil, 400, "BAD_REQUEST", "no body"},
		{"PartialFit", "{}", nil, 501, "BAD_REQUEST", "batch_id"},
		{"ListModels", "{}", []string{"Content-Type", "text/plain"}, 415, "BAD_REQUEST", "application/json"},
		{"ListModels", "{}", []string{"Content-Type", "application/grpc"}, 415, "BAD_REQUEST", "application/json"},
		{"ListModels", "{}", []string{"Content-Type", "application/connect+json"}, 415, "BAD_REQUEST", "application/json"},
		{"History", "{}", []string{"Content-Type", "multipart/form-data"}, 415, "BAD_REQUEST", "application/connect+json"},
		{"History", "{}", []string{"Content-Type", "application/grpc-web-text"}, 415, "BAD_REQUEST", "application/grpc-web+proto"},
		{"History", "{}", nil, 501, "BAD_REQUEST", "application/connect+json"},
		{"ListModels", "{}", []string{"Content-Type", "application/proto"}, 400, "BAD_REQUEST", "the message"},
		{"ListModels", "{}", []string{"Content-Type", ""}, 415, "BAD_REQUEST", "application/json"},
		{"ListModels", "{}", []string{"Content-Encoding", "gzip"}, 501, "", "gzip"},
		{"ListModels", "{}", []string{"Host", "rebound.example:80"}, 403, "NOT_ALLOWED", "localhost"},
		{"ListModels", "{}", []string{"Host", "localhost.example"}, 403, "NOT_ALLOWED", "localhost"},
		{"ListModels", "{}", []string{"Host", "LOCALHOST:8080"}, 200, "", ""},
		{"ListModels", "{}", []string{"Host", "[::1]"}, 200, "", ""},
		{"ListModels", "{}", []string{"Origin", "null"}, 403, "NOT_ALLOWED", "--http-allow-origin"},
		{"ListModels", "{}", []string{"Origin", "http://" + s.HTTPAddress}, 403, "NOT_ALLOWED", "--http-allow-origin"},
	} {
		a := post(t, s, test.method, test.body, test.headers...)
		if a.status != test.status || a.reason != test.reason || !strings.Contains(a.message, test.says) {
			t.Errorf("%s %s %v: %d %s", test.method, test.body, test.headers, a.status, a.body)
		}
	}
	// A page can make a GET without naming its origin.
	if a := send(t, http.DefaultClient, http.MethodGet, "http://"+s.HTTPAddress+methodPath+"ListModels?connect=v1&encoding=json&message={}", nil); a.status != 405 {
		t.Errorf("a GET: %+v", a)
	}
	if a := send(t, http.DefaultClient, http.MethodGet, "http://"+serveAdmin(t, s)+"/debug/pprof/heap", nil, "Host", "rebound.example"); a.status != 403 {
		t.Errorf("a profile, under another name: %d", a.status)
	}
	if a := post(t, startWithTokens(t), "ListModels", "{}", "Host", "proxy.example", "Authorization", "Bearer "+reader); a.status != 200 {
		t.Errorf("with a token, under another name: %+v", a)
	}
}

func TestOnlyListedOriginsMayCall(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Access: server.Access{Origins: []string{"https://App.example:443/"}, TokensFile: tokensFile(t)}})
	for origin, allowed := range map[string]string{"https://app.example": "https://app.example", "http://app.example": "", "https://app.example.org": ""} {
		preflight := send(t, http.DefaultClient, http.MethodOptions, "http://"+s.HTTPAddress+methodPath+"ListModels", nil, "Origin", origin)
		call := post(t, s, "ListModels", "{}", "Origin", origin, "Authorization", "Bearer "+reader)
		for _, a := range []answer{preflight, call} {
			if a.header.Get("Access-Control-Allow-Origin") != allowed || (a.status == 403) != (allowed == "") {
				t.Errorf("%s: %+v", origin, a)
			}
		}
	}
	for _, origin := range []string{"*", "null", "app.example", "localhost:3000", "https://*.example", "https://app.example/page", ""} {
		_, err := server.New(t.Context(), server.Config{Access: server.Access{Origins: []string{origin}}})
		if err == nil || !strings.Contains(err.Error(), "is not an origin") {
			t.Errorf("%q: %v", origin, err)
		}
	}
}

func TestTheMessageLimitOverHTTP(t *testing.T) {
	const limit = 100_000
	s := servertest.StartWith(t, server.Config{Limits: limits.Limits{MessageBytes: limit, MemoryBytes: 16 << 20}})
	for size, want := range map[int]string{2: "", 16 << 10: "", 16<<10 + 1: "", limit: "", limit + 1: limits.MessageBytes, 3 * limit: limits.MessageBytes} {
		text := strings.Repeat(" ", size-2) + "{}"
		for name, body := range map[string]io.Reader{"of known length": strings.NewReader(text), "in chunks": io.MultiReader(strings.NewReader(text))} {
			a := send(t, http.DefaultClient, http.MethodPost, "http://"+s.HTTPAddress+methodPath+"ListModels", body)
			if a.limit != want || (a.status == 200) != (want == "") {
				t.Errorf("%d bytes %s: %+v", size, name, a)
			}
		}
	}
	if a := post(t, s, "Fit", `{"table": {"columns": [{}`+strings.Repeat(",{}", 30_000)+`]}}`); a.limit != limits.MemoryBytes {
		t.Errorf("a flood of empty columns: %+v", a)
	}
}

func TestHeadersOverHTTPFromBothSides(t *testing.T) {
	s := servertest.Start(t)
	for version, limit := range map[int]int{1: 20 << 10, 2: 16 << 10} {
		protocols := new(http.Protocols)
		protocols.SetHTTP1(version == 1)
		protocols.SetUnencryptedHTTP2(version == 2)
		for size, admitted := range map[int]bool{limit - 512: true, limit + 512: false} {
			caller := &http.Client{Transport: &http.Transport{Protocols: protocols}}
			a := send(t, caller, http.MethodPost, "http://"+s.HTTPAddress+methodPath+"ListModels", strings.NewReader("{}"), "Padding", strings.Repeat("x", size))
			if (a.status == 200) != admitted {
				t.Errorf("%d bytes over HTTP/%d: %d %s", size, version, a.status, a.message)
			}
			caller.CloseIdleConnections()
		}
	}
}

func TestConnectionsOverHTTPFromBothSides(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Connections: 2})
	for _, want := range []int{200, 200, 0} {
		caller := &http.Client{Transport: &http.Transport{}} // which keeps its connection
		defer caller.CloseIdleConnections()
		if a := send(t, caller, http.MethodPost, "http://"+s.HTTPAddress+methodPath+"ListModels", strings.NewReader("{}")); a.status != want {
			t.Errorf("got %+v, want %d", a, want)
		}
	}
	_, err := s.Client.ListModels(t.Context(), &pb.ListModelsRequest{}) // each address has its own
	must(t, err)
}

// startSlowFit sends the first bytes of a request that says it has size of them.
func startSlowFit(t *testing.T, s *servertest.Server, size int64) (rest *io.PipeWriter, outcome <-chan int) {
	body, rest := io.Pipe()
	t.Cleanup(func() { _ = rest.Close() })
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.HTTPAddress+methodPath+"Fit", body)
	must(t, err)
	request.ContentLength = size
	request.Header = http.Header{"Content-Type": {"application/json"}, "Expect": {"100-continue"}}
	status := make(chan int, 1)
	go func() {
		defer close(status)
		response, err := (&http.Transport{ExpectContinueTimeout: time.Minute}).RoundTrip(request)
		if err == nil {
			status <- response.StatusCode
			_ = response.Body.Close()
		}
	}()
	_, err = rest.Write([]byte(" ")) // returns once the server has asked for the body
	must(t, err)
	return rest, status
}

func TestARequestThatHasNotArrivedGivesUpItsSlot(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Calls: 2})
	body := toJSON(t, line("m"))
	_, older := startSlowFit(t, s, int64(len(body)+1))
	rest, newer := startSlowFit(t, s, int64(len(body)+1))
	_, err := s.Client.ListModels(t.Context(), &pb.ListModelsRequest{})
	must(t, err)
	if status := <-older; status != 429 {
		t.Errorf("the older call ended with %d", status)
	}
	_, _ = rest.Write([]byte(body))
	_ = rest.Close()
	if status := <-newer; status != 200 {
		t.Errorf("the newer call ended with %d", status)
	}
}

func TestACallOverHTTPFinishesAtShutdown(t *testing.T) {
	s := servertest.Start(t)
	body := toJSON(t, line("m"))
	rest, outcome := startSlowFit(t, s, int64(len(body)+1))
	go func() {
		for post(t, s, "ListModels", "{}").status != 0 { // until the server has begun to stop
			time.Sleep(time.Millisecond)
		}
		_, _ = rest.Write([]byte(body))
		_ = rest.Close()
	}()
	s.Stop()
	if status := <-outcome; status != 200 {
		t.Errorf("the call in progress ended with %d", status)
	}
}

func TestASlowSenderOverHTTPLosesItsMemoryToOthers(t *testing.T) {
	const size = 3 << 20 // more than the requests' share
	s := servertest.StartWith(t, server.Config{Limits: limits.Limits{MemoryBytes: 16 << 20}, MessageStall: 50 * time.Millisecond})
	_, outcome := startSlowFit(t, s, size)
	if a := post(t, s, "ListModels", strings.Repeat(" ", size)+"{}"); a.status != 200 {
		t.Errorf("the call that waited: %+v", a)
	}
	if status := <-outcome; status != 429 {
		t.Errorf("the slow call ended with %d", status)
	}
}

func TestCallsOverHTTPAreInTheMetrics(t *testing.T) {
	s := startWithTokens(t)
	post(t, s, "ListModels", "{}", "Authorization", "Bearer "+reader)
	post(t, s, "ListModels", "{", "Authorization", "Bearer "+reader)
	post(t, s, "ListModels", "{}")
	_, page := get(t.Context(), http.DefaultClient, "http://"+serveAdmin(t, s)+"/metrics", reader)
	for _, code := range []string{"OK", "InvalidArgument", "Unauthenticated"} {
		if !regexp.MustCompile(`handled_total{grpc_code="` + code + `",grpc_method="ListModels".*} 1\n`).MatchString(page) {
			t.Errorf("no call ended with %s", code)
		}
	}
}

func TestOpenAPI(t *testing.T) {
	url := "http://" + startWithTokens(t).HTTPAddress + "/openapi.json"
	if code, _ := get(t.Context(), http.DefaultClient, url, ""); code != 401 {
		t.Errorf("without a token: %d", code)
	}
	_, text := get(t.Context(), http.DefaultClient, url, reader)
	var document struct {
		Paths      map[string]any
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ Description string }
			}
		}
	}
	must(t, json.Unmarshal([]byte(text), &document))
	methods, schemas := pb.RegressionService_ServiceDesc.Methods, document.Components.Schemas
	for _, m := range methods {
		if document.Paths[methodPath+m.MethodName] == nil || len(document.Paths) != len(methods) {
			t.Errorf("%s is not among the %d paths", m.MethodName, len(document.Paths))
		}
	}
	for _, reference := range regexp.MustCompile(`"#/components/schemas/([^"]+)"`).FindAllStringSubmatch(text, -1) {
		if _, ok := schemas[reference[1]]; !ok {
			t.Errorf("there is no schema %s", reference[1])
		}
	}
	if got := schemas["GetModelRequest"].Properties["modelId"].Description; got != "The model." {
		t.Errorf("a field's description is %q", got)
	}
}
