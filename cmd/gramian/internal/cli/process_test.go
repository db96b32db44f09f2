//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

// A shell runs the command in a folder of its own, which must end without temporary files.
type shell struct {
	*testing.T
	dir string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	s := shell{t, t.TempDir()}
	s.check(os.Mkdir(filepath.Join(s.dir, "tmp"), 0o700))
	t.Cleanup(func() {
		if left, _ := os.ReadDir(filepath.Join(s.dir, "tmp")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return s
}

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "gramian", args...)
	cmd.Dir, cmd.Stderr = s.dir, &bytes.Buffer{}
	cmd.Env = []string{"XDG_DATA_HOME=" + s.dir, "TMPDIR=" + filepath.Join(s.dir, "tmp"), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (s shell) run(args ...string) []byte {
	s.Helper()
	cmd := s.command(args...)
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%v: %v: %s", args, err, cmd.Stderr)
	}
	return out
}

func (s shell) wantExit(cmd *exec.Cmd, code int, stderr string) {
	s.Helper()
	_ = cmd.Wait()
	got := fmt.Sprint(cmd.Stderr)
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(got, stderr) || stderr == "" && got != "" {
		s.Errorf("%v: %v and %q, want exit code %d and %q", cmd.Args, cmd.ProcessState, got, code, stderr)
	}
}

// rows writes a file whose row i has x = i + 1, y = 2x + (0, 1 or 2), and a group.
func (s shell) rows(name string, n, groups int, last string) []byte {
	data := []byte("g,x,y\n")
	for i := range n {
		data = fmt.Appendf(data, "%d,%d,%d\n", i%groups, i+1, 2*(i+1)+i%3)
	}
	data = append(data, last...)
	s.check(os.WriteFile(filepath.Join(s.dir, name), data, 0o600))
	return data
}

func TestAnInterruptLeavesTheModelAsItWas(t *testing.T) {
	s := newShell(t)
	s.rows("few.csv", 10, 1, "")
	data := s.rows("many.csv", 300_000, 1, "") // far more than a pipe holds, so the command is at work when it is written
	s.run("fit", "y ~ x", "few.csv", "--model", "m")
	before := s.run("models", "m", "--json")
	for _, args := range [][]string{
		{"update", "m", "-"},
		{"fit", "y ~ x", "-", "--model", "m", "--replace"},
		{"fit", "y ~ ns(x, df=3)", "-", "--model", "m", "--replace", "--covariance", "hc3"},
	} {
		cmd := s.command(args...)
		stdin, err := cmd.StdinPipe()
		s.check(err)
		s.check(cmd.Start())
		_, err = stdin.Write(data)
		s.check(err)
		s.check(cmd.Process.Signal(os.Interrupt))
		s.wantExit(cmd, exitInterrupted, "interrupted")
		if after := s.run("models", "m", "--json"); !bytes.Equal(after, before) {
			t.Errorf("%v changed the model to %s", args, after)
		}
	}
}

func awaitRows(t *testing.T, server *servertest.Server, rows int64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if r, _ := server.Client.GetModel(t.Context(), &pb.GetModelRequest{ModelId: "m"}); r.GetModel().GetRows() == rows {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the model has %d rows, want %d", r.GetModel().GetRows(), rows)
		}
	}
}

func TestFollowCountsRowsAsTheyArriveAndThroughARestart(t *testing.T) {
	s := newShell(t)
	server := servertest.Start(t)
	s.rows("few.csv", 10, 1, "")
	s.run("fit", "y ~ x", "few.csv", "--model", "m", "--server", server.Address)
	cmd := s.command("update", "m", "-", "--follow", "--again", "--server", server.Address)
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stdin, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	fmt.Fprint(stdin, "x,y\n1,2\n")
	awaitRows(t, server, 11)
	server.Stop()
	fmt.Fprint(stdin, "2,4\n3,")
	server.Resume()
	awaitRows(t, server, 12)
	s.check(cmd.Process.Signal(os.Interrupt))
	s.wantExit(cmd, 0, "")
	if want := "Added 2 rows to model \"m\".\n"; stdout.String() != want {
		t.Errorf("got %q, want %q", &stdout, want)
	}
}

// An endlessFit takes a fit's rows, and then makes passes until it is cancelled.
type endlessFit struct {
	pb.UnimplementedRegressionServiceServer
	real     pb.RegressionServiceClient
	uploaded chan struct{}
}

func (e endlessFit) DescribeFormula(ctx context.Context, request *pb.DescribeFormulaRequest) (*pb.DescribeFormulaResponse, error) {
	return e.real.DescribeFormula(ctx, request)
}

func (e endlessFit) FitStream(stream pb.RegressionService_FitStreamServer) (err error) {
	for err == nil {
		_, err = stream.Recv()
	}
	close(e.uploaded)
	<-stream.Context().Done()
	return stream.Context().Err()
}

func TestAnInterruptCancelsAFitThatGoesOnAfterItsLastRow(t *testing.T) {
	s := newShell(t)
	s.rows("few.csv", 10, 1, "")
	fit, server := endlessFit{real: servertest.Start(t).Client, uploaded: make(chan struct{})}, grpc.NewServer()
	pb.RegisterRegressionServiceServer(server, fit)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()
	cmd := s.command("fit", "y ~ x", "few.csv", "--loss", "huber", "--model", "m", "--replace", "--server", listener.Addr().String())
	s.check(cmd.Start())
	<-fit.uploaded
	s.check(cmd.Process.Signal(os.Interrupt))
	s.wantExit(cmd, exitInterrupted, `Model "m" is as it was`)
}

func TestFollowResumesAfterAKill(t *testing.T) {
	s := newShell(t)
	server := servertest.Start(t)
	const n = 150_000 // several batches, which a pipe cuts differently each time
	data := s.rows("rows.csv", n, 1, "")
	follow := []string{"update", "m", "-", "--follow", "--source", "log", "--formula", "y ~ x", "--server", server.Address}
	model := func() *pb.Model {
		r, _ := server.Client.GetModel(t.Context(), &pb.GetModelRequest{ModelId: "m"})
		return r.GetModel()
	}
	for _, end := range []int{len(data) / 7, len(data) * 2 / 3} {
		before, cmd := model().GetRows(), s.command(follow...)
		stdin, err := cmd.StdinPipe()
		s.check(err)
		s.check(cmd.Start())
		_, err = stdin.Write(data[:end])
		s.check(err)
		for deadline := time.Now().Add(time.Minute); model().GetRows() == before; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("no row was counted")
			}
		}
		s.check(cmd.Process.Kill())
		_ = cmd.Wait()
	}
	cmd := s.command(follow...)
	cmd.Stdin = bytes.NewReader(data)
	s.check(cmd.Start())
	s.wantExit(cmd, 0, "Resuming after")
	got, want := s.run("summary", "m", "--server", server.Address), s.run("fit", "y ~ x", "rows.csv")
	if model().GetPositions()["log"] != n || !bytes.Equal(got, want) {
		t.Errorf("at %v, got\n%s\nwant\n%s", model().GetPositions(), got, want)
	}
}

