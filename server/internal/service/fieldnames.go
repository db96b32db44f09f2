package service

import (
	"math"
	"slices"
	"strings"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/infer"
)

// findFields refuses a name that is unknown, and two that give the same column.
func findFields(names []string) ([]field, error) {
	const most = 1024 // which bounds what a request can make of each row
	if len(names) > most {
		return nil, model.Invalid(`fields has over %d names: one such as "estimate" gives every coefficient's column`, most).Naming("fields")
	}
	var fields []field
	for i, name := range names {
		f, err := findField("fields", name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names[:i], name) {
			return nil, model.Invalid("fields has %.80q twice", name).Naming("fields")
		}
		if whole, _, alone := strings.Cut(name, "("); alone && slices.Contains(names, whole) {
			return nil, model.Invalid("fields has %.80q, which %q already gives", name, whole).Naming("fields")
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// findField reads what a setting names: a field, or one item's column of it, as in "estimate(x)".
func findField(setting, name string) (field, error) {
	whole, rest, alone := strings.Cut(name, "(")
	at := slices.IndexFunc(summaryFields, func(f field) bool { return f.name == whole })
	if at < 0 {
		known := convertAll(summaryFields, func(f field) string { return f.name })
		return field{}, model.Invalid("%s has %.80q, which is none of %s", setting, name, strings.Join(known, ", ")).Naming(setting)
	}
	f := summaryFields[at]
	if !alone {
		return f, nil
	}
	if f.items == nil {
		return field{}, model.Invalid("%s has %.80q, but %s is of the whole fit, and takes no brackets", setting, name, whole).Naming(setting)
	}
	item, closed := strings.CutSuffix(rest, ")")
	if !closed || item == "" {
		return field{}, model.Invalid("%s has %.80q: end it with a name between brackets, as in estimate(x)", setting, name).Naming(setting)
	}
	return f.of(item), nil
}

// column is the name of an item's column.
func (f field) column(item string) string { return f.name + "(" + item + ")" }

// of returns one item's column. It is NaN for a fit without that item.
func (f field) of(item string) field {
	one := statisticField(f.column(item), f.details, func(s *infer.Summary) float64 {
		value, _ := f.find(s, item)
		return value
	})
	one.whole, one.item = &f, item
	return one
}

// find returns an item's value in a fit, or NaN.
func (f field) find(s *infer.Summary, item string) (value float64, found bool) {
	for name, value := range f.items(s) {
		if sameItem(name, item) {
			return value, true
		}
	}
	return math.NaN(), false
}

// sameItem lets "x|store" stand for "x | store", as a formula does.
func sameItem(name, typed string) bool {
	return name == typed || strings.Contains(typed, "|") && formula.Unspaced(name) == formula.Unspaced(typed)
}

// refuseForecasts is for a read that has no steps.
func refuseForecasts(setting string, fields ...field) error {
	for _, f := range fields {
		if f.details == infer.Forecasts {
			return model.Invalid("%s has %q, which only the steps of a history have", setting, f.name).Naming(setting)
		}
	}
	return nil
}
