package design

import (
	"fmt"
	"strings"
)

// Note is a remark on an answer, such as why a statistic is undefined.
type Note struct {
	Code    string // one of the Note constants
	Message string
}

// The codes of notes.
const (
	NoteNoRows            = "NO_ROWS"
	NoteAliased           = "ALIASED"
	NoteOverdispersed     = "OVERDISPERSED"
	NotePoissonLimit      = "POISSON_LIMIT"
	NoteNoMarginalEffect  = "NO_MARGINAL_EFFECT"
	NoteUnusedBound       = "UNUSED_BOUND"
	NoteSeparated         = "SEPARATED"
	NoteNearlyCollinear   = "NEARLY_COLLINEAR"
	NoteSingleLevel       = "SINGLE_LEVEL"
	NoteReferenceAbsent   = "REFERENCE_ABSENT"
	NoteNoResidualDF      = "NO_RESIDUAL_DF"
	NoteExactFit          = "EXACT_FIT"
	NoteConstantResponse  = "CONSTANT_RESPONSE"
	NoteNoFTest           = "NO_F_TEST"
	NotePenalised         = "PENALISED"
	NoteMinimumNorm       = "MINIMUM_NORM"
	NoteDecayed           = "DECAYED"
	NoteFutureRows        = "FUTURE_ROWS"
	NoteTooFewClusters    = "TOO_FEW_CLUSTERS"
	NoteRepaired          = "COVARIANCE_REPAIRED"
	NoteNoRobustErrors    = "NO_ROBUST_ERRORS"
	NoteNoContrast        = "NO_CONTRAST"
	NoteWeakInstruments   = "WEAK_INSTRUMENTS"
	NoteNoTest            = "NO_TEST"
	NoteNoCrossValidation = "NO_CROSS_VALIDATION"
	NoteExtrapolated      = "EXTRAPOLATED"
	NoteNoIntervals       = "NO_INTERVALS"
	NoteNoForecast        = "NO_FORECAST"
	NoteNoScores          = "NO_SCORES"
	NoteUnitVariance      = "UNIT_VARIANCE"
	NoteSingular          = "SINGULAR"
	NoteBasisTooSmall     = "BASIS_TOO_SMALL"
	NoteNewLevel          = "NEW_LEVEL"
	NoteUnitWeight        = "UNIT_WEIGHT"
)

// Notes are remarks in the order that they were made.
type Notes []Note

// Add appends a note.
func (n *Notes) Add(code, format string, args ...any) {
	*n = append(*n, Note{code, fmt.Sprintf(format, args...)})
}

// MostListed keeps the messages about a wide design readable.
const MostListed = 10

// List writes names as "a, b and c".
func List(names []string) string {
	last := len(names) - 1
	switch {
	case last <= 0:
		return strings.Join(names, "")
	case last > MostListed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:MostListed], ", "), len(names)-MostListed)
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
