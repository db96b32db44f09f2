package multipass

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Record is what passes over one group's rows found, and their sums cannot tell.
type Record struct {
	Choices plan.Choices `cbor:"Choices"`
	Sample  Sample       `cbor:"Sample"`
	// LevelOrders put its columns in order, as in a spec. Sums match levels by name, so they
	// can move to a model that orders them otherwise. Nil means the order of the model that has the record.
	LevelOrders map[string][]string `cbor:"LevelOrders"`

	// Failure says why there is no fit, and leaves the rest empty.
	Failure string `cbor:"Failure,omitempty"`

	// Effects has those of the formula that was fitted, and then perhaps those of the design's own.
	Effects []*estimate.Effects  `cbor:"Effects,omitempty"`
	Random  *estimate.RandomSums `cbor:"Random,omitempty"` // of the formula that was fitted, under its last weights
	Loss    *LossFit             `cbor:"Loss,omitempty"`
	Meats   []covariance.Meat    `cbor:"Meats,omitempty"`
	// OwnMeats are those of the design's own formula, if that was fitted beside a sub-model.
	OwnMeats   []covariance.Meat `cbor:"OwnMeats,omitempty"`
	Validation *Validation       `cbor:"Validation,omitempty"`
	Margins    *Margins          `cbor:"Margins,omitempty"`

	Format2 *format2 `cbor:"Format2,omitempty"`
}

// Sample says which rows a record is of.
type Sample struct {
	Rows   int64   `cbor:"Rows"`
	Weight float64 `cbor:"Weight"`          // under any decay
	Steps  *Steps  `cbor:"Steps,omitempty"` // nil for all that the group has

	// Tally has the rows of a frozen model with time. A read takes it
	// in place of the parts, whose window would move with the clock. Ahead is as in a selection.
	Tally []byte `cbor:"Tally,omitempty"`
	Ahead int64  `cbor:"Ahead,omitempty"`
}

// Steps are the first and the last that have rows.
type Steps struct {
	First int64 `cbor:"First"`
	Last  int64 `cbor:"Last"`
}

// LossFit is a fit under another loss. A statistic that the loss does not have is NaN.
type LossFit struct {
	Columns    []string   `cbor:"Columns"` // nil in format 2, like the next
	Centred    []dd.Float `cbor:"Centred"`
	Reported   []dd.Float `cbor:"Reported"`
	Iterations int        `cbor:"Iterations"`

	Scale         float64    `cbor:"Scale"`
	Deviance      float64    `cbor:"Deviance"`
	NullDeviance  float64    `cbor:"NullDeviance"`
	LogLikelihood float64    `cbor:"LogLikelihood"`
	Anova         []AnovaRow `cbor:"Anova,omitempty"`
	// Pearson is the χ², and Theta the negative binomial's θ. Without one, either is 0.
	Pearson float64 `cbor:"Pearson,omitempty"`
	Theta   float64 `cbor:"Theta,omitempty"`

	// Information is the system in whose directions the meats are. Without it, that is the sums' own.
	Information *estimate.Weighted `cbor:"Information,omitempty"`
	// Variance multiplies the Classical meat, or without one the identity. It is 0 if there is no covariance.
	Variance float64 `cbor:"Variance"`
	// Normal says that its tests are not t's.
	Normal     bool               `cbor:"Normal"`
	Separation *Separation        `cbor:"Separation,omitempty"`
	Variances  estimate.Variances `cbor:"Variances,omitempty"` // of a mixed model
	Start      *Start             `cbor:"Start,omitempty"`     // of a model that keeps its rows

	at pass.Coefficients // for the passes that follow the fit
}

// AnovaRow is what one term takes off the deviance of those before it.
type AnovaRow struct {
	Term     string  `cbor:"Term"`
	DF       int     `cbor:"DF"`
	Deviance float64 `cbor:"Deviance"`
}

// Separation describes the rows that a fit left out.
type Separation struct {
	Escapes []pass.Coefficients `cbor:"Escapes"`
	Rows    int64               `cbor:"Rows"`
	N       float64             `cbor:"N"`       // of the others
	Columns []int               `cbor:"Columns"` // those that only leaving the rows out has aliased
	// Islands has, for the first two of several effects, values that add up to 0 in a row whose levels some chain of all the rows connects.
	Islands []estimate.Floats `cbor:"Islands,omitempty"`
}

// Validation is what holding out folds of the rows found.
type Validation struct {
	Folds int                  `cbor:"Folds"`
	Lasso float64              `cbor:"Lasso,omitempty"`
	Path  []estimate.PathPoint `cbor:"Path,omitempty"`
	Error float64              `cbor:"Error"` // NaN if some fold cannot be predicted, or it was not asked for
}

func newRecord(p *plan.Plan, selected estimate.Selection) (r *Record, err error) {
	d, total := p.Design, selected.Total(1)
	first, last := selected.Steps()
	r = &Record{
		Choices: p.Choices(), LevelOrders: ordersIn(total, d.Spec().LevelOrders),
		Sample: Sample{Rows: total.Rows(), Weight: total.Weight(), Steps: &Steps{first, last}, Ahead: selected.Ahead},
	}
	if KeepsTally(p) {
		r.Sample.Tally, err = selected.MarshalBinary()
	}
	return r, err
}

// KeepsTally reports whether a plan's record holds the sum of its rows, for its reads to take.
func KeepsTally(p *plan.Plan) bool {
	d := p.Design
	if d.Spec().KeepRows { // its parts may be added up in another order, which moves their centres
		return true
	}
	if !d.Summable() {
		return d.Spec().Time.Column != ""
	}
	return p.NeedsRows && d.Spec().Time.EpochSeconds && !p.Walks().Labels
}

