package infer

// Smooth describes a curve whose smoothness REML chose.
type Smooth struct {
	Term  string
	EDF   float64
	MaxDF int
	// These test that it is 0.
	ReferenceDF, FStatistic, PValue float64
	Curve                           *Curve // if the options ask for it
}

// Curve is a smooth's part of the linear predictor, with its band.
type Curve struct{ Inputs, Values, Lower, Upper []float64 }
