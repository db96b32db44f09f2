package basis

// Func makes a basis without arguments that has one column for each function.
// Registered as "f", one function gives the coefficient f(x), and several give
// f(x)[1], f(x)[2] and so on. A function returns NaN outside its domain.
func Func(columns ...func(x float64) float64) Factory {
	b := functions{numbered(len(columns)), columns}
	if len(columns) == 1 {
		b.labels = labels{""}
	}
	return Factory{New: func(*Call) (Basis, error) { return b, nil }}
}

type functions struct {
	labels
	columns []func(float64) float64
}

func (b functions) Expand(x []float64, columns [][]float64) {
	for j, f := range b.columns {
		for i, v := range x {
			columns[j][i] = f(v)
		}
	}
}
