package tabular

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
	"example.com/gramian/solver/formula"
)

// A Declaration is what a Parquet file says of a column, beside its values.
type Declaration struct {
	Zone            string   // of its datetimes
	Levels          []string // of a category, in the order that its maker chose
	Ordered         bool     // they are ranks
	SinglePrecision bool
	tick            time.Duration // of its durations
}

// decoder reads the values of one Parquet column.
type decoder struct {
	holds  Type // Auto for a column that is always null
	number func(parquet.Value) float64
	text   func(parquet.Value) string // nil writes the number
	spelt  bool                       // a level is the text, as the number would lose or gain digits; the server spells the others
	clock  bool                       // a time of day or a duration, which a model may read as a Datetime
	local  bool                       // a date or a datetime in no zone
	leaf   int
	Declaration
}

// read decodes the next n values as numbers, as text, or as both.
func (d decoder) read(r parquet.ValueReader, n int, asNumbers, asText bool) (numbers []float64, texts []string, err error) {
	if asNumbers {
		numbers = slices.Repeat([]float64{math.NaN()}, n)
	}
	if asText {
		texts = make([]string, n)
	}
	buffer := make([]parquet.Value, min(n, 256))
	for done, count := 0, 0; done < n && err == nil; done += count {
		count, err = r.ReadValues(buffer[:min(n-done, len(buffer))])
		for i, v := range buffer[:count] {
			if v.IsNull() {
				continue
			}
			if asNumbers {
				numbers[done+i] = d.number(v)
			}
			if asText {
				texts[done+i] = d.spell(v)
			}
		}
	}
	return numbers, texts, err
}

func (d decoder) spell(v parquet.Value) string {
	if d.text == nil {
		return formula.NumberKey(d.number(v))
	}
	return d.text(v)
}

