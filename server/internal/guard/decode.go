package guard

import (
	"slices"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// Field numbers in Table and in Column.
const (
	columnsField = 1
	numbersField = 2
	unusedField  = 15 // reserved
)

// A tableRequest is one of those that carry rows.
type tableRequest interface{ GetTable() *gramianv1.Table }

// decode is proto.Unmarshal, without unknown fields, but copies a table's numbers
// whole: the library visits each, which costs half as much as summing them. It
// may change data.
func decode(data []byte, m proto.Message) error {
	var numbers [][]float64
	r, hasTable := m.(tableRequest)
	if hasTable && len(data) > smallBytes {
		each(data, m.ProtoReflect().Descriptor().Fields().ByName("table").Number(), func(_, table []byte) {
			each(table, columnsField, func(_, column []byte) { numbers = append(numbers, takeNumbers(column)) })
		})
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, m); err != nil {
		return err
	}
	for i, taken := range numbers {
		if taken != nil {
			r.GetTable().Columns[i].Numbers = taken
		}
	}
	return nil
}

// takeNumbers copies out a column's numbers, if they come in one packed run,
// and renumbers that field so that the library skips it.
func takeNumbers(column []byte) []float64 {
	var tag, run []byte
	if each(column, numbersField, func(t, content []byte) { tag, run = t, content }) != 1 || len(run) == 0 || len(run)%8 != 0 {
		return nil
	}
	const numberBits = 0x78
	tag[0] = tag[0]&^numberBits | unusedField<<3
	// All the machines that Gramian builds for are little-endian. Unlike make,
	// Clone does not clear what it is about to fill.
	return slices.Clone(unsafe.Slice((*float64)(unsafe.Pointer(&run[0])), len(run)/8))
}

// each visits the length-delimited fields that have a number, up to anything
// malformed. It returns how many fields of any type have that number.
func each(b []byte, number protowire.Number, visit func(tag, content []byte)) (count int) {
	for len(b) > 0 {
		found, kind, size := protowire.ConsumeField(b)
		if size < 0 {
			break
		}
		if found == number {
			count++
			if kind == protowire.BytesType {
				_, _, tagSize := protowire.ConsumeTag(b)
				content, _ := protowire.ConsumeBytes(b[tagSize:])
				visit(b[:tagSize], content)
			}
		}
		b = b[size:]
	}
	return count
}
