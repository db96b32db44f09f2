package service

import (
	"iter"
	"math"
	"slices"
	"strings"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
)

// A field is something of a summary that a table can have in columns. One of its functions is set.
type field struct {
	name    string
	details infer.Details // that the summary must have for it

	number  func(*query.Step) float64
	integer func(*query.Step) int64
	text    func(*model.Definition, *query.Step) string
	// These give a column for each item, and for each group_by column.
	items   func(*infer.Summary) items
	ofGroup func(key string) []string

	// These are set for one item's column of another field.
	whole *field
	item  string
}

// items are a number for each of a fit's coefficients, random terms or smooths, by name.
type items = iter.Seq2[string, float64]

// The fields that say which summary a row is of.
var (
	groupField = field{name: "group", ofGroup: design.GroupValues}
	stepField  = field{name: "step_start", number: func(s *query.Step) float64 { return spanOrNaN(s.Span).Start }}
)

// noteDetails are those that make notes.
const noteDetails = infer.Collinearity | infer.Forecasts

// summaryFields are those that a request may choose.
var summaryFields = []field{
	coefficientField("estimate", 0, func(c *infer.Coefficient) float64 { return c.Estimate }),
	coefficientField("std_error", 0, func(c *infer.Coefficient) float64 { return c.StdError }),
	coefficientField("t_value", 0, func(c *infer.Coefficient) float64 { return c.TValue }),
	coefficientField("p_value", infer.PValues, func(c *infer.Coefficient) float64 { return c.PValue }),
	coefficientField("lower", infer.Intervals, func(c *infer.Coefficient) float64 { return c.Lower }),
	coefficientField("upper", infer.Intervals, func(c *infer.Coefficient) float64 { return c.Upper }),
	coefficientField("variance_inflation", infer.Collinearity, func(c *infer.Coefficient) float64 { return c.VarianceInflation }),
	coefficientField("df", infer.PValues, func(c *infer.Coefficient) float64 { return c.DF }),
	{name: "std_dev", items: stdDevs},
	{name: "correlation", items: correlations},
	{name: "levels", items: randomLevels},
	{name: "edf", items: edfs},

	countField("rows", func(s *infer.Summary) int64 { return s.Rows }),
	countField("skipped_rows", func(s *infer.Summary) int64 { return s.SkippedRows }),
	countField("separated_rows", func(s *infer.Summary) int64 { return s.SeparatedRows }),
	countField("partitions", func(s *infer.Summary) int64 { return s.Partitions }),
	countField("rank", func(s *infer.Summary) int64 { return int64(s.Rank) }),
	countField("f_df", func(s *infer.Summary) int64 { return int64(s.FDF) }),
	countField("folds", func(s *infer.Summary) int64 { return int64(s.Folds) }),
	countField("iterations", func(s *infer.Summary) int64 { return int64(s.Iterations) }),

	statisticField("effective_rows", 0, func(s *infer.Summary) float64 { return s.EffectiveRows }),
	statisticField("residual_df", 0, func(s *infer.Summary) float64 { return s.ResidualDF }),
	statisticField("sigma", 0, func(s *infer.Summary) float64 { return s.Sigma }),
	statisticField("r_squared", 0, func(s *infer.Summary) float64 { return s.RSquared }),
	statisticField("adjusted_r_squared", 0, func(s *infer.Summary) float64 { return s.AdjustedRSquared }),
	statisticField("within_r_squared", 0, func(s *infer.Summary) float64 { return s.WithinRSquared }),
	statisticField("f_statistic", 0, func(s *infer.Summary) float64 { return s.FStatistic }),
	statisticField("f_p_value", infer.PValues, func(s *infer.Summary) float64 { return s.FPValue }),
	statisticField("log_likelihood", 0, func(s *infer.Summary) float64 { return s.LogLikelihood }),
	statisticField("reml_criterion", 0, func(s *infer.Summary) float64 { return s.REMLCriterion }),
	statisticField("null_reml_criterion", 0, func(s *infer.Summary) float64 { return s.NullREMLCriterion }),
	statisticField("response_mean", 0, func(s *infer.Summary) float64 { return s.ResponseMean }),
	statisticField("response_squares", 0, func(s *infer.Summary) float64 { return s.ResponseSquares }),
	statisticField("aic", 0, func(s *infer.Summary) float64 { return s.AIC }),
	statisticField("bic", 0, func(s *infer.Summary) float64 { return s.BIC }),
	statisticField("deviance", 0, func(s *infer.Summary) float64 { return s.Deviance }),
	statisticField("null_deviance", 0, func(s *infer.Summary) float64 { return s.NullDeviance }),
	statisticField("pseudo_r_squared", 0, func(s *infer.Summary) float64 { return s.PseudoRSquared }),
	statisticField("dispersion", 0, func(s *infer.Summary) float64 { return s.Dispersion }),
	statisticField("theta", 0, func(s *infer.Summary) float64 { return s.Theta }),
	statisticField("condition_number", infer.Conditioning, func(s *infer.Summary) float64 { return s.ConditionNumber }),
	statisticField("ridge", 0, func(s *infer.Summary) float64 { return s.Ridge }),
	statisticField("lasso", 0, func(s *infer.Summary) float64 { return s.Lasso }),
	statisticField("cross_validation_error", 0, func(s *infer.Summary) float64 { return s.CrossValidationError }),
	statisticField("span_start", 0, func(s *infer.Summary) float64 { return spanOrNaN(s.Span).Start }),
	statisticField("span_end", 0, func(s *infer.Summary) float64 { return spanOrNaN(s.Span).End }),
	statisticField("lags", 0, lags),
	{name: "formula", text: solvedFormula},

	{name: "forecast_rows", details: infer.Forecasts, integer: func(s *query.Step) int64 { return forecastOf(s).Rows }},
	{name: "forecast_bias", details: infer.Forecasts, number: func(s *query.Step) float64 { return forecastOf(s).Bias }},
	{name: "forecast_rmse", details: infer.Forecasts, number: func(s *query.Step) float64 { return forecastOf(s).RMSE }},

	{name: "notes", details: noteDetails, text: joinedNotes},
	{name: "note_codes", details: noteDetails, text: joinedNoteCodes},
}

