package fitting

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// mostHeld bounds the rows of a stream that a job keeps in memory for a few passes.
const mostHeld = 32 << 20

// job turns one call's rows into sums. It sums a stream as it arrives, unless
// something needs the rows again: then it spools them first.
type job struct {
	catalog    *model.Catalog
	rows       *Rows
	identified bool // by a batch id or a position, so the rows need a digest
	mem        *budget.Lease

	digest   *digest           // set when the rows are read
	kept     multipass.Rows    // set when they are kept
	records  multipass.Records // set by sum
	keepErr  error
	spool    tableSpool
	blocks   blockSpool // filled by sum, for a model that keeps its rows
	parts    partSpool  // filled by sum, if it may be and the labels are too many
	reserved int64      // what mem held before the job
}

func (f *Fitter) newJob(rows *Rows, identified bool, mem *budget.Lease) *job {
	return &job{catalog: f.catalog, rows: rows, identified: identified, mem: mem, reserved: mem.Used()}
}

func (j *job) close() {
	j.spool.close()
	j.blocks.close()
	j.parts.close()
}

// summed returns the job's parts, with all else that sum has made.
func (j *job) summed(parts sum.Parts) ledger.Summed {
	s := ledger.Summed{Parts: parts, Records: j.records, Blocks: j.blocks.held, Bytes: j.blocks.bytes}
	if j.blocks.file != nil {
		s.Spooled = j.blocks.spooled
	}
	if j.parts.file != nil {
		s.SpooledParts, s.Bytes = j.parts.spooled, j.parts.file.Size()
	}
	return s
}

// sample lets a definition take its constants from all of the job's rows.
func (j *job) sample(ctx context.Context) model.Sample {
	if j.rows.cluster != nil {
		return j.sampleOfCluster(ctx)
	}
	columns := j.rows.first.Names()
	return model.Sample{Table: j.rows.first, Resolve: func(spec design.Spec) (design.Spec, error) {
		keep := sync.OnceValue(func() error {
			described, err := design.Describe(spec, columns, nil)
			if err != nil {
				return err
			}
			return j.keep(ctx, design.InputNames(described.Inputs), spec.Loss != nil)
		})
		resolved, err := multipass.Resolve(ctx, spec, columns, func(wanted []string) iter.Seq2[design.Table, error] {
			if err := keep(); err != nil {
				return func(yield func(design.Table, error) bool) { yield(nil, err) }
			}
			return j.pass(wanted)
		})
		return resolved, j.rows.locate(err)
	}}
}

// keep reads the rows, if it has not, so that passes can go over these columns.
func (j *job) keep(ctx context.Context, columns []string, manyPasses bool) error {
	return j.keepShowing(ctx, columns, manyPasses, func(design.Table) {})
}

// keepShowing is keep that also shows each table of a stream as it comes.
func (j *job) keepShowing(ctx context.Context, columns []string, manyPasses bool, show func(design.Table)) error {
	if j.kept != nil {
		return j.keepErr
	}
	j.digest = newDigest(j.identified, columns)
	if !j.rows.streamed() {
		j.digest.add(j.rows.first)
		j.kept = multipass.Tables(j.rows.first)
		return nil
	}
	most := j.catalog.Memory.Most()
	j.spool = tableSpool{mem: j.mem, mostHeld: min(mostHeld, most/8), mostUsed: most - most/16, mostBytes: j.catalog.Limits.SpoolBytes}
	if manyPasses {
		j.spool.mostHeld = most / 2
	}
	j.kept = j.spool.tables
	wanted := setOf(columns)
	j.keepErr = j.spool.fill(ctx, func(yield func(design.Table, error) bool) {
		for t, err := range j.rows.all {
			if err == nil {
				j.digest.add(t)
			}
			t = project(t, wanted)
			if !yield(t, err) {
				return
			}
			show(t)
		}
	})
	return j.keepErr
}

// sum returns the rows' parts, which stay counted in the job's memory, and the
// definition with the types that the rows decided. If the rows are all of a
// model's, it also makes the passes that the model's defaults need.
func (j *job) sum(ctx context.Context, d *model.Definition, whole bool) (_ *model.Definition, parts sum.Parts, err error) {
	metered := sum.WithMeter(ctx, func(bytes int64) error {
		if err := j.spool.makeRoom(ctx, bytes); err != nil {
			return err
		}
		return j.mem.Grow(ctx, bytes)
	})
	switch {
	case j.rows.cluster != nil:
		d, parts, err = j.sumOnCluster(metered, d)
	case d.KeepsRows():
		d, parts, err = j.sumAndSplit(metered, d)
	case whole && d.Need.NeedsPass:
		d, parts, err = j.sumInPasses(metered, d)
	case j.parts.mostBytes > 0 && d.Partitioned():
		d, parts, err = j.sumAndSpool(metered, d)
	default:
		d, parts, err = j.sumOnce(metered, d)
	}
	if err != nil {
		return nil, nil, j.rows.locate(err)
	}
	j.spool.close()
	bytes := j.reserved + parts.Bytes() + j.blocks.heldBytes
	for group, record := range j.records {
		bytes += int64(len(group) + len(record))
	}
	return d, parts, j.mem.Grow(ctx, bytes-j.mem.Used())
}

