package formula

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func offsetIn(t *testing.T, name string, year int) int {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	_, offset := time.Date(year, time.July, 1, 0, 0, 0, 0, time.UTC).In(zone).Zone()
	return offset
}

func TestZonesByNameAndByOffset(t *testing.T) {
	for name, want := range map[string]int{"Europe/Paris": 7200, "US/Eastern": -4 * 3600, "+09:00": 9 * 3600, "-03:30": -12600, "": 0} {
		for _, year := range []int{2024, 2050} {
			if got := offsetIn(t, name, year); got != want {
				t.Errorf("%q is %d seconds ahead in July %d, not %d", name, got, year, want)
			}
		}
	}
	for _, name := range []string{"Local", "localtime", "Europe", "../UTC", "/etc/localtime", "+9", "+99:00"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q was taken for a zone", name)
		}
	}
}

// The test runs again in a process whose own files put Paris on Tokyo's time.
func TestZonesIgnoreTheMachine(t *testing.T) {
	if os.Getenv("GRAMIAN_TEST_FALSE_ZONES") != "" {
		if got := offsetIn(t, "Europe/Paris", 2024); got != 7200 {
			t.Fatalf("Paris is %d seconds ahead", got)
		}
		return
	}
	dir := t.TempDir()
	files, _ := zoneFiles()
	tokyo, err := fs.ReadFile(files, "Asia/Tokyo")
	path := filepath.Join(dir, "Europe", "Paris")
	if err := errors.Join(err, os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, tokyo, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ZONEINFO", dir)
	t.Setenv("GRAMIAN_TEST_FALSE_ZONES", "1")
	if out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func FuzzLoadZone(f *testing.F) {
	for _, name := range []string{"Europe/Paris", "+09:00", "-23:59", "Europe", "../UTC", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		zone, err := LoadZone(name)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("%q gives the error %#v", name, err)
			}
			return
		}
		if _, offset := time.Unix(1e9, 0).In(zone).Zone(); max(offset, -offset) > 25*3600 {
			t.Fatalf("%q is %d seconds from UTC", name, offset)
		}
	})
}
