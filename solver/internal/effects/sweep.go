package effects

//go:generate go run -C ../kernel/_asm ./sweep -out ../../effects/sweep_amd64.s

// A mover is a level of the largest factor that has several links. The others say nothing of the unknowns.
// The generator of the assembly repeats its layout.
type mover struct {
	first, links, heaviest int32
	inverse                float64 // of its links' weight
}

// sweep is the fastest form of sweepPortable that this CPU runs. It takes at least one mover.
var sweep = sweepPortable

// multiply sets dst to the equations' matrix times x. scratch is as long as the longest level.
func (g *graph) multiply(dst, x, scratch []quad) {
	const sweepLinks = 1 << 14 // assembly cannot be preempted
	clear(dst)
	for movers, most := g.movers, 1+sweepLinks/max(g.longest, 1); len(movers) > 0; {
		n := min(most, len(movers))
		sweep(dst, x, scratch, movers[:n], g.unknowns, g.weights, g.others)
		movers = movers[n:]
	}
}

// sweepPortable adds to dst, for each unknown of each link, the link's weight times its value under x, about its mover's mean.
// Values are taken from that of the heaviest link, or the rounding of that link would swamp the faint ones.
func sweepPortable(dst, x, scratch []quad, movers []mover, unknowns []int32, weights []float64, others int) {
	for _, m := range movers {
		var anchor, mean quad
		for _, u := range unknowns[int(m.heaviest)*others:][:others] {
			anchor = anchor.plus(x[u])
		}
		weights, unknowns := weights[m.first:][:m.links], unknowns[int(m.first)*others:]
		values, at := scratch[:len(weights)], 0
		for i, weight := range weights {
			value, end := x[unknowns[at]], at+others
			for at++; at < end; at++ {
				value = value.plus(x[unknowns[at]])
			}
			value = value.minus(anchor)
			values[i], mean = value, mean.plus(value.scaled(weight))
		}
		mean, at = mean.scaled(m.inverse), 0
		for i, weight := range weights {
			value := values[i].minus(mean).scaled(weight)
			for end := at + others; at < end; at++ {
				total := &dst[unknowns[at]]
				*total = total.plus(value)
			}
		}
	}
}
