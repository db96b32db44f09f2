package ledger

import (
	"cmp"
	"sync"

	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/sum"
)

// newPart is a part as a write leaves it.
type newPart struct {
	store.Part
	total  *sum.Sum // at first the stored sum, or nil
	queued []*sum.Sum
	stored bool
}

// partsForACore are the fewest that repay a goroutine.
const partsForACore = 128

// encodeAll encodes parts on all cores, since other writers wait meanwhile. Its error is that of the first to fail.
func encodeAll(parts []newPart) error {
	shares := min(cores.Count(), len(parts)/partsForACore)
	if shares <= 1 {
		return encodeEach(parts)
	}
	errs := make([]error, shares)
	var workers sync.WaitGroup
	for i := range shares {
		share := parts[i*len(parts)/shares : (i+1)*len(parts)/shares]
		workers.Go(func() { errs[i] = panics.Catch(func() error { return encodeEach(share) }) })
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func encodeEach(parts []newPart) (err error) {
	for i := range parts {
		p := &parts[i]
		if p.total, err = addUp(p.total, p.queued); err != nil {
			return err
		}
		if p.Sum, err = p.total.MarshalBinary(); err != nil {
			return err
		}
		p.Rows, p.Skipped, p.Bytes = p.total.Rows(), p.total.Skipped(), int64(len(p.Sum))
	}
	return nil
}

// addUp adds sums, which it leaves as they are, to total, which may be nil.
func addUp(total *sum.Sum, sums []*sum.Sum) (*sum.Sum, error) {
	if total == nil && len(sums) == 1 {
		return sums[0], nil
	}
	if total == nil {
		total, sums = sums[0].Clone(), sums[1:]
	}
	for _, sum := range sums {
		if err := total.Add(sum); err != nil {
			return nil, err
		}
	}
	return total, nil
}
