package session

import (
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"example.com/gramian/server"
	"example.com/gramian/server/limits"
)

// asInTheManual spells a flag's default as the table of limits does.
func asInTheManual(f *pflag.Flag) string {
	if n, err := strconv.ParseInt(f.DefValue, 10, 64); err == nil {
		return humanize.Comma(n)
	}
	if seconds, ok := strings.CutSuffix(f.DefValue, "s"); ok {
		return seconds + " s"
	}
	return strings.TrimSuffix(f.DefValue, " B")
}

func TestEveryLimitHasAFlagAndAManualEntry(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	config := server.Config{Limits: limits.Default()}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddLimitFlags(flags, &config)
	flags.VisitAll(func(f *pflag.Flag) {
		if err := f.Value.Set(map[string]string{"int": "7", "size": "7KiB", "duration": "7h"}[f.Value.Type()]); err != nil {
			t.Errorf("--%s: %v", f.Name, err)
		}
		entry := "`--" + f.Name + "`, `" + strings.Replace(f.DefValue, "1w", "7d", 1) + "` by default"
		if name, ok := strings.CutPrefix(f.Name, "max-"); ok {
			entry = "| `" + strings.ReplaceAll(name, "-", "_") + "` | " + asInTheManual(f) + " |"
		}
		if !strings.Contains(string(manual), entry) {
			t.Errorf("the manual has no %s", entry)
		}
	})
	for field, value := range reflect.ValueOf(config.Limits).Fields() {
		if value.Equal(reflect.ValueOf(limits.Default()).FieldByIndex(field.Index)) {
			t.Errorf("no flag sets %s", field.Name)
		}
	}
	if config.Limits.MemoryBytes != 7<<10 {
		t.Errorf("7KiB is %d bytes", config.Limits.MemoryBytes)
	}
	if err := flags.Set("batch-id-lifetime", "30d"); err != nil || config.Limits.BatchIDLifetime != 30*24*time.Hour {
		t.Errorf("30d is %v: %v", config.Limits.BatchIDLifetime, err)
	}
	for _, size := range []string{"0", "-1", "lots", "9EiB"} {
		if flags.Set("max-memory-bytes", size) == nil {
			t.Errorf("%s is taken for a size", size)
		}
	}
}
