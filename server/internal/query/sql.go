package query

import (
	"context"
	"io"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/solver/sqlgen"
)

// Statement says which model is wanted as SQL.
type Statement struct {
	ModelID string
	Options *gramianv1.Options // over the model's defaults
	Dialect *sqlgen.Dialect
	Table   string
}

// SQL hands send the text of one version of a model. By then it holds no memory in mem.
func (r *Reader) SQL(ctx context.Context, q Statement, mem *budget.Lease, send func(text *io.SectionReader, version int64) error) error {
	if err := sqlgen.CheckTable(q.Table); err != nil {
		return err
	}
	fits, version, err := r.gatherFits(ctx, q, mem)
	if err != nil {
		return err
	}
	file, err := spool.NewFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := fits.Write(file, q.Dialect, q.Table); err != nil {
		return err
	}
	mem.Release()
	return send(file.Since(0), version)
}

// stateBytes is about the memory of a group's state, without its key.
const stateBytes = 128

// gatherFits solves all groups, as Predict would, from one snapshot.
func (r *Reader) gatherFits(ctx context.Context, q Statement, mem *budget.Lease) (fits *sqlgen.Model, version int64, err error) {
	load := func(s *Snapshot) (*batch, error) {
		p, err := r.planWith(s.Definition, s.Definition.PredictDefaults, q.Options)
		if err != nil {
			return nil, err
		}
		p.purpose = predictions
		if err := s.mem.Take(stateBytes * s.model.Groups); err != nil {
			return nil, err
		}
		states, err := p.states(s, nil, "", int(s.model.Groups)+1)
		if err != nil {
			return nil, err
		}
		b, err := p.load(s, states, everything)
		if err == nil {
			b.uncached = len(states) > groupsAtOnce
		}
		return b, err
	}
	err = r.read(ctx, q.ModelID, "", mem, load, func(b *batch) (err error) {
		if fits, err = sqlgen.NewModel(b.def.Design, b.options.Options); err != nil {
			return err
		}
		version = b.answeredVersion()
		return b.each(ctx, groupsAtOnce, func(solved []groupFit) (bool, error) {
			for _, g := range solved {
				before := fits.Bytes()
				fits.Add(g.key, g.Fit)
				if err := mem.Grow(ctx, fits.Bytes()-before); err != nil {
					return false, err
				}
			}
			return true, nil
		})
	})
	return fits, version, err
}
