package guard

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var (
	errCostly   = errors.New("is too costly to decode")
	errNotUTF8  = errors.New("is not valid UTF-8: convert the text before sending it")
	errTooDeep  = errors.New("is nested too deeply")
	errInPieces = errors.New("comes more than once: send it whole")
	errGarbled  = errors.New("is not valid protobuf")
)

// A fault is one of the errors above, at a place such as "table.columns[2]".
type fault struct {
	path string
	err  error
}

// A shape is what a scan needs to know of a message type.
type shape struct {
	bytes  int64   // of an empty message, decoded
	fields []field // by number
}

type field struct {
	name    string // "" when the type has no such field
	wire    protowire.Type
	bytes   int64 // of one value, without what it points to
	list    bool
	text    bool
	isMap   bool
	message *shape
	// once refuses a message that comes in pieces, since the decoder would copy its lists of numbers again for each.
	once bool
}

var shapes sync.Map // protoreflect.MessageDescriptor → *shape

func shapeOf(d protoreflect.MessageDescriptor) *shape {
	known, ok := shapes.Load(d)
	if !ok {
		known = newShape(d, map[protoreflect.FullName]*shape{})
		shapes.Store(d, known)
	}
	return known.(*shape)
}

// newShape reuses the shapes that it has begun, since a type may hold itself.
func newShape(d protoreflect.MessageDescriptor, begun map[protoreflect.FullName]*shape) *shape {
	if s := begun[d.FullName()]; s != nil {
		return s
	}
	s := &shape{bytes: 64} // a map's entry, which has no Go type
	begun[d.FullName()] = s
	if t, err := protoregistry.GlobalTypes.FindMessageByName(d.FullName()); err == nil {
		s.bytes = allocation(int(reflect.TypeOf(t.Zero().Interface()).Elem().Size()))
	}
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		for len(s.fields) <= int(f.Number()) {
			s.fields = append(s.fields, field{})
		}
		s.fields[f.Number()] = fieldOf(f, begun)
	}
	return s
}

func fieldOf(d protoreflect.FieldDescriptor, begun map[protoreflect.FullName]*shape) field {
	f := field{name: string(d.Name()), wire: protowire.VarintType, bytes: 8, list: d.Cardinality() == protoreflect.Repeated}
	switch d.Kind() {
	case protoreflect.MessageKind:
		f.wire, f.message = protowire.BytesType, newShape(d.Message(), begun)
		f.isMap = d.IsMap()
		f.once = !f.list && slices.ContainsFunc(f.message.fields, field.packs)
	case protoreflect.StringKind:
		f.wire, f.bytes, f.text = protowire.BytesType, 16, true
	case protoreflect.BytesKind:
		f.wire, f.bytes = protowire.BytesType, 24
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		f.wire = protowire.Fixed64Type
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		f.wire, f.bytes = protowire.Fixed32Type, 4
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Sint32Kind, protoreflect.EnumKind:
		f.bytes = 4
	}
	return f
}

// packs reports whether the field is a list of numbers.
func (f field) packs() bool { return f.list && f.wire != protowire.BytesType }

// A scanner adds up the memory that decoding a message would hold at its peak,
// without allocating any, and gives up once that passes limit.
type scanner struct {
	cost, limit int64
	depth       int
}

const (
	// maxDepth bounds the nesting of messages. An object within a row takes three levels.
	maxDepth = 100
	// mapBytes is what a map takes as soon as it has an entry.
	mapBytes = 256
)

func (s *scanner) message(b []byte, m *shape) *fault {
	s.cost += m.bytes
	counts := make([]int64, 0, 24) // the values so far of each field; on the stack
	counts = append(counts, make([]int64, len(m.fields))...)
	for len(b) > 0 && s.cost <= s.limit {
		number, wire, n := protowire.ConsumeTag(b)
		if n < 0 {
			return &fault{err: errGarbled}
		}
		b = b[n:]
		var content []byte
		if wire == protowire.BytesType {
			content, n = protowire.ConsumeBytes(b)
		} else {
			n = protowire.ConsumeFieldValue(number, wire, b)
		}
		if n < 0 {
			return &fault{err: errGarbled}
		}
		b = b[n:]
		if int(number) >= len(m.fields) || m.fields[number].name == "" {
			continue // the decoder discards it
		}
		switch f := &m.fields[number]; {
		case wire == f.wire && f.once && counts[number] > 0:
			return &fault{path: f.name, err: errInPieces}
		case wire == f.wire:
			if f.isMap && counts[number] == 0 {
				s.cost += mapBytes
			}
			if bad := s.value(content, f); bad != nil {
				return bad.within(f, counts[number])
			}
			counts[number]++
		case wire == protowire.BytesType && f.list:
			// The decoder copies all the earlier values for each packed run,
			// so a list in many runs takes quadratic time.
			counts[number] += int64(packedValues(content, f.wire))
			s.cost += counts[number] * f.bytes
		}
	}
	if s.cost > s.limit {
		return &fault{err: errCostly}
	}
	return nil
}

func (s *scanner) value(content []byte, f *field) *fault {
	if f.list {
		// While append grows a slice by a quarter, it holds the old one too.
		s.cost += f.bytes * 9 / 4
	}
	if f.message != nil {
		return s.nested(content, f.message)
	}
	s.cost += allocation(len(content))
	if f.text && !utf8.Valid(content) {
		return &fault{err: errNotUTF8}
	}
	return nil
}

func (s *scanner) nested(content []byte, m *shape) *fault {
	if s.depth == maxDepth {
		return &fault{err: errTooDeep}
	}
	s.depth++
	bad := s.message(content, m)
	s.depth--
	return bad
}

// within puts the field that holds a fault in front of its path.
func (bad *fault) within(f *field, index int64) *fault {
	step := f.name
	if f.list {
		step = fmt.Sprintf("%s[%d]", f.name, index)
	}
	if bad.path != "" {
		step += "." + bad.path
	}
	return &fault{path: step, err: bad.err}
}

// allocation is about what the allocator takes for n bytes.
func allocation(n int) int64 {
	return int64(n+n/8+7) &^ 7
}

func packedValues(run []byte, wire protowire.Type) int {
	switch wire {
	case protowire.Fixed64Type:
		return len(run) / 8
	case protowire.Fixed32Type:
		return len(run) / 4
	}
	// Each varint has one byte without the top bit.
	values := len(run)
	for ; len(run) >= 8; run = run[8:] {
		values -= bits.OnesCount64(binary.LittleEndian.Uint64(run) & 0x8080808080808080)
	}
	for _, b := range run {
		values -= int(b >> 7)
	}
	return values
}
