package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// About the memory of one row's answer and of one problem, built and encoded.
const (
	answerBytes  = 96
	problemBytes = 160
)

// Predict answers every row of a table, in order.
func (s *Service) Predict(ctx context.Context, request *gramianv1.PredictRequest) (_ *gramianv1.PredictResponse, err error) {
	defer s.finish(ctx, &err)
	q := &question{table: solverTable(request.GetTable()), interval: solver.Interval(request.GetInterval())}
	if err := checkEnum("interval", request.GetInterval()); err != nil {
		return nil, err
	}
	mem := s.newMemory()
	defer mem.release()
	if err := mem.use(ctx, answerBytes*int64(rowsOf(q.table))); err != nil {
		return nil, err
	}
	var p *solver.Prediction
	fit, version, err := s.cachedFit(ctx, request, q)
	if fit != nil {
		p, err = q.answer(ctx, q.table, q.rowGroups, []groupFit{*fit})
	} else if err == nil {
		err = s.view(ctx, mem, func(tx *store.Tx) error {
			m, d, err := s.load(tx, request.GetModelId(), "")
			if err == nil {
				err = s.prepare(q, d, request.GetOptions())
			}
			if err == nil {
				version = m.Version
				p, err = q.loadAndAnswer(ctx, tx, m, mem)
			}
			return err
		})
	}
	if err == nil && len(p.Problems) > 0 {
		err = mem.use(ctx, problemBytes*int64(len(p.Problems)))
	}
	if err != nil {
		return nil, err
	}
	return &gramianv1.PredictResponse{
		Values: p.Values, StdErrors: p.StdErrors, Lower: p.Lower, Upper: p.Upper, Leverages: p.Leverages,
		Problems: convertAll(p.Problems, problemMessage), Notes: convertAll(p.Notes, noteMessage), Version: version,
	}, nil
}

// question is a table to predict, and how a model's definition reads it.
type question struct {
	table    solver.Table
	interval solver.Interval

	*reading
	groups    []string
	rowGroups []int32 // indexes into groups; -1 for a row without one
}

func (s *Service) prepare(q *question, d *definition, overrides *gramianv1.Options) (err error) {
	if q.reading != nil && q.def == d {
		return nil
	}
	q.reading = nil
	r, err := s.read(d, d.predicting, overrides)
	if err != nil {
		return err
	}
	if q.groups, q.rowGroups, err = d.design.Groups(q.table); err == nil {
		q.reading = r
	}
	return err
}

// cachedFit serves a table of one group with one point query, or returns nil.
func (s *Service) cachedFit(ctx context.Context, request *gramianv1.PredictRequest, q *question) (_ *groupFit, version int64, err error) {
	// The definition may be out of date, so its refusals are not final.
	d, ok := s.definitions.GetIfPresent(request.GetModelId())
	if usable := ok && s.prepare(q, d, request.GetOptions()) == nil && len(q.groups) == 1; !usable {
		return nil, 0, nil
	}
	probe, err := s.store.Probe(ctx, request.GetModelId(), q.groups[0], q.horizon)
	if err != nil || probe.UID != d.uid || probe.Revision != d.revision {
		return nil, 0, err
	}
	if fit, ok := q.cached(probe.Group); ok {
		return &fit, probe.Version, nil
	}
	return nil, 0, nil
}

