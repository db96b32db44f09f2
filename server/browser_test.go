//go:build browser

package server_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// The page calls as a well-made one would, then as one that avoids the browser's preflight.
const page = `<!doctype html><pre id="log"></pre><script type="module">
const [api, fit, predict] = [%q, %q, %q];
const call = (method, body, options) => fetch(api + method, {method: "POST", body, ...options});
const json = {headers: {"Content-Type": "application/json"}};
try {
	await call("Fit", fit, json);
	const {values} = await (await call("Predict", predict, json)).json();
	const refusal = await (await call("GetModel", '{"model_id": "none"}', json)).json();
	log.append("predicted " + values[0].toFixed(6) + ", then " + refusal.details[0].debug.reason);
} catch (error) {
	log.append("refused with " + error.name);
}
await call("DeleteModel", '{"model_id": "m"}', {mode: "no-cors", ...json});
await call("DeleteModel", new Blob(['{"model_id": "m"}']), {mode: "no-cors"});
log.append("; done");
</script>`

func TestInABrowser(t *testing.T) {
	var s *servertest.Server
	site := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		const predict = `{"model_id": "page", "table": {"columns": [{"name": "x", "numbers": [10]}]}}`
		fmt.Fprintf(w, page, "http://"+s.HTTPAddress+methodPath, toJSON(t, line("page")), predict)
	})
	listed, unlisted := httptest.NewServer(site), httptest.NewServer(site)
	defer listed.Close()
	defer unlisted.Close()
	s = servertest.StartWith(t, server.Config{Access: server.Access{Origins: []string{listed.URL}}})
	_, err := s.Client.Fit(t.Context(), line("m"))
	must(t, err)

	for _, visit := range []struct {
		url, shows string
		models     int
	}{
		{unlisted.URL, "refused with TypeError; done", 1},
		{listed.URL, "predicted 11.000000, then MODEL_NOT_FOUND; done", 2},
	} {
		if shown := render(t, visit.url); !strings.Contains(shown, visit.shows) {
			t.Errorf("want %q in:\n%s", visit.shows, shown)
		}
		reply, err := s.Client.ListModels(t.Context(), &pb.ListModelsRequest{})
		if len(reply.GetModels()) != visit.models {
			t.Errorf("after %q there are %d models: %v", visit.shows, len(reply.GetModels()), err)
		}
	}
}

// gRPC-Web has headers of its own, which a page needs leave to send and to read.
const grpcWebScript = `<script type="module">
const response = await fetch(%q, {method: "POST", body: new Uint8Array([0, 0, 0, 0, 6, 10, 4, ...new TextEncoder().encode("none")]), headers: {
	"Authorization": "Bearer " + token, "Content-Type": "application/grpc-web+proto", "X-Grpc-Web": "1", "X-User-Agent": "page", "Grpc-Timeout": "60S"}});
document.body.append("gRPC-Web: " + response.headers.get("grpc-status") + " " + response.headers.get("grpc-message"));
</script>`

func TestABrowserDrawsTheExamplesHistory(t *testing.T) {
	chart, err := os.ReadFile("../examples/history.html")
	must(t, err)
	var s *servertest.Server
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<!doctype html><script>const token = %q</script>", reader)
		fmt.Fprint(w, strings.ReplaceAll(string(chart), "127.0.0.1:8080", s.HTTPAddress))
		fmt.Fprintf(w, grpcWebScript, "http://"+s.HTTPAddress+methodPath+"History")
	}))
	defer site.Close()
	s = servertest.StartWith(t, server.Config{Access: server.Access{Origins: []string{site.URL}, TokensFile: tokensFile(t)}})
	if shown := render(t, site.URL); !strings.Contains(shown, `there is no model "returns"`) {
		t.Errorf("without a model the page is:\n%s", shown)
	}

	// Each step has its own slope, and there are enough steps for several messages.
	const steps = 30_000
	slope := func(step int) float64 { return math.Sin(float64(step) / 2000) }
	var times, market, stock []float64
	for step := range steps {
		times, market, stock = append(times, float64(step), float64(step)), append(market, 0, 1), append(stock, 0, slope(step))
	}
	_, err = s.Client.Fit(as(t, writer), &pb.FitRequest{
		ModelId: "returns", Spec: &pb.ModelSpec{Formula: "stock ~ market", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{Window: new(1.0)}},
		Table: client.Table(client.Numbers("t", times), client.Numbers("market", market), client.Numbers("stock", stock)),
	})
	must(t, err)
	shown := render(t, site.URL)
	line := regexp.MustCompile(`<polyline[^>]* points="([^"]*)"`).FindStringSubmatch(shown)
	if line == nil || !strings.Contains(shown, "gRPC-Web: 5 there is no model") {
		t.Fatalf("the page is:\n%.5000s", shown)
	}
	points := strings.Fields(line[1])
	if len(points) != steps {
		t.Fatalf("the line has %d points", len(points))
	}
	for step, point := range points {
		var x, y float64
		_, err := fmt.Sscanf(point, "%g,%g", &x, &y)
		must(t, err)
		if math.Abs(x-600*float64(step)/(steps-1)) > 1e-3 || math.Abs(y-100*(1-slope(step))) > 1e-3 {
			t.Fatalf("step %d is drawn at %s", step, point)
		}
	}
}

// render returns a page once its script has run, in the Chromium that $CHROMIUM names.
func render(t *testing.T, url string) string {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--virtual-time-budget=30000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, cmp.Or(os.Getenv("CHROMIUM"), "chromium"), append(flags, url)...).Output()
	must(t, err)
	return string(output)
}
