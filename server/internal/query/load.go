package query

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rollup"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
)

// groupsAtOnce bounds the groups that are loaded, or summarised, together.
const groupsAtOnce = 512

// batch is all that the fits of some groups need from one snapshot. They are
// solved after it has ended, so that a slow solve keeps no other call from the store.
type batch struct {
	*plan
	modelID string
	mem     *budget.Lease
	walks   estimate.Walks
	groups  []group
	spill   spillBuffer
	rows    keptRows
	// refitter may be called once the formula is resolved.
	refitter func() (refitter, error)
	bytes    int64 // of fits and tallies, counted in mem
	// uncached keeps the fits out of the cache. Those of many groups that are listed once would only crowd others out.
	uncached bool
}

// group is one of a batch.
type group struct {
	state store.GroupState
	infer.Outcome
	stale *staleGroup // nil once the outcome is known
}

// groupBytes is the memory of a group and its staleGroup.
const groupBytes = 216

// staleGroup is one that has no cached fit.
type staleGroup struct {
	// deferred says that its parts are loaded only by the call that solves it.
	deferred bool
	// sharesRefit says that nothing is loaded, since a refit that belongs to no call gives its fit.
	sharesRefit bool

	// The parts are in the tally. It is nil if it has been moved to the spill
	// buffer, or if the fit walks the parts, which are then there themselves.
	tally                         *estimate.Tally
	spilledTally, byLabel, byStep section
	labels                        int
	ahead                         int64
	refusal                       error // of adding up the parts

	record  spilledRecord
	serving []byte // a Record that spares the group a refit
}

// A loader chooses groups in a snapshot, and loads them.
type loader func(*Snapshot) (*batch, error)

// errOvertaken says that a group was written before its deferred parts were loaded.
var errOvertaken = errors.New("the group has changed")

// read loads a batch in a snapshot, and uses it after that.
func (r *Reader) read(ctx context.Context, id, uid string, mem *budget.Lease, load loader, use func(*batch) error) error {
	err := r.readOnce(ctx, id, uid, mem, load, use)
	if !errors.Is(err, errOvertaken) {
		return err
	}
	loadAtOnce := func(s *Snapshot) (*batch, error) {
		s.loadsAtOnce = true
		return load(s)
	}
	return r.readOnce(ctx, id, uid, mem, loadAtOnce, use)
}

