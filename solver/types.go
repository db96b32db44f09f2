package solver

import (
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// What to fit.
type (
	// Table holds rows by column.
	Table = design.Table
	// Column is one of numbers, sparse numbers, integers, booleans and strings.
	Column = design.Column
	// Sparse is a column of numbers that are 0 but in the rows that it lists.
	Sparse = design.Sparse
	// Spec is a formula, with any weights, groups, time and loss.
	Spec = design.Spec
	// Time cuts rows into steps, for windows and decay.
	Time = design.Time
	// Loss is what a fit minimises in place of the squared error.
	Loss = design.Loss
	// Limits bound the cost of hostile or mistaken input.
	Limits = design.Limits
)

// What rows add up to.
type (
	// Parts holds a sum for each group, time step and partition label.
	Parts = sum.Parts
	// Sum is the Gram matrix of some rows.
	Sum = sum.Sum
)

// How to read a sum.
type (
	// Options choose the penalty, the window, the covariance and the tests.
	Options = plan.Options
	// Bounds are the least and the greatest value of a coefficient.
	Bounds = plan.Bounds
	// Contrast is a linear combination of coefficients, such as "a - b".
	Contrast = hypothesis.Contrast
	// Test asks whether several hypotheses all hold.
	Test = hypothesis.Test
	// Covariance estimates how the coefficients would vary over samples.
	Covariance = covariance.Kind
	// Interval is the kind of interval to put around a prediction.
	Interval = infer.Interval
)

// The covariances. HC0 to HC3 need the rows again, so they come from Regress or SumAll.
const (
	Classical = covariance.Classical
	Cluster   = covariance.Cluster
	NeweyWest = covariance.NeweyWest
	HC0       = covariance.HC0
	HC1       = covariance.HC1
	HC2       = covariance.HC2
	HC3       = covariance.HC3
)

// The kinds of Interval.
const (
	NoInterval         = infer.NoInterval
	ConfidenceInterval = infer.ConfidenceInterval
	PredictionInterval = infer.PredictionInterval
)

// What a fit gives.
type (
	// Summary has the coefficients and the statistics of a fit.
	Summary = infer.Summary
	// Coefficient is one estimate and its test.
	Coefficient = infer.Coefficient
	// RandomEffect says how the levels of a random term's factor vary.
	RandomEffect = infer.RandomEffect
	// Smooth describes a curve whose smoothness REML chose.
	Smooth = infer.Smooth
	// Prediction answers every row of a table.
	Prediction = infer.Prediction
	// Residuals holds the diagnostics of a table's rows.
	Residuals = infer.Residuals
	// EffectList has the levels of a random term's factor or of an absorbed effect.
	EffectList = infer.EffectList
	// LevelEffects is what one level adds to the coefficients.
	LevelEffects = infer.LevelEffects
	// Note is a remark on an answer, such as why a statistic is undefined.
	Note = note.Note
	// Error is a refusal of the caller's input.
	Error = refusal.Error
	// ErrorKind says what an Error is about.
	ErrorKind = refusal.Kind
)

// The kinds of Error.
const (
	BadFormula   = refusal.BadFormula
	BadSpec      = refusal.BadSpec
	BadTable     = refusal.BadTable
	BadValue     = refusal.BadValue
	BadOptions   = refusal.BadOptions
	OverLimit    = refusal.OverLimit
	SpecDiffers  = refusal.SpecDiffers
	NotConverged = refusal.NotConverged
	Frozen       = refusal.Frozen
	Damaged      = refusal.Damaged
)
