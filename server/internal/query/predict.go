package query

import (
	"context"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// About the memory of one row's answer, of its extras and of one problem, built and encoded.
const (
	answerBytes  = 96
	extrasBytes  = 64
	problemBytes = 160
)

// Question is a table to predict.
type Question struct {
	ModelID string
	// Table gives the Rows as the model that answers reads them.
	Table   func(*model.Definition) (design.Table, error)
	Rows    int
	Extras  infer.Extras
	Options *gramianv1.Options // over the model's defaults
}

// Answer is a prediction, and the model that made it.
type Answer struct {
	*infer.Prediction
	UID     string
	Version int64
}

// Predict answers every row of a table, in order. The answer stays counted in mem.
func (r *Reader) Predict(ctx context.Context, q Question, mem *budget.Lease) (a Answer, err error) {
	rowBytes := int64(answerBytes)
	if q.Extras.Any() {
		rowBytes += extrasBytes
	}
	if err := mem.Grow(ctx, rowBytes*int64(q.Rows)); err != nil {
		return a, err
	}
	p := &predictor{Question: q}
	if a, err = p.fromCache(ctx, r); err != nil {
		return a, err
	}
	if a.Prediction == nil {
		if a, err = p.fromStore(ctx, r, mem); err != nil {
			return a, err
		}
	}
	r.catalog.Observer.Predicted(q.ModelID, len(a.Values), a.Problems)
	return a, mem.Grow(ctx, problemBytes*int64(len(a.Problems)))
}

// predictor is a question, and how a model's definition reads it.
type predictor struct {
	Question
	plan *plan
	// Of the table's groups that the model spells otherwise, some are answered as
	// one that it holds. The others are unknown, even to a prior.
	aliases  map[string][]string // by the model's key
	misspelt map[string]bool
}

// start checks the question against a definition.
func (p *predictor) start(r *Reader, d *model.Definition) (_ *infer.Predictor, err error) {
	if p.plan, err = r.planWith(d, d.PredictDefaults, p.Options); err != nil {
		return nil, err
	}
	p.plan.purpose = predictions
	if p.Extras.Any() {
		p.plan.purpose = predictionsWithErrors
	}
	return p.bind()
}

// bind reads the table under the plan's definition.
func (p *predictor) bind() (*infer.Predictor, error) {
	d := p.plan.def
	table, err := p.Table(d)
	if err != nil {
		return nil, err
	}
	return infer.NewPredictor(d.Design, table, p.Extras, p.plan.options.Options)
}

// fromCache serves a table of one group with one point query, or returns no prediction.
func (p *predictor) fromCache(ctx context.Context, r *Reader) (Answer, error) {
	d := r.catalog.Cached(p.ModelID)
	if d == nil {
		return Answer{}, nil
	}
	// The definition may be out of date, so its refusals are not final.
	rows, _ := p.start(r, d)
	if rows == nil || len(rows.Groups()) != 1 {
		return Answer{}, nil
	}
	began := r.catalog.Now()
	probe, err := r.catalog.Store.Probe(ctx, p.ModelID, rows.Groups()[0], p.plan.newestUpTo())
	if err != nil {
		return Answer{}, err
	}
	if d.Grouped() && probe.Group.Version == 0 && !d.Design.KeepsSpellings() {
		return Answer{}, nil // the model may spell the group otherwise
	}
	if probe.UID != d.UID || probe.Revision != d.Revision {
		return Answer{}, nil
	}
	p.plan.seen = &sighting{probe.Version, began, probe.Updated}
	p.plan.chooseResolution([]store.GroupState{probe.Group})
	outcome, ok := p.plan.cachedOrStale(probe.Group)
	if !ok {
		return Answer{}, nil
	}
	p.plan.catchUp(p.ModelID)
	if p.plan.def.Resolved {
		if rows, err = p.bind(); err != nil {
			return Answer{}, err
		}
	}
	if err := rows.Answer(ctx, rows.Groups(), infer.Fits{probe.Group.Key: outcome}); err != nil {
		return Answer{}, err
	}
	return Answer{rows.Prediction(), probe.UID, p.plan.answeredVersion()}, nil
}

// fromStore holds the fits of only so many groups at once.
func (p *predictor) fromStore(ctx context.Context, r *Reader, mem *budget.Lease) (a Answer, err error) {
	var rows *infer.Predictor
	load := func(s *Snapshot) (_ *batch, err error) {
		if rows, err = p.start(r, s.Definition); err != nil {
			return nil, err
		}
		states, err := p.findGroups(s, rows.Groups())
		if err != nil {
			return nil, err
		}
		return p.plan.load(s, states, everything)
	}
	err = r.read(ctx, p.ModelID, "", mem, load, func(b *batch) (err error) {
		a.UID, a.Version = b.def.UID, b.answeredVersion()
		if b.def.Resolved {
			if rows, err = p.bind(); err != nil {
				return err
			}
		}
		return b.each(ctx, 4*groupsAtOnce, func(solved []groupFit) (bool, error) {
			groups, fits := make([]string, 0, len(solved)), make(infer.Fits, len(solved))
			for _, g := range solved {
				groups = append(groups, g.key)
				if !p.misspelt[g.key] {
					fits[g.key] = g.Outcome
				}
				for _, alias := range p.aliases[g.key] {
					groups = append(groups, alias)
					fits[alias] = g.Outcome
				}
			}
			return true, rows.Answer(ctx, groups, fits)
		})
	})
	if err != nil {
		return a, err
	}
	a.Prediction = rows.Prediction()
	return a, nil
}

// findGroups returns the states of the groups that answer for some of a table's.
func (p *predictor) findGroups(s *Snapshot, keys []string) ([]store.GroupState, error) {
	states, err := s.tx.GroupStates(s.model, keys, p.plan.newestUpTo())
	if err != nil {
		return nil, err
	}
	if !s.Definition.Grouped() {
		return states, nil
	}
	others, err := s.Definition.FindGroups(s.tx, s.model, unknownGroups(states))
	if err != nil {
		return nil, err
	}
	p.aliases, p.misspelt = map[string][]string{}, map[string]bool{}
	if len(others) == 0 {
		return states, nil
	}
	answering := slices.Clone(keys)
	for i, key := range keys {
		switch other := others[key]; {
		case other.Certain:
			answering[i] = other.Key
			p.aliases[other.Key] = append(p.aliases[other.Key], key)
		case other.Key != "":
			p.misspelt[key] = true
		}
	}
	slices.Sort(answering)
	return s.tx.GroupStates(s.model, slices.Compact(answering), p.plan.newestUpTo())
}
