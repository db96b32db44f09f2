package solver

import (
	"context"
	"iter"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Regress fits a table in one call, with all the passes that the spec and the
// options need. For a spec with groups, see [SumAll].
func Regress(ctx context.Context, spec Spec, t Table, o Options) (*Fit, error) {
	d, parts, err := SumAll(ctx, spec, t, o)
	if err != nil {
		return nil, err
	}
	return d.Solve(ctx, parts, o)
}

// SumAll is NewDesign and Sum for a table that holds all the rows. So the
// formula may take constants from them, as df= does, and the design keeps what
// its Solve needs of these parts for another loss, or for the options' HC errors.
func SumAll(ctx context.Context, spec Spec, t Table, o Options) (*Design, Parts, error) {
	rows := multipass.Tables(t)
	spec, err := multipass.Resolve(ctx, spec, t.Names(), rows)
	if err != nil {
		return nil, nil, refusal.InBatch(err, -1)
	}
	d, err := NewDesign(spec, t)
	if err != nil {
		return nil, nil, err
	}
	parts, records, err := multipass.Sum(ctx, d.design, rows, o)
	if err != nil {
		return d, parts, refusal.InBatch(err, -1)
	}
	d.records = keepRecords(parts, records)
	return d, parts, nil
}

// Design is a spec compiled against the types of its columns.
type Design struct {
	design  *design.Design
	records keptRecords // of the rows that SumAll was given
}

// NewDesign compiles spec. The sample, which may be nil, gives the columns that
// "." stands for, and the types of those that have a value.
func NewDesign(spec Spec, sample Table) (*Design, error) {
	d, err := design.New(spec, sample)
	if err != nil {
		return nil, err
	}
	return &Design{design: d}, nil
}

func (d *Design) check() error {
	if d == nil || d.design == nil {
		return refusal.New(BadSpec, "the design is empty: make one with NewDesign")
	}
	return nil
}

// Spec returns the design's spec, with its formula resolved.
func (d *Design) Spec() Spec {
	if d.check() != nil {
		return Spec{}
	}
	return d.design.Spec()
}

// Sum checks and sums a table's rows, on all cores. Rows with a missing value
// are skipped and counted, and rows of weight 0 do not count.
func (d *Design) Sum(ctx context.Context, t Table) (Parts, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	return sum.Table(ctx, d.design, t)
}

// SumStream is Sum over any number of tables, in constant memory. A table must
// not change once it is yielded.
func (d *Design) SumStream(ctx context.Context, tables iter.Seq2[Table, error]) (Parts, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	return sum.Stream(ctx, d.design, tables)
}

// UnmarshalSum decodes what the MarshalBinary of one of this design's sums gave.
func (d *Design) UnmarshalSum(data []byte) (*Sum, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	return sum.Unmarshal(d.design, data)
}

// Solve fits the parts of one group, and leaves them as they are. Parts.Groups
// splits those of several.
func (d *Design) Solve(ctx context.Context, parts Parts, o Options) (*Fit, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	fit, err := infer.Solve(ctx, d.design, parts, d.records.of(parts), o)
	if err != nil {
		return nil, err
	}
	return &Fit{fit}, nil
}

// Fit is the solution for one group, under one set of options.
type Fit struct{ fit *infer.Fit }

func (f *Fit) check() error {
	if f == nil || f.fit == nil {
		return refusal.New(BadSpec, "the fit is empty: make one with Regress or Solve")
	}
	return nil
}

// Summary computes what R's summary says of the fit.
func (f *Fit) Summary() *Summary {
	if f.check() != nil {
		return &Summary{}
	}
	return f.fit.Summary()
}

// Predict answers every row of a table, in order. Rows of other groups are unknown to it.
func (f *Fit) Predict(ctx context.Context, t Table, interval Interval) (*Prediction, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.fit.Predict(ctx, t, infer.Extras{Interval: interval})
}

// PredictLink is Predict on the scale of the loss's link, such as log odds.
func (f *Fit) PredictLink(ctx context.Context, t Table, interval Interval) (*Prediction, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.fit.Predict(ctx, t, infer.Extras{Interval: interval, Link: true})
}

// Score is Predict for rows that hold the response, and says how far each is from its value.
func (f *Fit) Score(ctx context.Context, t Table) (*Prediction, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.fit.Predict(ctx, t, infer.Extras{Scores: true})
}

// Diagnose gives the residual and the influence of rows that were fitted.
func (f *Fit) Diagnose(ctx context.Context, t Table) (*Residuals, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.fit.Diagnose(ctx, t)
}

// ListEffects lists the levels of a random term's factor or of an absorbed effect, by its name in
// the summary. "" names the only one.
func (f *Fit) ListEffects(name string) (*EffectList, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.fit.ListEffects(name)
}

// Kernel names the summing kernel that this CPU runs: "avx512", "avx2", "neon"
// or "portable".
func Kernel() string { return kernel.Name() }