func TestFollowStopsAtARollbackAndItsAdviceLosesNoRow(t *testing.T) {
	s := newShell(t)
	server := servertest.Start(t)
	follow := []string{"update", "m", "-", "--follow", "--source", "log", "--formula", "y ~ x", "--server", server.Address}
	cmd := s.command(follow...)
	stdin, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	const lines = "x,y\n1,1\n2,3\n3,2\n4,5\n"
	send := func(text string, rows int64) {
		fmt.Fprint(stdin, text)
		awaitRows(t, server, rows)
	}
	send(lines[:12], 2)
	s.run("copy", "saved", "m", "--server", server.Address)
	send(lines[12:16], 3)
	s.run("copy", "m", "saved", "--replace", "--server", server.Address)
	fmt.Fprint(stdin, lines[16:])
	s.wantExit(cmd, exitFailure, "run this again")

	cmd = s.command(follow...)
	cmd.Stdin = strings.NewReader(lines)
	s.check(cmd.Start())
	s.wantExit(cmd, 0, "Resuming after the 2 rows")
	awaitRows(t, server, 4)
}

func TestModelsShowsGaps(t *testing.T) {
	s := newShell(t)
	server := servertest.Start(t)
	for _, first := range []int64{0, 5} {
		_, err := server.Client.Fit(t.Context(), &pb.FitRequest{
			ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1"}, IfExists: pb.IfExists_IF_EXISTS_ADD,
			Table:    &pb.Table{Columns: []*pb.Column{{Name: "y", Numbers: []float64{1, 2}}}},
			Position: &pb.Position{Source: "log", First: first, End: first + 2},
		})
		s.check(err)
	}
	shown := string(s.run("models", "--server", server.Address)) + string(s.run("models", "m", "--server", server.Address))
	if !strings.Contains(shown, `Model "m" has gaps`) || !strings.Contains(shown, "log lacks offsets 2 to 5") {
		t.Errorf("got\n%s", shown)
	}
}

