package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// A formula that is Unresolved takes its constants from all of a model's rows, of every group and step.
// So a read first resolves it, once for each version, and then sums the rows that it fits under that design.

type resolutionKey struct {
	uid      string
	revision int64
}

// resolution is what the rows of one version have made of a formula.
type resolution struct {
	version int64
	written time.Time // since a version may be given out again after a failover
	def     *model.Definition
	failure *refusal.Error
}

func resolutionBytes(_ resolutionKey, r *resolution) int { return 2 * r.def.Bytes() }

func (p *plan) resolutionKey() resolutionKey { return resolutionKey{p.def.UID, p.def.Revision} }

// awaitsResolution reports whether the plan has yet to learn what the rows make of the formula.
func (p *plan) awaitsResolution() bool { return p.def.Design.Unresolved() && p.unresolvable == nil }

// takeResolution takes that of the version which the call reads, if it is cached.
func (p *plan) takeResolution() bool {
	r, ok := p.reader.resolutions.GetIfPresent(p.resolutionKey())
	if !ok || r.version != p.seen.version || !r.written.Equal(p.seen.written) {
		return false
	}
	p.def, p.unresolvable = r.def, r.failure
	return true
}

// chooseResolution is takeResolution, unless only an earlier one lets max_staleness answer for all of some groups.
func (p *plan) chooseResolution(states []store.GroupState) {
	if !p.awaitsResolution() {
		return
	}
	p.takeResolution()
	var earlier *model.Definition
	current := true
	for _, state := range states {
		if p.absent(state) {
			continue
		}
		hit := p.freshEnough(state)
		if hit == nil || earlier != nil && hit.resolved.Design.Model.Text != earlier.Design.Model.Text {
			return
		}
		_, cached := p.cached(state)
		earlier, current = hit.resolved, current && cached
	}
	if !current {
		p.def, p.unresolvable, p.outdated = earlier, nil, true
	}
}

// resolve takes the rows that the batch has listed, unless another call is resolving the same version.
func (b *batch) resolve(ctx context.Context) error {
	var own *resolution
	key := fmt.Sprintf("%#v %d %d", b.resolutionKey(), b.seen.version, b.seen.written.UnixMicro())
	_, err := b.reader.solves.do(ctx, key, func() (_ infer.Outcome, err error) {
		own, err = b.resolveAlone(ctx)
		return infer.Outcome{}, err
	})
	if err == nil && own == nil && b.takeResolution() {
		return nil
	}
	if err == nil && own == nil { // a later version's has taken its place
		own, err = b.resolveAlone(ctx)
	}
	if err == nil {
		b.def, b.unresolvable = own.def, own.failure
	}
	return err
}

// resolveBytes is about what finding exact quantiles takes, for each row up to some.
const resolveBytes, resolveRows = 16, 1 << 20

func (b *batch) resolveAlone(ctx context.Context) (*resolution, error) {
	_, rows := b.rows.all.Count()
	bytes := resolveBytes * min(rows, resolveRows)
	if err := b.mem.Grow(ctx, bytes); err != nil {
		return nil, err
	}
	defer b.mem.GiveBack(bytes)
	r := &resolution{version: b.seen.version, written: b.seen.written, def: b.def}
	resolved, err := multipass.ResolveKept(ctx, b.def.Design, b.rows.all)
	if failure, ok := errors.AsType[*refusal.Error](err); ok && failure.Kind != refusal.Damaged {
		r.failure = refusal.New(refusal.NotConverged, "%s", failure.Message)
	} else if err != nil {
		return nil, err
	} else {
		r.def = b.def.WithResolved(resolved)
	}
	b.reader.resolutions.Set(b.resolutionKey(), r)
	return r, nil
}

// resum returns the parts of a group's listed rows, under the resolved design. A row that only this design refuses leaves the group without a fit.
func (b *batch) resum(ctx context.Context, group string) (sum.Parts, error) {
	d := b.def.Design
	parts, err := sum.Stream(ctx, d, b.rows.byGroup[group].Reader(d).Tables(nil))
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Kind == refusal.BadValue {
		return nil, refusal.New(refusal.NotConverged, "%s", refused.Message)
	}
	return parts, err
}

// inStepOrder lists parts as the store would.
func inStepOrder(parts sum.Parts) (list estimate.Parts) {
	for _, key := range parts.SortedKeys() {
		list = append(list, estimate.Part{Step: key.Step, Label: key.Label, Sum: parts[key]})
	}
	slices.SortStableFunc(list, func(a, b estimate.Part) int { return cmp.Compare(a.Step, b.Step) })
	return list
}
