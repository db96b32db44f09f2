package tabular

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"

	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

// foldName ignores letter case, and the line ends that nobody can type in a formula.
func foldName(name string) string {
	return strings.Join(strings.Fields(value.Clean(cases.Fold().String(name))), " ")
}

func sameName(a, b string) bool { return foldName(a) == foldName(b) }

func (f *file) names() []string {
	return slices.DeleteFunc(slices.Clone(f.header), func(name string) bool { return name == "" })
}

// matches returns the columns of a name: as spelt or, failing that, in any letter case.
func (f *file) matches(name string) []int {
	if f.byName == nil {
		f.byName = map[string][]int{}
		for i, name := range f.header {
			f.byName[foldName(name)] = append(f.byName[foldName(name)], i)
		}
	}
	found := f.byName[foldName(name)]
	if exact := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return f.header[i] != value.Clean(name) }); len(exact) > 0 {
		return exact
	}
	return found
}

// find returns the column of each want.
func (f *file) find(wants []Want) ([]int, error) {
	columns, takenBy := make([]int, len(wants)), map[int]string{}
	for i, w := range wants {
		found := f.matches(w.Name)
		if len(found) == 0 {
			return nil, f.unknownColumn(w.Name)
		}
		j := found[0]
		if len(found) > 1 {
			return nil, f.place.errorf("%s could be column %d (%s) or column %d (%s); rename one of them",
				quote(w.Name), j+1, quote(f.header[j]), found[1]+1, quote(f.header[found[1]]))
		}
		if other, ok := takenBy[j]; ok && other != w.Name {
			return nil, f.place.errorf("%s and %s are both the column %s; spell it one way", quote(other), quote(w.Name), quote(f.header[j]))
		}
		columns[i], takenBy[j] = j, w.Name
	}
	return columns, nil
}

// align returns, for each column of other, the same column of f, or -1.
func (f *file) align(other *file) []int {
	columns, seen := slices.Repeat([]int{-1}, len(other.header)), map[string]int{}
	for i, name := range other.header {
		if found := f.matches(name); seen[name] < len(found) {
			columns[i] = found[seen[name]]
		}
		seen[name]++
	}
	return columns
}

func (f *file) unknownColumn(name string) error {
	message := "the"
	if near := report.Nearest(name, f.names()); near != "" {
		message = fmt.Sprintf("did you mean %s? The", quote(near))
	}
	message += " columns are " + quoteAll(f.names()) + f.advice
	isName := func(cell string) bool { return sameName(cell, name) }
	if i := slices.IndexFunc(f.head, func(r row) bool { return slices.ContainsFunc(r.cells, isName) }); i >= 0 {
		message += fmt.Sprintf(". If the names are on line %d, pass --header-line %[1]d", f.head[i].line)
	} else if !f.typed && (len(f.names()) == 1 || slices.ContainsFunc(f.header, f.isValue)) {
		message += ". If the file has no header, name its columns in order, as in --names x,y,z"
	}
	return f.place.errorf("there is no column %s; %s", quote(name), message)
}
