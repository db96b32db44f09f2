package formula

import (
	"math"
	"slices"
	"strings"
)

// checkCut checks cut(x, breaks), whose levels are the intervals between the breaks.
func (b *builder) checkCut(n *node) error {
	args, err := b.operand(n, "breaks", "labels", "include.lowest", "right")
	if err != nil {
		return err
	}
	breaks, err := b.breaks(n, args["breaks"])
	if err != nil {
		return err
	}
	c, err := b.constants(args, []string{"include.lowest", "right"})
	if err != nil {
		return err
	}
	right := !c.Has("right") || c.Flag("right")
	closed := c.Flag("include.lowest")
	if err := c.Err(); err != nil {
		return b.errorf(n.span, "%v", err)
	}

	n.result, n.constants = TextType, ", "+formatConstant(breaks)
	n.levels = intervalLabels(breaks, right, closed)
	if labels := args["labels"]; labels != nil {
		if n.levels, err = b.levels(labels); err != nil {
			return err
		}
		if len(n.levels) != len(breaks)-1 {
			return b.errorf(labels.span, "give a label for each of the %d intervals", len(breaks)-1)
		}
		n.constants += ", labels=" + formatConstant(n.levels)
	}
	if closed {
		n.constants += ", include.lowest=TRUE"
	}
	if !right {
		n.constants += ", right=FALSE"
	}
	n.settings = Cut{breaks, n.levels, right, closed}
	n.apply = func(x float64) float64 { return intervalOf(x, breaks, right, closed) }
	return nil
}

func (b *builder) breaks(call, list *node) ([]float64, error) {
	if list == nil || len(list.items()) < 2 {
		return nil, b.errorf(call.span, "cut needs its breaks listed, as in cut(x, c(0, 18, 65, Inf))")
	}
	breaks, err := each(list.items(), func(n *node) (float64, error) {
		infinities := []string{"Inf", "np.inf"}
		if n.is(infinities...) {
			return math.Inf(1), nil
		}
		if n.kind == signNode && n.text == "-" && n.args[0].is(infinities...) {
			return math.Inf(-1), nil
		}
		return b.number(n)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(breaks)
	if len(slices.Compact(slices.Clone(breaks))) < len(breaks) {
		return nil, b.errorf(list.span, "the breaks have a number twice; give each once")
	}
	return breaks, nil
}

// intervalLabels names the intervals as R does, but with every digit.
func intervalLabels(breaks []float64, right, closed bool) []string {
	labels := make([]string, len(breaks)-1)
	for i := range labels {
		opening, closing := "(", ")"
		if !right || closed && i == 0 {
			opening = "["
		}
		if right || closed && i == len(labels)-1 {
			closing = "]"
		}
		labels[i] = strings.Join([]string{opening, formatConstant(breaks[i]), ",", formatConstant(breaks[i+1]), closing}, "")
	}
	return labels
}

// intervalOf returns the index of the interval that holds x, or NaN.
func intervalOf(x float64, breaks []float64, right, closed bool) float64 {
	i, onBreak := slices.BinarySearch(breaks, x)
	if right || !onBreak {
		i--
	}
	last := len(breaks) - 2
	if onBreak && closed {
		i = min(max(i, 0), last)
	}
	if i < 0 || i > last {
		return math.NaN()
	}
	return float64(i) + taint(x)
}
