package query

import (
	"cmp"
	"context"
	"maps"
	"math"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// Step is a group's summary as of one step. A group that the model does not have gets one with nothing but its key.
type Step struct {
	Summary
	Span     *design.Span
	Forecast *infer.Forecast
}

// A Sink takes a history's steps.
type Sink[T any] interface {
	// Details returns those that the steps must have.
	Details() infer.Details
	// Encode converts a step, and returns the memory that that holds. Many goroutines call it at once.
	Encode(*model.Definition, Step) (encoded T, bytes int)
	// Emit is given what Encode returned, in order of group and then of step.
	Emit(T) error
}

const (
	// A group's steps are handed over in chunks, and it may run this far ahead of the sink.
	chunkBytes = 256 << 10
	aheadBytes = 8 << 20
	// mostAhead bounds the groups that do so.
	mostAhead = 8
)

// History solves groups as of each of their steps. Every group is read from one
// version of the model, which is later for later groups if the model is being written.
func History[T any](ctx context.Context, r *Reader, request *gramianv1.HistoryRequest, mem *budget.Lease, sink Sink[T]) error {
	if asked := request.GetOptions(); asked != nil && asked.AsOf != nil && !math.IsInf(asked.GetAsOf(), 1) {
		return model.Errorf(model.BadOptions, "a history is as of each step in turn, so it takes no as_of; set end_time").Naming("as_of")
	}
	h := &history[T]{request: request, sink: sink}
	for {
		if err := r.read(ctx, request.GetModelId(), h.uid, mem, h.load, func(b *batch) error { return h.solve(ctx, b) }); err != nil {
			return err
		}
		if h.after == "" {
			return nil
		}
		h.from = h.after
	}
}

type history[T any] struct {
	request *gramianv1.HistoryRequest
	sink    Sink[T]

	uid         string
	wanted      []string
	start, end  int64  // the steps asked for, up to but without end
	from, after string // the batch's first group, and the first that it does not have
}

// plan checks the request against the model.
func (h *history[T]) plan(s *Snapshot) (*plan, error) {
	d := s.Definition
	if !d.Timed() {
		return nil, model.Errorf(model.BadOptions, "a history needs a spec with time")
	}
	p, err := s.reader.planWith(d, d.Defaults, h.request.GetOptions())
	if err != nil {
		return nil, err
	}
	if need := p.options.Need(d); need.NeedsRows && !d.KeepsRows() {
		return nil, need.RefuseHistory()
	}
	if h.uid == "" {
		if h.wanted, err = d.GroupKeys(h.request.GetGroups()); err != nil {
			return nil, err
		}
		if h.start, h.end, err = stepsBetween(d.Time(), h.request.StartTime, h.request.EndTime); err != nil {
			return nil, err
		}
	}
	h.uid = d.UID
	// So each group's newest step is the one whose fit makes the first forecast.
	p.horizon, p.window.AsOf = h.start-1, nil
	return p, nil
}

// stepsBetween returns the steps that start at one time or later, and before another.
func stepsBetween(t design.Time, from, until *float64) (start, end int64, err error) {
	start, startErr := firstStepFrom(t, from, design.NoStep+1)
	end, endErr := firstStepFrom(t, until, math.MaxInt64)
	if err := cmp.Or(startErr, endErr); err != nil {
		return 0, 0, err
	}
	if from != nil && until != nil && *from > *until {
		return 0, 0, model.Invalid("start_time is after end_time")
	}
	return start, end, nil
}

// firstStepFrom returns the first step that starts at a time or later.
func firstStepFrom(t design.Time, time *float64, ifUnset int64) (int64, error) {
	if time == nil {
		return ifUnset, nil
	}
	if math.IsNaN(*time) {
		return 0, model.Invalid("start_time and end_time must be numbers")
	}
	step := t.StepOf(*time)
	rounding := 1e-15 * math.Abs(*time) // so that 0.3 starts the fourth step of 0.1
	if *time-t.Span(step).Start > rounding {
		step++
	}
	return step, nil
}

// load takes the next groups. It adds up the steps that are in all of a group's fits, and keeps the other parts aside.
func (h *history[T]) load(s *Snapshot) (*batch, error) {
	p, err := h.plan(s)
	if err != nil {
		return nil, err
	}
	count := max(model.PerSlice(s.model, s.model.Groups, 2*groupsAtOnce)/3, 2*workers())
	count -= count % workers() // so that groups of one length end together
	states, err := p.states(s, h.wanted, h.from, count+1)
	if err != nil {
		return nil, err
	}
	h.after = ""
	if len(states) > count {
		states, h.after = states[:count], states[count].Key
	}
	b := p.newBatch(s)
	common, err := h.commonSteps(s, p, states)
	if err != nil {
		return b, err
	}
	var ranges []store.Range
	for _, state := range states {
		oldest := p.window.Oldest(h.firstSolved(state))
		if steps := common[state.Key]; steps != nil {
			ranges = append(ranges, p.ranges(state.Key, oldest, steps[0].First-1)...)
			ranges = append(ranges, store.Range{Group: state.Key, First: steps[0].Last + 1, Last: h.end - 1})
		} else {
			ranges = append(ranges, p.ranges(state.Key, oldest, h.end-1)...)
		}
	}
	if err := h.loadRows(s, b, states); err != nil {
		return b, err
	}
	if b.resums() {
		ranges = nil
	}
	sections, err := b.spill.fill(s.tx.PartsIn, s.model, ranges)
	if err != nil {
		return b, err
	}
	byKey := make(map[string]*staleGroup, len(states))
	for _, state := range states {
		byKey[state.Key] = &staleGroup{byStep: sections[state.Key]}
		b.groups = append(b.groups, group{state: state, stale: byKey[state.Key]})
	}
	if err := b.loadRecords(s, b.groups, byKey); err != nil {
		return b, err
	}
	if err := b.addUp(s, b.groups, func(state store.GroupState) []store.Range { return common[state.Key] }); err != nil {
		return b, err
	}
	return b, s.mem.Take(b.bytes + groupBytes*int64(len(states)))
}

// loadRows lists those that any of the fits needs.
func (h *history[T]) loadRows(s *Snapshot, b *batch, states []store.GroupState) error {
	if b.awaitsResolution() && !b.takeResolution() {
		return b.listAllRows(s)
	}
	if !b.refits() && !b.resums() {
		return nil
	}
	var ranges []store.Range
	for _, state := range states {
		ranges = append(ranges, b.ranges(state.Key, b.window.Oldest(h.firstSolved(state)), h.end-1)...)
	}
	return b.listRows(s, ranges)
}

// commonSteps returns, for each group that has one, the range of steps that are before
// its first fit and still in its last. Fits that need each label or step have none.
func (h *history[T]) commonSteps(s *Snapshot, p *plan, states []store.GroupState) (map[string][]store.Range, error) {
	walks, err := p.options.Walks(p.def)
	if err != nil {
		return nil, err
	}
	if walks.Steps || p.def.Partitioned() || p.resums() {
		return nil, nil
	}
	var begun []string
	firstSolved := map[string]int64{}
	for _, state := range states {
		if state.Newest != design.NoStep {
			begun = append(begun, state.Key)
			firstSolved[state.Key] = state.Newest
		}
	}
	atEnd, err := s.tx.GroupStates(s.model, begun, h.end-1)
	common := map[string][]store.Range{}
	for _, last := range atEnd {
		steps := store.Range{Group: last.Key, First: p.window.Oldest(last.Newest), Last: firstSolved[last.Key] - 1}
		if steps.First <= steps.Last {
			common[last.Key] = []store.Range{steps}
		}
	}
	return common, err
}

func (h *history[T]) firstSolved(state store.GroupState) int64 {
	if state.Newest == design.NoStep {
		return h.start
	}
	return state.Newest
}

func workers() int { return min(cores.Count(), mostAhead) }

// A lane carries one group's steps to the sink.
type lane[T any] struct {
	chunks chan chunk[T]
	room   *semaphore.Weighted
	first  chan struct{} // closed when the groups before it are done
}

type chunk[T any] struct {
	steps []T
	bytes int64
}

// solve works on several groups at once, and emits them in order.
func (h *history[T]) solve(ctx context.Context, b *batch) error {
	tasks, ctx := errgroup.WithContext(ctx)
	lanes := make(chan *lane[T], workers())
	tasks.Go(func() error {
		defer close(lanes)
		for _, g := range b.groups {
			l := &lane[T]{make(chan chunk[T], aheadBytes/chunkBytes+1), semaphore.NewWeighted(aheadBytes), make(chan struct{})}
			select {
			case lanes <- l:
			case <-ctx.Done():
				return ctx.Err()
			}
			tasks.Go(func() error {
				err := panics.Catch(func() error { return h.solveGroup(ctx, b, g, l) })
				if err == nil { // or else the next group would follow as if this one were whole
					close(l.chunks)
				}
				return err
			})
		}
		return nil
	})
	tasks.Go(func() error { return panics.Catch(func() error { return h.emit(ctx, b, lanes) }) })
	return tasks.Wait()
}

func (h *history[T]) emit(ctx context.Context, b *batch, lanes <-chan *lane[T]) error {
	for l := range lanes {
		close(l.first)
		for open := true; open; {
			var c chunk[T]
			select {
			case c, open = <-l.chunks:
			case <-ctx.Done():
				return ctx.Err()
			}
			for _, step := range c.steps {
				if err := h.sink.Emit(step); err != nil {
					return err
				}
			}
			b.mem.GiveBack(c.bytes)
			l.room.Release(min(c.bytes, aheadBytes))
		}
	}
	return nil
}

func (h *history[T]) solveGroup(ctx context.Context, b *batch, g group, l *lane[T]) error {
	var c chunk[T]
	add := func(step Step) {
		encoded, bytes := h.sink.Encode(b.def, step)
		c.steps, c.bytes = append(c.steps, encoded), c.bytes+int64(bytes)
	}
	if b.absent(g.state) {
		add(Step{Summary: Summary{Key: g.state.Key}})
		return l.send(ctx, b.mem, c)
	}
	w := workspace{pool: &solvePool{plan: b.plan, mem: b.mem}}
	defer w.close()
	ctx = w.metered(ctx)
	time, details := b.def.Time(), h.sink.Details()
	steps, err := h.begin(ctx, b, g)
	if refusal.Is(err, refusal.NotConverged) {
		outcome, _ := b.outcome(nil, err)
		add(Step{Summary: Summary{Key: g.state.Key, Failure: outcome.Failure}})
		return l.send(ctx, b.mem, c)
	}
	if err != nil {
		return err
	}
	steps.Limit(details)
	var held int64
	defer func() { b.mem.GiveBack(held) }()
	for {
		step, err := steps.Next(ctx)
		if err != nil {
			return err
		}
		if step == nil {
			return l.send(ctx, b.mem, c)
		}
		if step.Index >= h.start {
			add(Step{groupFit{g.state.Key, step.Outcome}.summary(details), new(time.Span(step.Index)), step.Forecast})
		}
		if c.bytes < chunkBytes && held > 0 {
			continue
		}
		if err := l.hold(ctx, b, &held, int64(steps.Bytes())+g.stale.record.workspaceBytes()); err != nil {
			return err
		}
		if err := l.send(ctx, b.mem, c); err != nil {
			return err
		}
		c = chunk[T]{}
	}
}

// begin returns a group's history, with all that the batch has loaded for it.
func (h *history[T]) begin(ctx context.Context, b *batch, g group) (*infer.History, error) {
	if b.unresolvable != nil {
		return nil, b.unresolvable
	}
	d, key := b.def.Design, g.state.Key
	var parts estimate.List = b.spill.list(d, g.stale.byStep)
	if b.resums() {
		summed, err := b.resum(ctx, key)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(summed, func(key design.PartKey, _ *sum.Sum) bool { return key.Step >= h.end })
		parts = inStepOrder(summed)
	}
	steps, err := infer.NewHistory(d, key, parts, h.firstSolved(g.state), b.options.Options)
	if err != nil {
		return nil, err
	}
	if b.refits() {
		steps.Refit(b.rows.byGroup[key])
	}
	common, err := b.tally(g.stale)
	if err != nil {
		return nil, err
	}
	record, err := b.record(&g)
	if err != nil {
		return nil, err
	}
	return steps, cmp.Or(steps.Include(common), steps.Use(record))
}

// hold counts the memory that a group works in. One that needs much waits until it is first.
func (l *lane[T]) hold(ctx context.Context, b *batch, held *int64, bytes int64) error {
	if bytes > b.reader.sliceBytes() {
		select {
		case <-l.first:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := b.mem.Grow(ctx, bytes-*held); err != nil {
		return err
	}
	*held = bytes
	return nil
}

func (l *lane[T]) send(ctx context.Context, mem *budget.Lease, c chunk[T]) error {
	if err := l.room.Acquire(ctx, min(c.bytes, aheadBytes)); err != nil {
		return err
	}
	if err := mem.Grow(ctx, c.bytes); err != nil {
		return err
	}
	select {
	case l.chunks <- c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