func (j *job) sumOnce(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	if j.kept != nil || !j.rows.streamed() {
		return j.sumKept(ctx, d)
	}
	return j.sumStream(ctx, d)
}

// sumAndSpool is sumOnce. If the parts outgrow the memory, it spools them all and returns their groups' totals.
func (j *job) sumAndSpool(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	most := min(mostPartBytes, j.catalog.Memory.Most()/4, j.catalog.Limits.BatchBytes/2)
	settled, parts, err := j.sumOnce(sum.WithOverflow(ctx, most, func(run sum.Parts) error { return j.parts.add(ctx, d, run) }), d)
	if err != nil || j.parts.file == nil {
		return settled, parts, err
	}
	bytes := parts.Bytes()
	if err := cmp.Or(j.parts.add(ctx, settled, parts), sum.Meter(ctx, -bytes)); err != nil {
		return nil, nil, err
	}
	return settled, j.parts.totals, j.parts.checkLabels(ctx)
}

func (j *job) sumInPasses(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	d, rows, err := j.passes(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	o := d.Defaults.Options
	o.Now = j.catalog.Now()
	sorted := tableSpool{mem: j.mem, mostBytes: j.catalog.Limits.SpoolBytes}
	defer sorted.close()
	room := multipass.Room{Bytes: j.catalog.Memory.Most() / 4, Spool: sorted.putAside}
	parts, records, err := multipass.Sum(multipass.WithRoom(ctx, room), d.Design, rows, o)
	j.records = records
	return d, parts, err
}

// passes returns the definition with its types decided, and the rows. If the first
// table decides them all, the first pass takes a stream as it arrives.
func (j *job) passes(ctx context.Context, d *model.Definition) (*model.Definition, multipass.Rows, error) {
	if j.kept != nil || !j.rows.streamed() || !d.Design.Settled() {
		d, err := j.settle(ctx, d)
		return d, j.pass, err
	}
	return d, func(columns []string) iter.Seq2[design.Table, error] {
		if j.kept != nil {
			return j.pass(columns)
		}
		j.catalog.Observer.Passed()
		return func(yield func(design.Table, error) bool) {
			wanted := true // a pass that has failed may be made again, so all the rows are kept
			err := j.keepShowing(ctx, d.Design.InputNames(), d.Need.NeedsRows, func(t design.Table) { wanted = wanted && yield(t, nil) })
			if err != nil && wanted {
				yield(nil, err)
			}
		}
	}, nil
}

// pass is the job's multipass.Rows, once they are kept.
func (j *job) pass(columns []string) iter.Seq2[design.Table, error] {
	j.catalog.Observer.Passed()
	return j.kept(columns)
}

func (j *job) sumKept(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	d, err := j.settle(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	if j.rows.streamed() {
		parts, err := sum.Stream(ctx, d.Design, j.pass(d.Design.InputNames()))
		return d, parts, err
	}
	parts, err := sum.Table(ctx, d.Design, j.rows.first) // a small table then needs no goroutine
	return d, parts, err
}

// sumAndSplit is sumKept, and also cuts the rows into blocks.
func (j *job) sumAndSplit(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	d, parts, err := j.sumKept(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	levels, err := d.Design.ResponseLevels(nil, j.kept)
	if err != nil {
		return nil, nil, err
	}
	d = d.WithResponseLevels(levels)
	if j.rows.streamed() {
		j.blocks.mostHeld, j.blocks.mostBytes = min(model.SliceBytes, j.catalog.Memory.Most()/16), j.catalog.Limits.SpoolBytes
	}
	err = kept.Split(ctx, d.Design, j.kept(d.Design.InputNames()), func(key design.PartKey, b kept.Block) error {
		return j.blocks.add(ctx, ledger.Block{PartKey: key, Block: b})
	})
	return d, parts, err
}

// settle keeps the rows, and returns the definition with the types that they decide.
func (j *job) settle(ctx context.Context, d *model.Definition) (*model.Definition, error) {
	columns := d.Design.InputNames()
	if err := j.keep(ctx, columns, d.Frozen()); err != nil {
		return nil, err
	}
	for t, err := range j.kept(columns) {
		if err != nil {
			return nil, err
		}
		if d, err = d.Settle(t); err != nil || d.Design.Settled() {
			return d, err
		}
	}
	return d, nil
}

// sumStream starts a new sum at each table that decides a column's type, and adds them all.
func (j *job) sumStream(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	j.digest = newDigest(j.identified, d.Design.InputNames())
	var total sum.Parts
	for index, more := 0, true; more; {
		first, settled := index, d
		parts, err := sum.Stream(ctx, d.Design, func(yield func(design.Table, error) bool) {
			for range first { // so that each table keeps its place in the stream
				if !yield(nil, nil) {
					return
				}
			}
			for table, err := range j.rows.all {
				if err == nil {
					settled, err = d.Settle(table)
				}
				if err != nil {
					yield(nil, err)
					return
				}
				if settled != d {
					j.rows.unread(table)
					return
				}
				j.digest.add(table)
				index++
				if !yield(table, nil) {
					return
				}
			}
		})
		if err != nil {
			return nil, nil, err
		}
		if err := parts.Add(total); err != nil {
			return nil, nil, err
		}
		d, total, more = settled, parts, settled != d
	}
	return d, total, nil
}
