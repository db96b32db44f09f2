package kernel

// Exp sets dst[i] to the exponential of x[i], within 2 ulps. dst must be at least
// as long as x, and may be x itself but not otherwise overlap it. The special
// cases are those of package math.
func Exp(dst, x []float64) { elementwise(active.exp, expPortable, dst, x) }

// Log is like [Exp], for the natural logarithm.
func Log(dst, x []float64) { elementwise(active.log, logPortable, dst, x) }

// Log1p is like [Exp], for the natural logarithm of 1 + x[i].
func Log1p(dst, x []float64) { elementwise(active.log1p, log1pPortable, dst, x) }

func elementwise(leaf, ragged func(dst, x []float64), dst, x []float64) {
	checkLength(len(dst), len(x))
	for len(x) >= active.lanes {
		n := span(len(x), active.lanes)
		leaf(dst[:n], x[:n])
		dst, x = dst[n:], x[n:]
	}
	ragged(dst, x)
}
