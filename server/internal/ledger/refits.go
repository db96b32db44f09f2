package ledger

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
)

// Records that reads make are stored behind them, and at most this often, since each commit delays the writers'.
const storeRefitsEvery = time.Second

// refitQueue has the latest Record of each group, until it is stored.
type refitQueue struct {
	mem  *budget.Lease
	wake chan struct{}

	mu      sync.Mutex
	byModel map[modelKey]map[string]model.Refit

	storing sync.Mutex
}

type modelKey struct{ id, uid string }

// StoreRefit has a Record stored soon. If memory is short it is dropped, which costs only a later refit.
func (l *Ledger) StoreRefit(r model.Refit) {
	q, key := &l.refits, modelKey{r.ModelID, r.UID}
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.byModel[key][r.State.Key]
	if q.mem.Used() > l.catalog.Memory.Most()/4 || q.mem.Take(refitBytes(r)-refitBytes(before)) != nil {
		return
	}
	if q.byModel[key] == nil {
		q.byModel[key] = map[string]model.Refit{}
	}
	q.byModel[key][r.State.Key] = r
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func refitBytes(r model.Refit) int64 { return int64(len(r.Record) + 2*len(r.State.Key)) }

func (l *Ledger) followRefits(ctx context.Context) {
	for {
		select {
		case <-l.refits.wake:
		case <-ctx.Done():
			return
		}
		l.storeRefits(ctx)
		// Many groups fill the queue sooner.
		for rest := time.Now().Add(storeRefitsEvery); time.Now().Before(rest) && l.refits.mem.Used() < model.SliceBytes/4; {
			select {
			case <-time.After(storeRefitsEvery / 20):
			case <-ctx.Done():
				return
			}
		}
	}
}

// storeRefits fails no call: a store that takes no writes still answers reads.
func (l *Ledger) storeRefits(ctx context.Context) {
	q := &l.refits
	q.storing.Lock()
	defer q.storing.Unlock()
	q.mu.Lock()
	byModel, bytes := q.byModel, q.mem.Used()
	q.byModel = map[modelKey]map[string]model.Refit{}
	q.mu.Unlock()
	defer func() { q.mem.GiveBack(bytes) }()
	for key, refits := range byModel {
		for groups := range slices.Chunk(slices.Sorted(maps.Keys(refits)), sliceParts/4) {
			err := panics.Catch(func() error {
				return l.catalog.Store.Update(ctx, []string{key.id}, func(tx *store.Tx) error { return putRefits(tx, key, groups, refits) })
			})
			if err != nil && ctx.Err() == nil {
				l.catalog.Logger.WarnContext(ctx, "cannot store a refit", "error", err)
				return
			}
		}
	}
}

// putRefits changes no answer, and so no version. It drops a Record that may tell of rows which have since been deleted.
func putRefits(tx *store.Tx, key modelKey, groups []string, refits map[string]model.Refit) error {
	m, err := tx.Model(key.id)
	if err != nil || m == nil || m.UID != key.uid {
		return err
	}
	var changed []*store.Group
	var replaced []string
	var records []store.Record
	err = tx.Groups(m, groups, func(g *store.Group) {
		r := refits[g.Key]
		hasBetter := g.Record.Bytes > 0 && g.Record.Stamp == g.Stamp && r.State.Stamp != g.Stamp
		if hasBetter || r.State.Version < g.GrownSince {
			return
		}
		m.Bytes += int64(len(r.Record)) - g.Record.Bytes
		g.Record = store.RecordHead{Bytes: int64(len(r.Record)), Stamp: r.State.Stamp}
		changed, replaced, records = append(changed, g), append(replaced, g.Key), append(records, store.Record{Group: g.Key, Data: r.Record})
	})
	if err != nil || len(changed) == 0 {
		return err
	}
	if err := tx.DeleteRecords(m, replaced); err != nil {
		return err
	}
	if err := tx.PutRecords(m, records); err != nil {
		return err
	}
	if err := tx.PutGroups(m, changed); err != nil {
		return err
	}
	m.Serial++
	return tx.PutModel(m)
}
