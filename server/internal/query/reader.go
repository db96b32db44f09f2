// Package query reads models: it loads parts, solves them, caches the fits, and
// answers from those. Each answer comes from one snapshot of the store, and
// nothing that solves, or waits for a client, holds one.
package query

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/mirror"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rollup"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
)

// Reader answers the reads of a catalog's models.
type Reader struct {
	catalog *model.Catalog
	fits    *otter.Cache[fitKey, *cachedFit]
	rollups *rollup.Cache
	solves  sharedSolves

	// These are for models that keep their rows.
	mirrors     *mirror.Set
	records     *otter.Cache[recordKey, latestRecord]
	resolutions *otter.Cache[resolutionKey, *resolution]
	refits      sharedRefits
	storeRefit  func(model.Refit)

	followers  followers
	background context.Context // of the work that no call owns
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// NewReader returns a reader with an empty cache. It hands storeRefit the Records that are worth storing.
func NewReader(c *model.Catalog, storeRefit func(model.Refit)) *Reader {
	shares := budget.Split(c.Limits.MemoryBytes)
	r := &Reader{
		catalog: c, fits: newFitCache(shares.Fits), rollups: rollup.NewCache(shares.Rollups),
		mirrors: mirror.NewSet(c.Limits.SpoolBytes, shares.Refits/8*3), storeRefit: storeRefit,
		records:     budget.NewCache(shares.Refits/2, recordBytes),
		resolutions: budget.NewCache(shares.Refits/8, resolutionBytes),
	}
	r.background, r.stop = context.WithCancel(context.Background())
	return r
}

// Close stops the reader's goroutines. No call may be in progress.
func (r *Reader) Close() {
	r.stop()
	r.running.Wait()
	r.mirrors.Close()
	r.fits.StopAllGoroutines()
	r.records.StopAllGoroutines()
	r.resolutions.StopAllGoroutines()
	r.rollups.Close()
}

// Forget drops the reader's copy of a model's rows, once some have been deleted.
func (r *Reader) Forget(id string) { r.mirrors.Forget(id) }

// sliceBytes is about how much a read keeps in memory at each of its stages.
func (r *Reader) sliceBytes() int64 { return min(model.SliceBytes, r.catalog.Memory.Most()/16) }

// Snapshot is one version of a model. It lasts as long as the call to View.
type Snapshot struct {
	Definition *model.Definition
	Version    int64

	reader *Reader
	tx     *store.Tx
	model  *store.Model
	mem    *budget.Lease
	began  time.Time // it has every write made before then
	// loadsAtOnce says that no parts or rows are left to a later snapshot.
	loadsAtOnce bool
	// alone says that the read makes its own refits, where another may take those of a later version.
	alone bool
}

// View runs read on a model, which must have the uid if one is given. Read
// counts its memory with mem.Take, and is run again if that runs short.
func (r *Reader) View(ctx context.Context, id, uid string, mem *budget.Lease, read func(*Snapshot) error) error {
	return mem.Attempt(ctx, func() error {
		began := r.catalog.Now()
		return r.catalog.Store.View(ctx, func(tx *store.Tx) error {
			m, d, err := r.catalog.Load(tx, id, uid)
			if err != nil {
				return err
			}
			return read(&Snapshot{Definition: d, Version: m.Version, reader: r, tx: tx, model: m, mem: mem, began: began})
		})
	})
}

// listedOrigins is how many of a model's origins Model shows.
const listedOrigins = 100

// Model describes one model, with its last origins.
func (r *Reader) Model(ctx context.Context, id string) (described *gramianv1.Model, err error) {
	err = r.catalog.Store.View(ctx, func(tx *store.Tx) error {
		m, err := model.Find(tx, id, "")
		if err != nil {
			return err
		}
		if described, err = model.Describe(tx, m); err != nil {
			return err
		}
		origins, err := tx.NewestOrigins(m, store.FileOrigin, listedOrigins)
		for _, o := range origins {
			described.Origins = append(described.Origins, &gramianv1.Origin{Fingerprint: o.ID, Name: o.Name})
		}
		return err
	})
	return described, err
}

// Models offers accept the first models whose ids have a prefix and sort after
// after, until it declines one.
func (r *Reader) Models(ctx context.Context, prefix, after string, limit int, accept func(*gramianv1.Model) bool) error {
	return r.catalog.Store.View(ctx, func(tx *store.Tx) error {
		ids, err := tx.ModelIDs(prefix, after, limit)
		if err != nil {
			return err
		}
		for _, id := range ids {
			described, err := describe(tx, id)
			if err != nil {
				return err
			}
			if !accept(described) {
				break
			}
		}
		return nil
	})
}

func describe(tx *store.Tx, id string) (*gramianv1.Model, error) {
	m, err := model.Find(tx, id, "")
	if err != nil {
		return nil, err
	}
	return model.Describe(tx, m)
}

// Part is a stored part, without its sum.
type Part struct {
	design.PartKey
	Rows int64
}

// Parts yields the selected parts in order, from a key on.
func (s *Snapshot) Parts(selected *model.Selection, from design.PartKey) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for parts, err := range selected.Scan(s.tx, s.model, store.PartKey(from)) {
			if err != nil {
				yield(Part{}, err)
				return
			}
			for _, p := range parts {
				if !yield(Part{design.PartKey(p.PartKey), p.Rows}, nil) {
					return
				}
			}
		}
	}
}
