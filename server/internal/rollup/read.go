package rollup

import (
	"cmp"
	"slices"

	"github.com/maypok86/otter/v2"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// Cache holds rollups under the half-lives that are not their model's default.
type Cache struct {
	tallies *otter.Cache[cacheKey, *estimate.Tally]
	bytes   int64
}

// A stamp changes with a rollup's contents, so no writer has to tell the cache.
type cacheKey struct {
	uid      string
	stamp    int64
	halfLife float64
}

// NewCache returns a cache that keeps to some bytes.
func NewCache(bytes int64) *Cache {
	return &Cache{budget.NewCache(bytes, func(_ cacheKey, t *estimate.Tally) int { return t.Bytes() }), bytes}
}

// Close stops the cache's goroutines.
func (c *Cache) Close() { c.tallies.StopAllGoroutines() }

// wouldKeep reports whether a rollup's decayed tally is known to fit. It has three sums for the one of Plain.
func (c *Cache) wouldKeep(r store.Rollup) bool {
	return len(r.Plain) > 0 && 3*int64(len(r.Plain)) <= c.bytes
}

// A Read asks for the total of some steps of one group.
type Read struct {
	Group    string
	Coverage store.Coverage
	Ranges   []store.Range // in order
	// Tally is added to, unless the solver refuses that.
	Tally   *estimate.Tally
	Refusal error
}

// AddUp adds the parts of some groups to their tallies, which have one half-life.
// It takes the largest rollups that fit, then smaller ones, and last the parts left over.
func (c *Cache) AddUp(tx *store.Tx, m *store.Model, d *model.Definition, reads []*Read) error {
	if len(reads) == 0 {
		return nil
	}
	r := reader{cache: c, tx: tx, model: m, design: d.Design, halfLife: reads[0].Tally.HalfLife()}
	return r.addUp(reads)
}

type reader struct {
	cache    *Cache
	tx       *store.Tx
	model    *store.Model
	design   *design.Design
	halfLife float64
}

// progress is a read, and the steps that it still lacks.
type progress struct {
	*Read
	left  []store.Range
	found []store.Range // at the present level
}

func (r *reader) addUp(reads []*Read) error {
	all := make([]progress, len(reads))
	byGroup := make(map[string]*progress, len(reads))
	var top int64
	for i, read := range reads {
		all[i] = progress{Read: read, left: read.Ranges}
		byGroup[read.Group] = &all[i]
		top = max(top, read.Coverage.Levels)
	}
	for level := top; level > 0; level-- {
		if err := r.addLevel(level, all, byGroup); err != nil {
			return err
		}
	}
	var left []store.Range
	for _, p := range all {
		left = append(left, p.left...)
	}
	return r.tx.PartsNewestFirst(r.model, left, func(part store.Part) error {
		s, err := sum.Unmarshal(r.design, part.Sum)
		if p := byGroup[part.Group]; err == nil && p.Refusal == nil {
			p.Refusal = p.Tally.Add(part.Step, s)
		}
		return err
	})
}

func (r *reader) addLevel(level int64, all []progress, byGroup map[string]*progress) error {
	var ranges []store.Range
	for _, p := range all {
		for _, steps := range p.left {
			if level <= p.Coverage.Levels && steps.Last >= p.Coverage.First && steps.First <= p.Coverage.Last {
				ranges = append(ranges, steps)
			}
		}
	}
	var uncached []store.Rollup
	err := r.tx.Rollups(r.model, level, ranges, func(found store.Rollup) error {
		if t := r.tallyOf(found); t != nil {
			byGroup[found.Group].add(found.Range, t)
		} else if r.halfLife > 0 && r.cache.wouldKeep(found) {
			uncached = append(uncached, store.Rollup{Range: found.Range, Stamp: found.Stamp})
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, found := range uncached {
		if err := r.addDecayed(level, found, byGroup[found.Group]); err != nil {
			return err
		}
	}
	for i := range all {
		all[i].left, all[i].found = subtract(all[i].left, all[i].found), nil
	}
	return nil
}

// tallyOf returns a rollup's under the read's half-life, or nil.
func (r *reader) tallyOf(found store.Rollup) *estimate.Tally {
	if r.halfLife == 0 {
		return decode(r.design, found.Plain, 0)
	}
	if t, ok := r.cache.tallies.GetIfPresent(r.key(found)); ok {
		return t
	}
	return decode(r.design, found.Decayed, r.halfLife)
}

func (r *reader) key(found store.Rollup) cacheKey {
	return cacheKey{r.model.UID, found.Stamp, r.halfLife}
}

// addDecayed makes a rollup's tally from what is below it, and caches that.
func (r *reader) addDecayed(level int64, found store.Rollup, p *progress) error {
	below := &Read{Group: p.Group, Coverage: p.Coverage, Ranges: []store.Range{found.Range}, Tally: estimate.NewTally(r.design, r.halfLife)}
	below.Coverage.Levels = level - 1
	if level == 2 { // one scan is quicker than a query for each rollup of level 1
		below.Coverage.Levels = 0
	}
	if err := r.addUp([]*Read{below}); err != nil {
		return err
	}
	if below.Refusal == nil {
		r.cache.tallies.Set(r.key(found), below.Tally)
		p.add(found.Range, below.Tally)
	}
	return nil
}

func (p *progress) add(steps store.Range, t *estimate.Tally) {
	p.found = append(p.found, steps)
	if p.Refusal == nil {
		p.Refusal = p.Tally.Merge(t)
	}
}

// subtract returns what is left of ranges, which are in order, without others that each lie within one of them.
func subtract(ranges, others []store.Range) (left []store.Range) {
	if len(others) == 0 {
		return ranges
	}
	slices.SortFunc(others, func(a, b store.Range) int { return cmp.Compare(a.First, b.First) })
	for _, r := range ranges {
		for ; len(others) > 0 && others[0].Last <= r.Last; others = others[1:] {
			if others[0].First > r.First {
				left = append(left, store.Range{Group: r.Group, First: r.First, Last: others[0].First - 1})
			}
			r.First = others[0].Last + 1
		}
		if r.First <= r.Last {
			left = append(left, r)
		}
	}
	return left
}
