package formula

import (
	"fmt"
	"strconv"
	"unicode/utf8"
)

// The values of Error.Limit.
const (
	LimitBytes   = "formula_bytes"
	LimitTerms   = "formula_terms"
	LimitColumns = "columns"
	LimitDepth   = "formula_depth"
)

// An Error says why a formula was refused.
type Error struct {
	// Position counts characters from 1. It is 0 when the whole formula is at fault.
	Position int
	// Message quotes the offending text and says what to do.
	Message string
	// Limit names the limit that was passed, if any, and Allowed is its value.
	Limit   string
	Allowed int

	cause error
}

func (e *Error) Error() string {
	if e.Position == 0 {
		return e.Message
	}
	return fmt.Sprintf("formula, position %d: %s", e.Position, e.Message)
}

// Unwrap returns the error of a basis or of Config.Quantiles, if that was the cause.
func (e *Error) Unwrap() error { return e.cause }

// overLimit takes a message with one %d, for the value allowed.
func overLimit(limit string, allowed int, message string) *Error {
	return &Error{Message: fmt.Sprintf(message, allowed), Limit: limit, Allowed: allowed}
}

// A span is a range of bytes in a formula.
type span struct{ start, end int }

// source is the text of a formula.
type source string

func (s source) text(at span) string { return string(s[at.start:at.end]) }

// errorf reports a fault in the text at a span.
func (s source) errorf(at span, format string, args ...any) *Error {
	return s.locate(at, &Error{Message: fmt.Sprintf(format, args...)})
}

// locate gives e a position, and starts its message with the text there.
func (s source) locate(at span, e *Error) *Error {
	e.Position = utf8.RuneCountInString(string(s[:at.start])) + 1
	if at.end > at.start {
		e.Message = excerpt(s.text(at)) + ": " + e.Message
	}
	return e
}

// excerpt quotes the start of a user's text, safely for terminals and logs.
func excerpt(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		text = fmt.Sprintf("%.*s…", most, text)
	}
	return strconv.Quote(text)
}
