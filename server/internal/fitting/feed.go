package fitting

import (
	"context"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
)

// Batch is one message of a PartialFit.
type Batch struct {
	// The first batch of a feed sets these. Later ones may repeat them.
	ModelID, UID string
	Spec         *gramianv1.ModelSpec
	// Resumed says that the uid is only that of an earlier acknowledgement.
	Resumed bool

	ID       string
	Position *gramianv1.Position
	Table    design.Table
	// Followed reports whether the next batch is on its way, so the sender is not waiting for this one.
	Followed func() bool
}

// Feed sums one stream's batches and submits them in order. It serves one goroutine.
type Feed struct {
	fitter *Fitter
	target ledger.Target
	spec   *gramianv1.ModelSpec // the first batch's
	stream ledger.Stream
	// creating is the batch that makes the model, until the target has its uid.
	creating *ledger.Pending

	// The batches whose sums may still await a commit, oldest first, and their memory.
	submitted      []submitted
	submittedBytes int64
}

type submitted struct {
	*ledger.Pending
	bytes int64
}

// NewFeed starts a feed.
func (f *Fitter) NewFeed() *Feed { return &Feed{fitter: f} }

// Add sums a batch and submits it. After an error the feed must end.
func (f *Feed) Add(ctx context.Context, b Batch) (*ledger.Pending, error) {
	if err := f.adopt(ctx, b); err != nil {
		return nil, err
	}
	if err := f.check(ctx, b); err != nil {
		return nil, err
	}
	mem := f.fitter.catalog.Memory.Lease()
	p, err := f.submit(ctx, b, mem)
	if err != nil {
		mem.Release()
		return nil, err
	}
	if f.target.UID == "" && f.creating == nil {
		f.creating = p
	}
	return p, nil
}

// adopt takes the model that the first batch has made. Later batches need not wait
// for that, and so can share its commit, unless they have a uid to check.
func (f *Feed) adopt(ctx context.Context, b Batch) error {
	if f.creating == nil || !f.creating.Done() && b.UID == "" {
		return nil
	}
	r, err := f.creating.Wait()
	if err != nil {
		return err
	}
	f.creating, f.target.UID = nil, r.UID
	ours := f.target.Definition
	if !ours.Design.Settled() {
		return nil // another writer may have decided the types since, and they must not change how this one's rows are read
	}
	// Sums of the stored definition add to stored ones without comparing the two.
	stored, err := f.fitter.ledger.Resolve(ctx, f.target, "", nil, model.Sample{})
	if err == nil && stored.Definition.Design.Settled() && stored.Definition.CheckCompatible(ours) == nil {
		f.target = stored
	}
	return nil
}

// check takes the settings from the first batch, and holds later ones to them.
func (f *Feed) check(ctx context.Context, b Batch) error {
	sample := model.Sample{Table: b.Table}
	switch {
	case f.target.Definition == nil:
		t, err := ledger.NewTarget(b.ModelID, b.UID, ledger.Add)
		if err != nil {
			return err
		}
		t.Informed = t.Informed && !b.Resumed
		f.spec = b.Spec
		f.target, err = f.fitter.ledger.Resolve(ctx, t, "", b.Spec, sample)
		return err
	case b.ModelID != "" && b.ModelID != f.target.ID:
		return model.Invalid("this stream feeds %q; open another for %q", f.target.ID, b.ModelID)
	case b.UID != "" && b.UID != f.target.UID:
		return model.Replaced(f.target.ID)
	case b.Spec != nil && !proto.Equal(b.Spec, f.spec):
		return f.target.Definition.CheckSpec(b.Spec, sample)
	}
	return nil
}

func (f *Feed) submit(ctx context.Context, b Batch, mem *budget.Lease) (*ledger.Pending, error) {
	job := f.fitter.newJob(OneTable(b.Table), b.ID != "" || b.Position != nil, mem)
	settled, parts, err := job.sum(ctx, f.target.Definition, false)
	if err != nil {
		return nil, err
	}
	f.target.Definition = settled
	w, err := f.fitter.ledger.NewWrite(f.target, ledger.Identify(b.ID, b.Position, job.digest.content()), ledger.Origins{}, job.summed(parts))
	if err != nil {
		return nil, err
	}
	bytes := mem.Used()
	// If another such batch would have to wait for room, the commit should not wait for it.
	followed := f.makeRoom(bytes) >= bytes && b.Followed()
	p, err := f.fitter.ledger.Submit(ctx, w, mem, &f.stream, followed)
	if err != nil {
		return nil, err
	}
	f.submitted = append(f.submitted, submitted{p, bytes})
	f.submittedBytes += bytes
	return p, nil
}

// makeRoom keeps the sums that await a commit to a quarter of what one call may
// hold. It returns the room that is left once these bytes are among them.
func (f *Feed) makeRoom(bytes int64) (left int64) {
	most := f.fitter.catalog.Memory.Most() / 4
	for len(f.submitted) > 0 && (f.submitted[0].Done() || f.submittedBytes+bytes > most) {
		_, _ = f.submitted[0].Wait() // whoever acknowledges it sees its error
		f.submittedBytes -= f.submitted[0].bytes
		f.submitted = f.submitted[1:]
	}
	return most - f.submittedBytes - bytes
}
