package plot

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
	gonum "gonum.org/v1/plot"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A calibration gathers rows in order of their predictions. Past mostBins, neighbours are merged.
type calibration struct {
	bins []bin
	rows int64
}

const mostBins = 1 << 16

// A bin holds the totals of some rows.
type bin struct {
	at                          float64 // its least prediction
	weight, predicted, residual float64
	squares                     float64 // which estimate the variance of the residuals' total
}

func (b *bin) absorb(other bin) {
	b.weight += other.weight
	b.predicted += other.predicted
	b.residual += other.residual
	b.squares += other.squares
}

func (c *calibration) add(b *batch) {
	for row, residual := range b.Residuals {
		predicted, precision, frequency := b.Fitted[row], b.precisions[row], b.frequencies[row]
		if !drawable(residual) || !drawable(predicted) {
			continue
		}
		weight := precision * frequency
		c.bins = append(c.bins, bin{predicted, weight, weight * predicted, weight * residual, weight * precision * residual * residual})
		c.rows++
		if len(c.bins) == mostBins {
			c.bins = merge(c.bins, mostBins/16)
		}
	}
}

// merge cuts the rows, in order, into at most n bins of about equal weight. Equal predictions stay together.
func merge(bins []bin, n int) (merged []bin) {
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.at, b.at) })
	total, before, last := 0.0, 0.0, -1
	for _, b := range bins {
		total += b.weight
	}
	for i, b := range bins {
		share := min(int(float64(n)*(before+b.weight/2)/total), n-1)
		if i == 0 || share > last && b.at > bins[i-1].at {
			merged, last = append(merged, bin{at: b.at}), share
		}
		merged[len(merged)-1].absorb(b)
		before += b.weight
	}
	return merged
}

// observed returns the mean response, with Wilson's interval for a share and the normal one otherwise.
func (b bin) observed(loss pb.Loss, z float64) estimate {
	mean := (b.predicted + b.residual) / b.weight
	if !isBinomial(loss) {
		margin := z * math.Sqrt(b.squares) / b.weight
		return estimate{value: mean, lower: mean - margin, upper: mean + margin}
	}
	mean, n := max(0, min(mean, 1)), b.weight
	middle, margin := (n*mean+z*z/2)/(n+z*z), z*math.Sqrt(n*mean*(1-mean)+z*z/4)/(n+z*z)
	return estimate{value: mean, lower: middle - margin, upper: middle + margin}
}

// points returns the mean prediction and response of each tenth of the rows.
func (c *calibration) points(loss pb.Loss, level float64) (predicted []float64, observed []estimate) {
	for _, b := range merge(c.bins, 10) {
		predicted, observed = append(predicted, b.predicted/b.weight), append(observed, b.observed(loss, distuv.UnitNormal.Quantile((1+level)/2)))
	}
	return predicted, observed
}

func (c *calibration) figure(title string, spec *pb.ModelSpec, response string, level float64) *Figure {
	predicted, observed := c.points(spec.Loss, level)
	if len(predicted) == 0 {
		return newFigure(title, []*gonum.Plot{emptyPanel("", "No row has both a prediction and a response")}, 1, 420, 380)
	}
	names, scale := "mean "+response, axis{extent: scaleOf(observed).with(predicted...)}
	if isBinomial(spec.Loss) {
		names = "probability"
	}
	// Means of counts and amounts often differ by orders of magnitude.
	if means := extentOf(values(observed)...).with(predicted...); hasLink(spec.Loss) && !isBinomial(spec.Loss) && means.low > 0 && means.high > 30*means.low {
		for i, e := range observed {
			predicted[i] = math.Log10(predicted[i])
			observed[i] = estimate{value: math.Log10(e.value), lower: math.Log10(max(e.lower, means.low/3)), upper: math.Log10(e.upper)}
		}
		scale = axis{extent: scaleOf(observed).with(predicted...), ticks: gonum.TickerFunc(logTicks)}
	}
	across, up := scale, scale
	across.name, up.name = "Predicted "+names, "Observed "+names
	p := newPanel("", across, up)
	p.Add(layer(func(s surface) {
		diagonal := []float64{p.X.Min, p.X.Max}
		s.line(diagonal, diagonal, guide)
		for i, e := range observed {
			s.interval(predicted[i], e, blue, 2.5)
		}
	}))
	f := newFigure(title, []*gonum.Plot{p}, 1, 420, 380)
	f.say("%s in %s by prediction, as equal in weight as ties allow, with %.10g%% intervals for independent rows.",
		report.Count(c.rows, "row"), report.Count(int64(len(predicted)), "bin"), 100*level)
	f.say("A calibrated model lies on the dashed line.")
	return f
}
