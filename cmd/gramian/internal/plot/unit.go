package plot

import (
	"math"
	"strings"

	gonum "gonum.org/v1/plot"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A unit is what coefficients are read in. Ratios are placed by their logarithms.
type unit struct {
	name   string
	ratios bool
}

func unitOf(loss pb.Loss, exponentiate bool) unit {
	switch {
	case exponentiate:
		name := report.Ratios(loss)
		return unit{strings.ToUpper(name[:1]) + name[1:] + ", on a log scale", true}
	case hasLink(loss):
		return unit{name: "Estimate, in " + linkScale(loss, "")}
	}
	return unit{name: "Estimate"}
}

func (u unit) over(e extent) axis {
	a := axis{name: u.name, extent: e}
	if u.ratios {
		a.ticks = gonum.TickerFunc(ratioTicks)
	}
	return a
}

// written gives a ratio enough decimals that its interval does not seem to reach 0.
func (u unit) written(list []estimate) (texts []string) {
	for _, e := range list {
		size := e.upper - e.lower
		if u.ratios {
			e.value, e.lower, e.upper = math.Exp(e.value), math.Exp(e.lower), math.Exp(e.upper)
			size = min(e.upper-e.lower, e.lower)
		}
		texts = append(texts, e.roundedTo(size))
	}
	return texts
}

// ratioTicks marks round ratios on an axis of their natural logarithms.
func ratioTicks(low, high float64) (ticks []gonum.Tick) {
	const farthest = 690 // beyond which a ratio overflows
	low, high = max(low, -farthest), min(high, farthest)
	switch {
	case high-low > 2:
		ticks = logTicks(low/math.Ln10, high/math.Ln10)
		for i := range ticks {
			ticks[i].Value *= math.Ln10
		}
	case high-low > 1e-12:
		ticks = numberTicks(math.Exp(low), math.Exp(high))
		for i := range ticks {
			ticks[i].Value = math.Log(ticks[i].Value)
		}
	}
	return ticks
}
