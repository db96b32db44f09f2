package service

import (
	"math"
	"slices"
	"strings"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// A field is something of a summary that a table can have in columns. One of its functions is set.
type field struct {
	name        string
	details     infer.Details // that the summary must have for it
	coefficient string        // if the field is the column of that one alone

	number  func(*query.Step) float64
	integer func(*query.Step) int64
	text    func(*model.Definition, *query.Step) string
	// These give a column for each coefficient and contrast, and for each group_by column.
	ofCoefficient func(*infer.Coefficient) float64
	ofGroup       func(key string) []string
}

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
	statisticField("aic", 0, func(s *infer.Summary) float64 { return s.AIC }),
	statisticField("bic", 0, func(s *infer.Summary) float64 { return s.BIC }),
	statisticField("deviance", 0, func(s *infer.Summary) float64 { return s.Deviance }),
	statisticField("null_deviance", 0, func(s *infer.Summary) float64 { return s.NullDeviance }),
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

// findFields refuses a name that is unknown, and two that give the same column.
func findFields(names []string) ([]field, error) {
	const most = 1024 // which bounds what a request can make of each row
	if len(names) > most {
		return nil, model.Invalid(`fields has over %d names: one such as "estimate" gives every coefficient's column`, most).Naming("fields")
	}
	var fields []field
	for i, name := range names {
		f, err := findField("fields", name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names[:i], name) {
			return nil, model.Invalid("fields has %.80q twice", name).Naming("fields")
		}
		if whole, _, alone := strings.Cut(name, "("); alone && slices.Contains(names, whole) {
			return nil, model.Invalid("fields has %.80q, which %q already gives", name, whole).Naming("fields")
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// findField reads what a setting names: a field, or one coefficient's column of it, as in "estimate(x)".
func findField(setting, name string) (field, error) {
	whole, rest, alone := strings.Cut(name, "(")
	at := slices.IndexFunc(summaryFields, func(f field) bool { return f.name == whole })
	if at < 0 {
		known := convertAll(summaryFields, func(f field) string { return f.name })
		return field{}, model.Invalid("%s has %.80q, which is none of %s", setting, name, strings.Join(known, ", ")).Naming(setting)
	}
	f := summaryFields[at]
	if !alone {
		return f, nil
	}
	if f.ofCoefficient == nil {
		return field{}, model.Invalid("%s has %.80q, but %s is of the whole fit, and takes no coefficient", setting, name, whole).Naming(setting)
	}
	coefficient, closed := strings.CutSuffix(rest, ")")
	if !closed || coefficient == "" {
		return field{}, model.Invalid("%s has %.80q: name a coefficient between brackets, as in %s(x)", setting, name, whole).Naming(setting)
	}
	return f.of(coefficient), nil
}

// of returns one column of a coefficients' field. It is NaN for a fit without that coefficient.
func (f field) of(coefficient string) field {
	column := statisticField(f.name+"("+coefficient+")", f.details, func(s *infer.Summary) float64 {
		if c := findCoefficient(s, coefficient); c != nil {
			return f.ofCoefficient(c)
		}
		return math.NaN()
	})
	column.coefficient = coefficient
	return column
}

// findCoefficient returns the coefficient or contrast that has a name, or nil.
func findCoefficient(s *infer.Summary, name string) *infer.Coefficient {
	for _, list := range [][]infer.Coefficient{s.Coefficients, s.Contrasts} {
		if at := slices.IndexFunc(list, func(c infer.Coefficient) bool { return c.Name == name }); at >= 0 {
			return &list[at]
		}
	}
	return nil
}

// refuseForecasts is for a read that has no steps.
func refuseForecasts(setting string, fields ...field) error {
	for _, f := range fields {
		if f.details == infer.Forecasts {
			return model.Invalid("%s has %q, which only the steps of a history have", setting, f.name).Naming(setting)
		}
	}
	return nil
}

func detailsOf(fields []field) (details infer.Details) {
	for _, f := range fields {
		details |= f.details
	}
	return details
}

func coefficientField(name string, details infer.Details, get func(*infer.Coefficient) float64) field {
	return field{name: name, details: details, ofCoefficient: get}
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
	line := func(n design.Note) string { return n.Code + ": " + n.Message }
	return strings.Join(convertAll(groupNotes(d, s.Summary), line), "\n")
}

func joinedNoteCodes(d *model.Definition, s *query.Step) string {
	codes := convertAll(groupNotes(d, s.Summary), func(n design.Note) string { return n.Code })
	return strings.Join(slices.Compact(codes), " ")
}
