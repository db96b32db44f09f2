package tabular

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/tidwall/gjson"

	"example.com/gramian/cmd/gramian/internal/replay"
	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

// walk visits a file, or each file of data in a folder with the folders that lead to it.
func walk(root string, visit func(path string, folders []string) error) error {
	if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
		return visit(root, nil)
	}
	place, found := Place{File: root}, false
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return place.errorf("cannot read it: %v", err)
		case entry.IsDir() && inTable(filepath.Join(root, path)):
			return place.errorf("this is a Delta, Hudi, Iceberg or Spark streaming table, whose files include old and deleted rows; export it as plain Parquet")
		case entry.IsDir() || hiddenPattern.MatchString(path):
			return nil
		}
		found = true
		return visit(filepath.Join(root, path), strings.Split(filepath.ToSlash(filepath.Dir(path)), "/"))
	})
	if err == nil && !found {
		return place.errorf("the folder has no Parquet file")
	}
	return err
}

// inTable reports whether a folder, or one above it, has a log that says which files are current.
func inTable(folder string) bool {
	folder, _ = filepath.Abs(folder)
	hasLog := slices.ContainsFunc([]string{"_delta_log", ".hoodie", "_spark_metadata", "metadata/*.metadata.json*"}, func(log string) bool {
		found, _ := fs.Glob(os.DirFS(folder), log)
		return len(found) > 0
	})
	return hasLog || folder != filepath.Dir(folder) && inTable(filepath.Dir(folder))
}

// hiddenPattern matches the paths of checksums, _SUCCESS and unfinished parts.
var hiddenPattern = regexp.MustCompile(`(^|/)(\.|_[^/=]*(/|$))`)

// openParquet reads the schema, without its nested columns. A folder named
// key=value, as Hive and Spark write them, adds a column of text.
func (f *file) openParquet(pass *replay.Pass, folders []string) error {
	f.typed, f.place.unit, f.decoders = true, "row", []decoder{}
	var unread, constants []string
	f.pieces = func(pass *replay.Pass, s selection, visit func(piece) error) error {
		return f.withParquet(pass, func(p *parquet.File) error { return f.cutParquet(p, constants, s, visit) })
	}
	return f.withParquet(pass, func(p *parquet.File) error {
		declared, pandas := declarations(p), pandasColumns(p)
		for i, c := range p.Root().Columns() {
			d, ok := columnDecoder(p, c, declared[i], pandas[c.Name()])
			if !ok {
				unread = append(unread, c.Name())
				f.advice = ". Lists, maps, structs, and periods of business days or under a second cannot be read: " + quoteAll(unread)
			} else if !strings.HasPrefix(c.Name(), "__index_level_") { // pandas' unnamed index
				f.header, f.decoders = append(f.header, value.Clean(c.Name())), append(f.decoders, d)
			}
		}
		for _, folder := range folders {
			if key, text, ok := strings.Cut(folder, "="); ok && !slices.Contains(f.header, key) {
				if unescaped, err := url.PathUnescape(text); err == nil {
					text = strings.TrimPrefix(unescaped, "__HIVE_DEFAULT_PARTITION__")
				}
				constants, f.header, f.decoders = append(constants, text), append(f.header, key), append(f.decoders, decoder{holds: Text})
			}
		}
		return nil
	})
}

// pandasColumns returns what pandas says of each column, if it wrote the file.
func pandasColumns(p *parquet.File) map[string]gjson.Result {
	columns := map[string]gjson.Result{}
	description, _ := p.Lookup("pandas")
	for _, column := range gjson.Get(description, "columns").Array() {
		columns[column.Get("field_name").Str] = column
	}
	return columns
}

