package formula

import (
	"fmt"
	"slices"
	"strings"
)

// checkNotIvreg refuses y ~ p + c | z + c. R's ivreg lists the exogenous terms
// again among the instruments, and here that would absorb both c and z.
func (f *Formula) checkNotIvreg() error {
	if len(f.Effects) < 2 || len(f.Endogenous) > 0 {
		return nil
	}
	absorbed := map[string]bool{}
	for _, effect := range f.Effects {
		absorbed[effect.key()] = true
	}
	var exogenous, endogenous, instruments []string
	repeated := map[string]bool{}
	for _, t := range f.Terms {
		if key := f.asEffect(t).key(); absorbed[key] {
			repeated[key] = true
			exogenous = append(exogenous, f.termText(t))
		} else {
			endogenous = append(endogenous, f.termText(t))
		}
	}
	for _, effect := range f.Effects {
		if !repeated[effect.key()] {
			instruments = append(instruments, strings.Join(effect.names(), ":"))
		}
	}
	if len(exogenous) == 0 || len(endogenous) == 0 || len(instruments) == 0 || f.interactsWithEffect(repeated) {
		return nil
	}
	plus := func(terms []string) string { return strings.Join(terms, " + ") }
	return &Error{Message: fmt.Sprintf("what follows a bar is absorbed, and %s is on both sides of it; "+
		"for instruments write %s ~ %s | %s ~ %s, and for absorbed effects leave it out before the bar",
		plus(exogenous), f.Response, plus(exogenous), plus(endogenous), plus(instruments))}
}

// interactsWithEffect reports whether an absorbed column is a term only as the
// margin of an interaction, as year is in y ~ treated * year | firm + year.
func (f *Formula) interactsWithEffect(repeated map[string]bool) bool {
	if slices.ContainsFunc(f.Effects, func(e Effect) bool { return len(e) > 1 }) {
		return false
	}
	for _, t := range f.Terms {
		for _, v := range t {
			if len(t) > 1 && repeated[f.asEffect(Term{v}).key()] {
				return true
			}
		}
	}
	return false
}

// asEffect returns the columns of a term, or nil if it is more than a product of columns.
func (f *Formula) asEffect(t Term) (effect Effect) {
	for _, i := range t {
		v := f.Variables[i]
		column, lone := v.Input.Column()
		if !lone || v.Kind != Bare && v.Kind != Factor {
			return nil
		}
		effect = append(effect, column)
	}
	return effect
}

func (f *Formula) termText(t Term) string {
	texts := make([]string, len(t))
	for i, v := range t {
		texts[i] = f.Variables[v].text
	}
	return strings.Join(texts, ":")
}
