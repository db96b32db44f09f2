package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON prints a message in protobuf's JSON mapping.
func JSON(w io.Writer, m proto.Message) error {
	d := NewDocument(w, m)
	defer d.Close()
	return d.Finish()
}

// A Document prints a message whose lists arrive in pages, in constant memory.
// The first list is written as it comes and the others wait in temporary files.
type Document struct {
	w     io.Writer
	head  proto.Message // nil once it is written
	lists []*list
}

type list struct {
	name   string
	table  bool     // it is the rows of a table of this name
	file   *os.File // nil for the first list, and for any that is still empty
	filled bool
}

// of returns the list's part of a message.
func (l *list) of(members map[string]json.RawMessage) json.RawMessage {
	if !l.table {
		return members[l.name]
	}
	var table struct{ Rows json.RawMessage }
	_ = json.Unmarshal(members[l.name], &table) // a message without the table has no rows
	return table.Rows
}

func (l *list) brackets() (opening, closing string) {
	if l.table {
		return fmt.Sprintf("\n  %q: {\"rows\": [", l.name), "]}"
	}
	return fmt.Sprintf("\n  %q: [", l.name), "]"
}

// NewDocument returns a document to Add pages to, Finish and Close. Nothing is
// written before the first of those, so an early error leaves no output.
func NewDocument(w io.Writer, head proto.Message) *Document { return &Document{w: w, head: head} }

func members(m proto.Message) (values map[string]json.RawMessage, err error) {
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &values)
	return values, err
}

// Add appends page's lists to the head's lists of the same names. So it does the rows of a table, if the head has one.
func (d *Document) Add(page proto.Message) error {
	if err := d.begin(); err != nil {
		return err
	}
	values, err := members(page)
	if err != nil {
		return err
	}
	return d.append(values)
}

func (d *Document) append(values map[string]json.RawMessage) (err error) {
	for i, l := range d.lists {
		items := bytes.TrimPrefix(indent(l.of(values)), []byte("["))
		items = bytes.TrimRight(bytes.TrimSuffix(items, []byte("]")), " \n")
		if len(items) == 0 {
			continue
		}
		if l.filled {
			items = append([]byte(","), items...)
		}
		w := d.w
		if i > 0 {
			if l.file == nil {
				if l.file, err = os.CreateTemp("", "gramian-*.json"); err != nil {
					return err
				}
			}
			w = l.file
		}
		l.filled = true
		if _, err := w.Write(items); err != nil {
			return err
		}
	}
	return nil
}

// begin writes the head's fields that are not lists, and then starts on those that are.
func (d *Document) begin() error {
	if d.head == nil {
		return nil
	}
	values, err := members(d.head)
	if err != nil {
		return err
	}
	var lines [][]byte
	fields := d.head.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		name := fields.Get(i).JSONName()
		switch value, ok := values[name]; {
		case fields.Get(i).IsList(), ok && name == "table":
			d.lists = append(d.lists, &list{name: name, table: name == "table"})
		case ok:
			lines = append(lines, fmt.Appendf(nil, "\n  %q: %s", name, indent(value)))
		}
	}
	if len(d.lists) > 0 {
		opening, _ := d.lists[0].brackets()
		lines = append(lines, []byte(opening))
	}
	d.head = nil
	if _, err := fmt.Fprintf(d.w, "{%s", bytes.Join(lines, []byte(","))); err != nil {
		return err
	}
	return d.append(values)
}

// Finish ends the document.
func (d *Document) Finish() error {
	if err := d.begin(); err != nil {
		return err
	}
	var rest []io.Reader
	text := func(format string, args ...any) {
		rest = append(rest, bytes.NewReader(fmt.Appendf(nil, format, args...)))
	}
	for i, l := range d.lists {
		opening, closing := l.brackets()
		if i > 0 {
			text(",%s", opening)
		}
		if l.file != nil {
			if _, err := l.file.Seek(0, io.SeekStart); err != nil {
				return err
			}
			rest = append(rest, l.file)
		}
		if l.filled {
			text("\n  ")
		}
		text("%s", closing)
	}
	text("\n}\n")
	_, err := io.Copy(d.w, io.MultiReader(rest...))
	return err
}

// Close removes the temporary files.
func (d *Document) Close() {
	for _, l := range d.lists {
		if l.file != nil {
			_ = l.file.Close()
			_ = os.Remove(l.file.Name())
		}
	}
}

// indent lays out a member's value, since protojson varies its spacing on
// purpose, and escapes what JSON allows in a string but a terminal would obey.
func indent(value []byte) []byte {
	var b bytes.Buffer
	_ = json.Indent(&b, value, "  ", "  ") // value has just been parsed
	unsafe := func(r rune) bool { return r > '~' && acts(r) }
	var safe []byte
	rest := b.Bytes()
	for {
		i := bytes.IndexFunc(rest, unsafe)
		if i < 0 {
			return append(safe, rest...)
		}
		r, size := utf8.DecodeRune(rest[i:])
		safe, rest = fmt.Appendf(append(safe, rest[:i]...), `\u%04x`, r), rest[i+size:]
	}
}
