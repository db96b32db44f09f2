package serve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
)

// NewHealthCommand returns "health".
func NewHealthCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Ask a server whether it is serving",
		Long: `Ask a server whether it is serving: its store answers and takes writes, and it
is not stopping. The exit code is 0 if so, and 1 if not.

Without --server it asks the default address of 'gramian serve', ` + defaultListen + `.`,
		Example: "  gramian health\n  gramian health --server models.example.com:50051 --ca ca.pem --cert me.pem --key me.key",
		Args:    command.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if command.Typed(cmd, "store") {
				return command.BadInput("health asks a running server, so give --server and not --store")
			}
			if command.FlagText(cmd, "server") == "" {
				if err := cmd.Flags().Set("server", defaultListen); err != nil {
					return err
				}
			}
			return checkHealth(cmd, timeout)
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Second, "how long to wait for the answer")
	session.AddFlags(cmd, 0)
	return cmd
}

func checkHealth(cmd *cobra.Command, timeout time.Duration) error {
	s, err := session.Dial(cmd)
	if err != nil {
		return err
	}
	defer s.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
	defer cancel()
	reply, err := grpc_health_v1.NewHealthClient(s.Conn()).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err != nil {
		return fmt.Errorf("cannot reach the server at %s: %s", command.FlagText(cmd, "server"), status.Convert(err).Message())
	}
	if reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return errors.New("NOT_SERVING: the server is stopping, or its store is down; its log says which")
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), reply.GetStatus())
	return err
}
