package report

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

// A Format is a way to lay out lines and tables.
type Format int

// The formats. In each, users' text stays text.
const (
	Text Format = iota
	Markdown
	HTML
	LaTeX
)

// A page collects lines and tables, so that there is one write and one error to check.
type page struct {
	format Format
	strings.Builder
	starred bool // so it needs the legend
}

// line adds a line. Its arguments may be users' text.
func (p *page) line(format string, args ...any) {
	text := strings.TrimRight(Line(fmt.Sprintf(format, args...)), " ")
	switch {
	case p.format == Text:
		p.WriteString(text + "\n")
	case p.format == HTML && text == "":
		p.WriteString("<br>\n")
	case p.format == HTML:
		p.WriteString("<div>" + html.EscapeString(text) + "</div>\n")
	case text == "": // each line is a paragraph
	case p.format == Markdown:
		p.WriteString("\n" + markdownEscaper.Replace(text) + "\n")
	case p.format == LaTeX:
		p.WriteString(`\par{\footnotesize ` + latexEscaper.Replace(text) + `\par}` + "\n")
	}
}

// A grid is a table's cells, with its header first. A nil row is a rule.
type grid struct {
	// align has a letter for each column, and its last serves for any further ones:
	// 'l' for left, 'r' for right, and 'c' for estimates, with their stars and brackets.
	align string
	rows  [][]string
	width int
}

func (g grid) alignment(column int) byte { return g.align[min(column, len(g.align)-1)] }

// table adds rows in columns. See grid.
func (p *page) table(align string, rows [][]string) {
	g := grid{align: align, rows: rows}
	for _, row := range rows {
		g.width = max(g.width, len(row))
		for i := range row {
			row[i] = Line(row[i])
		}
	}
	for i, row := range rows {
		if row != nil {
			rows[i] = append(row, make([]string, g.width-len(row))...)
		}
	}
	switch p.format {
	case Text:
		p.textTable(g)
	case Markdown:
		p.markdownTable(g)
	case HTML:
		p.htmlTable(g)
	case LaTeX:
		p.latexTable(g)
	}
}

func (p *page) textTable(g grid) {
	const gap = "  "
	widths := make([]int, g.width)
	for _, row := range g.rows {
		for i := range row {
			if g.alignment(i) == 'c' {
				row[i] = hangMarks(row[i])
			}
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	total := -len(gap)
	for _, width := range widths {
		total += width + len(gap)
	}
	for _, row := range g.rows {
		var b strings.Builder
		if row == nil {
			b.WriteString(strings.Repeat("-", total))
		}
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			switch {
			case widths[i] == 0:
			case g.alignment(i) == 'l':
				b.WriteString(cell + padding + gap)
			default:
				b.WriteString(padding + cell + gap)
			}
		}
		p.line("%s", b.String())
	}
}

const numberPattern = `-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?`

// estimateCell matches "-1.5**", "(2e-05)", "< 2e-16" and "[1.1, 1.9]". It captures what is before any stars, and those.
var estimateCell = regexp.MustCompile(`^((?:[(\[]|< )?` + numberPattern + `(?:, ` + numberPattern + `)?[)\]]?)(\**)$`)

// hangMarks pads a cell so that last digits line up, and stars and brackets lie beyond them.
func hangMarks(cell string) string {
	const mostStars = 3
	marks := 0
	if estimateCell.MatchString(cell) {
		marks = len(cell) - len(strings.TrimRight(cell, "*)]"))
	}
	return cell + strings.Repeat(" ", max(mostStars-marks, 0))
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "^", `\^`, "$", `\$`, "@", `\@`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "://", `\://`, "www.", `www\.`,
)

// markdownTable leaves out the rules, which Markdown lacks.
func (p *page) markdownTable(g grid) {
	for r, row := range g.rows {
		if row == nil {
			continue
		}
		for _, cell := range row {
			p.WriteString("| " + markdownEscaper.Replace(cell) + " ")
		}
		p.WriteString("|\n")
		if r > 0 {
			continue
		}
		for i := range row {
			p.WriteString(map[byte]string{'l': "|:-", 'r': "|-:", 'c': "|:-:"}[g.alignment(i)])
		}
		p.WriteString("|\n")
	}
}

func (p *page) htmlTable(g grid) {
	p.WriteString(`<table style="border-collapse:collapse;margin:0.3em 0">` + "\n")
	for r, row := range g.rows {
		if row == nil {
			continue
		}
		tag, rule := "td", ""
		if r == 0 {
			tag = "th"
		}
		if r+1 < len(g.rows) && g.rows[r+1] == nil {
			rule = ` style="border-bottom:1px solid"`
		}
		p.WriteString("<tr" + rule + ">")
		for i, cell := range row {
			side := map[byte]string{'l': "left", 'r': "right", 'c': "center"}[g.alignment(i)]
			fmt.Fprintf(p, `<%s style="text-align:%s;padding:0.1em 0.6em">%s</%[1]s>`, tag, side, html.EscapeString(cell))
		}
		p.WriteString("</tr>\n")
	}
	p.WriteString("</table>\n")
}

// latexEscaper needs no package. Braces keep a row's first character from being an argument of the \\ before it.
var latexEscaper = strings.NewReplacer(
	`\`, `\textbackslash{}`, "{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "%", `\%`, "_", `\_`,
	"^", `\textasciicircum{}`, "~", `\textasciitilde{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`,
	`"`, `\texttt{"}`, "`", `\textasciigrave{}`, "[", "{[}", "*", "{*}", "--", "-{}-{}", "²", `$^2$`,
)

var latexNumberEscaper = strings.NewReplacer(", ", ", ", ",", "{,}", "e-", `\mathrm{e}{-}`, "e+", `\mathrm{e}{+}`)

func (p *page) latexTable(g grid) {
	p.WriteString(`\begin{tabular}{`)
	for i := range g.width {
		p.WriteByte(g.alignment(i))
	}
	p.WriteString("}\n\\hline\n")
	for r, row := range g.rows {
		if row == nil {
			p.WriteString("\\hline\n")
			continue
		}
		for i, cell := range row {
			row[i] = latexEscaper.Replace(cell)
			if r > 0 && g.alignment(i) == 'c' && estimateCell.MatchString(cell) {
				row[i] = latexEstimate(cell)
			}
		}
		p.WriteString(strings.Join(row, " & ") + " \\\\\n")
	}
	p.WriteString("\\end{tabular}\n")
}

func latexEstimate(cell string) string {
	parts := estimateCell.FindStringSubmatch(cell)
	number, stars := latexNumberEscaper.Replace(parts[1]), parts[2]
	if stars != "" {
		stars = "^{" + stars + "}"
	}
	return "$" + number + stars + "$"
}

// finish returns the page as a whole.
func (p *page) finish() string {
	if p.format == HTML { // the classes keep a notebook's MathJax from typesetting names with dollar signs
		return `<div class="gramian tex2jax_ignore mathjax_ignore">` + "\n" + p.String() + "</div>\n"
	}
	return p.String()
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.finish())
	return err
}
