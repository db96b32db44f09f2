package service

import (
	"math"
	"strings"

	"example.com/gramian/solver/note"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
)

// The solver numbers its intervals and reasons as the API does.

// solverTable shares the message's values.
func solverTable(t *gramianv1.Table) design.Table {
	table := make(design.Table, len(t.GetColumns()))
	for i, c := range t.GetColumns() {
		table[i] = design.Column{
			Name: c.GetName(), Numbers: c.GetNumbers(), Integers: c.GetIntegers(), Booleans: c.GetBooleans(),
			Strings: c.GetStrings(), Codes: c.GetCodes(), Missing: c.GetMissing(), Type: design.InputType(c.GetType()), WallClock: c.GetWallClock(),
		}
		if length, rows, numbers := int(c.GetSparseLength()), c.GetSparseRows(), c.GetSparseNumbers(); length+len(rows)+len(numbers) > 0 {
			table[i].Sparse = &design.Sparse{Length: length, Rows: rows, Numbers: numbers}
		}
	}
	return table
}

// tableMessage converts kept rows, whose columns are the inputs, and puts those in their order.
func tableMessage(t design.Table, inputs []design.Input) *gramianv1.Table {
	byName := make(map[string]*design.Column, len(t))
	for i := range t {
		byName[t[i].Name] = &t[i]
	}
	return &gramianv1.Table{Columns: convertAll(inputs, func(in design.Input) *gramianv1.Column {
		c := byName[in.Name]
		m := &gramianv1.Column{Name: c.Name, Numbers: c.Numbers, Integers: c.Integers, Strings: c.Strings, Codes: c.Codes}
		if s := c.Sparse; s != nil {
			m.SparseLength, m.SparseRows, m.SparseNumbers = uint32(s.Length), s.Rows, s.Numbers
		}
		if in.Type == design.Datetime {
			m.Type = gramianv1.InputType_INPUT_TYPE_DATETIME
		}
		return m
	})}
}

// summaryMessage leaves the group and the notes to groupMessage.
func summaryMessage(s *infer.Summary) *gramianv1.Summary {
	var room numbers
	coefficient := func(c infer.Coefficient) *gramianv1.Coefficient {
		return &gramianv1.Coefficient{
			Name: valid(c.Name), Aliased: c.Aliased, Estimate: room.defined(c.Estimate), StdError: room.defined(c.StdError),
			TValue: room.defined(c.TValue), PValue: room.defined(c.PValue), Lower: room.defined(c.Lower),
			Upper: room.defined(c.Upper), VarianceInflation: room.defined(c.VarianceInflation), Df: room.defined(c.DF),
		}
	}
	anovaRow := func(a infer.AnovaRow) *gramianv1.AnovaRow {
		return &gramianv1.AnovaRow{
			Term: a.Term, Df: int32(a.DF), SumOfSquares: a.SumOfSquares, Deviance: room.defined(a.Deviance),
			FStatistic: room.defined(a.FStatistic), PValue: room.defined(a.PValue),
		}
	}
	test := func(t infer.TestResult) *gramianv1.TestResult {
		return &gramianv1.TestResult{
			Name: t.Name, Df: int32(t.DF), FStatistic: room.defined(t.FStatistic), PValue: room.defined(t.PValue), DenominatorDf: room.defined(t.DenominatorDF),
		}
	}
	smooth := func(s infer.Smooth) *gramianv1.Smooth {
		return &gramianv1.Smooth{
			Term: valid(s.Term), Edf: s.EDF, MaxDf: int32(s.MaxDF),
			ReferenceDf: room.defined(s.ReferenceDF), FStatistic: room.defined(s.FStatistic), PValue: room.defined(s.PValue),
		}
	}
	firstStage := func(f infer.FirstStage) *gramianv1.FirstStage {
		return &gramianv1.FirstStage{Term: valid(f.Term), Df: int32(f.DF), FStatistic: room.defined(f.FStatistic), PValue: room.defined(f.PValue)}
	}
	pathPoint := func(p estimate.PathPoint) *gramianv1.PathPoint {
		return &gramianv1.PathPoint{Penalty: p.Penalty, CrossValidationError: p.Error, StdError: room.defined(p.StdError)}
	}
	scaling := func(s infer.Scaling) *gramianv1.Scaling {
		return &gramianv1.Scaling{Variable: s.Variable, Center: s.Center, Scale: s.Scale}
	}
	m := &gramianv1.Summary{
		Formula:              s.Formula,
		Coefficients:         convertAll(s.Coefficients, coefficient),
		Scalings:             convertAll(s.Scalings, scaling),
		Span:                 spanMessage(s.Span),
		Rows:                 s.Rows,
		SkippedRows:          s.SkippedRows,
		SeparatedRows:        s.SeparatedRows,
		Partitions:           s.Partitions,
		EffectiveRows:        room.defined(s.EffectiveRows),
		Rank:                 int32(s.Rank),
		ResidualDf:           room.defined(s.ResidualDF),
		Sigma:                room.defined(s.Sigma),
		RSquared:             room.defined(s.RSquared),
		AdjustedRSquared:     room.defined(s.AdjustedRSquared),
		WithinRSquared:       room.defined(s.WithinRSquared),
		FStatistic:           room.defined(s.FStatistic),
		FDf:                  int32(s.FDF),
		FPValue:              room.defined(s.FPValue),
		LogLikelihood:        room.defined(s.LogLikelihood),
		Aic:                  room.defined(s.AIC),
		Bic:                  room.defined(s.BIC),
		ConditionNumber:      room.defined(s.ConditionNumber),
		Iterations:           int32(s.Iterations),
		Deviance:             room.defined(s.Deviance),
		NullDeviance:         room.defined(s.NullDeviance),
		PseudoRSquared:       room.defined(s.PseudoRSquared),
		ResponseMean:         room.defined(s.ResponseMean),
		ResponseSquares:      room.defined(s.ResponseSquares),
		Dispersion:           room.defined(s.Dispersion),
		LossParameter:        room.defined(s.Theta),
		MarginalEffects:      convertAll(s.MarginalEffects, coefficient),
		PartialEffects:       convertAll(s.PartialEffects, partialEffectMessage),
		FirstStages:          convertAll(s.FirstStages, firstStage),
		Lasso:                room.defined(s.Lasso),
		Folds:                int64(s.Folds),
		LassoPath:            convertAll(s.LassoPath, pathPoint),
		Ridge:                room.defined(s.Ridge),
		Effects:              convertAll(s.Effects, levelCountMessage),
		Clusters:             convertAll(s.Clusters, levelCountMessage),
		Anova:                convertAll(s.Anova, anovaRow),
		Contrasts:            convertAll(s.Contrasts, coefficient),
		Tests:                convertAll(s.Tests, test),
		Covariance:           model.CovarianceMessage(s.Covariance),
		CovarianceMatrix:     s.CovarianceMatrix,
		Eigenvalues:          s.Eigenvalues,
		CrossValidationError: room.defined(s.CrossValidationError),
		RandomEffects:        convertAll(s.RandomEffects, randomEffectMessage),
		Smooths:              convertAll(s.Smooths, smooth),
		NullRemlCriterion:    room.defined(s.NullREMLCriterion),
		RemlCriterion:        room.defined(s.REMLCriterion),
	}
	for column, rows := range s.SkippedByColumn {
		if m.SkippedByColumn == nil {
			m.SkippedByColumn = map[string]int64{}
		}
		m.SkippedByColumn[valid(column)] += rows
	}
	if t := s.InstrumentTests; t != nil {
		m.InstrumentTests = &gramianv1.InstrumentTests{
			Sargan: room.defined(t.Sargan), SarganPValue: room.defined(t.SarganPValue), CraggDonald: room.defined(t.CraggDonald),
			WuHausman: room.defined(t.WuHausman), WuHausmanPValue: room.defined(t.WuHausmanPValue),
		}
	}
	if s.Covariance == covariance.NeweyWest {
		m.Lags, m.DriscollKraay = new(int32(s.Lags)), s.DriscollKraay
	}
	return m
}

