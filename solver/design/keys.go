package design

import "strings"

// Values are joined by a NUL byte, and the escapes keep the order of bytes, so
// keys sort as their lists of values do.
var (
	keyEscaper   = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")
	keyUnescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")
)

// GroupKey joins a group's values, one for each GroupBy column, into a key.
// Keys sort by their first value's bytes, then by the second's, and so on.
func GroupKey(values ...string) string {
	escaped := make([]string, 0, 4)
	for _, value := range values {
		if strings.IndexByte(value, 0) >= 0 || strings.IndexByte(value, 1) >= 0 {
			value = keyEscaper.Replace(value)
		}
		escaped = append(escaped, value)
	}
	return strings.Join(escaped, "\x00")
}

// GroupValues undoes GroupKey.
func GroupValues(key string) []string {
	if key == "" {
		return nil
	}
	values := strings.Split(key, "\x00")
	for i, value := range values {
		if strings.IndexByte(value, 1) >= 0 {
			values[i] = keyUnescaper.Replace(value)
		}
	}
	return values
}

// classes numbers the distinct values of some rows in order of appearance.
type classes struct {
	codes []int32 // by row
	first []int32 // by class: its first row
}

func classify[T comparable](values []T) classes {
	c := classes{codes: make([]int32, len(values))}
	seen := map[T]int32{}
	for row, value := range values {
		if row > 0 && value == values[row-1] {
			c.codes[row] = c.codes[row-1]
			continue
		}
		code, ok := seen[value]
		if !ok {
			code = int32(len(c.first))
			seen[value] = code
			c.first = append(c.first, int32(row))
		}
		c.codes[row] = code
	}
	return c
}

// classifyNumbers is classify without a map, if the values are small whole numbers.
func classifyNumbers[T int32 | uint32 | int64 | float64](values []T) classes {
	most := uint(256 + 4*len(values))
	codes := make([]int32, len(values))
	var first, classPlusOne []int32
	for row, value := range values {
		i := uint(int(value))
		if i >= most || T(int(value)) != value {
			return classify(values)
		}
		if i >= uint(len(classPlusOne)) {
			classPlusOne = append(classPlusOne, make([]int32, int(i)+1-len(classPlusOne))...)
		}
		if classPlusOne[i] == 0 {
			first = append(first, int32(row))
			classPlusOne[i] = int32(len(first))
		}
		codes[row] = classPlusOne[i] - 1
	}
	return classes{codes, first}
}

// cross classifies rows by all of their codes together.
func cross(columns ...[]int32) classes {
	c := classifyNumbers(columns[0])
	for _, codes := range columns[1:] {
		pairs := make([]int64, len(codes))
		for row, code := range codes {
			pairs[row] = int64(code)*int64(len(c.first)) + int64(c.codes[row])
		}
		c = classifyNumbers(pairs)
	}
	return c
}

// Coded is a column of text with each distinct value held once.
type Coded struct {
	Codes  []int32
	Levels []string
}

func (c classes) named(text func(row int) string) Coded {
	levels := make([]string, len(c.first))
	for class, row := range c.first {
		levels[class] = text(int(row))
	}
	return Coded{c.codes, levels}
}

// At returns a row's text.
func (c Coded) At(row int) string { return c.Levels[c.Codes[row]] }

// join gives each row the spelling of its values, or "" if one is missing.
func join(columns []Coded, spell func(values ...string) string) Coded {
	if len(columns) == 1 {
		spelt := Coded{columns[0].Codes, make([]string, len(columns[0].Levels))}
		for i := range spelt.Levels {
			spelt.Levels[i] = spell(columns[0].Levels[i : i+1]...)
		}
		return spelt
	}
	codes := make([][]int32, len(columns))
	for i, column := range columns {
		codes[i] = column.Codes
	}
	values := make([]string, len(columns))
	return cross(codes...).named(func(row int) string {
		for i, column := range columns {
			values[i] = column.At(row)
			if values[i] == "" {
				return ""
			}
		}
		return spell(values...)
	})
}
