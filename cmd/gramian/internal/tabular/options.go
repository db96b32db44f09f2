package tabular

import (
	"cmp"
	"encoding/csv"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

// Options settle what a file cannot say for itself. The zero value suits most
// files. Most are the flags of the same names, which check the choice of words.
type Options struct {
	Stdin  io.Reader // what the path "-" reads; nil means [os.Stdin]
	Follow bool      // yield a pipe's rows as they arrive, without waiting for a full batch

	Encoding, Separator, Quotes, Sheet          string
	Decimal, DateOrder, NumericDates, LevelCase string
	Names, Units                                []string
	NA                                          []string // nil means the default list
	HeaderLine, SkipRows, SkipFooter            int
	KeepTotals                                  bool
}

// DefaultNA are the cells that mean missing, besides empty ones.
var DefaultNA = []string{"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}

// encodings are those in which Windows saves text. Any bytes make text in some, so the language must choose.
const encodings = "windows-1252 for Western European text, windows-1250 for Central European, windows-1251 for Cyrillic, " +
	"shift_jis for Japanese, gbk or big5 for Chinese, or euc-kr for Korean"

// settings are options that have been checked and parsed.
type settings struct {
	Options
	encoding    encoding.Encoding
	separator   byte           // 0 when it is to be found
	decimal     byte           // likewise
	na          []string       // NA or the default list
	zone        *time.Location // as Source.Zone
	asWritten   bool           // as Source.AsWritten
	naNumbers   []float64      // the entries of NA that are numbers, such as -999
	hasSiblings bool           // the flags apply to other files too
}

func (o Options) settings() (_ *settings, err error) {
	s := &settings{Options: o, encoding: encoding.Nop}
	s.decimal = map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','}[o.Decimal]

	if o.Encoding != "" {
		s.encoding, err = htmlindex.Get(strings.Replace(strings.ToLower(o.Encoding), "latin-", "latin", 1))
		if err != nil {
			return nil, Place{}.errorf("--encoding %s is unknown; try %s", quote(o.Encoding), encodings)
		}
	}
	if o.Separator != "" {
		c := cmp.Or(map[string]string{"tab": "\t", `\t`: "\t", "space": " "}[o.Separator], o.Separator)
		if len(c) != 1 || c[0] >= utf8.RuneSelf || strings.ContainsAny(c, "\"\r\n\x00") {
			return nil, Place{}.errorf("--separator is %s; it must be tab, space or one ASCII character other than a quote", quote(o.Separator))
		}
		s.separator = c[0]
	}
	if min(o.SkipRows, o.SkipFooter, o.HeaderLine) < 0 || max(o.SkipRows, o.SkipFooter, o.HeaderLine) > 100_000 {
		return nil, Place{}.errorf("--skip-rows, --skip-footer and --header-line must be between 0 and 100000")
	}
	if o.NA == nil {
		s.na = DefaultNA
	}
	for _, na := range o.NA {
		s.na = append(s.na, value.Clean(na))
		if x, ok := value.Plain(value.Clean(na), '.'); ok {
			s.naNumbers = append(s.naNumbers, x)
		}
	}
	s.Stdin = cmp.Or[io.Reader](o.Stdin, os.Stdin)
	return s, nil
}

// missing reports whether a trimmed cell is missing in a column of text, where Na may be sodium.
func (s *settings) missing(cell string) bool { return cell == "" || slices.Contains(s.na, cell) }

// missingQuantity is missing for columns of numbers and dates, where letter case means nothing.
func (s *settings) missingQuantity(cell string) bool {
	return cell == "" || slices.ContainsFunc(s.na, func(na string) bool { return len(na) == len(cell) && strings.EqualFold(na, cell) })
}

// isValue reports whether a cell is a plain number, boolean or date. "1000 t" may be a unit.
func (s *settings) isValue(cell string) bool { return s.classify(value.Trim(cell)) > value.Dressed }

func (s *settings) classify(cell string) value.Kind {
	bare, _ := value.CutUnit(cell, s.Units)
	return value.Classify(bare)
}

// naAdvice spells out the whole flag for a shell, since --na replaces the default list.
func (f *file) naAdvice(cell string) string {
	if len(cell) > 60 {
		return "correct the cell"
	}
	var list strings.Builder
	marks := append(slices.Clone(f.na), cell)
	if f.keepsNA() {
		marks = []string{cell}
	}
	_ = csv.NewWriter(&list).WriteAll([][]string{marks}) // A Builder cannot fail.
	return "correct the cell, or pass --na '" + strings.ReplaceAll(strings.TrimSpace(list.String()), "'", `'\''`) + "' if it means missing in every column"
}
