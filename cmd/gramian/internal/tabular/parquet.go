package tabular

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// openParquet reads the schema. Nested columns are left out.
func (f *file) openParquet(ctx context.Context) error {
	f.place.isRow = true
	f.cut = func(ctx context.Context, s selection, visit func(piece) error) error {
		return f.unreadable(f.withParquet(ctx, func(p *parquet.File) error { return f.cutParquet(ctx, p, s, visit) }))
	}
	return f.withParquet(ctx, func(p *parquet.File) error {
		var nested []string
		for _, c := range p.Root().Columns() {
			if isNested(c) {
				nested = append(nested, c.Name())
				continue
			}
			name := clean(c.Name())
			if strings.HasPrefix(name, "__index_level_") { // pandas' unnamed index
				name = ""
			}
			f.header, f.declared = append(f.header, name), append(f.declared, decoderOf(c.Type()).holds)
		}
		if nested != nil {
			f.advice = "Lists, maps and structs cannot be read: " + quoteAll(nested)
		}
		if f.header == nil {
			return f.place.errorf("there is no column of plain values")
		}
		return nil
	})
}

func isNested(c *parquet.Column) bool { return !c.Leaf() || c.Repeated() }

func (f *file) withParquet(ctx context.Context, use func(*parquet.File) error) (err error) {
	c, err := f.input.open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	size, err := f.input.length(c)
	if err != nil {
		return err
	}
	defer func() { // The library trusts some of the offsets and indexes in a file.
		if r := recover(); r != nil {
			err = f.place.errorf("the Parquet file is damaged: %s", printable(fmt.Sprint(r)))
		}
	}()
	p, err := parquet.OpenFile(c, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return f.place.errorf("the Parquet file is cut short or damaged: %s", printable(err.Error()))
	}
	return use(p)
}

func (f *file) cutParquet(ctx context.Context, p *parquet.File, s selection, visit func(piece) error) error {
	columns := slices.DeleteFunc(slices.Clone(p.Root().Columns()), isNested)
	cursors := map[int]*cursor{}
	for _, j := range slices.Concat(s.text, s.numbers) {
		if cursors[j] == nil {
			cursors[j] = &cursor{decoder: decoderOf(columns[j].Type()), pages: columns[j].Pages()}
			defer cursors[j].pages.Close()
		}
	}
	step := min(s.rows, sampleSize) // until the length of texts is known
	for first := int64(0); first < p.NumRows(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows, line := int(min(int64(step), p.NumRows()-first)), int(first)+1
		numbers, texts, textBytes := map[int][]float64{}, map[int][]string{}, 1
		for j, c := range cursors {
			n, t, err := c.next(rows, slices.Contains(s.numbers, j), slices.Contains(s.text, j))
			if err != nil {
				return err
			}
			if numbers[j] = n; t != nil {
				texts[j] = t
			}
			for _, text := range t {
				textBytes += len(text)
			}
		}
		first += int64(rows)
		step = min(s.rows, rows*maxPiece/textBytes+1)
		done := int64(float64(first) / float64(p.NumRows()) * float64(p.Size()))
		if err := visit(piece{rows: rows, numbers: numbers, done: done, each: f.rowsOf(texts, line, rows)}); err != nil {
			return err
		}
	}
	return nil
}

// rowsOf turns columns of text into rows.
func (f *file) rowsOf(texts map[int][]string, line, rows int) func(func(row) error) error {
	return func(visit func(row) error) error {
		cells := make([]string, len(f.header))
		for i := range rows {
			for j, column := range texts {
				if cells[j] = column[i]; !utf8.ValidString(cells[j]) {
					return f.place.at(line + i).errorf("the cell holds bytes that are not UTF-8 text").in(f.header[j])
				}
			}
			if err := visit(row{line + i, cells}); err != nil {
				return err
			}
		}
		return nil
	}
}

// cursor reads one column through its pages.
type cursor struct {
	decoder
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader // nil between pages
}

// next decodes n values as numbers, as text, or as both.
func (c *cursor) next(n int, asNumbers, asText bool) (numbers []float64, texts []string, err error) {
	if asNumbers {
		numbers = make([]float64, 0, n)
	}
	buffer := make([]parquet.Value, min(n, 256))
	for n > 0 {
		if c.values == nil {
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
				return nil, nil, io.ErrUnexpectedEOF
			} else if err != nil {
				return nil, nil, err
			}
			c.values = c.page.Values()
		}
		count, err := c.values.ReadValues(buffer[:min(n, len(buffer))])
		if errors.Is(err, io.EOF) {
			c.values = nil
		} else if err != nil {
			return nil, nil, err
		}
		n -= count
		for _, v := range buffer[:count] {
			x, text := math.NaN(), ""
			if asNumbers {
				if !v.IsNull() {
					x = c.number(v)
				}
				numbers = append(numbers, x)
			}
			if asText {
				if !v.IsNull() {
					text = c.text(v)
				}
				texts = append(texts, text)
			}
		}
	}
	return numbers, texts, nil
}

