package formula

import (
	"slices"
	"strings"
)

// String returns the canonical form, which has no ".", df= or k=. Parsing it
// gives the same variables and terms in the same order.
func (f *Formula) String() string {
	return strings.Join(f.pieces(), "")
}

// pieces returns the canonical form in parts, so that it can be measured
// without being built.
func (f *Formula) pieces() []string {
	w := &termWriter{variables: f.Variables, out: []string{f.leftSide(), " ~ "}}
	if len(f.Variables) > 0 && f.Variables[0].text == f.Response.String() {
		w.mentioned = 1
	}
	if !f.Intercept {
		w.add("0")
	}
	w.addTerms(f.Terms)
	for _, offset := range f.Offsets {
		w.add("offset(", offset.text, ")")
	}
	if !w.started {
		w.add("1")
	}
	firstBar := len(w.out)
	if len(f.Effects) > 0 {
		w.startPart(" | ")
		for _, effect := range f.Effects {
			w.add(effect.String())
		}
	}
	if len(f.Endogenous) > 0 {
		w.startPart(" | ")
		w.addTerms(f.Endogenous)
		w.startPart(" ~ ")
		w.addTerms(f.Instruments)
	}
	end := len(w.out)
	for _, r := range f.Random { // Parse reads them last, wherever they stand
		w.addRandom(r)
	}
	return slices.Concat(w.out[:firstBar], w.out[end:], w.out[firstBar:end])
}

// A termWriter writes the parts of a formula.
type termWriter struct {
	variables []*Variable
	out       []string
	started   bool // the current part is not empty
	mentioned int  // how many of the variables have been written
}

func (w *termWriter) startPart(separator string) {
	w.out = append(w.out, separator)
	w.started = false
}

func (w *termWriter) add(pieces ...string) {
	if w.started {
		w.out = append(w.out, " + ")
	}
	w.out = append(w.out, pieces...)
	w.started = true
}

// addTerms keeps the order of both terms and variables. Parse orders variables
// by first mention, and terms by degree and then by mention. So terms of one
// degree must stay in order, and the degrees may be interleaved until the
// variables come in order too: b:a + a + b.
func (w *termWriter) addTerms(terms []Term) {
	for queues := byDegree(terms); len(queues) > 0; {
		q := slices.IndexFunc(queues, func(queue []Term) bool { return queue[0].follows(w.mentioned) })
		if q < 0 {
			// No term can be next. Removing a variable that is not there yet mentions it.
			if !w.started {
				w.add("1")
			}
			w.out = append(w.out, " - ", w.variables[w.mentioned].text)
			w.mentioned++
			continue
		}
		t := queues[q][0]
		w.add(w.variables[t[0]].text)
		for _, v := range t[1:] {
			w.out = append(w.out, ":", w.variables[v].text)
		}
		w.mentioned = max(w.mentioned, t[len(t)-1]+1)
		queues[q] = queues[q][1:]
		if len(queues[q]) == 0 {
			queues = slices.Delete(queues, q, q+1)
		}
	}
}

// byDegree cuts terms into runs of equal degree.
func byDegree(terms []Term) [][]Term {
	var runs [][]Term
	for i, t := range terms {
		if i == 0 || len(t) != len(terms[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], t)
	}
	return runs
}

// follows reports whether t skips no variable, given that the first n have been mentioned.
func (t Term) follows(n int) bool {
	old, _ := slices.BinarySearch(t, n)
	return old == len(t) || t[len(t)-1] == n+len(t)-old-1
}

func (w *termWriter) addRandom(r RandomTerm) {
	intercept, bar := "(0", " | "
	if r.Intercept {
		intercept = "(1"
	}
	if r.Uncorrelated {
		bar = " || "
	}
	w.add(intercept)
	w.addTerms(r.Terms)
	w.out = append(w.out, bar, r.Grouping.String(), ")")
}
