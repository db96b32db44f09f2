// Notices prints the licences and notices of everything that the gramian
// command is built from. They must go wherever the binary goes.
//
//	go run ./cmd/notices linux/amd64 > THIRD_PARTY_NOTICES
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// FreeType's licence asks for its credit in so many words.
const heading = `Gramian is built from the works below. It is based in part on the work of the FreeType Team,
which it uses under the FreeType License.
`

var noticeName = regexp.MustCompile(`(?i)licen[cs]e|^(notice|copying|copyright|patents)`)

func main() {
	if err := write(os.Stdout, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

// goPackage is what `go list` says of a package. The standard library has no Module.
type goPackage struct {
	Dir, Root string
	Module    *struct {
		Path, Version string
		Main          bool
	}
}

// write prints each distinct text once, under the names of the files that hold it.
func write(w io.Writer, platforms []string) error {
	paths := map[string]string{} // by title
	for _, platform := range platforms {
		packages, err := dependencies(platform)
		if err != nil {
			return err
		}
		for _, p := range packages {
			if err := p.findNotices(paths); err != nil {
				return err
			}
		}
	}
	var texts []string
	titles := map[string][]string{}
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		data, err := os.ReadFile(paths[title])
		if err != nil {
			return err
		}
		text := string(data)
		if titles[text] == nil {
			texts = append(texts, text)
		}
		titles[text] = append(titles[text], title)
	}
	sections, rule := []string{heading}, strings.Repeat("=", 80)
	for _, text := range texts {
		sections = append(sections, rule, strings.Join(titles[text], "\n"), rule, text)
	}
	_, err := fmt.Fprintln(w, strings.Join(sections, "\n"))
	return err
}

func dependencies(platform string) ([]goPackage, error) {
	system, machine, _ := strings.Cut(platform, "/")
	list := exec.Command("go", "list", "-deps", "-json=Dir,Root,Module", "example.com/gramian/cmd/gramian")
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+machine)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module == nil || !p.Module.Main {
			packages = append(packages, p)
		}
	}
	return packages, nil
}

// findNotices looks in the package's folder, and in those above it in its module.
func (p goPackage) findNotices(paths map[string]string) error {
	module := "Go"
	if p.Module != nil {
		module = p.Module.Path + " " + p.Module.Version
	}
	add := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".go" {
			paths[module+": "+filepath.ToSlash(path[len(p.Root)+1:])] = path
		}
		return err
	}
	for folder := p.Dir; len(folder) >= len(p.Root); folder = filepath.Dir(folder) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !noticeName.MatchString(entry.Name()) {
				continue
			}
			// It may be a folder of them.
			if err := filepath.WalkDir(filepath.Join(folder, entry.Name()), add); err != nil {
				return err
			}
		}
	}
	return nil
}