func TestACallToThisMachineNeverGoesThroughAProxy(t *testing.T) {
	s := newShell(t)
	proxy, err := net.Listen("tcp", "127.0.0.1:0") // which never answers
	s.check(err)
	defer proxy.Close()
	_, port, err := net.SplitHostPort(servertest.Start(t).Address)
	s.check(err)
	cmd := s.command("models", "--server", ":"+port, "--retry-for", "0")
	cmd.Env = append(cmd.Env, "HTTPS_PROXY=http://"+proxy.Addr().String())
	s.check(cmd.Start())
	s.wantExit(cmd, 0, "")
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	s := newShell(t)
	s.rows("rows.csv", 20_000, 1000, "")
	s.run("fit", "y ~ x", "rows.csv", "--model", "m", "--group-by", "g")
	for _, args := range [][]string{
		{"fit", "y ~ x", "rows.csv", "--group-by", "g"},
		{"predict", "m", "rows.csv"},
		{"diagnose", "m", "rows.csv", "--json"},
		{"export", "m", "-"},
	} {
		r, w, err := os.Pipe()
		s.check(err)
		cmd := s.command(args...)
		cmd.Stdout = w
		s.check(cmd.Start())
		s.check(w.Close())
		_, err = bufio.NewReaderSize(r, 16).ReadByte()
		s.check(err)
		s.check(r.Close())
		s.wantExit(cmd, exitClosedPipe, "")

		if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil { // Linux has it
			cmd = s.command(args...)
			cmd.Stdout = full
			s.check(cmd.Start())
			s.wantExit(cmd, exitFailure, "no space left")
			s.check(full.Close())
		}
	}
}

func TestRowsKeepTheirPlaceOverManyBatches(t *testing.T) {
	s := newShell(t)
	const n = 150_000
	s.rows("rows.csv", n, 1, "0,,1\n")
	s.rows("bad.csv", n, 1, "0,0,1\n")
	s.run("fit", "y ~ x", "rows.csv", "--model", "m")

	for _, command := range []string{"predict", "diagnose"} {
		records, err := csv.NewReader(bytes.NewReader(s.run(command, "m", "rows.csv"))).ReadAll()
		s.check(err)
		if last := records[len(records)-1]; len(records) != n+2 || last[3] != "" || !strings.Contains(last[len(last)-1], "missing") {
			t.Fatalf("%s: %d records, ending with %q", command, len(records), last)
		}
		for i, record := range records[1 : n+1] {
			if value, _ := strconv.ParseFloat(record[3], 64); record[1] != strconv.Itoa(i+1) || int(value+0.5) != 2*(i+1)+1 {
				t.Fatalf("%s: row %d is %q", command, i, record)
			}
		}
	}
	predicted := &pb.PredictResponse{}
	s.check(protojson.Unmarshal(s.run("predict", "m", "rows.csv", "--json"), predicted))
	if len(predicted.Values) != n+1 || len(predicted.Problems) != 1 || predicted.Problems[0].Row != n {
		t.Errorf("%d values, and the problems %v", len(predicted.Values), predicted.Problems)
	}

	cmd := s.command("fit", "y ~ log(x)", "rows.csv", "bad.csv", "rows.csv", "--again")
	cmd.Stdout = io.Discard
	s.check(cmd.Start())
	s.wantExit(cmd, exitBadInput, fmt.Sprintf("bad.csv, line %d: log(x)", n+2))
}

func TestAFitWithoutAModelPrintsEveryPage(t *testing.T) {
	s := newShell(t)
	const groups = 15_000 // over 3 MiB of summaries
	s.rows("rows.csv", 4*groups, groups, "")
	response := &pb.FitResponse{}
	s.check(protojson.Unmarshal(s.run("fit", "y ~ x", "rows.csv", "--group-by", "g", "--json"), response))
	seen := map[string]bool{}
	for _, summary := range response.Summaries {
		seen[summary.Group[0]] = true
	}
	if len(seen) != groups || len(response.Summaries) != groups || response.NextPageToken != "" || response.ModelId != "" {
		t.Errorf("%d summaries of %d groups, token %q, model %q", len(response.Summaries), len(seen), response.NextPageToken, response.ModelId)
	}
}
