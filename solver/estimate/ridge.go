package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/sum"
)

// Ridge minimises RSS + Penalty·‖w‖².
type Ridge struct {
	Penalty float64
	// Intercept counts it among w. The penalty is then the same prior with rows as without.
	Intercept bool
}

// Traits implements Estimator.
func (Ridge) Traits() Traits {
	return Traits{Name: "ridge", HasIntervals: true, Shrinks: true, HasPrior: true}
}

func (r Ridge) solve(ctx context.Context, s *System) (*Estimate, error) {
	if r.Intercept {
		s.PenaliseIntercept()
	}
	fit, err := s.ridgeAt(ctx, s.penaltyMatrix(), r.Penalty)
	if err != nil {
		return nil, err
	}
	e := &Estimate{
		System: s, Traits: r.Traits(), refit: r, Ridge: r.Penalty,
		Centred: fit.w, Reported: s.Reporter(fit.factor).Report(fit.w), Aliased: fit.factor.Aliased,
		Hat: fit.factor, Relations: fit.factor.Null, Parameters: fit.parameters,
	}
	e.Notes.Add(note.Penalised, shrunkNote)
	if len(e.Aliased) > 0 {
		var names []string
		for _, j := range e.Aliased {
			names = append(names, s.Columns[j].Name)
		}
		e.Notes.Add(note.Aliased, "the penalty and the data differ too much in scale to give %s an estimate; centre or rescale the predictors", note.JoinNames(names))
	}
	return e, nil
}

// ridgeSolution is the fit under one penalty.
type ridgeSolution struct {
	factor     *linalg.Cholesky
	w          []dd.Float
	parameters float64 // the trace of the hat matrix
}

// PenaliseIntercept also gives the response its centre back, so that the intercept shrinks towards 0.
func (s *System) PenaliseIntercept() {
	s.interceptPenalised = true
	if centre := s.ResponseCentre(); centre != 0 {
		s.Gram.Shear(len(s.Columns), 0, dd.New(centre))
		s.Centres[s.Model.Response] = sum.Centre{}
	}
}

// firstPenalised leaves the intercept free, unless it has a prior or no row can say what it is.
func (s *System) firstPenalised() int {
	if s.interceptPenalised || s.Rows == 0 {
		return 0
	}
	return s.FirstSlope()
}

// penaltyMatrix returns ‖plain slopes‖² as a form in the centred coefficients.
func (s *System) penaltyMatrix() linalg.Symmetric {
	penalty := linalg.NewSymmetric(len(s.Columns))
	for j := s.firstPenalised(); j < penalty.N; j++ {
		penalty.Set(j, j, dd.Product(s.unit(j), s.unit(j)))
	}
	for _, shear := range slices.Backward(s.shears) {
		penalty.Shear(shear.from, shear.to, shear.by)
	}
	return penalty
}

func (s *System) ridgeAt(ctx context.Context, penalty linalg.Symmetric, ridge float64) (ridgeSolution, error) {
	gram := s.Gram.Leading(penalty.N).Clone()
	linalg.AddScaled(gram.Data, dd.New(ridge), penalty.Data)
	factor, err := linalg.Factorize(ctx, gram, gram.Norms())
	if err != nil {
		return ridgeSolution{}, err
	}
	w, root := factor.Solve(s.ResponseProducts()), dd.New(ridge).Sqrt()
	if len(factor.Aliased) > 0 { // the data or the penalty was lost in rounding their sum
		rotated, coordinates, err := s.Factor.WithRows(ctx, s.PenaltyRows(root), s.Factor.Project(s.ResponseProducts()))
		if err != nil {
			return ridgeSolution{}, err
		}
		if whole := rotated.Combine(coordinates, penalty.N); s.slopesKeepDigits(whole) {
			factor, w = rotated, whole
		}
	}
	// trace((G + λP)⁻¹G) = rank − λ·trace((G + λP)⁻¹P)
	parameters := dd.New(float64(factor.Rank()))
	for _, unit := range factor.Basis {
		slopes := linalg.Scaled(s.penalised(unit), root)
		parameters = parameters.Sub(linalg.Dot(slopes, slopes))
	}
	return ridgeSolution{factor, w, max(parameters.Hi, 0)}, nil
}

// PenaltyRows returns the rows that give scale times each plain slope from the
// centred coefficients.
func (s *System) PenaltyRows(scale dd.Float) [][]dd.Float {
	rows := make([][]dd.Float, len(s.Columns))
	for j := range rows {
		rows[j] = make([]dd.Float, len(rows))
		rows[j][j] = scale
	}
	for _, shear := range s.shears {
		linalg.AddScaled(rows[shear.to], shear.by, rows[shear.from])
	}
	for j, unit := range s.units {
		rows[j] = linalg.Scaled(rows[j], dd.New(unit))
	}
	return rows[s.firstPenalised():]
}

// slopesKeepDigits reports whether the plain slopes are more than the rounding
// of what cancels in them, which high powers of a large centre can outweigh.
func (s *System) slopesKeepDigits(centred []dd.Float) bool {
	sizes := make([]float64, len(centred))
	for j, x := range centred {
		sizes[j] = math.Abs(x.Hi)
	}
	for _, shear := range s.shears {
		sizes[shear.to] += math.Abs(shear.by.Hi) * sizes[shear.from]
	}
	first := s.firstPenalised()
	slopes := linalg.Rounded(s.Plain(centred), len(centred))[first:]
	return floats.Norm(sizes[first:], 2) <= 1e23*floats.Norm(slopes, 2)
}