// valid keeps text from inside a sum, which an import could have made of any
// bytes, from failing a whole reply.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// numbers holds the values that optional fields point to, many to an allocation.
type numbers []float64

// defined returns nil for NaN.
func (n *numbers) defined(x float64) *float64 {
	if math.IsNaN(x) {
		return nil
	}
	if len(*n) == cap(*n) {
		*n = make(numbers, 0, 32)
	}
	*n = append(*n, x)
	return &(*n)[len(*n)-1]
}

func levelCountMessage(c infer.LevelCount) *gramianv1.LevelCount {
	return &gramianv1.LevelCount{Name: c.Name, Levels: int64(c.Levels), Singletons: int64(c.Singletons)}
}

func randomEffectMessage(r infer.RandomEffect) *gramianv1.RandomEffect {
	return &gramianv1.RandomEffect{
		Name: r.Name, Levels: int64(r.Levels), Terms: convertAll(r.Terms, valid), StdDevs: r.StdDevs, Correlations: r.Correlations,
	}
}

func partialEffectMessage(e infer.PartialEffect) *gramianv1.PartialEffect {
	return &gramianv1.PartialEffect{
		Terms: e.Terms, Input: e.Input, Level: valid(e.Level), Datetime: e.Datetime, Periodic: e.Periodic,
		Inputs: e.Inputs, Values: e.Values, Lower: e.Lower, Upper: e.Upper,
	}
}

func spanMessage(s *design.Span) *gramianv1.Span {
	if s == nil {
		return nil
	}
	return &gramianv1.Span{Start: s.Start, End: s.End}
}

func noteMessage(n note.Note) *gramianv1.Note {
	return &gramianv1.Note{Code: n.Code, Message: valid(n.Message)}
}

func problemMessage(p infer.Problem) *gramianv1.Problem {
	return &gramianv1.Problem{Row: int64(p.Row), Reason: gramianv1.Reason(p.Reason), Message: valid(p.Message)}
}

func convertAll[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}
