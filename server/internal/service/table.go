package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// An absence says whether an input is missing in each row, rather than left out, when no row has its key.
type absence func(design.Input) bool

func anyInput(design.Input) bool { return true }

func anyPredictor(in design.Input) bool { return in.Predictor }

// tableOfRows converts a table that was sent as rows, given their keys.
func tableOfRows(t *gramianv1.Table, keys []string, reading model.Reading, mayLack absence) (design.Table, error) {
	if len(t.GetColumns()) > 0 {
		return nil, model.Errorf(model.BadTable, "the table has both columns and rows; send one of them")
	}
	names := slices.Concat(keys, absentKeys(keys, reading.Inputs, mayLack))
	if len(names) == 0 {
		names = []string{""} // only a column can say how many rows there are
	}
	return model.Objects(t.GetRows()).Table(names, reading)
}

// absentKeys lists the inputs that are not among some sorted keys.
func absentKeys(keys []string, inputs []design.Input, mayLack absence) (absent []string) {
	for _, in := range inputs {
		if _, sent := slices.BinarySearch(keys, in.Name); !sent && mayLack(in) {
			absent = append(absent, in.Name)
		}
	}
	return absent
}

// unreadable says, by row, why a value of a table that is answered row by row was taken as missing.
type unreadable map[int]string

// read converts the table, of which no value costs more than its own row.
func (u unreadable) read(t *gramianv1.Table, d *model.Definition, mayLack absence) (design.Table, error) {
	clear(u)
	if len(t.GetRows()) == 0 {
		return solverTable(t), nil
	}
	note := func(row int, fault *model.Error) error {
		u[row] = cmp.Or(u[row], fault.Message)
		return nil
	}
	reading := model.Reading{Inputs: d.Design.Inputs(), Invalid: note}
	return tableOfRows(t, model.Objects(t.GetRows()).Keys(), reading, mayLack)
}

// problem is problemMessage with the true cause of a missing value.
func (u unreadable) problem(p infer.Problem) *gramianv1.Problem {
	if message := u[p.Row]; message != "" && p.Reason == infer.MissingValue {
		p.Reason, p.Message = infer.InvalidValue, message
	}
	return problemMessage(p)
}

// manyRows is how many rows without a key show that their writer lacks it.
const manyRows = 20

// A tableReader converts the tables of one write. For those sent as rows, it
// first finds out which columns the model reads.
type tableReader struct {
	catalog *model.Catalog
	// The stored model, if the call uses one, and else the spec, says what is read.
	modelID string
	spec    *gramianv1.ModelSpec
	whole   bool // one table is all the rows of a model

	inputs []design.Input // once they are known
}

// read shares the message's values, if it has columns.
func (r *tableReader) read(ctx context.Context, t *gramianv1.Table) (_ design.Table, err error) {
	rows := model.Objects(t.GetRows())
	if len(rows) == 0 {
		return solverTable(t), r.decideGatheredTypes(ctx, t)
	}
	keys, creates := rows.Keys(), false
	if r.inputs == nil {
		if creates, err = r.findInputs(ctx, keys); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.checkKeys(keys, len(rows), creates), r.decideTypes(rows)); err != nil {
		return nil, err
	}
	reading := model.Reading{Inputs: r.inputs, Invalid: model.RefuseInvalid}
	if r.skips() {
		reading.Invalid = model.SkipInvalid
	}
	return tableOfRows(t, keys, reading, anyInput)
}

func (r *tableReader) skips() bool {
	return r.spec.GetOnInvalid() == gramianv1.OnInvalid_ON_INVALID_SKIP
}

// checkKeys refuses rows whose writer lacks a column. They would all be skipped,
// and the corrected ones then be taken for a duplicate.
func (r *tableReader) checkKeys(keys []string, rows int, creates bool) error {
	absent := absentKeys(keys, r.inputs, anyInput)
	if len(absent) == 0 {
		return nil
	}
	unread := len(keys) > len(r.inputs)-len(absent) // as the right spelling of a misspelt column is
	if r.whole || creates && unread || rows >= manyRows && !r.skips() {
		return model.Errorf(model.BadTable, "no row has the key %q, which the model needs; send it, as null where it is missing", absent[0]).
			With("column", absent[0])
	}
	return nil
}

func (r *tableReader) decideTypes(rows model.Objects) (err error) {
	for i, in := range r.inputs {
		if in.Type != design.Undecided {
			continue
		}
		if r.inputs[i].Type, err = rows.DecideType(in.Name); err != nil {
			return err
		}
	}
	return nil
}

// decideGatheredTypes is decideTypes for the columns that a client gathered from objects.
func (r *tableReader) decideGatheredTypes(ctx context.Context, t *gramianv1.Table) (err error) {
	for _, c := range t.GetColumns() {
		if !c.GetFromObjects() {
			continue
		}
		if r.inputs == nil {
			if _, err := r.findInputs(ctx, solverTable(t).Names()); err != nil {
				return err
			}
		}
		i := slices.IndexFunc(r.inputs, func(in design.Input) bool { return in.Name == c.GetName() })
		if i < 0 || r.inputs[i].Type != design.Undecided {
			continue
		}
		if r.inputs[i].Type, err = model.DecideGatheredType(c); err != nil {
			return err
		}
	}
	return nil
}

// findInputs reports whether the write makes a new model.
func (r *tableReader) findInputs(ctx context.Context, keys []string) (creates bool, err error) {
	if r.modelID != "" {
		d, err := r.catalog.Current(ctx, r.modelID)
		if err == nil {
			r.spec, r.inputs = d.Spec, d.Design.Inputs()
			return false, nil
		}
		refusal, refused := errors.AsType[*model.Error](err)
		if r.spec == nil || !refused || refusal.Reason != model.ModelNotFound {
			return false, err
		}
	}
	spec, err := model.SolverSpec(model.WithAnyStep(r.spec), &r.catalog.Limits)
	if err != nil {
		return false, err
	}
	description, err := design.Describe(spec, keys, nil)
	if err != nil {
		return false, err
	}
	r.inputs = description.Inputs
	return true, nil
}

// fitTables returns the reader of a Fit or a FitStream.
func (s *Service) fitTables(settings fitSettings, whole bool) *tableReader {
	r := &tableReader{catalog: s.catalog, spec: settings.GetSpec()}
	target, _ := ledger.NewTarget(settings.GetModelId(), "", settings.GetIfExists()) // the fit reports a bad one
	if target.Extends() {
		r.modelID = target.ID
	} else {
		r.whole = whole
	}
	return r
}
