package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// Diagnose makes a second pass over the rows.
func (s *Service) Diagnose(rpc gramianv1.RegressionService_DiagnoseServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	next := keepSettings(receive(ctx, s, rpc.Recv), "table")
	request, err := next()
	if err != nil {
		return err
	}
	p := &secondPass{id: request.GetModelId(), mem: s.newMemory(), fitted: map[string]groupFit{}, failed: map[string]*solver.Error{}}
	defer p.mem.release()
	if err := p.start(ctx, s, request); err != nil {
		return err
	}
	for index := 0; ; index++ {
		response, err := p.add(ctx, solverTable(request.GetTable()))
		if err != nil {
			return s.inBatch(index, err)
		}
		if err := rpc.Send(response); err != nil {
			return err
		}
		if request, err = next(); errors.Is(err, io.EOF) {
			return p.finish(rpc.Send)
		} else if err != nil {
			return err
		}
	}
}

// secondPass answers from one version of a model, and holds no snapshot between
// messages. It solves a small model at the start. Of a large one it solves each
// group when its rows come, and ends if that group has changed by then.
type secondPass struct {
	*reading
	id        string
	version   int64
	mem       *memory
	diagnosis *solver.Diagnosis

	fitted   map[string]groupFit
	complete bool                     // fitted holds every group
	failed   map[string]*solver.Error // of the groups that rows belonged to
}

func (p *secondPass) start(ctx context.Context, s *Service, first *gramianv1.DiagnoseRequest) error {
	overrides := cmp.Or(proto.CloneOf(first.GetOptions()), &gramianv1.Options{})
	if asked := first.GetCovariance(); asked != 0 {
		if other := overrides.GetCovariance(); other != 0 && other != asked {
			return rpcerr.New(codes.InvalidArgument, rpcerr.BadOptions, "covariance is %v but options.covariance is %v; set one", asked, other)
		}
		overrides.Covariance = asked
	}
	return s.view(ctx, p.mem, func(tx *store.Tx) error {
		m, d, err := s.load(tx, p.id, "")
		if err != nil {
			return err
		}
		o, err := d.defaults.override(overrides)
		if err != nil {
			return err
		}
		p.reading, p.version = s.newReading(d, o), m.Version
		p.diagnosis, err = d.design.Diagnose(p.options.Options, func(key string) (*solver.Fit, error) { return p.fitted[key].fit, nil })
		const smallGroups = 4 * groupsAtOnce
		if p.complete = !d.grouped() || m.Groups <= smallGroups && m.Bytes <= sliceBytes/4; err != nil || !p.complete {
			return err
		}
		states, err := p.states(tx, m, nil, "", smallGroups)
		if err != nil {
			return err
		}
		return p.keep(ctx, tx, m, states)
	})
}

func (p *secondPass) keep(ctx context.Context, tx *store.Tx, m *store.Model, states []store.GroupState) error {
	fits, err := p.fits(ctx, tx, m, p.mem, states)
	for _, g := range fits {
		if g.fit != nil || g.failure != nil {
			p.fitted[g.key] = g
		}
	}
	return err
}

func (p *secondPass) fetch(ctx context.Context, groups []string) error {
	groups = slices.DeleteFunc(slices.Clone(groups), func(key string) bool { _, ok := p.fitted[key]; return ok })
	if p.complete || len(groups) == 0 {
		return nil
	}
	return p.s.view(ctx, p.mem, func(tx *store.Tx) error {
		m, err := existing(tx, p.id, p.def.uid)
		if err != nil {
			return err
		}
		states, err := tx.GroupStates(m, groups, p.horizon)
		if err != nil {
			return err
		}
		// A group that is absent from a later version may have been deleted.
		if slices.ContainsFunc(states, func(g store.GroupState) bool { return cmp.Or(g.Version, m.Version) > p.version }) {
			return rpcerr.New(codes.Aborted, rpcerr.ModelChanged,
				"the model %q changed during the second pass; start again, when it is not being written", p.id)
		}
		return p.keep(ctx, tx, m, states)
	})
}

func (p *secondPass) add(ctx context.Context, t solver.Table) (*gramianv1.DiagnoseResponse, error) {
	bytes := (answerBytes + problemBytes) * int64(rowsOf(t))
	if err := p.mem.use(ctx, bytes); err != nil {
		return nil, err
	}
	defer p.mem.use(ctx, -bytes) //nolint:errcheck // giving back cannot fail
	groups, rowGroups, err := p.def.design.Groups(t)
	if err == nil {
		err = p.fetch(ctx, groups)
	}
	if err != nil {
		return nil, err
	}
	r, err := p.diagnosis.Add(ctx, t)
	if err != nil {
		return nil, err
	}
	explain(r.Problems, func(row int) groupFit { return p.fitted[groups[rowGroups[row]]] })
	for _, key := range groups {
		if failure := p.fitted[key].failure; failure != nil {
			p.failed[key] = failure
		}
	}
	return &gramianv1.DiagnoseResponse{
		Fitted: r.Fitted, Residuals: r.Residuals, Leverages: r.Leverages, LooResiduals: r.LOOResiduals, Standardized: r.Standardized,
		Studentized: r.Studentized, CooksDistances: r.CooksDistances, Problems: convertAll(r.Problems, problemMessage), Version: p.version,
	}, nil
}

// finish sends the summaries, and holds the messages of only one page at a time.
func (p *secondPass) finish(send func(*gramianv1.DiagnoseResponse) error) error {
	summaries, err := p.diagnosis.Summaries()
	if err != nil {
		return err
	}
	solved := make(map[string]*solver.Summary, len(summaries))
	for _, summary := range summaries {
		solved[solver.GroupKey(summary.Group...)] = summary
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(solved)), maps.Keys(p.failed))
	slices.Sort(keys)
	message := func(key string) *gramianv1.Summary {
		if failure := p.failed[key]; failure != nil {
			return failedSummary(key, failure)
		}
		return p.def.summary(solved[key])
	}
	for {
		page := newPage[*gramianv1.Summary](math.MaxInt)
		for len(keys) > 0 && page.add(message(keys[0])) {
			keys = keys[1:]
		}
		if err := send(&gramianv1.DiagnoseResponse{Summaries: page.entries, Version: p.version}); err != nil || len(keys) == 0 {
			return err
		}
	}
}