// loadAndAnswer holds the fits of only so many groups at once.
func (q *question) loadAndAnswer(ctx context.Context, tx *store.Tx, m *store.Model, mem *memory) (*solver.Prediction, error) {
	answer := func(groups []string, t solver.Table, rowGroups []int32) (*solver.Prediction, error) {
		defer func(before int64) { mem.used = before }(mem.used)
		fits, err := q.fitsOf(ctx, tx, m, mem, groups)
		if err != nil {
			return nil, err
		}
		return q.answer(ctx, t, rowGroups, fits)
	}
	size := perSlice(m, m.Groups, 4*groupsAtOnce)
	if len(q.groups) <= size {
		return answer(q.groups, q.table, q.rowGroups)
	}
	// The solver checks the whole table before it asks for a fit.
	checked := errors.New("checked")
	_, err := q.def.design.Predict(ctx, q.table, q.interval, q.options.Options, func(string) (*solver.Fit, error) { return nil, checked })
	if err != nil && !errors.Is(err, checked) {
		return nil, err
	}
	rowsBySlice := make([][]int, (len(q.groups)+size-1)/size)
	for row, group := range q.rowGroups {
		slice := max(0, int(group)) / size
		rowsBySlice[slice] = append(rowsBySlice[slice], row)
	}
	whole := &solver.Prediction{}
	for slice, rows := range rowsBySlice {
		first := slice * size
		rowGroups := convertAll(rows, func(row int) int32 { return q.rowGroups[row] - int32(first) })
		p, err := answer(q.groups[first:min(first+size, len(q.groups))], pick(q.table, rows, len(q.rowGroups)), rowGroups)
		if err != nil {
			return nil, err
		}
		scatter(whole, p, rows, len(q.rowGroups))
	}
	slices.SortFunc(whole.Problems, func(a, b solver.Problem) int { return cmp.Compare(a.Row, b.Row) })
	return whole, nil
}

// answer predicts rows whose groups index fits.
func (q *question) answer(ctx context.Context, t solver.Table, rowGroups []int32, fits []groupFit) (*solver.Prediction, error) {
	byKey := make(map[string]*solver.Fit, len(fits))
	for _, g := range fits {
		byKey[g.key] = g.fit
	}
	p, err := q.def.design.Predict(ctx, t, q.interval, q.options.Options, func(key string) (*solver.Fit, error) { return byKey[key], nil })
	if err != nil {
		return nil, err
	}
	explain(p.Problems, func(row int) groupFit { return fits[rowGroups[row]] })
	return p, nil
}

// explain corrects the problems of rows whose group exists but was not solved.
func explain(problems []solver.Problem, groupOf func(row int) groupFit) {
	for i, p := range problems {
		if p.Reason != solver.UnknownGroup {
			continue
		}
		if failure := groupOf(p.Row).failure; failure != nil {
			problems[i].Reason, problems[i].Message = solver.NotEstimable, notSolved+failure.Message
		}
	}
}

// pick returns some rows, in ascending order, of the columns that have the table's length.
func pick(t solver.Table, rows []int, length int) (picked solver.Table) {
	for _, c := range t {
		if lengthOf(&c) != length {
			continue
		}
		p := solver.Column{Name: c.Name, Numbers: gather(c.Numbers, rows, length), Integers: gather(c.Integers, rows, length), Strings: c.Strings}
		if p.Codes = gather(c.Codes, rows, length); p.Codes == nil {
			p.Strings = gather(c.Strings, rows, length)
		}
		for _, row := range c.Missing {
			if at, ok := slices.BinarySearch(rows, int(row)); ok {
				p.Missing = append(p.Missing, uint32(at))
			}
		}
		picked = append(picked, p)
	}
	return picked
}

func gather[T any](values []T, rows []int, length int) []T {
	if len(values) != length {
		return nil
	}
	return convertAll(rows, func(row int) T { return values[row] })
}

// scatter undoes pick for a prediction.
func scatter(whole, part *solver.Prediction, rows []int, length int) {
	for to, from := range map[*[]float64][]float64{
		&whole.Values: part.Values, &whole.StdErrors: part.StdErrors, &whole.Lower: part.Lower,
		&whole.Upper: part.Upper, &whole.Leverages: part.Leverages,
	} {
		if *to == nil && from != nil {
			*to = slices.Repeat([]float64{math.NaN()}, length)
		}
		for i, value := range from {
			(*to)[rows[i]] = value
		}
	}
	for _, p := range part.Problems {
		p.Row = rows[p.Row]
		whole.Problems = append(whole.Problems, p)
	}
	for _, n := range part.Notes {
		if !slices.Contains(whole.Notes, n) {
			whole.Notes = append(whole.Notes, n)
		}
	}
}
