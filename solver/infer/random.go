package infer

// RandomEffect says how the levels of a grouping factor vary.
type RandomEffect struct {
	Name    string
	Levels  int
	Terms   []string
	StdDevs []float64
	// Correlations are the lower triangle, by column, or nil for terms that are uncorrelated.
	Correlations []float64
}
