package report

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestLaTeXSetsOnlyNumbersAsMathematics(t *testing.T) {
	p := page{format: LaTeX}
	p.table("lc", [][]string{{"", "(1)"}, {"-1", "-1.5e-07**"}, {"", "[-1, 2]"}, {"", "1,234"}, {"", "2024-01-31"}})
	const want = `\begin{tabular}{lc}
\hline
 & (1) \\
-1 & $-1.5\mathrm{e}{-}07^{**}$ \\
 & $[-1, 2]$ \\
 & $1{,}234$ \\
 & 2024-01-31 \\
\end{tabular}
`
	if p.String() != want {
		t.Errorf("got\n%swant\n%s", p.String(), want)
	}
}

// FuzzUsersTextIsNoMarkup requires a comparison to have the same markup whatever its names are.
func FuzzUsersTextIsNoMarkup(f *testing.F) {
	for _, seed := range []string{"</td><script>", `\input{x} $^ & % #`, "| a |\n\n# [b](c) `d` *e*", `\\[`, "\\|", "&amp;"} {
		f.Add(seed)
	}
	latexText := regexp.MustCompile(`\\text[a-z]+\{\}|\\texttt\{"\}|\\[{}$&#%_]|\{[\[*]?\}|\$\^2\$|[^\\{}$&#%_^~\n]`)
	markdownText := regexp.MustCompile("\\\\.|&(?:lt|gt|amp);|[^\\\\`*_\\[\\]|<>&~$\\n]")
	markupOf := map[Format]func(*testing.T, string) []string{
		HTML:     htmlTags,
		LaTeX:    func(_ *testing.T, page string) []string { return []string{latexText.ReplaceAllString(page, "")} },
		Markdown: func(_ *testing.T, page string) []string { return []string{markdownText.ReplaceAllString(page, "")} },
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\ufffe\uffff") {
			t.Skip("protobuf carries only UTF-8, and XML not all of that")
		}
		for format, markup := range markupOf {
			got, want := markup(t, comparisonOf(t, "a"+text, format)), markup(t, comparisonOf(t, "a", format))
			if !slices.Equal(got, want) {
				t.Errorf("format %d has the markup %q, not %q", format, got, want)
			}
		}
	})
}

func comparisonOf(t *testing.T, name string, format Format) string {
	fit := &pb.ComparedFit{Name: name, Spec: &pb.ModelSpec{GroupBy: []string{name}, Weights: name}, Summary: &pb.Summary{
		Group: []string{name}, Formula: name + " ~ x", Effects: []*pb.LevelCount{{Name: name}}, Smooths: []*pb.Smooth{{Term: name}},
		Coefficients: []*pb.Coefficient{{Name: name, Estimate: new(1.0), StdError: new(1.0)}}, Notes: []*pb.Note{{Code: "SEPARATED", Message: name}},
	}}
	page, err := Comparison{Fits: []*pb.ComparedFit{fit}, Format: format, Digits: 3}.Render()
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func htmlTags(t *testing.T, page string) (tags []string) {
	decoder := xml.NewDecoder(strings.NewReader(page))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tags
		}
		if err != nil {
			t.Fatalf("%v in %s", err, page)
		}
		if start, ok := token.(xml.StartElement); ok {
			tags = append(tags, start.Name.Local)
		}
	}
}
