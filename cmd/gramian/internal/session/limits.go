package session

import (
	"errors"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/server"
	"example.com/gramian/server/limits"
)

// AddLimitFlags names each flag after the limit that errors cite: --max-open-streams for open_streams.
func AddLimitFlags(f *pflag.FlagSet, c *server.Config) {
	l := &c.Limits
	f.Var(byteSize[int64]{&l.MemoryBytes}, "max-memory-bytes", "the memory budget of the whole server")
	f.Var(byteSize[int]{&l.MessageBytes}, "max-message-bytes", "the largest request message, before and after gzip")
	f.IntVar(&c.Connections, "max-connections", server.DefaultConnections, "the most connections open on each address")
	f.IntVar(&l.OpenStreams, "max-open-streams", l.OpenStreams, "the most streams open at once")
	f.IntVar(&c.Calls, "max-calls", server.DefaultCalls, "the most unary calls in progress")
	f.DurationVar(&c.MessageWait, "max-message-wait", server.DefaultMessageWait, "how long a message may wait for memory")
	f.DurationVar(&c.MessageStall, "max-message-stall", server.DefaultMessageStall, "how long a slow client may hold memory that others wait for")
	f.Var(byteSize[int]{&l.FormulaBytes}, "max-formula-bytes", "the longest formula")
	f.IntVar(&l.Columns, "max-columns", l.Columns, "the most coefficients in one group")
	f.IntVar(&l.Levels, "max-levels", l.Levels, "the most levels of one categorical variable")
	f.IntVar(&l.Groups, "max-groups", l.Groups, "the most groups of one model")
	f.IntVar(&l.Parts, "max-parts", l.Parts, "the most stored parts of one model")
	f.IntVar(&l.Sources, "max-sources", l.Sources, "the most log sources of one model, and models in one merge")
	f.Var(byteSize[int64]{&l.ModelBytes}, "max-model-bytes", "the most stored bytes of one model")
	f.Var(byteSize[int64]{&l.BatchBytes}, "max-batch-bytes", "the most bytes of sums that one write touches")
	f.Var(byteSize[int64]{&l.SpoolBytes}, "max-spool-bytes", "the largest temporary file of one fit that needs its rows again")
	f.Var(byteSize[int]{&l.KeyBytes}, "max-key-bytes", "the longest batch id, log source, group key or partition label, up to 1 KiB")
	f.Var((*model.Duration)(&l.BatchIDLifetime), "batch-id-lifetime", "how long a batch id is remembered, such as 30d")
}

func limitFlags(config *server.Config) *pflag.FlagSet {
	flags := &pflag.FlagSet{}
	AddLimitFlags(flags, config)
	return flags
}

// addLocalLimitFlags lets a command take serve's limits for its own server.
// Help leaves them out, and the refusal that calls for one names it.
func addLocalLimitFlags(flags *pflag.FlagSet) {
	limitFlags(&server.Config{}).VisitAll(func(f *pflag.Flag) {
		flags.String(f.Name, "", f.Usage)
		flags.Lookup(f.Name).Hidden = true
	})
}

// OneUserLimits suit a server whose one caller has nobody to leave room for: it
// may take half the memory of the machine, or of its container.
func OneUserLimits() limits.Limits {
	machine, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		machine = 8 << 30
	}
	l := limits.Default()
	l.MemoryBytes = max(l.MemoryBytes, int64(machine/2))
	l.BatchBytes = max(l.BatchBytes, l.MemoryBytes/4)
	l.SpoolBytes = 1 << 50 // the disk is the limit
	return l
}

func localConfig(cmd *cobra.Command) (config server.Config, err error) {
	config.Limits = OneUserLimits()
	limitFlags(&config).VisitAll(func(f *pflag.Flag) {
		if text := command.FlagText(cmd, f.Name); text != "" && err == nil {
			if err = f.Value.Set(text); err != nil {
				err = command.BadInput("--%s: %w", f.Name, err)
			}
		}
	})
	return config, err
}

// byteSize is a flag that takes sizes such as 64MiB.
type byteSize[T int | int64] struct{ value *T }

func (b byteSize[T]) String() string { return humanize.IBytes(uint64(*b.value)) }

func (byteSize[T]) Type() string { return "size" }

func (b byteSize[T]) Set(text string) error {
	n, err := limits.ParseSize(text)
	if err != nil {
		return err
	}
	if int64(T(n)) != n {
		return errors.New("that size is too large for this machine")
	}
	*b.value = T(n)
	return nil
}
