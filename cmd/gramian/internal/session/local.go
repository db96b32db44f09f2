package session

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/server"
)

// serveInProcess runs the real server on a listener in memory, which no other
// process can reach.
func serveInProcess(cmd *cobra.Command, location string, scratch bool) (*Session, error) {
	ctx := cmd.Context()
	config, err := localConfig(cmd)
	if err != nil {
		return nil, err
	}
	local := &Session{Temporary: scratch}
	config.Store, config.Scratch = location, scratch
	config.OnPass = func() { local.Passes.Add(1) }
	s, err := server.New(ctx, config)
	if err != nil {
		return nil, err
	}
	listener := bufconn.Listen(1 << 20)
	go func() {
		_ = s.Serve(listener) // if it fails, so does every call
		_ = listener.Close()
	}()
	shutdown := func() {
		if !local.Temporary {
			catchUp(ctx, s)
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = s.Shutdown(ctx) // whatever was acknowledged is on disk already
	}
	c, err := client.Dial("passthrough:///in-process", client.Config{DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
	}})
	if err != nil {
		shutdown()
		return nil, err
	}
	local.Client, local.cleanups = c, []func(){shutdown}
	return local, nil
}

// catchUp has a limit, since another process may keep adding to the same backlog.
func catchUp(ctx context.Context, s *server.Server) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = s.CatchUp(ctx) // what is left waits for the next process
}

// Scratch runs a server on a temporary store, which goes when it is closed.
func Scratch(cmd *cobra.Command) (*Session, error) {
	dir, err := os.MkdirTemp("", "gramian-")
	if err != nil {
		return nil, err
	}
	remove := func() { _ = os.RemoveAll(dir) }
	s, err := serveInProcess(cmd, filepath.Join(dir, "scratch.db"), true)
	if err != nil {
		remove()
		return nil, err
	}
	s.cleanups = append(s.cleanups, remove)
	return s, nil
}

// StoreLocation returns --store, or else the store in the user's data
// directory, whose folder it creates.
func StoreLocation(cmd *cobra.Command) (string, error) {
	if location := command.FlagText(cmd, "store"); location != "" {
		return location, nil
	}
	dir, err := dataDirectory()
	if err != nil {
		return "", fmt.Errorf("no data directory, so give --store: %w", err)
	}
	dir = filepath.Join(dir, "gramian")
	return filepath.Join(dir, "models.db"), os.MkdirAll(dir, 0o700)
}

func dataDirectory() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir() // %AppData% and ~/Library/Application Support hold data too
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
