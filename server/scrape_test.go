package server_test

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// scrape returns the value of each series, by its text.
func scrape(t *testing.T, admin, token string) map[string]float64 {
	code, page := get(t.Context(), http.DefaultClient, "http://"+admin+"/metrics", token)
	if code != http.StatusOK {
		t.Fatalf("%d: %s", code, page)
	}
	series := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^(gramian_.*) (\S+)$`).FindAllStringSubmatch(page, -1) {
		value, err := strconv.ParseFloat(match[2], 64)
		must(t, err)
		series[match[1]] = value
	}
	return series
}

func ofModel(name, id string) string { return fmt.Sprintf("gramian_model_%s{model=%q}", name, id) }

func watched(series map[string]float64) string {
	var ids []string
	for text := range series {
		if match := regexp.MustCompile(`model="(.*?)"`).FindStringSubmatch(text); match != nil {
			ids = append(ids, match[1])
		}
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

func TestAModelsMetricsOnTwoReplicas(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		s, replica := servertest.StartWith(t, server.Config{Store: store}), servertest.StartWith(t, server.Config{Store: store})
		const source = "a \"log\"\n\\0"
		request := &pb.FitRequest{
			ModelId: "m", IfExists: pb.IfExists_IF_EXISTS_ADD, Position: &pb.Position{Source: source, End: 7},
			Spec:  &pb.ModelSpec{Formula: "y ~ t", Time: &pb.Time{Column: "t", Step: 1}, Retention: new(3.0)},
			Table: client.Table(client.Numbers("t", []float64{1, 2, 3, 4, 5, 6, 6}), client.Numbers("y", []float64{1, 3, 2, 5, 4, 7, math.NaN()})),
		}
		for range 2 { // the second is a duplicate
			_, err := s.Client.Fit(t.Context(), request)
			must(t, err)
		}
		_, err := replica.Client.Predict(t.Context(), &pb.PredictRequest{ModelId: "m", Table: client.Table(client.Numbers("t", []float64{1, 2, math.NaN()}))})
		must(t, err)
		m := allModels(t, s).GetModels()[0]
		stored := map[string]float64{
			ofModel("rows", "m"): 4, ofModel("bytes", "m"): float64(m.GetBytes()),
			ofModel("last_write_timestamp_seconds", "m"):                       float64(m.GetUpdateTime().AsTime().UnixMicro()) / 1e6,
			fmt.Sprintf(`gramian_model_position{model="m",source=%q}`, source): 7,
		}
		admins := []string{serveAdmin(t, s), serveAdmin(t, replica)}
		for i, counts := range [][]float64{{4, 1, 2, 0, 0}, {0, 0, 0, 3, 1}} {
			want, series := maps.Clone(stored), scrape(t, admins[i], "")
			for j, name := range []string{"added", "skipped", "expired", "predicted", "unanswered"} {
				want[ofModel(name+"_rows_total", "m")] = counts[j]
			}
			for text, value := range want {
				if got, ok := series[text]; !ok || got != value {
					t.Errorf("server %d has %s %v, want %v", i, text, got, value)
				}
			}
		}
		_, err = s.Client.UpdateModel(t.Context(), &pb.UpdateModelRequest{ModelId: "m", Retention: new(2.0)})
		must(t, err)
		if expired := scrape(t, admins[0], "")[ofModel("expired_rows_total", "m")]; expired != 3 {
			t.Errorf("after a shorter retention, %v rows have expired", expired)
		}
		_, err = s.Client.DeleteModel(t.Context(), &pb.DeleteModelRequest{ModelId: "m"})
		must(t, err)
		for _, admin := range admins {
			if ids := watched(scrape(t, admin, "")); ids != "" {
				t.Errorf("after its deletion: %s", ids)
			}
		}
	})
}

func TestTheModelsWithMetricsAreBounded(t *testing.T) {
	s := startTeams(t, server.Config{WatchedModels: 3, WatchPattern: regexp.MustCompile(`^[^@]*$`)}, writer+" write", reader+" read team-", appender+" append")
	admin := serveAdmin(t, s)
	for _, id := range []string{"z", "z@old", "team-b", "y", "a", "b"} {
		_, err := s.Client.Fit(as(t, writer), line(id))
		must(t, err)
	}
	if series := scrape(t, admin, writer); watched(series) != "team-b y z" || series["gramian_unwatched_models"] != 2 {
		t.Errorf("it watches %s, and not %v", watched(series), series["gramian_unwatched_models"])
	}
	series := scrape(t, admin, reader)
	if watched(series) != "team-b" || strings.Contains(fmt.Sprint(series), `prefix="*"`) || !strings.Contains(fmt.Sprint(series), `prefix="team-"`) {
		t.Errorf("a team sees %v", series)
	}
	if code, _ := get(t.Context(), http.DefaultClient, "http://"+admin+"/metrics", appender); code != http.StatusForbidden {
		t.Errorf("an append token gets %d", code)
	}
	must(t, call(as(t, writer), s, methodPath+"DeleteModel", &pb.DeleteModelRequest{ModelId: "y"}))
	var batches []proto.Message
	for source := range 101 {
		batches = append(batches, &pb.PartialFitRequest{ModelId: "a", Table: line("").GetTable(), Position: &pb.Position{Source: strconv.Itoa(source), End: 4}})
	}
	must(t, call(as(t, writer), s, methodPath+"PartialFit", batches...))
	series = scrape(t, admin, writer)
	if positions := strings.Count(fmt.Sprint(series), "gramian_model_position"); watched(series) != "a team-b z" || positions != 100 {
		t.Errorf("it watches %s, with %d positions", watched(series), positions)
	}
}

func TestTheNewestStepsForecastIsInTheMetrics(t *testing.T) {
	s := startTeams(t, server.Config{}, writer+" write", "a write a-")
	admin := serveAdmin(t, s)
	add := func(id string, spec *pb.ModelSpec, step float64, groups string, y ...float64) {
		_, err := s.Client.Fit(as(t, writer), &pb.FitRequest{ModelId: id, IfExists: pb.IfExists_IF_EXISTS_ADD, Spec: spec, Table: client.Table(
			client.Numbers("t", slices.Repeat([]float64{step}, len(y))), client.Strings("g", strings.Split(groups, "")), client.Numbers("y", y))})
		must(t, err)
	}
	// Each model predicts a mean, so its errors can be worked out here.
	expect := func(id string, errors ...float64) (series map[string]float64) {
		eventually(t, "the forecast of "+id+" is shown", func() bool {
			series = scrape(t, admin, writer)
			return series[ofModel("forecast_rows", id)] == float64(len(errors))
		})
		var mean, square float64
		for _, e := range errors {
			mean, square = mean+e/float64(len(errors)), square+e*e/float64(len(errors))
		}
		if bias, rmse := series[ofModel("forecast_bias", id)], series[ofModel("forecast_rmse", id)]; math.Abs(bias-mean)+math.Abs(rmse-math.Sqrt(square)) > 1e-7 {
			t.Errorf("%s has the bias %v and the RMSE %v, for the errors %v", id, bias, rmse, errors)
		}
		return series
	}
	time := &pb.Time{Column: "t", Step: 1}
	for id, spec := range map[string]*pb.ModelSpec{
		"plain":   {Formula: "y ~ 1", Time: time},
		"poisson": {Formula: "y ~ 1", Time: time, Loss: pb.Loss_LOSS_POISSON},
		"grouped": {Formula: "y ~ 1", Time: time, GroupBy: []string{"g"}},
		"untimed": {Formula: "y ~ 1"},
	} {
		add(id, spec, 0, "aabbcc", 1, 3, 10, 14, 3, 5)
		add(id, nil, 1, "c", 6)
		add(id, nil, 2, "abb", 5, 11, 8)
	}
	expect("plain", -1, 5, 2)
	expect("poisson", -1, 5, 2)
	expect("grouped", 3, -1, -4)
	for _, id := range []string{"plain", "grouped"} { // mistyped times are not the newest
		add(id, nil, 20240301, "a", 0)
	}
	add("grouped", nil, 2, "c", 14.0/3+7)
	expect("grouped", 3, -1, -4, 7)
	add("plain", nil, 3, "aa", 7.6, 9.6)
	add("plain", nil, 3, "aa", 6.6, 0.6)
	if _, shown := expect("plain", 1, 3, 0, -6)[ofModel("forecast_rows", "untimed")]; shown {
		t.Error("a model without time has a forecast")
	}
	add("plain", nil, 20240302, "aa", 7, 5) // unless others follow them
	expect("plain", 7-90.4/15, 5-90.4/15)

	must(t, call(as(t, writer), s, methodPath+"PartialFit", &pb.PartialFitRequest{ModelId: "untimed", Table: line("").GetTable(), Position: &pb.Position{Source: "log", End: 4}}))
	var exposed []string
	for text := range scrape(t, admin, writer) {
		name, _, _ := strings.Cut(text, "{")
		exposed = append(exposed, name)
	}
	checkNamesOfMetrics(t, exposed)

	replacement := line("plain")
	replacement.IfExists = pb.IfExists_IF_EXISTS_REPLACE
	must(t, call(as(t, writer), s, methodPath+"Fit", replacement))
	if _, shown := scrape(t, admin, writer)[ofModel("forecast_rmse", "plain")]; shown {
		t.Error("a model has the forecast of the one that it replaced")
	}
}

// checkNamesOfMetrics holds the alerts and the manual to what a server exposes.
func checkNamesOfMetrics(t *testing.T, exposed []string) {
	rules, err := os.ReadFile("../deploy/alerts.yml")
	must(t, err)
	for _, used := range regexp.MustCompile(`[ (](gramian_\w+)`).FindAllStringSubmatch(string(rules), -1) {
		if !slices.Contains(exposed, used[1]) {
			t.Errorf("the alerts use %s, which no server has", used[1])
		}
	}
	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	for _, name := range exposed {
		if short, ofModel := strings.CutPrefix(name, "gramian_model_"); ofModel && !strings.Contains(string(manual), "`"+short+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
