package session

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"example.com/gramian/server"
	"example.com/gramian/server/limits"
)

func TestTheManualQuotesTheDefaults(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	l := limits.Default()
	for _, entry := range []string{
		humanize.Comma(int64(l.Columns)) + " `columns`",
		humanize.Comma(int64(l.Levels)) + " `levels`",
		humanize.IBytes(uint64(l.ModelBytes)) + " of `model_bytes`",
	} {
		if !strings.Contains(string(manual), entry) {
			t.Errorf("the manual has no %s", entry)
		}
	}
}

func TestEveryLimitHasAFlagWithItsDefaultInTheHelp(t *testing.T) {
	config := server.Config{Limits: limits.Default()}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddLimitFlags(flags, &config)
	flags.VisitAll(func(f *pflag.Flag) {
		if err := f.Value.Set(map[string]string{"int": "7", "size": "7KiB", "duration": "7h"}[f.Value.Type()]); err != nil {
			t.Errorf("--%s: %v", f.Name, err)
		}
		if want := f.Usage + " (default " + f.DefValue + ")"; f.Usage == "" || !strings.Contains(flags.FlagUsages(), want) {
			t.Errorf("the help has no %q", want)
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
