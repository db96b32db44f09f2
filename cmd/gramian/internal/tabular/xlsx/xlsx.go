// Package xlsx streams the stored values of a workbook (ECMA-376) as text.
//
// General libraries hide damage to the archive, and hold a whole sheet in
// memory to tell its formats, formulas and merges. Here any damage is an error.
package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"example.com/gramian/cmd/gramian/internal/replay"
)

// Book is an open workbook. Its parts hold only memory, so nothing needs closing.
type Book struct {
	Sheets []*Sheet

	archive     *zip.Reader
	shared      []string        // the strings that cells refer to
	formats     map[uint]format // by style
	commas      bool            // write stored numbers with a decimal comma
	asStored    bool            // do not give them their shortest form
	from1904    bool
	recalculate bool // its writer asks for that, having stored 0 for each formula
}

// Sheet is one sheet of cells.
type Sheet struct {
	Name   string `xml:"name,attr"`
	State  string `xml:"state,attr"`
	ID     string `xml:"id,attr"`
	part   string
	merges []merge // from the top; nil until the sheet has been checked
}

// Open reads all of a workbook but its sheets.
func Open(pass *replay.Pass, decimalComma, asStored bool) (*Book, error) {
	size, err := pass.Size()
	if err != nil {
		return nil, err
	}
	b := &Book{commas: decimalComma, asStored: asStored, formats: map[uint]format{}}
	if b.archive, err = zip.NewReader(pass, size); err != nil {
		return nil, err
	}
	for _, f := range b.archive.File { // The names of parts ignore letter case.
		f.Name = strings.ToLower(f.Name)
	}
	parts, err := b.related("")
	if err != nil {
		return nil, err
	}
	main := parts["officeDocument"]
	type flags struct {
		From1904 bool `xml:"date1904,attr"`
		OnLoad   bool `xml:"fullCalcOnLoad,attr"`
	}
	var book struct {
		Properties  flags    `xml:"workbookPr"`
		Calculation flags    `xml:"calcPr"`
		Sheets      []*Sheet `xml:"sheets>sheet"`
	}
	var shared struct {
		Items []richText `xml:"si"`
	}
	if parts, err = b.related(main); err != nil {
		return nil, err
	}
	if err := errors.Join(b.decode(main, &book), b.decode(parts["sharedStrings"], &shared), b.readStyles(parts["styles"])); err != nil {
		return nil, err
	}
	b.Sheets, b.from1904, b.recalculate = book.Sheets, book.Properties.From1904, book.Calculation.OnLoad
	for _, item := range shared.Items {
		b.shared = append(b.shared, item.String())
	}
	for _, sheet := range book.Sheets {
		sheet.part = parts[sheet.ID]
	}
	return b, nil
}

// related returns the parts that one refers to, by their ids and by their types.
func (b *Book) related(part string) (map[string]string, error) {
	var list struct {
		Items []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	err := b.decode(folder+"_rels/"+name+".rels", &list)
	parts := map[string]string{}
	for _, item := range list.Items {
		target, isAbsolute := strings.CutPrefix(strings.ToLower(item.Target), "/")
		if !isAbsolute {
			target = path.Join(folder, target)
		}
		parts[item.ID], parts[path.Base(item.Type)] = target, target
	}
	return parts, err
}

// decode reads a part, if it is named, to its end: that is where its checksum is compared.
func (b *Book) decode(part string, into any) error {
	if part == "" {
		return nil
	}
	r, err := b.archive.Open(part)
	if err != nil {
		return err
	}
	if err := xml.NewDecoder(r).Decode(into); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, r)
	return err
}

// richText leaves out phonetic guides, which are in other elements.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

var escapePattern = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

func (t richText) String() string {
	return escapePattern.ReplaceAllStringFunc(t.Text+strings.Join(t.Runs, ""), func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
