package solver

import "math"

// share is a part with its decay weight in a read.
type share struct {
	PartKey
	sum   *Sum
	decay float64
}

// selection is the parts that a read uses, sorted by label.
type selection []share

// selectParts applies the window and the decay. It also returns the rows that
// lie ahead of the clock.
func (d *Design) selectParts(parts Parts, o Options) (selected selection, ahead int64, err error) {
	keys := parts.sortedKeys()
	horizon, newest := d.Horizon(o), int64(NoStep)
	for _, key := range keys {
		if key.Group != keys[0].Group {
			return nil, 0, refuse(BadOptions, "Solve takes the parts of one group; split them with Parts.Groups")
		}
		if key.Step <= horizon && parts[key].rows > 0 { // a skipped row moves no window
			newest = max(newest, key.Step)
		}
	}
	if o.AsOf != nil {
		newest = horizon
	}
	oldest := d.Oldest(o, newest)
	for _, key := range keys {
		s := share{key, parts[key], 1}
		if key.Step > horizon && o.AsOf == nil {
			ahead += s.sum.rows
		}
		if key.Step != NoStep && (key.Step < oldest || key.Step > horizon) {
			continue
		}
		if err := d.Differs(s.sum.design); err != nil {
			return nil, 0, err
		}
		if err := s.sum.checkRange(); err != nil {
			return nil, 0, err
		}
		if o.HalfLife > 0 && s.sum.rows > 0 {
			s.decay = math.Exp2(-float64(newest-key.Step) * d.spec.Time.Step / o.HalfLife)
		}
		selected = append(selected, s)
	}
	return selected, ahead, nil
}

// total adds up the parts, each weighted by a power of its decay. The result
// may be one of the parts, and must not be changed.
func (s selection) total(d *Design, power float64) (*Sum, error) {
	if len(s) == 1 && s[0].decay == 1 {
		return s[0].sum, nil
	}
	total := &Sum{design: d}
	for _, part := range s {
		if err := total.addScaled(part.sum, math.Pow(part.decay, power)); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// observations is R's n: the rows, or the sum of their frequency weights. Each
// part counts by a power of its decay.
func (s selection) observations(power float64) (n float64) {
	for _, part := range s {
		count := float64(part.sum.rows)
		if part.sum.design.spec.FrequencyWeights {
			count = part.sum.weight.Hi
		}
		n += count * math.Pow(part.decay, power)
	}
	return n
}

// byLabel splits the parts that have rows by their partition label.
func (s selection) byLabel() (labels []selection) {
	for _, part := range s {
		if part.sum.rows == 0 {
			continue
		}
		if len(labels) == 0 || labels[len(labels)-1][0].Label != part.Label {
			labels = append(labels, nil)
		}
		labels[len(labels)-1] = append(labels[len(labels)-1], part)
	}
	return labels
}

// steps returns the first and last steps that have rows.
func (s selection) steps() (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	for _, part := range s {
		if part.sum.rows > 0 {
			first, last = min(first, part.Step), max(last, part.Step)
		}
	}
	return first, last
}