func (r *Reader) readOnce(ctx context.Context, id, uid string, mem *budget.Lease, load loader, use func(*batch) error) (err error) {
	var b *batch
	defer func() {
		b.close()
		if b != nil && b.rows.byGroup != nil {
			err = b.def.AdviseRetention(err)
		}
	}()
	err = r.View(ctx, id, uid, mem, func(s *Snapshot) (err error) {
		if b, err = load(s); err == nil {
			err = b.fetchFew(s)
		}
		if err != nil {
			b.close() // at once, since View may now wait for memory
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { b.mem.GiveBack(b.bytes + b.spill.bytes + b.rows.bytes + groupBytes*int64(len(b.groups))) }()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	b.catchUp(id)
	return use(b)
}

// prepare does what a model's kept rows need between the snapshot and the solves.
func (b *batch) prepare(ctx context.Context) error {
	if len(b.groups) == 1 && b.groups[0].stale != nil && b.groups[0].stale.sharesRefit {
		return b.awaitRefit(ctx, &b.groups[0])
	}
	if err := b.fetchMany(ctx); err != nil || b.rows.all == nil {
		return err
	}
	return b.resolve(ctx)
}

func (b *batch) close() {
	if b != nil {
		b.spill.close()
		b.rows.close()
	}
}

func (p *plan) newBatch(s *Snapshot) *batch {
	p.seen = &sighting{s.Version, s.began, s.model.Updated}
	return &batch{plan: p, modelID: s.model.ID, mem: s.mem, spill: p.newSpillBuffer(s.mem), refitter: sync.OnceValues(p.newRefitter)}
}

func (p *plan) newSpillBuffer(mem *budget.Lease) spillBuffer {
	return spillBuffer{mem: mem, capacity: int(p.reader.sliceBytes() / 2)}
}

// everything is the size of a batch that must have all of its groups.
const everything = math.MaxInt64

// load returns a batch of the first groups, which ends once it has enough bytes.
func (p *plan) load(s *Snapshot, states []store.GroupState, enough int64) (b *batch, err error) {
	b = p.newBatch(s)
	if b.walks, err = p.options.Walks(p.def); err != nil {
		return nil, err
	}
	p.chooseResolution(states)
	sharesRefit := len(states) == 1 && (p.refits() || p.resums()) && !s.alone && !s.loadsAtOnce
	if p.awaitsResolution() && !sharesRefit {
		if err := b.listAllRows(s); err != nil {
			return b, err
		}
	}
	for slice := range slices.Chunk(states, model.PerSlice(s.model, s.model.Groups, groupsAtOnce)) {
		if b.bytes+b.spill.size() >= enough {
			break
		}
		before := b.bytes
		stale := b.addGroups(slice)
		switch {
		case len(states) > 1 || len(stale) == 0:
		case sharesRefit:
			stale[0].stale.sharesRefit, stale = true, nil
		case s.sharesLoading():
			stale[0].stale.deferred, stale = true, nil
		}
		if err := b.loadWantedRows(s, slice); err != nil {
			return b, err
		}
		if err := b.loadParts(s, stale); err != nil {
			return b, err
		}
		if err := s.mem.Take(b.bytes - before + groupBytes*int64(len(slice))); err != nil {
			return b, err
		}
	}
	return b, nil
}

// The calls that want just one group share its loading too, if the model has this much for each. That takes a second snapshot.
const sharedLoadBytes = 256 << 10

func (s *Snapshot) sharesLoading() bool {
	return !s.loadsAtOnce && !s.Definition.KeepsRows() && s.model.Bytes >= sharedLoadBytes*max(1, s.model.Groups)
}

// loadDeferred loads the one group of a batch in a new snapshot, in which it must be as it was.
func (b *batch) loadDeferred(ctx context.Context, g *group) error {
	err := b.reader.View(ctx, b.modelID, b.def.UID, b.mem, func(s *Snapshot) error {
		states, err := s.tx.GroupStates(s.model, []string{g.state.Key}, b.newestUpTo())
		if err != nil {
			return err
		}
		if s.Definition.Revision != b.def.Revision || states[0] != g.state {
			return errOvertaken
		}
		// An attempt that ran short of memory leaves nothing counted.
		b.spill.close()
		b.spill = b.newSpillBuffer(b.mem)
		b.bytes = 0
		g.stale = &staleGroup{}
		if err := b.loadParts(s, b.groups); err != nil {
			return err
		}
		return s.mem.Take(b.bytes)
	})
	if refusal := model.Refusal(err); refusal != nil && refusal.Reason == model.ModelReplaced {
		return errOvertaken
	}
	return err
}

// addGroups returns those that are stale.
func (b *batch) addGroups(states []store.GroupState) (stale []group) {
	for _, state := range states {
		outcome, ok := b.cachedOrStale(state)
		g := group{state: state, Outcome: outcome}
		if !ok {
			g.stale = &staleGroup{}
			stale = append(stale, g)
		} else if g.Fit != nil {
			b.bytes += int64(g.Fit.Bytes())
		}
		b.groups = append(b.groups, g)
	}
	return stale
}

func (b *batch) loadParts(s *Snapshot, groups []group) error {
	var used, ahead []store.Range
	byKey := make(map[string]*staleGroup, len(groups))
	for _, g := range groups {
		byKey[g.state.Key] = g.stale
		used = append(used, b.used(g.state)...)
		if b.options.AsOf == nil && b.horizon < math.MaxInt64 {
			ahead = append(ahead, store.Range{Group: g.state.Key, First: b.horizon + 1, Last: math.MaxInt64})
		}
	}
	if err := s.tx.CountRows(s.model, ahead, func(key string, rows int64) { byKey[key].ahead += rows }); err != nil {
		return err
	}
	if err := b.loadRecords(s, groups, byKey); err != nil {
		return err
	}
	if err := b.loadRows(s, groups); err != nil || b.resums() {
		return err
	}
	if b.walks.Steps {
		sections, err := b.spill.fill(s.tx.PartsIn, s.model, used)
		if err != nil {
			return err
		}
		for key, entries := range sections {
			byKey[key].byStep = entries
		}
	}
	if b.walks.Labels {
		scan := s.tx.PartsByLabel
		if !b.def.Timed() {
			scan = s.tx.PartsIn // the same order, without sorting
		}
		sections, err := b.spill.fill(scan, s.model, used)
		for key, entries := range sections {
			byKey[key].byLabel = entries
		}
		return err
	}
	if b.countsLabels() {
		if err := s.tx.CountLabels(s.model, used, func(key string, labels int64) { byKey[key].labels += int(labels) }); err != nil {
			return err
		}
	}
	return b.addUp(s, groups, b.used)
}

// addUp adds each part, or rollup, of some steps to its group's tally as it comes.
func (b *batch) addUp(s *Snapshot, groups []group, steps func(store.GroupState) []store.Range) error {
	reads := make([]*rollup.Read, len(groups))
	for i, g := range groups {
		g.stale.tally = b.window.NewTally(b.def.Design, g.state.Newest)
		reads[i] = &rollup.Read{Group: g.state.Key, Coverage: g.state.Coverage, Ranges: steps(g.state), Tally: g.stale.tally}
	}
	if err := b.reader.rollups.AddUp(s.tx, s.model, b.def, reads); err != nil {
		return err
	}
	for i, g := range groups {
		g.stale.refusal = reads[i].Refusal
	}
	return b.keepTallies(groups)
}

// keepTallies moves to the spill buffer those beyond a slice of memory.
func (b *batch) keepTallies(groups []group) error {
	for _, g := range groups {
		if b.bytes > b.reader.sliceBytes() {
			// One that cannot be encoded may still be solved.
			if data, err := g.stale.tally.MarshalBinary(); err == nil {
				g.stale.tally = nil
				g.stale.spilledTally = section{len(b.spill.ends), len(b.spill.ends) + 1}
				if err := b.spill.put(design.NoStep, "", data); err != nil {
					return err
				}
				continue
			}
		}
		b.bytes += int64(g.stale.tally.Bytes())
	}
	return nil
}

// selection gathers what was loaded of a stale group.
func (b *batch) selection(ctx context.Context, g *group) (s estimate.Selection, err error) {
	d, loaded := b.def.Design, g.stale
	if b.resums() {
		parts, err := b.resum(ctx, g.state.Key)
		if err == nil {
			s, err = b.window.Select(d, parts)
		}
		s.Group = g.state.Key
		return s, err
	}
	s = estimate.Selection{
		Group: g.state.Key, Labels: loaded.labels, Ahead: loaded.ahead,
		ByLabel: b.spill.list(d, loaded.byLabel), ByStep: b.spill.list(d, loaded.byStep),
	}
	if b.walks.Labels {
		s.Tally = b.window.NewTally(d, g.state.Newest)
		err = s.AddUp(ctx)
	} else {
		s.Tally, err = b.tally(loaded)
	}
	return s, err
}

// tally returns what addUp made of a group.
func (b *batch) tally(loaded *staleGroup) (*estimate.Tally, error) {
	if loaded.tally != nil || loaded.refusal != nil {
		return loaded.tally, loaded.refusal
	}
	_, _, data, err := b.spill.list(b.def.Design, loaded.spilledTally).entry(0)
	if err != nil {
		return nil, err
	}
	return estimate.UnmarshalTally(b.def.Design, data)
}
