package multipass

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
)

// findings is what format 2 kept inside a group's sums, as CBOR with these names.
type findings struct {
	Formula string
	Rows    int64
	Failure string
	Effects *estimate.Effects
	Loss    *struct {
		Coefficients                                        []dd.Float
		Ridge, Scale, Deviance, NullDeviance, LogLikelihood float64
		Iterations                                          int
		Covariances                                         map[string][]float64
		Normal                                              bool
	}
	Meats    []format2Meat
	Clusters *format2Clusters
}

// format2 is the part of the findings that only a read can turn into meats, since that needs its system.
type format2 struct {
	Meats       []format2Meat        `cbor:"Meats,omitempty"`       // of HC errors under the squared loss, by stage
	Covariances map[string][]float64 `cbor:"Covariances,omitempty"` // of another loss, by name, with their corrections
	Clusters    *format2Clusters     `cbor:"Clusters,omitempty"`
}

type format2Meat struct {
	LeveragePower int       `cbor:"LeveragePower"`
	Matrix        []float64 `cbor:"Matrix"`
	Saturated     bool      `cbor:"Saturated"`
}

type format2Clusters struct {
	Counts       []int              `cbor:"Counts"`
	Matrices     []linalg.Symmetric `cbor:"Matrices"` // by stage, in the system's columns
	EffectLevels int                `cbor:"EffectLevels"`
}

var hcKinds = []covariance.Kind{covariance.HC0, covariance.HC1, covariance.HC2, covariance.HC3}

// RecordOfFormat2 encodes as a record what a sum of that format held. The orders are those of the spec that it was made under.
func RecordOfFormat2(data []byte, levelOrders map[string][]string) ([]byte, error) {
	return convertFormat2(data, levelOrders, nil)
}

// RecordOfFormat2Window is RecordOfFormat2 for findings of only some of a group's steps.
func RecordOfFormat2Window(data []byte, levelOrders map[string][]string, first, last int64) ([]byte, error) {
	return convertFormat2(data, levelOrders, &Steps{first, last})
}

func convertFormat2(data []byte, levelOrders map[string][]string, steps *Steps) ([]byte, error) {
	var found findings
	if err := decoding().Unmarshal(data, &found); err != nil {
		return nil, refusal.New(refusal.Damaged, "what a stored sum holds of a pass over its rows is damaged: %v", err)
	}
	r := &Record{Failure: found.Failure, LevelOrders: map[string][]string{}, Format2: &format2{Meats: found.Meats, Clusters: found.Clusters}}
	maps.Copy(r.LevelOrders, levelOrders)
	r.Choices.Formula, r.Sample = found.Formula, Sample{Rows: found.Rows, Steps: steps}
	if found.Effects != nil {
		r.Effects = append(r.Effects, found.Effects)
	}
	for _, kind := range hcKinds {
		ofSquares := len(found.Meats) > 0 && found.Meats[0].LeveragePower == kind.LeveragePower()
		if ofSquares || found.Loss != nil && hasKey(found.Loss.Covariances, kind.String()) {
			r.Choices.Covariance = kind
		}
	}
	if loss := found.Loss; loss != nil {
		r.Choices.Penalty.Ridge, r.Format2.Covariances = loss.Ridge, loss.Covariances
		r.Loss = &LossFit{
			Reported: loss.Coefficients, Iterations: loss.Iterations, Normal: loss.Normal,
			Scale: loss.Scale, Deviance: loss.Deviance, NullDeviance: loss.NullDeviance, LogLikelihood: loss.LogLikelihood,
		}
		if loss.Covariances[covariance.Classical.String()] != nil {
			r.Loss.Variance = 1
		}
	}
	return r.MarshalBinary()
}

func hasKey(matrices map[string][]float64, key string) bool {
	_, ok := matrices[key]
	return ok
}

func (f *format2) meat(ctx context.Context, kind covariance.Kind, q estimate.Equation) (meat *covariance.Meat, err error) {
	switch {
	case kind == covariance.Cluster:
		meat, err = f.clusterMeat(ctx, q)
	case q.Design.Spec().Loss != nil:
		meat = f.lossMeat(kind, q)
	case kind.ByRow() && q.Stage < len(f.Meats) && f.Meats[q.Stage].LeveragePower == kind.LeveragePower():
		meat = &covariance.Meat{Kind: kind, Stage: q.Stage}
		if !f.Meats[q.Stage].Saturated {
			meat.Matrix = f.Meats[q.Stage].Matrix
		}
	}
	if meat == nil || err != nil {
		return nil, err
	}
	return meat, meat.Check(q)
}

func (f *format2) lossMeat(kind covariance.Kind, q estimate.Equation) *covariance.Meat {
	for _, stored := range append(hcKinds, covariance.Classical) {
		if matrix, ok := f.Covariances[stored.String()]; ok && stored.SharesMeat(kind) {
			meat := &covariance.Meat{Kind: stored, Matrix: slices.Clone(matrix)}
			correction, _ := meat.Correction(stored, q)
			floats.Scale(1/correction, meat.Matrix)
			return meat
		}
	}
	return nil
}

func (f *format2) clusterMeat(ctx context.Context, q estimate.Equation) (*covariance.Meat, error) {
	found, columns := f.Clusters, len(q.Columns)
	if q.Model.Instrumented() {
		columns = q.Gram.N
	}
	if found == nil || q.Stage >= len(found.Matrices) || !found.Matrices[q.Stage].Complete(columns) {
		return nil, refusal.New(refusal.Damaged, "what a stored fit holds of its clusters does not fit its model")
	}
	meat := &covariance.Meat{Kind: covariance.Cluster, Stage: q.Stage, Clusters: found.Counts, EffectLevels: found.EffectLevels}
	if q.Rank() == 0 {
		return meat, nil
	}
	matrix, err := found.Matrices[q.Stage].GramOf(ctx, q.Directions)
	if err != nil {
		return nil, err
	}
	meat.Matrix = matrix.RawSymmetric().Data
	if classical := f.Covariances[covariance.Classical.String()]; len(classical) == len(meat.Matrix) { // is a loss's bread, inverted
		var product mat.Dense
		inverse := mat.NewSymDense(q.Rank(), classical)
		product.Product(inverse, matrix, inverse)
		meat.Matrix = product.RawMatrix().Data
	}
	return meat, nil
}
