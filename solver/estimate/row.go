package estimate

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Row is one row of a frame in an estimate's centred columns. They are
// double-doubles, since a row far from the centre would lose its own digits to
// the centre's. The zero value is ready to Load.
type Row struct {
	estimate  *Estimate
	variables [][]dd.Float // each variable's columns
	keys      []pick       // those that the row has
	x         []dd.Float
	sparse    bool // x is 0 but for the nonzero columns
	nonzero   []int
	whitened  []dd.Float
	level     AbsorbedLevel
	shift     []dd.Float // the level's, under stored effects
	levels    []int32    // its own, of each of those
	// Disconnected says that the fitted rows leave the sum of this one's effects open.
	Disconnected bool
	// Loadings is the row in the basis of the estimate's Hat, after Leverage.
	Loadings []float64
	// Offset is the part of Fitted that has no coefficient.
	Offset float64
}

// UnseenLevel is a value that no fitted row had.
type UnseenLevel struct {
	Column, Level string
	Like          string // a fitted level that may be another spelling of it, or ""
}

// likeIn returns the finder of an index's keys.
func likeIn[V any](d *design.Design, columns int, index map[string]V) design.LikenessFinder {
	list := func() []string { return slices.Collect(maps.Keys(index)) }
	return d.FindLikeness(columns, list, func(key string) bool {
		_, held := index[key]
		return held
	})
}

// find returns the place of a key, or of its value as another program prints it.
func (l *levelSet) find(key string) (place int, like string, ok bool) {
	place, ok = l.index[key]
	if ok || l.like == nil || key == "" {
		return place, "", ok
	}
	other := l.like(key)
	return l.index[other.Key], other.Key, other.Certain
}

// Load evaluates a row that has no fault.
func (r *Row) Load(e *Estimate, f *design.Frame, row int) *UnseenLevel {
	r.estimate, r.keys = e, r.keys[:0]
	if f.Offset != nil {
		r.Offset = f.Offset[row]
	}
	if r.variables == nil {
		r.variables = make([][]dd.Float, len(e.Design.Variables))
	}
	for _, v := range e.Model.Regressors {
		if unseen := r.loadVariable(v, f, row); unseen != nil {
			return unseen
		}
	}
	r.multiply()
	r.level = AbsorbedLevel{}
	if !e.Model.Absorbs() {
		return nil
	}
	if e.Absorbed.stored != nil {
		return r.loadEffects(f, row)
	}
	label := f.PartKey(row).Label
	level, ok := e.Absorbed.Level(label)
	if !ok {
		other := e.Absorbed.like(label)
		if !other.Certain {
			return &UnseenLevel{e.Model.Formula.Effects[0][0], label, other.Key}
		}
		level, _ = e.Absorbed.Level(other.Key)
	}
	r.level, r.sparse = level, false
	linalg.AddScaled(r.x, dd.New(1), level.Shift[:len(r.x)])
	return nil
}

func (r *Row) loadVariable(index int, f *design.Frame, row int) *UnseenLevel {
	v := &r.estimate.Design.Variables[index]
	width := max(v.Width, len(r.estimate.levels[index].keys))
	columns := slices.Grow(r.variables[index][:0], width)[:width]
	r.variables[index] = columns
	if scaling, ok := r.estimate.scalings[index]; ok {
		columns[0] = dd.New(scaling.Apply(f.Values[index][0][row]))
		return nil
	}
	if !v.Role.Keyed() {
		for j := range columns {
			switch {
			case v.Role == design.Expansion:
				columns[j] = dd.New(f.Values[index][j][row])
			case j == 0:
				columns[j] = dd.Sum(f.Values[index][0][row], -r.estimate.Centres[index].At(f, index, row))
			default:
				columns[j] = columns[j-1].Mul(columns[0])
			}
		}
		return nil
	}
	return r.loadKeys(index, f.Texts[index].At(row))
}

// loadKeys counts the keys of a text. It is apart so that numbers do not pay for its closure.
func (r *Row) loadKeys(index int, text string) (unseen *UnseenLevel) {
	v, levels, columns := &r.estimate.Design.Variables[index], &r.estimate.levels[index], r.variables[index]
	clear(columns)
	count := func(key string) {
		if j, like, ok := levels.find(key); ok {
			if columns[j].Hi++; columns[j].Hi == 1 {
				r.keys = append(r.keys, pick{index, j})
			}
		} else if unseen == nil && key != "" {
			unseen = &UnseenLevel{v.Input.Name(), key, like}
		}
	}
	eachKey(v, text, count)
	return unseen
}

// Fitted returns the row's fitted value.
func (r *Row) Fitted() dd.Float {
	e := r.estimate
	value := r.dot(e.Centred).Add(dd.New(e.ResponseCentre()))
	if e.Model.Absorbs() {
		value = value.Sub(r.level.Shift[len(r.x)])
	}
	return value.Add(dd.New(r.Offset))
}

// Response returns the row's, less any offset.
func (r *Row) Response(f *design.Frame, row int) float64 {
	response := r.estimate.Model.Response
	return r.estimate.Scaled(response, f.Values[response][0][row])
}

// Leverage returns x'(X'X)⁻¹x, penalised under ridge, and fills in Loadings.
func (r *Row) Leverage() float64 {
	hat := r.estimate.Hat
	r.Loadings = slices.Grow(r.Loadings[:0], hat.Rank())[:hat.Rank()]
	if r.estimate.hatByColumn != nil {
		r.whitenByColumn()
	} else {
		hat.Whiten(r.Loadings, r.x)
	}
	return floats.Dot(r.Loadings, r.Loadings) + r.level.Leverage
}

// LevelLeverage returns the part of the Leverage that is not in the Loadings.
func (r *Row) LevelLeverage() float64 { return r.level.Leverage }

// AbsorbedLeverage returns the leverage that the row has from its absorbed
// level alone, or 0 if the model absorbs nothing.
func (r *Row) AbsorbedLeverage() float64 {
	if !r.estimate.Model.Absorbs() {
		return 0
	}
	return r.level.Leverage + 1/r.estimate.Weight
}

// A row may miss a relation by this fraction of the relation's rounding scale.
const estimableTolerance = 1e-11

// Breaks returns the aliased column of the first relation that the row breaks.
func (r *Row) Breaks(relations [][]dd.Float) (column string, broken bool) {
	e := r.estimate
	for _, null := range relations {
		miss, bound, perRow := math.Abs(r.dot(null).Hi), 0.0, 1/math.Sqrt(e.Weight)
		for j := len(null) - 1; j >= 0 && miss > estimableTolerance*bound; j-- {
			bound += math.Abs(null[j].Hi) * max(math.Abs(r.x[j].Hi), max(e.Scales[j], e.Absorbed.rowScale(j))*perRow)
		}
		if miss > estimableTolerance*bound {
			return e.Columns[len(null)-1].Name, true
		}
	}
	return "", false
}

// Along returns how far some coefficients, and values for the levels of any effects, move the row.
func (r *Row) Along(columns []dd.Float, effects []Floats) float64 {
	move := r.dot(columns).Sub(linalg.Dot(columns[:min(len(columns), len(r.level.Shift))], r.level.Shift)).Hi
	for k, values := range effects {
		move += values[r.levels[k]]
	}
	return move
}