func detailsOf(fields []field) (details infer.Details) {
	for _, f := range fields {
		details |= f.details
	}
	return details
}

// coefficientField has the contrasts too.
func coefficientField(name string, details infer.Details, get func(*infer.Coefficient) float64) field {
	return field{name: name, details: details, items: func(s *infer.Summary) items {
		return func(yield func(string, float64) bool) {
			for _, list := range [][]infer.Coefficient{s.Coefficients, s.Contrasts} {
				for i := range list {
					if !yield(list[i].Name, get(&list[i])) {
						return
					}
				}
			}
		}
	}}
}

// countField is 0 for a fit that was not solved.
func countField(name string, get func(*infer.Summary) int64) field {
	return field{name: name, integer: func(s *query.Step) int64 {
		if s.Solved == nil {
			return 0
		}
		return get(s.Solved)
	}}
}

// statisticField is NaN for a fit that was not solved.
func statisticField(name string, details infer.Details, get func(*infer.Summary) float64) field {
	return field{name: name, details: details, number: func(s *query.Step) float64 {
		if s.Solved == nil {
			return math.NaN()
		}
		return get(s.Solved)
	}}
}

func spanOrNaN(s *design.Span) design.Span {
	if s == nil {
		return design.Span{Start: math.NaN(), End: math.NaN()}
	}
	return *s
}

func forecastOf(s *query.Step) infer.Forecast {
	if s.Forecast == nil {
		return infer.Forecast{Bias: math.NaN(), RMSE: math.NaN()}
	}
	return *s.Forecast
}

// itemsOf is empty for a fit that was not solved.
func (f field) itemsOf(s *query.Step) items {
	if s.Solved == nil {
		return func(func(string, float64) bool) {}
	}
	return f.items(s.Solved)
}

func lags(s *infer.Summary) float64 {
	if s.Covariance != covariance.NeweyWest {
		return math.NaN()
	}
	return float64(s.Lags)
}

func solvedFormula(_ *model.Definition, s *query.Step) string {
	if s.Solved == nil {
		return ""
	}
	return s.Solved.Formula
}

func joinedNotes(d *model.Definition, s *query.Step) string {
	line := func(n note.Note) string { return n.Code + ": " + n.Message }
	return strings.Join(convertAll(groupNotes(d, s.Summary), line), "\n")
}

func joinedNoteCodes(d *model.Definition, s *query.Step) string {
	codes := convertAll(groupNotes(d, s.Summary), func(n note.Note) string { return n.Code })
	return strings.Join(slices.Compact(codes), " ")
}
