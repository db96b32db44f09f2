package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/gramian/cmd/gramian/internal/replay"
)

const (
	maxRecord          = 4 << 20                // bounds memory when a quote is never closed or a line never ends
	minPiece, maxPiece = 64 << 10, 2 << 20      // bytes
	followDelay        = 100 * time.Millisecond // how long a row from a followed pipe waits for others
)

// A splitter visits the rows of text, which starts at the given place.
type splitter func(text string, at Place, visit func(row) error) error

// openText finds the layout of delimited text or JSON Lines.
func (f *file) openText(pass *replay.Pass) error {
	head := ""
	err := f.cutText(pass, minPiece, dialect{quotes: "ignore"}, 0, func(text string, _, end int) error {
		head += text
		if end > f.HeaderLine+f.SkipRows+headRows || len(head) > maxRecord || f.Follow && end > max(f.HeaderLine+1, 2)+f.SkipRows {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if err := f.checkEncoding(head, 1); err != nil {
		return err
	}
	if first, _, _ := strings.Cut(head, "\n"); strings.Contains(strings.TrimRight(first, "\x00"), "\x00") {
		return f.place.errorf("this is not UTF-8 text; if it is UTF-16 without a byte-order mark, pass --encoding utf-16le or utf-16be")
	}
	open := f.openDelimited
	if jsonPattern.MatchString(head) {
		open = f.openJSON
	}
	split, err := open(head)
	rowBytes := len(head) / max(strings.Count(head, "\n"), 1)
	f.pieces = func(pass *replay.Pass, s selection, visit func(piece) error) error {
		size := min(max(s.rows*rowBytes, minPiece), maxPiece)
		return f.cutText(pass, size, dialect{f.delimiter, f.Quotes}, f.SkipFooter, func(text string, first, end int) error {
			return visit(piece{rows: end - first + 1, each: func(visit func(row) error) error {
				if err := f.checkEncoding(text, first); err != nil {
					return err
				}
				return split(text, f.place.at(first), visit)
			}})
		})
	}
	return err
}

// cutText visits runs of whole records from the first line of data on, as UTF-8
// in which every line ends with \n. end is the line that follows a run.
func (f *file) cutText(pass *replay.Pass, size int, d dialect, footer int, visit func(text string, first, end int) error) (err error) {
	var r io.Reader = pass
	if !f.Follow { // A buffer would hide bytes from Quiet.
		r = bufio.NewReaderSize(r, minPiece)
	}
	if f.gzipped {
		if r, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	r = &lineEnds{r: transform.NewReader(r, unicode.BOMOverride(f.encoding.NewDecoder()))}
	var buffer []byte
	for line, atEnd := 1, false; !atEnd; {
		if cap(buffer)-len(buffer) < size/2 {
			buffer = append(make([]byte, 0, len(buffer)+size), buffer...)
		}
		for deadline := time.Now().Add(followDelay); len(buffer) < cap(buffer); {
			n, err := r.Read(buffer[len(buffer):cap(buffer)])
			buffer, atEnd = buffer[:len(buffer)+n], errors.Is(err, io.EOF)
			if err != nil && !atEnd {
				return err
			}
			if atEnd || f.Follow && pass.Quiet(deadline) {
				break
			}
		}
		for ; line < f.dataLine && (atEnd || slices.Contains(buffer, '\n')); line++ {
			_, buffer, _ = bytes.Cut(buffer, []byte{'\n'})
		}
		// Nothing writes to these bytes again: the buffer is only appended to.
		text, first := unsafe.String(unsafe.SliceData(buffer), len(buffer)), line
		// Whoever writes a followed file may be in the middle of a number.
		halfWritten := atEnd && f.Follow && f.input.Size >= 0 && !f.gzipped && footer == 0 && filled(text[strings.LastIndexByte(text, '\n')+1:])
		if atEnd && !halfWritten {
			text = dropLastLines(text, footer)
		} else {
			text = d.wholeRecords(dropLastLines(text[:strings.LastIndexByte(text, '\n')+1], footer))
		}
		buffer, line = buffer[len(text):], line+strings.Count(text, "\n")
		if len(buffer) > maxRecord {
			return f.place.at(line).errorf("the row does not end within %d MiB: line ends are missing, or a quote is never closed "+
				"(if quotes are ordinary characters in this file, pass --quotes ignore)", maxRecord>>20)
		}
		if err := visit(text, first, line); err != nil {
			return err
		}
		if halfWritten {
			return f.place.at(line).errorf("the last row has no line end, so it may be half written; run this again once it has one")
		}
	}
	return nil
}

// dropLastLines removes the last n lines that hold more than spaces and separators.
func dropLastLines(text string, n int) string {
	for ; n > 0 && len(text) > 0; n-- {
		text = strings.TrimRight(text, "\n\t ,;|\"\x1a")
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	return text
}

func (f *file) checkEncoding(text string, line int) error {
	// A decoder writes one character for all that it cannot read, which would merge levels.
	isBad := func(s string) bool {
		return !utf8.ValidString(s) || f.Encoding != "" && strings.Contains(s, "\ufffd")
	}
	if !isBad(text) {
		return nil
	}
	line += slices.IndexFunc(strings.Split(text, "\n"), isBad)
	return f.place.at(line).errorf("the text is not valid %s; name its encoding, as in --encoding %s", cmp.Or(f.Encoding, "UTF-8"), encodings)
}

// lineEnds turns \r\n and \r into \n.
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(b []byte) (n int, err error) {
	size, err := l.r.Read(b)
	for rest := b[:size]; len(rest) > 0; {
		if l.afterCR {
			rest = bytes.TrimPrefix(rest, []byte{'\n'})
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte{'\r'})
		n += copy(b[n:], line)
		if l.afterCR {
			b[n] = '\n'
			n++
		}
	}
	return n, err
}
