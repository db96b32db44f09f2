package estimate

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
)

// Workspace holds the buffers of one goroutine's calls of AddProducts.
type Workspace struct {
	kernel  kernel.Workspace
	columns []kernel.Column
	dense   []*blockColumn
	sparse  []*blockColumn
	gram    linalg.Symmetric // of the dense columns
	ones    []float64
	places  []int32 // by row, in a table of products
	byLevel []dd.Float
	turned  []float64
}

// Forget lets go of the rows that the workspace last saw.
func (w *Workspace) Forget() {
	clear(w.columns[:cap(w.columns)])
	w.dense, w.sparse = nil, nil
}

// AddProducts adds the block's Gram matrix to gram, with each row times its root if there are any.
func (b Block) AddProducts(gram linalg.Symmetric, roots []float64, w *Workspace) {
	w.sort(b)
	if len(w.dense) == gram.N {
		w.kernel.Gram(gram.Data, w.columns, roots)
		return
	}
	w.gram.Reset(len(w.dense))
	w.kernel.Gram(w.gram.Data, w.columns, roots)
	for i, x := range w.dense {
		w.addLine(gram, x.column, w.gram.Row(i))
	}
	w.places = vec.Resize(w.places, b.Rows)
	for i, x := range w.sparse {
		w.addByLevel(gram, x, roots)
		for _, y := range w.sparse[:i] {
			w.addCrossing(gram, x, y, roots)
		}
	}
}

// addLine adds a column's products with the first few dense ones.
func (w *Workspace) addLine(gram linalg.Symmetric, column int, products []dd.Float) {
	for j, product := range products {
		gram.Set(column, w.dense[j].column, gram.At(column, w.dense[j].column).Add(product))
	}
}

// addByLevel adds a sparse entry's products with the dense ones and with itself.
// It sums them in a table, which has a line for each of the entry's columns.
func (w *Workspace) addByLevel(gram linalg.Symmetric, x *blockColumn, roots []float64) {
	columns := append(w.columns, x.dense()) //nolint:gocritic // only its spare room is borrowed
	places, line, last := w.places[:len(x.offsets)], int32(len(columns)), int32(-1)
	for i, offset := range x.offsets {
		places[i], last = offset*line, max(last, offset)
	}
	w.byLevel = append(w.byLevel[:0], make([]dd.Float, (last+1)*line)...)
	kernel.Scatter(w.byLevel, places, x.dense(), columns, roots)
	for offset := range last + 1 {
		products, column := w.byLevel[offset*line:][:line], x.column+int(offset)
		if slices.ContainsFunc(products, func(p dd.Float) bool { return p.Hi != 0 }) {
			w.addLine(gram, column, products[:line-1])
			gram.Set(column, column, gram.At(column, column).Add(products[line-1]))
		}
	}
}

// addCrossing adds the products of two sparse entries.
func (w *Workspace) addCrossing(gram linalg.Symmetric, x, y *blockColumn, roots []float64) {
	places, others := w.places[:len(x.offsets)], y.offsets[:len(x.offsets)]
	for row, offset := range x.offsets {
		none := (offset | others[row]) >> 31 // -1 if either is negative
		places[row] = kernel.Place(int32(x.column)+offset, int32(y.column)+others[row]) | none
	}
	kernel.Scatter(gram.Data, places, x.dense(), []kernel.Column{y.dense()}, roots)
}

// sort parts the block's entries into the dense and the sparse.
func (w *Workspace) sort(b Block) {
	for len(w.ones) < b.Rows {
		w.ones = append(w.ones, 1)
	}
	w.columns, w.dense, w.sparse = w.columns[:0], w.dense[:0], w.sparse[:0]
	for k := range b.entries {
		switch e := &b.entries[k]; {
		case e.offsets != nil:
			w.sparse = append(w.sparse, e)
		case e.values == nil:
			w.dense, w.columns = append(w.dense, e), append(w.columns, kernel.Column{Values: w.ones[:b.Rows]})
		default:
			w.dense, w.columns = append(w.dense, e), append(w.columns, e.dense())
		}
	}
}

// AddOuterProducts adds to gram the product of each of some rows with itself. They lie one after another.
func AddOuterProducts(gram linalg.Symmetric, rows []float64, w *Workspace) {
	count := len(rows) / gram.N
	w.turned = vec.Resize(w.turned, len(rows))
	w.columns = w.columns[:0]
	for j := range gram.N {
		column := w.turned[j*count:][:count]
		for i := range column {
			column[i] = rows[i*gram.N+j]
		}
		w.columns = append(w.columns, kernel.Column{Values: column})
	}
	w.kernel.Gram(gram.Data, w.columns, nil)
}
