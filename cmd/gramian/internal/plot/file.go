// Package plot draws the figures of a fit, which a Drawing makes, and of its History.
//
// Each kind of picture gathers its data from a stream, in memory that does not
// grow with the rows, and then makes a Figure to save. NaN is left out.
package plot

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// pixelsPerPoint is the resolution of a PNG, and of a density inside an SVG.
const pixelsPerPoint = 2

var encoders = map[string]func(*Figure) ([]byte, error){".png": (*Figure).PNG, ".svg": (*Figure).SVG}

// A File is where a figure goes.
type File struct {
	path   string
	encode func(*Figure) ([]byte, error)
}

// NewFile checks that path ends in .png or .svg and can be written. It leaves
// nothing on the disk.
func NewFile(path string) (*File, error) {
	f := &File{path: path, encode: encoders[strings.ToLower(filepath.Ext(path))]}
	if f.encode == nil {
		return nil, fmt.Errorf("%q must end in .png or .svg", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		f.path = target // renaming would replace the link
	}
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", path)
	}
	if err := f.stage(nil, os.Remove); err != nil {
		return nil, err
	}
	return f, nil
}

// Save replaces the file with the figure, whole or not at all.
func (f *File) Save(figure *Figure) error {
	data, err := f.encode(figure)
	if err != nil {
		return err
	}
	return f.stage(data, func(staged string) error { return atomic.ReplaceFile(staged, f.path) })
}

// stage writes data beside the file and passes its name to finish. Unlike
// os.CreateTemp it follows the umask, as pictures are made to be shared.
func (f *File) stage(data []byte, finish func(staged string) error) error {
	staged := filepath.Join(filepath.Dir(f.path), ".gramian-"+rand.Text())
	defer os.Remove(staged)
	err := os.WriteFile(staged, data, 0o666)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %q: %w", f.path, e.Err)
	}
	return finish(staged)
}

// PNG returns the figure in pixels.
func (f *Figure) PNG() ([]byte, error) {
	canvas := vgimg.NewWith(vgimg.UseWH(f.size()), vgimg.UseDPI(72*pixelsPerPoint))
	f.draw(draw.New(canvas))
	var b bytes.Buffer
	err := png.Encode(&b, canvas.Image())
	return b.Bytes(), err
}

// mendSVG corrects the media type that vgsvg gives its PNGs, and names fonts
// with Liberation's metrics. Users' text cannot match, as its quotes are escaped.
var mendSVG = strings.NewReplacer(
	`"data:image/jpg;`, `"data:image/png;`,
	`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
)

// SVG returns the figure as shapes and text.
func (f *Figure) SVG() ([]byte, error) {
	canvas := vgsvg.New(f.size())
	f.draw(draw.New(canvas))
	var b strings.Builder
	_, err := canvas.WriteTo(&b)
	return []byte(mendSVG.Replace(b.String())), err
}