// newLossFit starts a record's, with any effects in the columns of the problem that it is read in.
func (f *fitter) newLossFit(found *optimum, read *problem, r *Record) *LossFit {
	nan := math.NaN()
	r.Loss = &LossFit{
		Columns: f.plain.Names(), Centred: found.Columns, Reported: found.reported, Iterations: found.iterations,
		Scale: nan, Deviance: nan, NullDeviance: nan, LogLikelihood: nan, at: found.Coefficients,
	}
	if f.plan.Design.Spec().KeepRows {
		r.Loss.Start = &Start{Plain: f.plain.Uncentred(found.Columns), Effects: found.Effects, Random: found.Random}
	}
	if read.projection != nil {
		stored := read.projection.StoredAt(f.levels.keys(f.plan.Model.Formula.Effects), found.Coefficients)
		stored.Formula = f.plan.Model.Text
		r.Effects = append(r.Effects, stored)
	}
	return r.Loss
}

// ordersIn cuts a spec's LevelOrders down to the levels that a total has. It never returns nil.
func ordersIn(total *sum.Sum, orders map[string][]string) map[string][]string {
	d, cut := total.Design(), map[string][]string{}
	for v := range d.Variables {
		column, _ := d.Variables[v].Input.Column()
		if d.Variables[v].Role != design.Factor || len(orders[column]) == 0 {
			continue
		}
		present := map[string]bool{}
		for _, level := range total.Levels(v, 0) {
			present[level] = true
		}
		cut[column] = slices.DeleteFunc(slices.Clone(orders[column]), func(level string) bool {
			return !present[d.Spec().LevelCase.Apply(level)]
		})
	}
	return cut
}

// An encoded record is a byte of version, the record as CBOR, and the CRC-32C of both.
const recordVersion = 3

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// encodedRecord has no methods for the encoder to call back.
type encodedRecord Record

// MarshalBinary encodes the record with a version and a checksum.
func (r *Record) MarshalBinary() ([]byte, error) {
	data := bytes.NewBuffer([]byte{recordVersion})
	if err := cbor.MarshalToBuffer((*encodedRecord)(r), data); err != nil {
		return nil, err
	}
	return binary.LittleEndian.AppendUint32(data.Bytes(), crc32.Checksum(data.Bytes(), castagnoli)), nil
}

var decoding = sync.OnceValue(func() cbor.DecMode {
	mode, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode() // the options are valid
	return mode
})

// UnmarshalRecord decodes one. A read checks that it fits its model.
func UnmarshalRecord(data []byte) (*Record, error) {
	end := len(data) - crc32.Size
	if end < 1 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, refusal.New(refusal.Damaged, "a stored fit fails its checksum")
	}
	if data[0] != recordVersion {
		return nil, refusal.New(refusal.Damaged, "a stored fit has format version %d, and this release reads version %d", data[0], recordVersion)
	}
	var r Record
	if err := decoding().Unmarshal(data[1:end], (*encodedRecord)(&r)); err != nil || slices.Contains(r.Effects, nil) {
		return nil, refusal.New(refusal.Damaged, "a stored fit is damaged: %v", err)
	}
	return &r, nil
}

// IsOf reports whether the record is of the rows that a read has selected from the sums that it was made with.
func (r *Record) IsOf(selected *estimate.Tally) bool {
	if first, last := selected.Steps(); r.Sample.Steps != nil && *r.Sample.Steps != (Steps{first, last}) {
		return false
	}
	const rounding = 1e-12 // of sums that were added in another order
	sameWeight := math.Abs(r.Sample.Weight-selected.Total(1).Weight()) <= rounding*r.Sample.Weight
	return r.Sample.Rows == selected.Rows() && (sameWeight || r.Format2 != nil && !selected.Decayed())
}

// Reordered reports whether a design may order the levels of a total otherwise than the record does.
func (r *Record) Reordered(d *design.Design, total *sum.Sum) bool {
	if r.LevelOrders == nil {
		return false
	}
	return !maps.EqualFunc(ordersIn(total, r.LevelOrders), ordersIn(total, d.Spec().LevelOrders), slices.Equal)
}

// EffectsOf returns those that serve a model, or nil.
func (r *Record) EffectsOf(d *design.Design, m *design.Model) *estimate.Effects {
	for _, stored := range r.Effects {
		if stored.Formula == m.Text || stored.Formula == "" && slices.EqualFunc(m.Formula.Effects, d.Model.Formula.Effects, slices.Equal) {
			return stored
		}
	}
	return nil
}

// Meat returns that of an equation, or nil.
func (r *Record) Meat(ctx context.Context, kind covariance.Kind, q estimate.Equation) (*covariance.Meat, error) {
	fitted, own := q.Model.Text == r.Choices.Formula, q.Model.Text == q.Design.Model.Text
	var meats []covariance.Meat
	switch {
	case r.Format2 != nil && (kind == covariance.Cluster && own || kind != covariance.Cluster && fitted):
		return r.Format2.meat(ctx, kind, q)
	case fitted:
		meats = r.Meats
	case own:
		meats = r.OwnMeats
	}
	for _, meat := range meats {
		if meat.Stage == q.Stage && meat.Kind.SharesMeat(kind) {
			return &meat, meat.Check(q)
		}
	}
	return nil, nil
}
