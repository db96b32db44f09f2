package basis

import (
	"errors"
	"fmt"
	"math"
)

// ErrTooWide is what a Factory returns for more columns than Call.MaxColumns.
var ErrTooWide = errors.New("too many columns")

// A Call is one use of a basis in a formula.
//
// Its methods read arguments and keep the first fault for [Call.Err]. They also
// tidy Args, dropping defaults, so that equal calls are written alike.
type Call struct {
	// Args holds the arguments by name: each a finite float64, a []float64 of
	// such, a bool or a string. What New leaves here is stored with the model,
	// and must build the same basis again without Quantiles.
	Args map[string]any
	// MaxColumns is the widest basis allowed. Check it before allocating.
	MaxColumns int
	// Quantiles gives quantiles of the input's values from low to high, which
	// may be infinite. It returns nil, nil when they are not known yet: New
	// then leaves Args unresolved and returns a basis of the right width.
	Quantiles func(probabilities []float64, low, high float64) ([]float64, error)
	// DistinctQuantiles is likewise for k evenly spaced quantiles of the input's
	// distinct values. If there are fewer than k values, it gives them all.
	DistinctQuantiles func(k int) ([]float64, error)

	err error
}

// Err returns the first fault found in the arguments read so far.
func (c *Call) Err() error { return c.err }

// Has reports whether an argument was given.
func (c *Call) Has(name string) bool {
	_, ok := c.Args[name]
	return ok
}

// Number reads a required number.
func (c *Call) Number(name string) float64 {
	x, ok := c.Args[name].(float64)
	c.require(ok, name, "a number")
	return x
}

// Length reads a required number above 0, or a duration such as "7d" or
// "365.25d", which it returns as seconds.
func (c *Call) Length(name string) float64 {
	x, _ := c.Args[name].(float64)
	ok := x > 0
	if text, isText := c.Args[name].(string); isText {
		x, ok = parseDuration(text)
	}
	c.require(ok, name, `a number above 0, or a duration in quotes such as "7d" (the units are y, mo, w, d, h, m, s and ms)`)
	return x
}

// Count reads a required whole number of 1 or more. A huge one is clamped, so
// that it fails the caller's limit and cannot overflow on the way there.
func (c *Call) Count(name string) int {
	x, _ := c.Args[name].(float64)
	c.require(x >= 1 && x == math.Trunc(x), name, "a whole number of 1 or more")
	return int(min(max(x, 0), 1<<28))
}

// CountOr is Count for an optional argument.
func (c *Call) CountOr(name string, fallback int) int {
	if !c.Has(name) || c.Args[name] == float64(fallback) {
		delete(c.Args, name)
		return fallback
	}
	return c.Count(name)
}

// Numbers reads a required list, c(1, 2); a lone number is a list of one.
func (c *Call) Numbers(name string) []float64 {
	if x, ok := c.Args[name].(float64); ok {
		c.Args[name] = []float64{x}
	}
	list, ok := c.Args[name].([]float64)
	c.require(ok, name, "a list of numbers such as c(1, 2)")
	return list
}

// Flag reads a TRUE or FALSE that is FALSE by default.
func (c *Call) Flag(name string) bool {
	on, ok := c.Args[name].(bool)
	c.require(ok || !c.Has(name), name, "TRUE or FALSE")
	if !on {
		delete(c.Args, name)
	}
	return on
}

func (c *Call) require(ok bool, name, kind string) {
	switch {
	case ok || c.err != nil:
	case c.Has(name):
		c.err = fmt.Errorf("%s must be %s", name, kind)
	default:
		c.err = fmt.Errorf("%s is missing; give %s", name, kind)
	}
}