// decoder reads the values of one Parquet type that are not null.
type decoder struct {
	holds  Type // Auto for a column that is always null
	number func(parquet.Value) float64
	text   func(parquet.Value) string
}

func decoderOf(t parquet.Type) decoder {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.NullType:
		return decoder{Auto, func(parquet.Value) float64 { return math.NaN() }, func(parquet.Value) string { return "" }}
	case *format.DateType:
		return timeDecoder(func(v parquet.Value) time.Time { return time.Unix(signed(v)*24*60*60, 0) })
	case *format.TimestampType:
		return timeDecoder(ticks(l.Unit))
	case *format.TimeType:
		at := ticks(l.Unit)
		d := timeDecoder(at)
		d.text = func(v parquet.Value) string { return at(v).UTC().Format("15:04:05.999999999") }
		return d
	case *format.DecimalType:
		text := func(v parquet.Value) string { return formatDecimal(v, int(l.Scale)) }
		return decoder{Number, func(v parquet.Value) float64 { x, _ := parsePlain(text(v), '.'); return x }, text}
	case *format.Float16Type:
		return floatDecoder(func(v parquet.Value) float64 { return halfFloat(binary.LittleEndian.Uint16(v.ByteArray())) }, 32)
	case *format.UUIDType:
		return decoder{holds: Text, text: func(v parquet.Value) string {
			b := v.ByteArray()
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}}
	case *format.IntType:
		if !l.IsSigned {
			mask := uint64(math.MaxUint64) >> (64 - l.BitWidth)
			return decoder{
				Number,
				func(v parquet.Value) float64 { return float64(v.Uint64() & mask) },
				func(v parquet.Value) string { return strconv.FormatUint(v.Uint64()&mask, 10) },
			}
		}
	}
	switch t.Kind() {
	case parquet.Boolean, parquet.Int32, parquet.Int64:
		return decoder{
			Number,
			func(v parquet.Value) float64 { return float64(signed(v)) },
			func(v parquet.Value) string { return strconv.FormatInt(signed(v), 10) },
		}
	case parquet.Int96: // The timestamps of Spark and Impala: nanoseconds and a Julian day.
		return timeDecoder(func(v parquet.Value) time.Time {
			const julian1970 = 2440588
			n := v.Int96()
			return time.Unix((int64(n[2])-julian1970)*24*60*60, int64(n[1])<<32|int64(n[0]))
		})
	case parquet.Float:
		return floatDecoder(func(v parquet.Value) float64 { return float64(v.Float()) }, 32)
	case parquet.Double:
		return floatDecoder(parquet.Value.Double, 64)
	}
	return decoder{holds: Text, text: func(v parquet.Value) string { return string(v.ByteArray()) }}
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func floatDecoder(number func(parquet.Value) float64, bits int) decoder {
	return decoder{Number, number, func(v parquet.Value) string {
		x := number(v)
		switch {
		case math.IsNaN(x):
			return ""
		case x == math.Trunc(x) && math.Abs(x) < 1e21:
			return strconv.FormatFloat(x+0, 'f', 0, 64) // Ids that pandas made floats stay 7, not 7.0 or 7e+00.
		}
		return strconv.FormatFloat(x, 'g', -1, bits)
	}}
}

func timeDecoder(at func(parquet.Value) time.Time) decoder {
	return decoder{
		Datetime,
		func(v parquet.Value) float64 { return seconds(at(v)) },
		func(v parquet.Value) string { return formatTime(at(v)) },
	}
}

// ticks reads a count of units since 1970.
func ticks(unit format.TimeUnit) func(parquet.Value) time.Time {
	tick := unit.Value.Duration()
	perSecond := int64(time.Second / tick)
	return func(v parquet.Value) time.Time {
		return time.Unix(signed(v)/perSecond, signed(v)%perSecond*int64(tick))
	}
}

// formatDecimal writes an integer, or big-endian two's complement, over 10^scale.
func formatDecimal(v parquet.Value, scale int) string {
	n := new(big.Int)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		n.SetInt64(signed(v))
	} else if b := v.ByteArray(); len(b) > 0 {
		if n.SetBytes(b); b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	sign, digits := cutSign(n.String())
	if scale <= 0 || scale > 100 {
		return sign + digits + strings.TrimSuffix("e"+strconv.Itoa(-scale), "e0")
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

// halfFloat widens an IEEE 754 binary16.
func halfFloat(h uint16) float64 {
	sign, exponent, fraction := 1-2*float64(h>>15), int(h>>10&31), float64(h&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}
