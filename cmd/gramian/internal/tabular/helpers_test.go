package tabular

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// write saves a file in a new folder and returns its path.
func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// options parses flags as the command line does.
func options(t testing.TB, flags string) Options {
	t.Helper()
	var o Options
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	for field, v := range reflect.ValueOf(&o).Elem().Fields() {
		name := strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(field.Name, "$1-$2"))
		switch p := v.Addr().Interface().(type) {
		case *string:
			set.StringVar(p, name, "", "")
		case *[]string:
			set.StringSliceVar(p, strings.Replace(name, "units", "unit", 1), nil, "")
		case *int:
			set.IntVar(p, name, 0, "")
		case *bool:
			set.BoolVar(p, name, false, "")
		}
	}
	if err := set.Parse(strings.Fields(flags)); err != nil {
		t.Fatal(err)
	}
	return o
}

// wantsOf parses "y x:number id:text".
func wantsOf(list string) []Want {
	types := map[string]Type{"number": Number, "text": Text, "date": Datetime, "quantity": Quantity, "boolean": Boolean}
	var wants []Want
	for field := range strings.FieldsSeq(list) {
		name, kind, _ := strings.Cut(field, ":")
		wants = append(wants, Want{Name: name, Type: types[kind]})
	}
	return wants
}

func open(t testing.TB, o Options, paths ...string) *Source {
	t.Helper()
	s, err := Open(t.Context(), paths, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// read returns the rows of files as "1 'a' | 2 'b'", with each number exact and NA for a missing value.
func read(t testing.TB, o Options, wants string, paths ...string) (string, error) {
	t.Helper()
	s, err := Open(t.Context(), paths, o)
	if err != nil {
		return "", err
	}
	defer s.Close()
	return readSource(t, s, wants)
}

func readSource(t testing.TB, s *Source, wants string, modes ...Mode) (string, error) {
	var rows []string
	for b, err := range s.Read(t.Context(), wantsOf(wants), modes...) {
		if err != nil {
			return "", err
		}
		for i := range b.Rows() {
			var cells []string
			for _, c := range b.Table.Columns {
				switch {
				case c.Booleans != nil && slices.Contains(c.Missing, uint32(i)):
					cells = append(cells, "NA")
				case c.Booleans != nil:
					cells = append(cells, strconv.FormatBool(c.Booleans[i]))
				case c.Codes != nil && c.Strings[c.Codes[i]] != "":
					cells = append(cells, fmt.Sprintf("'%s'", c.Strings[c.Codes[i]]))
				case c.Codes != nil || math.IsNaN(c.Numbers[i]):
					cells = append(cells, "NA")
				default:
					cells = append(cells, strconv.FormatFloat(c.Numbers[i], 'f', -1, 64))
				}
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	return strings.Join(rows, " | "), nil
}

// expect checks the result of a read. A want that starts with "!" lists, between
// ellipses, what the message of an [*Error] must hold.
func expect(t testing.TB, got string, err error, want string) {
	t.Helper()
	parts, refused := strings.CutPrefix(want, "!")
	if !refused {
		if err != nil || got != want {
			t.Errorf("got  %.300s (error: %v)\nwant %.300s", got, err, want)
		}
		return
	}
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Errorf("got %.300s (error: %v), want an *Error with %q", got, err, parts)
		return
	}
	for part := range strings.SplitSeq(parts, "…") {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the message lacks %q: %v", part, err)
		}
	}
}

// lines returns n copies of a line, with its index in place of each #.
func lines(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(format, "#", strconv.Itoa(i)) + "\n")
	}
	return b.String()
}
