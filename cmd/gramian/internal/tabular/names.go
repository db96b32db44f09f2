package tabular

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

func sameName(a, b string) bool { return fold(clean(a)) == fold(clean(b)) }

func (f *file) names() []string {
	return slices.DeleteFunc(slices.Clone(f.header), func(name string) bool { return name == "" })
}

// nameIndex finds columns by name: as spelt or, failing that, in any letter case.
type nameIndex struct{ exact, folded map[string][]int }

func indexNames(header []string) nameIndex {
	x := nameIndex{map[string][]int{}, map[string][]int{}}
	for i, name := range header {
		x.exact[name] = append(x.exact[name], i)
		x.folded[fold(name)] = append(x.folded[fold(name)], i)
	}
	return x
}

func (x nameIndex) matches(name string) []int {
	if found := x.exact[clean(name)]; found != nil {
		return found
	}
	return x.folded[fold(clean(name))]
}

// find returns the column of each want.
func (f *file) find(wants []Want) ([]int, error) {
	index := indexNames(f.header)
	columns := make([]int, len(wants))
	takenBy := map[int]string{}
	for i, w := range wants {
		found := index.matches(w.Name)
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
	index, seen := indexNames(f.header), map[string]int{}
	columns := make([]int, len(other.header))
	for i, name := range other.header {
		columns[i] = -1
		if found := index.matches(name); seen[name] < len(found) {
			columns[i] = found[seen[name]]
		}
		seen[name]++
	}
	return columns
}

func (f *file) unknownColumn(name string) error {
	message := fmt.Sprintf("there is no column %s", quote(name))
	if near := Nearest(name, f.names()); near != "" {
		message += fmt.Sprintf("; did you mean %s? The", quote(near))
	} else {
		message += "; the"
	}
	message += " columns are " + quoteAll(f.names())
	isName := func(cell string) bool { return sameName(cell, name) }
	if i := slices.IndexFunc(f.head, func(r row) bool { return slices.ContainsFunc(r.cells, isName) }); i >= 0 {
		message += fmt.Sprintf(". If the names are on line %d, pass --header-line %[1]d", f.head[i].line)
	}
	if f.advice != "" {
		message += ". " + f.advice
	}
	return f.place.errorf("%s", message)
}

// Nearest returns the candidate that name is most likely a slip for, or "".
func Nearest(name string, candidates []string) string {
	const longest = 100 // keeps the quadratic distance cheap
	letters := func(s string) []rune {
		runes := slices.DeleteFunc([]rune(fold(s)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return runes[:min(len(runes), longest)]
	}
	a := letters(name)
	best, bestDistance := "", len(a)/3+1
	for _, candidate := range candidates {
		b := letters(candidate)
		d := editDistance(a, b)
		if len(a) >= 3 && strings.Contains(string(b), string(a)) {
			d = min(d, 1)
		}
		if d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions, changes and swaps that turn a into b.
func editDistance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
