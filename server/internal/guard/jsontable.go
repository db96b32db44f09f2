package guard

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/pass"
)

// protojson takes each value of a list through reflection, which costs fifty times as much as summing it.
// So a table's lists are lifted out and read on all cores, and protojson gets the rest. It stays the
// judge of what a body means: whatever is unusual, or wrong, goes to it whole.

var errUnusual = errors.New("the JSON is not in its usual form")

// A liftedList is an array in a body, and the way to read it into a table that was decoded without it.
type liftedList struct {
	array gjson.Result
	read  func(*gramianv1.Table) error
}

// decodeTableJSON decodes a request that has a table, or returns an error that says nothing.
func decodeTableJSON(data []byte, m proto.Message) error {
	request, ok := m.(tableRequest)
	if !ok {
		return errUnusual
	}
	text := unsafe.String(unsafe.SliceData(data), len(data)) // nothing that is decoded shares it
	lists := findLists(text)
	var rest []byte
	done := 0
	for _, list := range lists {
		if list.array.Index < done || !strings.HasPrefix(text[min(list.array.Index, len(text)):], list.array.Raw) {
			return errUnusual
		}
		rest = append(append(rest, text[done:list.array.Index]...), "[]"...)
		done = list.array.Index + len(list.array.Raw)
	}
	if err := unmarshalJSON(append(rest, text[done:]...), m); err != nil {
		return err
	}
	return pass.InParallel(context.Background(), cores.Count(), len(lists), func(_ context.Context, i int) error {
		return lists[i].read(request.GetTable())
	})
}

func findLists(body string) (lists []liftedList) {
	if columns := gjson.Get(body, "table.columns"); columns.IsArray() {
		for index, column := range columns.ForEach {
			lists = append(lists, columnLists(int(index.Num), column)...)
		}
	} else if rows := gjson.Get(body, "table.rows"); rows.IsArray() {
		lists = append(lists, liftedList{rows, func(t *gramianv1.Table) error { return readRows(t, rows) }})
	}
	return lists
}

func columnLists(index int, column gjson.Result) (lists []liftedList) {
	for key, field := range column.ForEach {
		read := columnReaders[key.Str]
		if read == nil || !field.IsArray() {
			continue
		}
		lists = append(lists, liftedList{field, func(t *gramianv1.Table) error {
			if index >= len(t.GetColumns()) {
				return errUnusual
			}
			return read(t.Columns[index], field)
		}})
	}
	return lists
}

var columnReaders = map[string]func(*gramianv1.Column, gjson.Result) error{
	"numbers":  func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Numbers, array, readNumber) },
	"integers": func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Integers, array, readInteger) },
	"strings":  func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Strings, array, readString) },
	"codes":    func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Codes, array, readIndex) },
	"missing":  func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Missing, array, readIndex) },
	"booleans": func(c *gramianv1.Column, array gjson.Result) error { return readList(&c.Booleans, array, readBoolean) },
}

// isValid is gjson.Valid for text that is not deep enough to strain a stack.
func isValid(text string) bool {
	const mostArrays = 10_000
	return strings.Count(text, "[") <= mostArrays && strings.Count(text, "{") <= mostArrays && gjson.Valid(text)
}

func readList[T any](list *[]T, array gjson.Result, read func(*gjson.Result) (T, bool)) error {
	if !isValid(array.Raw) {
		return errUnusual
	}
	*list = make([]T, 0, strings.Count(array.Raw, ",")+1)
	var element gjson.Result
	for _, element = range array.ForEach {
		value, ok := read(&element)
		if !ok {
			return errUnusual
		}
		*list = append(*list, value)
	}
	return nil
}

func readNumber(r *gjson.Result) (float64, bool) {
	if r.Raw == `"NaN"` {
		return math.NaN(), true
	}
	return r.Num, r.Type == gjson.Number && !math.IsInf(r.Num, 0)
}

// readInteger takes only the one way to write each, bare or in quotes.
func readInteger(r *gjson.Result) (int64, bool) {
	digits := strings.Trim(r.Raw, `"`)
	n, err := strconv.ParseInt(digits, 10, 64)
	var written [20]byte
	return n, err == nil && string(strconv.AppendInt(written[:0], n, 10)) == digits
}

func readIndex(r *gjson.Result) (uint32, bool) {
	n, ok := readInteger(r)
	return uint32(n), ok && n == int64(uint32(n))
}

func readBoolean(r *gjson.Result) (value, ok bool) { return r.Type == gjson.True, r.IsBool() }

func readString(r *gjson.Result) (string, bool) {
	// gjson mends a lone half of a surrogate pair, which protojson refuses.
	sound := r.Type == gjson.String && utf8.ValidString(r.Raw) && !strings.ContainsRune(r.Str, utf8.RuneError)
	return strings.Clone(r.Str), sound
}

func readRows(t *gramianv1.Table, array gjson.Result) error {
	var objects []string
	end := array.Index + 1
	for _, object := range array.ForEach {
		if !isBetween(array.Raw[end-array.Index:object.Index-array.Index], len(objects) > 0) {
			return errUnusual
		}
		objects, end = append(objects, object.Raw), object.Index+len(object.Raw)
	}
	if t == nil || strings.TrimLeft(array.Raw[end-array.Index:], jsonSpace) != "]" {
		return errUnusual
	}
	const rowsAtOnce = 1024
	t.Rows = make([]*structpb.Struct, len(objects))
	shares := slices.Collect(slices.Chunk(objects, rowsAtOnce))
	return pass.InParallel(context.Background(), cores.Count(), len(shares), func(_ context.Context, share int) (err error) {
		keys := map[string]string{}
		for i, object := range shares[share] {
			if t.Rows[share*rowsAtOnce+i], err = readRow(object, keys); err != nil {
				return err
			}
		}
		return nil
	})
}

const jsonSpace = " \t\r\n"

// isBetween reports whether text may stand before an element of an array.
func isBetween(text string, afterAnother bool) bool {
	text = strings.Trim(text, jsonSpace)
	if afterAnother {
		return text == ","
	}
	return text == ""
}

// readRow shares the keys that it has read before, by how they are written.
func readRow(text string, keys map[string]string) (*structpb.Struct, error) {
	object := gjson.Parse(text)
	if !object.IsObject() || !isValid(text) {
		return nil, errUnusual
	}
	row := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, field := range object.ForEach {
		key, ok := keys[name.Raw]
		if !ok {
			key, ok = readString(&name)
			keys[name.Raw] = key
		}
		value, err := readValue(&field)
		if !ok || err != nil || row.Fields[key] != nil {
			return nil, errUnusual
		}
		row.Fields[key] = value
	}
	return row, nil
}

func readValue(r *gjson.Result) (*structpb.Value, error) {
	if r.Type == gjson.Number && !math.IsInf(r.Num, 0) {
		return structpb.NewNumberValue(r.Num), nil
	}
	if text, ok := readString(r); ok {
		return structpb.NewStringValue(text), nil
	}
	const shallow = 10 // well within what is left of maxDepth
	value := &structpb.Value{}
	return value, protojson.UnmarshalOptions{RecursionLimit: shallow}.Unmarshal([]byte(r.Raw), value)
}
