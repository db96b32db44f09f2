package estimate

import (
	"cmp"
	"context"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
)

// Weighted is what a pass found of a system's columns under other weights, with another response.
type Weighted struct {
	// Gram is of what any effects leave of the columns.
	Gram   linalg.Symmetric `cbor:"Gram"`
	Scales Floats           `cbor:"Scales"`
	Weight float64          `cbor:"Weight"`
	Units  Floats           `cbor:"Units,omitempty"` // see Standardise; by default the system's
}

// Weighted returns what makes the system again, with nothing more to take out.
func (s *System) Weighted() *Weighted {
	return &Weighted{Gram: s.Gram, Scales: s.Scales, Weight: s.Weight, Units: s.units}
}

// ScalesFor returns the Scales that go with the columns' norms under other weights.
func (s *System) ScalesFor(norms []float64) Floats {
	own, scales := s.norms, slices.Clone(norms)
	if own == nil {
		own = s.Gram.Norms()
	}
	for j := range s.Columns {
		if own[j] > 0 {
			scales[j] *= s.Scales[j] / own[j]
		}
	}
	return scales
}

// Reweighed returns the system of the same columns under other weights. It
// takes over w's Gram matrix. absorbed says that effects were taken out of that.
func (s *System) Reweighed(ctx context.Context, w Weighted, absorbed bool) (*System, error) {
	if !w.Gram.Complete(s.Width()) || len(w.Scales) != s.Width() || w.Units != nil && len(w.Units) != len(s.Columns) {
		return nil, refusal.New(refusal.Damaged, "a stored fit has other columns than its model")
	}
	other := &System{
		Coding: s.Coding, Gram: w.Gram, Scales: w.Scales, Rows: s.Rows, Weight: w.Weight, N: s.N, Decayed: s.Decayed, MeanDecay: s.MeanDecay,
		ownWeight: s.OwnWeight(), units: s.units, interceptPenalised: s.interceptPenalised,
	}
	if w.Units != nil {
		other.units = w.Units
	}
	if absorbed {
		other.Gram.AddOuter(dd.New(w.Weight), s.columnMeans())
	}
	var err error
	other.Factor, err = linalg.Factorize(ctx, other.Gram, other.Scales[:len(s.Columns)])
	return other, err
}

// columnMeans has 0 for the response. Any means would give the same slopes.
func (s *System) columnMeans() []dd.Float {
	means := means(s.Gram)
	means[len(s.Columns)] = dd.Float{}
	return means
}

// KeepEffects gives a system that was Reweighed the effects that were taken out of it.
func (s *System) KeepEffects(stored *Effects) error {
	columns := make([]int, s.Width())
	for j := range columns {
		columns[j] = j
	}
	return s.keepEffects(stored, s.Width(), columns, means(s.Gram))
}

// Restrict makes a system that was Reweighed under the rows' own weights stand for those rows alone.
func (s *System) Restrict(rows int64, n float64) { s.Rows, s.N, s.ownWeight = rows, n, 0 }

// OwnWeight is the total of the rows' own weights, where Weight may be of working ones.
func (s *System) OwnWeight() float64 { return cmp.Or(s.ownWeight, s.Weight) }

// ScalePenaltiesAs gives penalties the weight, and the units, of another system of the same columns.
func (s *System) ScalePenaltiesAs(other *System) {
	s.ownWeight, s.units = other.OwnWeight(), other.units
}

// AddToResponse adds a combination of the columns to the response. So a system
// of the residuals at some coefficients becomes that of the coefficients themselves.
func (s *System) AddToResponse(combination []dd.Float) {
	if len(combination) == 0 {
		return
	}
	whole := make([]dd.Float, s.Gram.N)
	copy(whole, combination)
	response := len(s.Columns)
	whole[response] = dd.New(1)
	products := s.Gram.Times(whole)
	products[response] = linalg.Dot(whole, products)
	s.SetResponse(products)
}

// SetResponse gives the system another response, by its products with each column and with itself.
func (s *System) SetResponse(products []dd.Float) {
	for j, product := range products {
		s.Gram.Set(len(s.Columns), j, product)
	}
}

// WithPenaltyRows returns the system with its PenaltyRows of scale 1 added, at the given weight.
func (s *System) WithPenaltyRows(ctx context.Context, weight float64) (*System, error) {
	other := *s
	other.Gram = s.Gram.Clone()
	penalty := s.penaltyMatrix()
	linalg.AddScaled(other.Gram.Data[:len(penalty.Data)], dd.New(weight), penalty.Data)
	var err error
	other.Factor, err = linalg.Factorize(ctx, other.Gram, other.Gram.Norms()[:len(s.Columns)])
	return &other, err
}

// ForgetBasis lets go of most of the factor, for a system that will not be solved again.
func (s *System) ForgetBasis() { s.Factor = s.Factor.Relations() }
