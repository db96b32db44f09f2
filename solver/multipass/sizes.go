package multipass

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"example.com/gramian/solver/internal/order"
	"example.com/gramian/solver/pass"
)

// sizes tells what Huber's method needs of the residuals' standardSizes. Their weights add up to n.
type sizes interface {
	// measure says at which coefficients the others answer.
	measure(at pass.Coefficients) error
	median() (float64, error)
	clip(bound float64) (clipping, error)
}

func (f *fitter) newSizes() sizes {
	if f.remote() {
		return &remoteSizes{fitter: f}
	}
	return listedSizes{f, f.newSample(standardSizes)}
}

// clipping is both the want and the totals of a pass that holds the sizes to a bound.
type clipping struct {
	Bound float64

	Weight, Inside float64 // of all the sizes, and of those within the bound
	Loss, Squares  float64 // the second is of the clipped sizes
}

func (c *clipping) take(s order.Sample) {
	for i, size := range s.Values {
		weight, clipped := s.Weight(i), min(size, c.Bound)
		c.Weight += weight
		c.Loss += weight * clipped * (size - clipped/2)
		c.Squares += weight * clipped * clipped
		if clipped == size {
			c.Inside += weight
		}
	}
}

func (clipping) Bytes(*pass.Pass) int64 { return 0 }

func (c clipping) Start(*pass.Pass) pass.Totals { return &c }

func (c *clipping) AddRows(b *pass.Block) { c.take(standardSizes.of(b, true)) }

func (c *clipping) Add(other pass.Totals) { c.addScaled(1, other.(*clipping)) }

func (c *clipping) addScaled(scale float64, o *clipping) {
	c.Weight, c.Inside = c.Weight+scale*o.Weight, c.Inside+scale*o.Inside
	c.Loss, c.Squares = c.Loss+scale*o.Loss, c.Squares+scale*o.Squares
}

// listedSizes holds one for each row, and so makes one pass.
type listedSizes struct {
	fitter *fitter
	list   *residualSample
}

func (s listedSizes) measure(at pass.Coefficients) error { return s.fitter.collect(s.list, at) }

func (s listedSizes) median() (float64, error) { return s.list.Median(), nil }

func (s listedSizes) clip(bound float64) (clipping, error) {
	c := clipping{Bound: bound}
	c.take(s.list.Sample)
	return c, nil
}

// remoteSizes makes passes for each answer, and leaves the sizes where their rows are.
type remoteSizes struct {
	*fitter
	pass       pass.Pass
	histograms map[[2]uint64]*sizeHistogram // by their range
}

func (s *remoteSizes) measure(at pass.Coefficients) error {
	s.pass, s.histograms = s.at(at, nil), map[[2]uint64]*sizeHistogram{}
	return nil
}

func (s *remoteSizes) clip(bound float64) (c clipping, _ error) {
	found, err := pass.Run[*clipping](s.ctx, s.source, s.pass, clipping{Bound: bound})
	if err != nil {
		return c, err
	}
	scale := 1.0
	if s.selected.Decayed() {
		scale = s.plain.N / found.Weight
	}
	c.addScaled(scale, found)
	return c, nil
}

func (s *remoteSizes) median() (float64, error) {
	var err error
	median := order.Median(func(share float64) (size float64) {
		if err == nil {
			size, err = s.reach(share)
		}
		return size
	})
	return median, err
}

// reach returns the least size that brings the weight of those up to it to some share. Each pass narrows the range that holds it.
func (s *remoteSizes) reach(share float64) (float64, error) {
	in, left := sizeBin{High: math.Float64bits(math.Inf(1))}, math.NaN()
	for in.Low < in.High {
		h, err := s.histogram(in.Low, in.High)
		if err != nil {
			return 0, err
		}
		bins := h.inOrder()
		if len(bins) == 0 { // as when no residual is a number
			return math.NaN(), nil
		}
		if math.IsNaN(left) {
			left = share * totalWeight(bins)
		}
		for ; len(bins) > 1 && bins[0].Weight < left; bins = bins[1:] {
			left -= bins[0].Weight
		}
		in = bins[0]
	}
	return math.Float64frombits(in.Low), nil
}

func (s *remoteSizes) histogram(low, high uint64) (h *sizeHistogram, err error) {
	if h = s.histograms[[2]uint64{low, high}]; h == nil {
		h, err = pass.Run[*sizeHistogram](s.ctx, s.source, s.pass, sizeHistogram{Low: low, High: high})
		s.histograms[[2]uint64{low, high}] = h
	}
	return h, err
}

// sizeHistogram is both the want and the totals of a pass that sorts the sizes in a range into bins.
// It goes by their bits, which order as the sizes do.
type sizeHistogram struct {
	Low, High uint64
	Bins      map[uint64]sizeBin
}

// sizeBin has the least and the greatest of its sizes.
type sizeBin struct {
	Low, High uint64
	Weight    float64
}

const sizeBinBits = 12

func (sizeHistogram) Bytes(*pass.Pass) int64 { return 48 << sizeBinBits }

func (h sizeHistogram) Start(*pass.Pass) pass.Totals {
	h.Bins = map[uint64]sizeBin{}
	return &h
}

func (h *sizeHistogram) AddRows(b *pass.Block) {
	shift, some := max(bits.Len64(h.High-h.Low)-sizeBinBits, 0), standardSizes.of(b, true)
	for i, size := range some.Values {
		if key := math.Float64bits(size); key >= h.Low && key <= h.High {
			h.put((key-h.Low)>>shift, sizeBin{key, key, some.Weight(i)})
		}
	}
}

func (h *sizeHistogram) put(place uint64, bin sizeBin) {
	if held, ok := h.Bins[place]; ok {
		bin = sizeBin{min(held.Low, bin.Low), max(held.High, bin.High), held.Weight + bin.Weight}
	}
	h.Bins[place] = bin
}

func (h *sizeHistogram) Add(other pass.Totals) {
	for place, bin := range other.(*sizeHistogram).Bins {
		h.put(place, bin)
	}
}

func (h *sizeHistogram) inOrder() (bins []sizeBin) {
	for _, place := range slices.Sorted(maps.Keys(h.Bins)) {
		bins = append(bins, h.Bins[place])
	}
	return bins
}

func totalWeight(bins []sizeBin) (weight float64) {
	for _, bin := range bins {
		weight += bin.Weight
	}
	return weight
}
