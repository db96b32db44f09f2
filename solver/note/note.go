// Package note has the remarks that come with an answer.
package note

import (
	"fmt"
	"strings"
)

// Note is a remark on an answer, such as why a statistic is undefined.
type Note struct {
	Code    string // one of those below
	Message string
}

// The codes of notes.
const (
	NoRows            = "NO_ROWS"
	Aliased           = "ALIASED"
	Overdispersed     = "OVERDISPERSED"
	PoissonLimit      = "POISSON_LIMIT"
	NoMarginalEffect  = "NO_MARGINAL_EFFECT"
	UnusedBound       = "UNUSED_BOUND"
	Separated         = "SEPARATED"
	NearlyCollinear   = "NEARLY_COLLINEAR"
	SingleLevel       = "SINGLE_LEVEL"
	ReferenceAbsent   = "REFERENCE_ABSENT"
	NoResidualDF      = "NO_RESIDUAL_DF"
	ExactFit          = "EXACT_FIT"
	ConstantResponse  = "CONSTANT_RESPONSE"
	NoFTest           = "NO_F_TEST"
	Penalised         = "PENALISED"
	MinimumNorm       = "MINIMUM_NORM"
	Decayed           = "DECAYED"
	FutureRows        = "FUTURE_ROWS"
	TooFewClusters    = "TOO_FEW_CLUSTERS"
	Repaired          = "COVARIANCE_REPAIRED"
	NoRobustErrors    = "NO_ROBUST_ERRORS"
	NoContrast        = "NO_CONTRAST"
	WeakInstruments   = "WEAK_INSTRUMENTS"
	NoTest            = "NO_TEST"
	NoCrossValidation = "NO_CROSS_VALIDATION"
	Extrapolated      = "EXTRAPOLATED"
	NoIntervals       = "NO_INTERVALS"
	NoForecast        = "NO_FORECAST"
	NoScores          = "NO_SCORES"
	UnitVariance      = "UNIT_VARIANCE"
	Singular          = "SINGULAR"
	BasisTooSmall     = "BASIS_TOO_SMALL"
	NewLevel          = "NEW_LEVEL"
	UnitWeight        = "UNIT_WEIGHT"
)

// Notes are remarks in the order that they were made.
type Notes []Note

// Add appends a note.
func (n *Notes) Add(code, format string, args ...any) {
	*n = append(*n, Note{code, fmt.Sprintf(format, args...)})
}

// MostListed keeps the messages about a wide design readable.
const MostListed = 10

// JoinNames writes names as "a, b and c".
func JoinNames(names []string) string {
	last := len(names) - 1
	switch {
	case last <= 0:
		return strings.Join(names, "")
	case last > MostListed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:MostListed], ", "), len(names)-MostListed)
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