// decoderOf takes the length of a tick if the column holds durations, and else 0.
func decoderOf(t parquet.Type, tick time.Duration) decoder {
	switch l := cmp.Or(t.LogicalType(), &format.LogicalType{}).Value.(type) {
	case *format.NullType:
		return decoder{holds: Auto}
	case *format.DateType:
		return timeDecoder(func(v parquet.Value) time.Time { return time.Unix(signed(v)*24*60*60, 0) }, true)
	case *format.TimestampType:
		return timeDecoder(ticks(l.Unit.Value.Duration()), !l.IsAdjustedToUTC)
	case *format.TimeType:
		at := ticks(l.Unit.Value.Duration())
		return decoder{holds: Number, number: timeDecoder(at, false).number, text: func(v parquet.Value) string { return at(v).UTC().Format("15:04:05.999999999") }, clock: true}
	case *format.DecimalType:
		text := func(v parquet.Value) string { return formatDecimal(v, int(l.Scale)) }
		number := func(v parquet.Value) float64 {
			x, _ := value.Plain(text(v), '.')
			return x
		}
		return decoder{holds: Number, number: number, text: text, spelt: l.Scale == 0}
	case *format.Float16Type:
		return float32Decoder(func(v parquet.Value) float32 {
			return float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()
		})
	case *format.UUIDType:
		return decoder{holds: Text, text: func(v parquet.Value) string { return uuid.UUID(v.ByteArray()).String() }}
	case *format.IntType:
		if !l.IsSigned {
			mask := uint64(math.MaxUint64) >> (64 - l.BitWidth)
			text := func(v parquet.Value) string { return strconv.FormatUint(v.Uint64()&mask, 10) }
			return decoder{holds: Number, number: func(v parquet.Value) float64 { return float64(v.Uint64() & mask) }, text: text, spelt: true}
		}
	}
	number := func(v parquet.Value) float64 { return float64(signed(v)) }
	switch t.Kind() {
	case parquet.Boolean:
		return decoder{holds: Boolean, number: number, text: parquet.Value.String}
	case parquet.Int32, parquet.Int64:
		if tick == 0 {
			return decoder{holds: Number, number: number, text: parquet.Value.String, spelt: true}
		}
		return decoder{holds: Number, number: timeDecoder(ticks(tick), false).number, clock: true}
	case parquet.Int96: // The timestamps of Spark and Impala: nanoseconds and a Julian day.
		return timeDecoder(func(v parquet.Value) time.Time {
			const julian1970 = 2440588
			n := v.Int96()
			return time.Unix((int64(n[2])-julian1970)*24*60*60, int64(n[1])<<32|int64(n[0]))
		}, false)
	case parquet.Float:
		return float32Decoder(parquet.Value.Float)
	case parquet.Double:
		return decoder{holds: Number, number: parquet.Value.Double}
	}
	return decoder{holds: Text, text: func(v parquet.Value) string { return string(v.ByteArray()) }}
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// float32Decoder spells 0.1 as that, and not as the double 0.10000000149011612.
func float32Decoder(get func(parquet.Value) float32) decoder {
	text := func(v parquet.Value) string {
		x, _ := strconv.ParseFloat(strconv.FormatFloat(float64(get(v)), 'g', -1, 32), 64)
		return formula.NumberKey(x)
	}
	return decoder{holds: Number, number: func(v parquet.Value) float64 { return float64(get(v)) }, text: text, spelt: true}
}

func timeDecoder(at func(parquet.Value) time.Time, local bool) decoder {
	text := func(v parquet.Value) string {
		return strings.TrimSuffix(at(v).UTC().Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
	}
	return decoder{holds: Datetime, number: func(v parquet.Value) float64 { return value.Seconds(at(v)) }, text: text, local: local}
}

// ticks reads a count of them since 1970.
func ticks(tick time.Duration) func(parquet.Value) time.Time {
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
		n.SetBytes(b)
		if b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if scale < 0 || scale > 100 {
		return n.String() + "e" + strconv.Itoa(-scale)
	}
	digits := fmt.Sprintf("%+0*d", scale+2, n)
	return strings.Trim(digits[:len(digits)-scale]+"."+digits[len(digits)-scale:], "+.")
}

// declarations returns, by position, what only the Arrow schema in a Parquet file says of
// its columns. The slots are those of Arrow's Message.fbs and Schema.fbs.
func declarations(p *parquet.File) map[int]Declaration {
	const messageHeader, schemaFields, fieldTypeTag, fieldType, fieldDictionary = 8, 6, 8, 10, 12
	const durationUnit, timestampZone, dictionaryOrdered = 4, 6, 8
	const timestampTag, durationTag, millisecond = 10, 18, 1
	encoded, _ := p.Lookup("ARROW:schema")
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) < 12 {
		return nil
	}
	message = bytes.TrimPrefix(message, []byte("\xff\xff\xff\xff"))[4:] // a marker and a length
	schema := child(&flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}, messageHeader)
	fields, found := flatbuffers.UOffsetT(schema.Offset(schemaFields)), map[int]Declaration{}
	for i := range schema.VectorLen(fields) {
		field := &flatbuffers.Table{Bytes: message, Pos: schema.Indirect(schema.Vector(fields) + flatbuffers.UOffsetT(4*i))}
		a := Declaration{Ordered: field.Offset(fieldDictionary) != 0 && child(field, fieldDictionary).GetBoolSlot(dictionaryOrdered, false)}
		switch tag, t := field.GetByteSlot(fieldTypeTag, 0), child(field, fieldType); {
		case tag == durationTag:
			a.tick = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[t.GetInt16Slot(durationUnit, millisecond)]
		case tag == timestampTag && t.Offset(timestampZone) != 0:
			a.Zone = t.String(t.Pos + flatbuffers.UOffsetT(t.Offset(timestampZone)))
		}
		found[i] = a
	}
	return found
}

func child(t *flatbuffers.Table, slot flatbuffers.VOffsetT) *flatbuffers.Table {
	return &flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + flatbuffers.UOffsetT(t.Offset(slot)))}
}

// periodPattern matches pandas' type of periods: their unit, and the month or the day with which each ends.
var periodPattern = regexp.MustCompile(`^period\[\d*([A-Za-z]+)-?([A-Z]*)\]$`)

// periodDecoder reads pandas' counts of periods as the periods' starts.
func periodDecoder(unit, end string) (d decoder, ok bool) {
	months := map[string]int{"Y": 12, "A": 12, "Q": 3, "M": 1}[unit]
	seconds := map[string]int64{"W": 7 * 86400, "D": 86400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}[unit]
	origin := time.Unix(0, 0).UTC()
	if last, err := time.Parse("Jan", end); err == nil {
		origin = origin.AddDate(0, int(last.Month()-time.December), 0)
	} else if unit == "W" {
		origin = time.Date(1969, 12, 22+strings.Index("SUNMONTUEWEDTHUFRISAT", end)/3, 0, 0, 0, 0, time.UTC)
	}
	start := func(v parquet.Value) time.Time {
		return time.Unix(origin.AddDate(0, months*int(v.Int64()), 0).Unix()+seconds*v.Int64(), 0)
	}
	return timeDecoder(start, true), months > 0 || seconds > 0
}
