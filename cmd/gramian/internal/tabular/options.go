package tabular

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settle what a file cannot say for itself. The zero value suits most
// files. [Options.AddFlags] describes the fields that have a flag.
type Options struct {
	// Stdin is what the path "-" reads; nil means [os.Stdin].
	Stdin io.Reader
	// Follow yields a pipe's rows as they arrive, without waiting for a full batch.
	Follow bool

	Encoding   string
	Separator  string
	Quotes     string
	NA         []string // nil means the default list
	Decimal    string
	Units      []string
	DateOrder  string
	LevelCase  string
	Sheet      string
	HeaderLine int
	UnitsRow   bool
	SkipFooter int
	KeepTotals bool
}

var defaultNA = []string{"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}

// AddFlags adds a flag for each option that users set.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the encoding of text files, such as windows-1252 (default UTF-8, or what a byte-order mark says)")
	flags.StringVar(&o.Separator, "separator", "", "`character` between cells, or tab (default: comma, semicolon, tab or |, whichever fits)")
	flags.StringVar(&o.Quotes, "quotes", "", "`mode` for double quotes: ignore reads them as text, trust allows quoted cells that look like rows")
	flags.StringSliceVar(&o.NA, "na", defaultNA, "`cells` that mean missing, besides empty ones")
	flags.StringVar(&o.Decimal, "decimal", "", "decimal `mark`, point or comma; the other one then separates thousands")
	flags.StringSliceVar(&o.Units, "unit", nil, "`signs` to drop from beside numbers, such as $, % or kg")
	flags.StringVar(&o.DateOrder, "date-order", "", "`order` of dates like 01/02/2024: dmy, mdy or ymd")
	flags.StringVar(&o.LevelCase, "level-case", "", "`mode` for levels that differ only in letter case: lower or upper merges them, keep leaves them apart")
	flags.StringVar(&o.Sheet, "sheet", "", "`name` or number of the xlsx sheet (default: the first visible one with a table)")
	flags.IntVar(&o.HeaderLine, "header-line", 0, "`number` of the line that has the column names (default: found below any titles)")
	flags.BoolVar(&o.UnitsRow, "units-row", false, "skip the row below the column names")
	flags.IntVar(&o.SkipFooter, "skip-footer", 0, "`number` of lines, not counting blank ones, to skip at the end of each file")
	flags.BoolVar(&o.KeepTotals, "keep-totals", false, "read a row that looks like totals as data")
}

// settings are options that have been checked and parsed.
type settings struct {
	Options
	encoding  encoding.Encoding
	separator byte      // 0 when it is to be found
	decimal   byte      // likewise
	naNumbers []float64 // the entries of NA that are numbers, such as -999
}

func (o Options) settings() (*settings, error) {
	s := &settings{Options: o, encoding: encoding.Nop}
	for _, flag := range []struct {
		name, value string
		choices     []string
	}{
		{"quotes", o.Quotes, []string{"ignore", "trust"}},
		{"decimal", o.Decimal, []string{"point", "comma", ".", ","}},
		{"date-order", o.DateOrder, []string{dayFirst, monthFirst, yearFirst}},
		{"level-case", o.LevelCase, []string{"lower", "upper", "keep"}},
	} {
		if flag.value != "" && !slices.Contains(flag.choices, flag.value) {
			return nil, Place{}.errorf("--%s is %s; it must be one of %s", flag.name, quote(flag.value), quoteAll(flag.choices))
		}
	}
	s.decimal = map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','}[o.Decimal]

	if o.Encoding != "" {
		e, err := htmlindex.Get(strings.Replace(strings.ToLower(o.Encoding), "latin-", "latin", 1))
		if err != nil {
			return nil, Place{}.errorf("--encoding %s is unknown; try windows-1252, latin1, utf-16le, shift_jis or gbk", quote(o.Encoding))
		}
		// The UTF-8 decoder would hide bad bytes by replacing them.
		if name, _ := htmlindex.Name(e); name != "utf-8" {
			s.encoding = e
		}
	}
	if o.Separator != "" {
		c := cmp.Or(map[string]string{"tab": "\t", `\t`: "\t"}[o.Separator], o.Separator)
		if len(c) != 1 || c[0] >= utf8.RuneSelf || strings.ContainsAny(c, "\"\r\n\x00") {
			return nil, Place{}.errorf("--separator is %s; it must be tab or one ASCII character other than a quote", quote(o.Separator))
		}
		s.separator = c[0]
	}
	const mostLines = 100_000
	if min(o.SkipFooter, o.HeaderLine) < 0 || max(o.SkipFooter, o.HeaderLine) > mostLines {
		return nil, Place{}.errorf("--skip-footer and --header-line must be between 0 and %d", mostLines)
	}
	if o.NA == nil {
		s.NA = defaultNA
	}
	s.NA = slices.Clone(s.NA)
	for i, na := range s.NA {
		s.NA[i] = clean(na)
		if x, ok := parsePlain(s.NA[i], '.'); ok {
			s.naNumbers = append(s.naNumbers, x)
		}
	}
	if o.Stdin == nil {
		s.Stdin = os.Stdin
	}
	return s, nil
}

// missing reports whether a trimmed cell is missing in a column of text, where Na may be sodium.
func (s *settings) missing(cell string) bool {
	return cell == "" || slices.Contains(s.NA, cell)
}

// missingQuantity is missing for columns of numbers and dates, where letter case means nothing.
func (s *settings) missingQuantity(cell string) bool {
	return cell == "" || slices.ContainsFunc(s.NA, func(na string) bool { return strings.EqualFold(na, cell) })
}
