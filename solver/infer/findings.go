package infer

import (
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// Findings is what a pass over a fit's rows found. A record is its CBOR, so
// the names of its fields are part of the stored format.
type Findings struct {
	// Format is that which they were first stored in, or 0 for format 2.
	Format int `cbor:",omitempty"`

	// Findings hold only for a read of as many rows and, but for the Effects, of the same formula.
	Formula string
	Rows    int64
	// Steps are the read's first and last with rows. Nil stands for all that the group has.
	Steps *Steps `cbor:",omitempty"`
	// LevelOrders puts their columns in order, as in a spec.
	LevelOrders map[string][]string

	// Failure says why there is no fit, and leaves the rest empty.
	Failure string `cbor:",omitempty"`

	Meats    []Meat            `cbor:",omitempty"` // by Equation.Stage
	Loss     *LossFit          `cbor:",omitempty"`
	Effects  *estimate.Effects `cbor:",omitempty"`
	Clusters *ClusterMeat      `cbor:",omitempty"`
}

// Steps is a range of time steps.
type Steps struct{ First, Last int64 }

// findingsFormat is the Format of new findings.
const findingsFormat = 3

// Record encodes the findings of a system and the parts that it was made of, for Solve to read.
func (found Findings) Record(s *estimate.System, parts estimate.Selection) ([]byte, error) {
	found.Format, found.Formula, found.Rows = findingsFormat, s.Model.Text, parts.Total(1).Rows()
	first, last := parts.Steps()
	found.Steps = &Steps{first, last}
	found.LevelOrders = ordersIn(parts.Total(1), s.Design.Spec().LevelOrders)
	return cbor.Marshal(found)
}

// ConvertFormat2 makes a record of that format's findings, which say neither their order of levels nor their steps.
func ConvertFormat2(findings []byte, levelOrders map[string][]string, steps *Steps) ([]byte, error) {
	found, err := decodeFindings(findings)
	if err != nil {
		return nil, err
	}
	found.LevelOrders, found.Steps = levelOrders, steps
	return cbor.Marshal(found)
}

var decoding = sync.OnceValue(func() cbor.DecMode {
	mode, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode() // the options are valid
	return mode
})

// decodeFindings returns a record's, which are empty if it is nil.
func decodeFindings(record []byte) (*Findings, error) {
	var found Findings
	if record != nil {
		if err := decoding().Unmarshal(record, &found); err != nil {
			return nil, design.Refuse(design.Damaged, "the record of a fit is damaged: %v", err)
		}
	}
	return &found, nil
}

// hasFormat2Findings reads nothing of a record but its Format.
func hasFormat2Findings(record []byte) (bool, error) {
	if record == nil {
		return false, nil
	}
	var found struct{ Format int }
	if err := decoding().Unmarshal(record, &found); err != nil {
		return false, design.Refuse(design.Damaged, "the record of a fit is damaged: %v", err)
	}
	return found.Format == 0, nil
}

// frozenFindings returns those that a frozen design's record must have.
func frozenFindings(d *design.Design, parts estimate.Selection) (*Findings, error) {
	total := parts.Total(1)
	found, err := decodeFindings(parts.Record)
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
func findingsOf(e *estimate.System, parts estimate.Selection) (*Findings, error) {
	found, err := decodeFindings(parts.Record)
	if err != nil {
		return nil, err
	}
	if found.Formula != e.Model.Text || found.Rows != e.Rows {
		return nil, nil
	}
	if first, last := parts.Steps(); found.Steps != nil && *found.Steps != (Steps{first, last}) {
		return nil, nil
	}
	return found, nil
}
