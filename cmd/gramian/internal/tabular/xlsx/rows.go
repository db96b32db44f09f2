package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Uncalculated stands for the result of a formula that has never been calculated.
const Uncalculated = "#UNCALCULATED!"

type cell struct {
	Ref     string   `xml:"r,attr"`
	Range   string   `xml:"ref,attr"` // of a merge
	Type    string   `xml:"t,attr"`
	Style   uint     `xml:"s,attr"`
	Formula *string  `xml:"f"`
	Value   *string  `xml:"v"`
	Inline  richText `xml:"is"`
}

// merge is a range of cells that show the text of the first.
type merge struct {
	left, top, right, bottom int
	text                     string
}

// Rows visits the rows of a sheet that hold something, numbered from 1. A merged
// cell fills its column and, from the row spreadFrom on, the rest of its range.
func (b *Book) Rows(sheet *Sheet, spreadFrom int, visit func(line int, cells []string) error) error {
	r, err := b.archive.Open(sheet.part)
	if err == nil && sheet.merges == nil {
		err = b.check(sheet)
	}
	if err != nil {
		return err
	}
	ahead, active := sheet.merges, []merge{}
	for d, line, begun := xml.NewDecoder(r), 0, false; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && begun {
			return nil
		} else if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		begun = begun || ok
		if !ok || start.Name.Local != "row" {
			continue
		}
		var row struct {
			Line  int    `xml:"r,attr"`
			Cells []cell `xml:"c"`
		}
		if err := d.DecodeElement(&row, &start); err != nil {
			return err
		}
		line = cmp.Or(row.Line, line+1)
		cells, err := b.texts(row.Cells)
		if err != nil {
			return fmt.Errorf("row %d: %w", line, err)
		}
		if len(cells) == 0 { // Else a record that is merged over two rows would count twice.
			continue
		}
		for ; len(ahead) > 0 && ahead[0].top <= line; ahead = ahead[1:] {
			if m := ahead[0]; m.top == line && m.left <= len(cells) {
				m.text = cells[m.left-1]
				active = append(active, m)
			}
		}
		active = slices.DeleteFunc(active, func(m merge) bool { return m.bottom < line })
		for _, m := range active {
			cells = put(cells, m.left, m.text)
		}
		isTitle := !slices.ContainsFunc(cells[:len(cells)-1], func(cell string) bool { return cell != "" })
		for _, m := range active {
			for j := m.left; j <= m.right && line >= spreadFrom && !isTitle; j++ {
				cells = put(cells, j, m.text)
			}
		}
		if err := visit(line, cells); err != nil {
			return err
		}
	}
}

// put sets a column, counted from 1.
func put(cells []string, column int, text string) []string {
	cells = append(cells, make([]string, max(column-len(cells), 0))...)
	cells[column-1] = text
	return cells
}

var rangePattern = regexp.MustCompile(`^([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)$`)

// check reads a sheet to its checksum, once, before any row is used. Its merges
// follow its rows, so only a sheet that has some is worth parsing twice.
func (b *Book) check(sheet *Sheet) error {
	r, err := b.archive.Open(sheet.part)
	if err != nil {
		return err
	}
	var whole struct {
		Merges []cell `xml:"mergeCells>mergeCell"`
	}
	for tags, tag := bufio.NewReader(r), []byte{}; err == nil || errors.Is(err, bufio.ErrBufferFull); tag, err = tags.ReadSlice('<') {
		if bytes.Contains(tag, []byte("mergeCells")) {
			err = b.decode(sheet.part, &whole)
			break
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	sheet.merges = []merge{}
	for _, c := range whole.Merges {
		if m := rangePattern.FindStringSubmatch(c.Range); m != nil {
			top, _ := strconv.Atoi(m[2])
			bottom, _ := strconv.Atoi(m[4])
			sheet.merges = append(sheet.merges, merge{left: columnOf(m[1]), top: top, right: columnOf(m[3]), bottom: bottom})
		}
	}
	slices.SortFunc(sheet.merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return nil
}

// columnOf returns the column of a reference such as AB12, or 0 for none.
func columnOf(ref string) (column int) {
	for i := 0; i < min(len(ref), 3) && 'A' <= ref[i] && ref[i] <= 'Z'; i++ {
		column = 26*column + int(ref[i]-'A') + 1
	}
	return column
}

// texts returns a row up to the last cell that is not empty.
func (b *Book) texts(row []cell) (cells []string, err error) {
	column := 0
	for _, c := range row {
		column = cmp.Or(columnOf(c.Ref), column+1)
		text := *cmp.Or(c.Value, new(string))
		switch {
		case c.Formula != nil && (c.Value == nil || text == "" && c.Type != "str" || text == "0" && b.recalculate):
			text = Uncalculated
		case c.Type == "inlineStr":
			text = c.Inline.String()
		case text == "":
		case c.Type == "s":
			i, err := strconv.Atoi(text)
			if err != nil || i < 0 || i >= len(b.shared) {
				return nil, errors.New("the text of a cell is missing")
			}
			text = b.shared[i]
		case c.Type == "b":
			text = strings.ToUpper(strconv.FormatBool(text == "1" || text == "true"))
		case c.Type == "" || c.Type == "n":
			text = b.show(text, c.Style)
		}
		if text != "" {
			cells = put(cells, column, text)
		}
	}
	return cells, nil
}
