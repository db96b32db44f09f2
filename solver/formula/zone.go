package formula

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// zoneinfo is IANA's database, which is in the public domain, as Go packs it:
// a copy of $GOROOT/lib/time/zoneinfo.zip, at release 2025c. time.LoadLocation
// prefers a machine's own files, by which replicas could disagree.
//
//go:embed zoneinfo.zip
var zoneinfo string

var zoneFiles = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(zoneinfo), int64(len(zoneinfo)))
})

var zones sync.Map // name → *time.Location

// LoadZone finds a time zone by its IANA name, or by an offset such as "+09:00". "" is UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := readZone(name)
	if err != nil {
		return nil, &Error{Message: "unknown time zone " + excerpt(name) + `; give an IANA name such as "Europe/Paris", or an offset such as "+09:00"`}
	}
	zones.Store(name, zone)
	return zone, nil
}

func readZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	files, err := zoneFiles()
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, data)
}
