//go:build unix

package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	check(t, err)
	return string(text)
}

func exists(name string) bool {
	_, err := fs.Stat(repository, name)
	return err == nil
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(repository, pattern)
	check(t, err)
	if len(names) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	return names
}

// manualPages are those for users. The architecture is for contributors.
func manualPages(t *testing.T) []string {
	pages := append(glob(t, "docs/*.md"), "README.md")
	return slices.DeleteFunc(pages, func(page string) bool { return page == "docs/architecture.md" })
}

// block is a fenced block of a page.
type block struct {
	line     int // of its opening fence
	language string
	lines    []string
}

func blocksOf(page string) (blocks []*block) {
	var open *block
	for i, line := range lines(page) {
		switch language, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case fence && open == nil:
			open = &block{line: i + 1, language: language}
			blocks = append(blocks, open)
		case fence:
			open = nil
		case open != nil:
			open.lines = append(open.lines, line)
		}
	}
	return blocks
}

// A runner is a test that runs the one block of a page that starts in some way.
type runner struct{ page, start, test string }

var runners = []runner{
	{"docs/clients.md", "go mod edit", "client/test-install.sh"},
	{"docs/clients.md", "package main", "client/test-install.sh"},
	{"docs/clients.md", "npm pack", "client/test-install.sh"},
	{"docs/clients.md", "import { Client }", "client/test-install.sh"},
	{"docs/clients.md", "mvn", "client/test-install.sh"},
	{"docs/clients.md", "<dependency>", "client/test-install.sh"},
	{"docs/clients.md", "import com.example", "client/test-install.sh"},
	{"docs/operations.md", "# NAME:", "server/internal/auth/auth_test.go"},
	{"docs/operations.md", "pricing-  ", "server/internal/auth/auth_test.go"},
	{"docs/operations.md", "GRANT", "server/store/postgres_test.go"},
	{"docs/operations.md", "# Back up SQLite", "faults/backup_test.go"},
	{"docs/operations.md", "# Restore SQLite", "faults/backup_test.go"},
	{"docs/operations.md", "# Back up PostgreSQL", "faults/backup_test.go"},
	{"docs/operations.md", "# Restore PostgreSQL", "faults/backup_test.go"},
}

var (
	needsComment = regexp.MustCompile(`^(#|//|--) Needs \w`)
	commandLine  = regexp.MustCompile(`(?m)^(\$ |gramian |import )`)
)

// isAccountedFor tells whether a block needs no runner. TestPages runs every console block, and
// Python's tests every Python block. Text is output. A comment says what else an example needs.
func (b *block) isAccountedFor() bool {
	text := strings.Join(b.lines, "\n")
	if b.language == "text" {
		return !commandLine.MatchString(text)
	}
	return b.language == "console" || b.language == "python" || needsComment.MatchString(text)
}

func TestEverySnippetIsRunOrSaysWhatItNeeds(t *testing.T) {
	unused := slices.Clone(runners)
	for _, page := range manualPages(t) {
		for _, block := range blocksOf(read(t, page)) {
			if block.isAccountedFor() {
				continue
			}
			i := slices.IndexFunc(unused, func(r runner) bool { return r.page == page && strings.HasPrefix(block.lines[0], r.start) })
			if i < 0 {
				t.Errorf("%s:%d: no test runs this block: make it console or python, or open it with a comment, # Needs …", page, block.line)
				continue
			}
			if test := unused[i].test; !strings.Contains(read(t, test), page) {
				t.Errorf("%s does not read %s", test, page)
			}
			unused = slices.Delete(unused, i, i+1)
		}
	}
	if len(unused) > 0 {
		t.Errorf("these have no block: %v", unused)
	}
}

func TestTheREADMELinksEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range glob(t, "docs/*.md") {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

var (
	fenced       = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	pageInSource = regexp.MustCompile(`\b(docs/[\w-]+\.md(?:#[\w-]+)?)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	links := 0
	for _, name := range sourceFiles(t) {
		for _, link := range linksOf(name, read(t, name)) {
			links++
			target, anchor, _ := strings.Cut(link, "#")
			if !exists(target) {
				t.Errorf("%s: there is no %s", name, target)
			} else if anchor != "" && !slices.Contains(anchorsOf(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", name, target, anchor)
			}
		}
	}
	if links < 100 {
		t.Errorf("found only %d links", links)
	}
}

// sourceFiles lists the pages, and the sources that may name one.
func sourceFiles(t *testing.T) (names []string) {
	built := []string{"node_modules", "target", "out", "dist", "gen", "generated"}
	kinds := []string{".md", ".go", ".py", ".ts", ".java", ".proto", ".sh", ".R", ".yml", ".toml"}
	check(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(built, entry.Name())) {
			return fs.SkipDir
		}
		if !entry.IsDir() && (slices.Contains(kinds, path.Ext(name)) || entry.Name() == "Makefile") {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// linksOf returns where a file points, as paths from the repository's root.
func linksOf(name, text string) (links []string) {
	if path.Ext(name) != ".md" {
		if !strings.Contains(text, "docs/") { // much quicker than the pattern
			return nil
		}
		return pageInSource.FindAllString(text, -1)
	}
	prose := codeSpan.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
	for _, found := range relativeLink.FindAllStringSubmatch(prose, -1) {
		if strings.HasPrefix(found[1], "#") {
			links = append(links, name+found[1])
		} else {
			links = append(links, path.Join(path.Dir(name), found[1]))
		}
	}
	return links
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(found[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}
