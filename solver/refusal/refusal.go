// Package refusal has the errors with which the solver refuses its input. Each has a kind,
// a place, and the settings that it names.
package refusal

import (
	"errors"
	"fmt"
)

// Kind says what an Error is about.
type Kind int

// The kinds of Error.
const (
	BadFormula   Kind = iota + 1 // the formula does not parse
	BadSpec                      // the spec contradicts itself
	BadTable                     // a column is absent, repeated or malformed
	BadValue                     // a value cannot be summed
	BadOptions                   // options are out of range or cannot be combined
	OverLimit                    // the work is past one of the Limits
	SpecDiffers                  // sums of different specs were to be added
	RowsDiffer                   // a second pass did not see the fitted rows
	NotConverged                 // an iteration found no solution
	Frozen                       // a model that is more than a sum was to be changed, or read another way
	Damaged                      // bytes are not a sum of this design
)

// Error is a refusal of the caller's input.
type Error struct {
	Kind     Kind
	Message  string    // the cause and the remedy, without Batch and Row
	Settings []Setting // those that Message names
	Column   string    // the column at fault, if one is
	Batch    int       // the table of a stream, from 0, or -1
	Row      int       // the row of that table, from 0, or -1
	Limit    string    // for OverLimit, the limit's name
	Allowed  int64     // its value
	Given    int64     // and how much was asked, or the first amount found to be too much
	// NeedsRows says that a pass over the fitted rows would give what was refused.
	NeedsRows bool
}

func (e *Error) Error() string {
	switch {
	case e.Batch >= 0 && e.Row >= 0:
		return fmt.Sprintf("table %d, row %d: %s", e.Batch, e.Row, e.Message)
	case e.Batch >= 0:
		return fmt.Sprintf("table %d: %s", e.Batch, e.Message)
	case e.Row >= 0:
		return fmt.Sprintf("row %d: %s", e.Row, e.Message)
	}
	return e.Message
}

// New returns an Error that has no place yet.
func New(kind Kind, format string, args ...any) *Error {
	said := Say(format, args...)
	return &Error{Kind: kind, Message: said.Text, Settings: said.Settings, Batch: -1, Row: -1}
}

// Advise adds a remedy to the message.
func (e *Error) Advise(format string, args ...any) *Error {
	said := Say("%s; %s", Phrase{e.Message, e.Settings}, Say(format, args...))
	e.Message, e.Settings = said.Text, said.Settings
	return e
}

// At gives the error a column and a row, which may be -1.
func (e *Error) At(column string, row int) *Error {
	e.Column, e.Row = column, row
	return e
}

// Place is a row of a table of a stream. Earlier ones are less, and 0 is none.
type Place int64

// PlaceOf returns a place. The batch of a lone table is -1.
func PlaceOf(batch, row int) Place { return Place(batch+1)<<32 | Place(row+1) }

// Batch returns the table's index, or -1.
func (p Place) Batch() int { return int(p>>32) - 1 }

// Row returns the row's index, or -1.
func (p Place) Row() int { return int(uint32(p)) - 1 }

// In gives the error a place.
func (e *Error) In(p Place) *Error {
	e.Batch, e.Row = p.Batch(), p.Row()
	return e
}

// Exceeds returns an Error of kind OverLimit.
func Exceeds(limit string, given, allowed int64, format string, args ...any) *Error {
	e := New(OverLimit, format, args...)
	e.Limit, e.Given, e.Allowed = limit, given, allowed
	return e
}

// InBatch places an Error in a table of a stream.
func InBatch(err error, batch int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Batch = batch
	}
	return err
}

// Is reports whether err is an Error of the given kind.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}