// columnDecoder fails for a column that cannot be read.
func columnDecoder(p *parquet.File, c *parquet.Column, declared Declaration, pandas gjson.Result) (d decoder, ok bool) {
	if !c.Leaf() || c.Repeated() {
		return decoder{}, false
	}
	d = decoderOf(c.Type(), declared.tick)
	if period := periodPattern.FindStringSubmatch(pandas.Get("numpy_type").Str); period != nil && d.holds == Number {
		if d, ok = periodDecoder(period[1], period[2]); !ok {
			return decoder{}, false
		}
	}
	d.leaf, d.Declaration = c.Index(), declared
	d.SinglePrecision = c.Type().Kind() == parquet.Float
	// Others than pandas list the levels of an unordered category as they happened to come.
	if d.holds == Text && len(p.RowGroups()) > 0 && (d.Ordered || pandas.Get("pandas_type").Str == "categorical") {
		d.Levels = chosenLevels(p, d)
	}
	return d, true
}

// chosenLevels returns the start of a column's dictionary, which keeps the order of a category.
func chosenLevels(p *parquet.File, d decoder) (levels []string) {
	const most = 10_000
	pages := p.RowGroups()[0].ColumnChunks()[d.leaf].Pages().(*parquet.FilePages)
	defer pages.Close()
	dictionary, _ := pages.ReadDictionary() // Reading the rows meets any error again.
	for i := 0; dictionary != nil && i < min(dictionary.Len(), most); i++ {
		levels = append(levels, d.text(dictionary.Index(int32(i))))
	}
	return levels
}

// emptyOrSnappy also reads a page of nulls, whose no bytes Spark leaves uncompressed.
type emptyOrSnappy struct{ snappy.Codec }

func (c *emptyOrSnappy) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return nil, nil
	}
	return c.Codec.Decode(dst, src)
}

func (f *file) withParquet(pass *replay.Pass, use func(*parquet.File) error) (err error) {
	size, err := pass.Size()
	if err != nil {
		return err
	}
	defer func() { // The library trusts some of the offsets and indexes in a file.
		if r := recover(); r != nil || !isExplained(err) {
			err = f.place.errorf("the Parquet file is cut short or damaged: %v", cmp.Or[any](r, err))
		}
	}()
	p, err := parquet.OpenFile(pass, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.FileCompressionCodecs(&emptyOrSnappy{}))
	if err != nil {
		return err
	}
	return use(p)
}

// cutParquet goes by the row groups, since some writers leave 0 in the footer's own count of rows.
func (f *file) cutParquet(p *parquet.File, constants []string, s selection, visit func(piece) error) error {
	all, leaves := parquet.MultiRowGroup(p.RowGroups()...), len(f.header)-len(constants)
	readers := map[int]parquet.ColumnChunkValueReader{}
	for _, j := range slices.Concat(s.text, s.numbers) {
		if readers[j] == nil && j < leaves && len(p.RowGroups()) > 0 {
			chunk := all.ColumnChunks()[f.decoders[j].leaf]
			if chunk.NumValues() != all.NumRows() {
				return errors.New("its counts of rows disagree")
			}
			readers[j] = parquet.NewColumnChunkValueReader(chunk)
			defer readers[j].Close()
		}
	}
	step := min(s.rows, sampleSize) // until the length of texts is known
	for next := 1; next <= int(all.NumRows()); {
		rows, line := min(step, int(all.NumRows())+1-next), next
		numbers, texts, textBytes := map[int][]float64{}, map[int][]string{}, 1
		for j, r := range readers {
			n, t, err := f.decoders[j].read(r, rows, slices.Contains(s.numbers, j), slices.Contains(s.text, j))
			if err != nil {
				return err
			}
			for i, text := range t {
				textBytes += len(text)
				if !utf8.ValidString(text) {
					return f.place.at(line + i).errorf("the cell holds bytes that are not UTF-8 text").in(f.header[j])
				}
			}
			numbers[j] = n
			if t != nil {
				texts[j] = t
			}
		}
		next, step = next+rows, min(s.rows, rows*maxPiece/textBytes+1)
		err := visit(piece{rows: rows, numbers: numbers, each: func(visit func(row) error) error {
			cells := append(make([]string, leaves), constants...)
			for i := range rows {
				for j, column := range texts {
					cells[j] = column[i]
				}
				if err := visit(row{line + i, cells}); err != nil {
					return err
				}
			}
			return nil
		}})
		if err != nil {
			return err
		}
	}
	return nil
}
