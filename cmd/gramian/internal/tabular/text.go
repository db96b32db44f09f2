package tabular

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxRecord bounds memory when a quote is never closed or a line never ends.
	maxRecord = 4 << 20
	// Text is cut into pieces of between these many bytes.
	minPiece, maxPiece = 64 << 10, 2 << 20
	// followDelay is how long a row from a followed pipe waits for others.
	followDelay = 100 * time.Millisecond
)

// openText finds the layout of delimited text.
func (f *file) openText(ctx context.Context, gzipped bool) error {
	head, err := f.readHead(ctx, gzipped)
	if err != nil {
		return err
	}
	if err := f.checkEncoding(head, 1); err != nil {
		return err
	}
	if first, _, _ := strings.Cut(head, "\n"); strings.Contains(strings.TrimRight(first, "\x00"), "\x00") {
		return f.place.errorf("this is not UTF-8 text; if it is UTF-16 without a byte-order mark, pass --encoding utf-16le or utf-16be")
	}
	var rows []row
	f.delimiter, rows = findSeparator(head, f.settings)
	if err := f.setLayout(rows); err != nil {
		return err
	}
	if len(f.header) == 1 {
		f.advice = "If the cells have a separator other than a comma, semicolon, tab or |, pass --separator"
	}
	rowBytes := len(head) / max(strings.Count(head, "\n"), 1)
	f.cut = func(ctx context.Context, s selection, visit func(piece) error) error {
		size := min(max(s.rows*rowBytes, minPiece), maxPiece)
		return f.unreadable(f.cutText(ctx, gzipped, size, visit))
	}
	return nil
}

// readHead returns the first whole lines.
func (f *file) readHead(ctx context.Context, gzipped bool) (string, error) {
	t, err := f.newTextReader(ctx, gzipped)
	if err != nil {
		return "", err
	}
	defer t.content.Close()
	var head []byte
	for lines := 0; lines < f.HeaderLine+headRows && len(head) <= maxRecord; {
		if head, err = t.fill(head, max(len(head), 16<<10)); errors.Is(err, io.EOF) {
			return string(head), nil
		} else if err != nil {
			return "", err
		}
		if lines = bytes.Count(head, newline); f.Follow && lines > max(f.HeaderLine, 1) {
			break
		}
	}
	end := bytes.LastIndexByte(head, '\n')
	if end < 0 {
		return "", f.overlong(1)
	}
	return string(head[:end+1]), nil
}

var newline = []byte{'\n'}

// cutText cuts the text below the header into pieces of whole records.
func (f *file) cutText(ctx context.Context, gzipped bool, size int, visit func(piece) error) error {
	t, err := f.newTextReader(ctx, gzipped)
	if err != nil {
		return err
	}
	defer t.content.Close()
	d := dialect{f.delimiter, f.Quotes}
	var rest []byte
	for line, atEnd := 1, false; !atEnd; {
		if err := ctx.Err(); err != nil {
			return err
		}
		buffer, err := t.fill(rest, size)
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			return err
		}
		for ; line < f.dataLine && (atEnd || slices.Contains(buffer, '\n')); line++ {
			_, buffer, _ = bytes.Cut(buffer, newline)
		}
		whole := buffer
		if !atEnd {
			whole = buffer[:bytes.LastIndexByte(buffer, '\n')+1]
		}
		whole = dropLastLines(whole, f.SkipFooter)
		if !atEnd {
			whole = whole[:d.lastRecordEnd(whole)]
		}
		rest = buffer[len(whole):]
		if len(whole) > 0 {
			// Nothing writes to these bytes again: fill only appends to rest.
			text, first := unsafe.String(&whole[0], len(whole)), line
			lines := strings.Count(text, "\n")
			line += lines
			err := visit(piece{rows: lines + 1, done: t.consumed, each: func(visit func(row) error) error {
				if err := f.checkEncoding(text, first); err != nil {
					return err
				}
				return d.split(text, f.place.at(first), visit)
			}})
			if err != nil {
				return err
			}
		}
		if len(rest) > maxRecord {
			return f.overlong(line)
		}
	}
	return nil
}

func (f *file) overlong(line int) error {
	return f.place.at(line).errorf("the row does not end within %d MiB: line ends are missing, or a quote is never closed "+
		"(if quotes are ordinary characters in this file, pass --quotes ignore)", maxRecord>>20)
}

// dropLastLines removes the last n lines that hold more than spaces and separators.
func dropLastLines(text []byte, n int) []byte {
	for ; n > 0 && len(text) > 0; n-- {
		text = bytes.TrimRight(text, "\n\t ,;|\"\x1a")
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	return text
}

func (f *file) checkEncoding(text string, line int) error {
	if utf8.ValidString(text) {
		return nil
	}
	for l := range strings.Lines(text) {
		if !utf8.ValidString(l) {
			break
		}
		line++
	}
	return f.place.at(line).errorf("the text is not valid UTF-8; name its encoding with --encoding, such as --encoding windows-1252")
}

// textReader reads an input as UTF-8 in which every line ends with \n.
type textReader struct {
	content  content
	decoded  io.Reader
	followed *pipeReader // nil unless rows are to be passed on as they arrive
	consumed int64       // bytes of the input
	afterCR  bool
}

func (f *file) newTextReader(ctx context.Context, gzipped bool) (*textReader, error) {
	c, err := f.input.open(ctx)
	if err != nil {
		return nil, err
	}
	t := &textReader{content: c}
	var r io.Reader = counter{c, &t.consumed}
	if p, ok := c.(*pipeReader); ok && f.Follow {
		t.followed = p // and no buffer, which would hide bytes from quiet
	} else {
		r = bufio.NewReaderSize(r, minPiece)
	}
	if gzipped {
		if r, err = gzip.NewReader(r); err != nil {
			c.Close()
			return nil, err
		}
	}
	t.decoded = transform.NewReader(r, unicode.BOMOverride(f.encoding.NewDecoder()))
	return t, nil
}

// fill appends about n bytes to b; fewer at the end, or when a followed pipe goes quiet.
func (t *textReader) fill(b []byte, n int) ([]byte, error) {
	if cap(b)-len(b) < n/2 {
		b = append(make([]byte, 0, len(b)+n), b...)
	}
	var deadline time.Time
	for len(b) < cap(b) {
		n, err := t.decoded.Read(b[len(b):cap(b)])
		b = b[:len(b)+t.unifyLineEnds(b[len(b):len(b)+n])]
		if err != nil {
			return b, err
		}
		if t.followed != nil {
			if deadline.IsZero() {
				deadline = time.Now().Add(followDelay)
			}
			if t.followed.quiet(deadline) {
				break
			}
		}
	}
	return b, nil
}

// unifyLineEnds turns \r\n and \r into \n, in place, and returns the new length.
func (t *textReader) unifyLineEnds(b []byte) int {
	n := 0
	for rest := b; len(rest) > 0; {
		if t.afterCR {
			rest = bytes.TrimPrefix(rest, newline)
		}
		var line []byte
		line, rest, t.afterCR = bytes.Cut(rest, []byte{'\r'})
		n += copy(b[n:], line)
		if t.afterCR {
			b[n] = '\n'
			n++
		}
	}
	return n
}

// counter counts the bytes read through it.
type counter struct {
	io.Reader
	count *int64
}

func (c counter) Read(b []byte) (int, error) {
	n, err := c.Reader.Read(b)
	*c.count += int64(n)
	return n, err
}
