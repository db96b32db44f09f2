package infer

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// Findings is what a pass over a fit's rows found. It is stored with their
// sums as CBOR, so the names of its fields are part of the sums' format.
type Findings struct {
	// Format is that of the sums which they were first stored in, or 0 for format 2.
	Format int `cbor:",omitempty"`

	// Findings hold only for a read of as many rows and, but for the Effects, of the same formula.
	Formula string
	Rows    int64
	// LevelOrders puts their columns in order, as in a spec. Format 2 has nil, for its model's.
	LevelOrders map[string][]string

	// Failure says why there is no fit, and leaves the rest empty.
	Failure string `cbor:",omitempty"`

	Meats    []Meat            `cbor:",omitempty"` // by Equation.Stage
	Loss     *LossFit          `cbor:",omitempty"`
	Effects  *estimate.Effects `cbor:",omitempty"`
	Clusters *ClusterMeat      `cbor:",omitempty"`
}

// findingsFormat is the Format of new findings.
const findingsFormat = 3

// Attach stores the findings in the parts that a system was made of, for Solve to read.
func (found Findings) Attach(s *estimate.System, parts estimate.Selection) error {
	found.Format, found.Formula, found.Rows = findingsFormat, s.Model.Text, parts.Total(1).Rows()
	found.LevelOrders = ordersIn(parts.Total(1), s.Design.Spec().LevelOrders)
	data, err := cbor.Marshal(found)
	if err != nil {
		return err
	}
	findings := sum.Findings{Pass: rand.Uint64() | 1, Data: data}
	return parts.EachPart(context.Background(), func(part estimate.Part) error {
		part.Sum.SetFindings(findings)
		findings.Data = nil
		return nil
	})
}

var decoding = sync.OnceValue(func() cbor.DecMode {
	mode, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode() // the options are valid
	return mode
})

// decodeFindings returns a sum's, which are empty if it has none.
func decodeFindings(total *sum.Sum) (*Findings, error) {
	var found Findings
	if data := total.Findings().Data; data != nil {
		if err := decoding().Unmarshal(data, &found); err != nil {
			return nil, design.Refuse(design.Damaged, "what a stored sum holds of a pass over its rows is damaged: %v", err)
		}
	}
	return &found, nil
}

// hasFormat2Findings reads nothing of a sum's findings but their Format.
func hasFormat2Findings(total *sum.Sum) (bool, error) {
	data := total.Findings().Data
	if data == nil {
		return false, nil
	}
	var found struct{ Format int }
	if err := decoding().Unmarshal(data, &found); err != nil {
		return false, design.Refuse(design.Damaged, "what a stored sum holds of a pass over its rows is damaged: %v", err)
	}
	return found.Format == 0, nil
}

// frozenFindings returns those that a frozen design's sum must have.
func frozenFindings(d *design.Design, total *sum.Sum) (*Findings, error) {
	found, err := decodeFindings(total)
	switch {
	case err != nil:
		return nil, err
	case found.Failure != "":
		return nil, design.Refuse(design.NotConverged, "%s", found.Failure)
	case found.Rows != total.Rows() || d.Spec().Loss != nil && found.Loss == nil || d.Model.Absorbs() && found.Effects == nil:
		return nil, design.Refuse(design.Frozen, "the fit needs all its rows in one call: %s", d.Frozen())
	case found.reordered(d, total):
		return nil, d.NeedsRows("another order of levels")
	}
	return found, nil
}

// findingsOf returns those that hold for a system, or nil.
func findingsOf(e *estimate.System, total *sum.Sum) (*Findings, error) {
	found, err := decodeFindings(total)
	if err != nil {
		return nil, err
	}
	if found.Formula != e.Model.Text || found.Rows != e.Rows {
		return nil, nil
	}
	return found, nil
}
