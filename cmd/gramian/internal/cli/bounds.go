package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// addBound reads NAME=LOW:HIGH. The name may hold either sign, as a:b and ns(x, df=3) do.
// Empty text is the entry that turns a model's bounds off.
func (f *optionFlags) addBound(text string) error {
	equals := strings.LastIndex(text, "=")
	name := strings.TrimSpace(text[:max(equals, 0)])
	low, high, hasColon := strings.Cut(text[equals+1:], ":")
	if text != "" && (name == "" || !hasColon) {
		return errors.New("write NAME=LOW:HIGH, such as x=0:1, x=0: for 0 or more, or x=:0 for 0 or less")
	}
	if f.given.Bounds[name] != nil {
		return fmt.Errorf("%q has bounds already; give both ends at once, as LOW:HIGH", name)
	}
	lower, lowerErr := parseEnd(low, math.Inf(-1))
	upper, upperErr := parseEnd(high, math.Inf(1))
	if f.given.Bounds == nil {
		f.given.Bounds = map[string]*pb.Bounds{}
	}
	f.given.Bounds[name] = &pb.Bounds{Lower: lower, Upper: upper}
	return cmp.Or(lowerErr, upperErr)
}

// parseEnd returns nil for an end that is left open.
func parseEnd(text string, open float64) (end *float64, err error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return end, nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) {
		return nil, fmt.Errorf("%q is not a number", text)
	}
	if x != open {
		end = &x
	}
	return end, nil
}
