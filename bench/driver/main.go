// Driver is the Go side of the benchmarks. The suite runs it as "driver COMMAND FLAGS".
// A command either prints one result as JSON, or prints a line when it is ready and
// works until its standard input closes.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

var (
	dataPath    = flag.String("data", "", "a `file` of little-endian float64 columns: y, x1, x2, … and, with -groups, g")
	columns     = flag.Int("columns", 0, "the number of x columns")
	groups      = flag.Int("groups", 0, "the number of groups, whose keys count from 0")
	loss        = flag.String("loss", "squared", "what a fit minimises")
	tau         = flag.Float64("quantile", 0.5, "the solver's, under the quantile loss")
	times       = flag.Int("times", 1, "how many times a stream sends the rows")
	stored      = flag.Bool("stored", true, "whether FitStream stores its model")
	address     = flag.String("server", "", "the `address` to call")
	httpAddress = flag.String("http", "", "the `address` to call over HTTP")
	callers     = flag.Int("callers", 1, "the calls in progress at once")
	models      = flag.Int("models", 1, "the models that the writers share")
	store       = flag.String("store", "", "a SQLite `file`")
	repeats     = flag.Int("repeats", 1, "the timings to take the median of")
	duration    = flag.Duration("duration", time.Second, "how long each load lasts")
	profile     = flag.String("profile", "", "a `file` for this process's CPU profile")
)

var commands = map[string]func(context.Context, *pb.Table) result{
	"solver": inProcess, "fit-stream": fitStream, "partial-fit": partialFit, "ingest": ingest,
	"sink": sink, "move": move,
	"latency": latency, "levels": predictLevels, "predict-rate": predictRate, "mlserver-rate": mlserverRate,
	"http-rate": httpRate, "mlserver-rest-rate": mlserverRESTRate, "one-group": oneGroup,
	"fill": fill, "first-predict": firstPredict, "write-and-predict": writeAndPredict,
	"summarize": summarize, "history": history, "beside-solves": besideSolves,
	"keep": keep, "refit": refit, "beside-ingest": besideIngest,
	"writers": writers, "commits": commits,
	"beside-merge": besideMerge, "beside-delete": besideDelete,
	"predict-all": predictAll, "feature": feature,
}

type result struct {
	Figures map[string]float64 `json:"figures"`
	// Answers are coefficients or predictions, for the suite to check.
	Answers []float64 `json:"answers,omitempty"`
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatal("driver is run by the suite: see bench/README.md")
	}
	check(flag.CommandLine.Parse(os.Args[2:]))
	table := load()
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	check(json.NewEncoder(os.Stdout).Encode(commands[os.Args[1]](context.Background(), table)))
}

func load() *pb.Table {
	if *dataPath == "" {
		return nil
	}
	file := must(os.Open(*dataPath))
	defer file.Close()
	rows := int(must(file.Stat()).Size()) / 8 / (1 + *columns + min(*groups, 1))
	next := func() []float64 {
		values := make([]float64, rows)
		check(binary.Read(file, binary.LittleEndian, values))
		return values
	}
	table := client.Table(client.Numbers("y", next()))
	for j := range *columns {
		table.Columns = append(table.Columns, client.Numbers(fmt.Sprint("x", j+1), next()))
	}
	if *groups > 0 {
		keys := make([]int64, rows)
		for i, key := range next() {
			keys[i] = int64(key)
		}
		table.Columns = append(table.Columns, client.Integers("g", keys))
	}
	return table
}

// row returns a table of one of table's rows.
func row(table *pb.Table, i int) *pb.Table { return client.Slice(table, i, i+1) }

func spec() *pb.ModelSpec {
	s := &pb.ModelSpec{Formula: "y ~ .", Loss: pb.Loss(pb.Loss_value["LOSS_"+strings.ToUpper(*loss)])}
	if *groups > 0 {
		s.GroupBy = []string{"g"}
	}
	return s
}

func dial() *client.Client { return must(client.Dial(*address, client.Config{})) }

// timed returns the median time of work, and its last answers.
func timed(work func() []float64) result {
	var samples, answers []float64
	for range *repeats {
		runtime.GC()
		samples = append(samples, seconds(func() { answers = work() }))
	}
	return result{map[string]float64{"seconds": quantile(samples, 0.5)}, answers}
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// quantile takes the greater of two samples that are equally near.
func quantile(samples []float64, p float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(p*float64(len(samples)))]
}

// untilStdinCloses returns a context that ends then, as it does when the suite dies.
func untilStdinCloses(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		must(io.Copy(io.Discard, os.Stdin))
	}()
	return ctx
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
