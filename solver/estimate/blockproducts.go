package estimate

import (
	"slices"

	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// Workspace holds the buffers of one goroutine's calls of AddProducts.
type Workspace struct {
	kernel  kernel.Workspace
	columns []kernel.Column
	dense   []*blockColumn
	sparse  []*blockColumn
	gram    linalg.Symmetric // of the dense columns
	ones    []float64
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
		for j, product := range w.gram.Row(i) {
			gram.Set(x.column, w.dense[j].column, gram.At(x.column, w.dense[j].column).Add(product))
		}
	}
	for i, x := range w.sparse {
		for _, y := range w.dense {
			addSparseProducts(gram, x, y, roots)
		}
		for _, y := range w.sparse[:i+1] {
			addSparseProducts(gram, x, y, roots)
		}
	}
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

// addSparseProducts adds each row's product of a sparse entry with another. It rounds the factors as the kernel does.
func addSparseProducts(gram linalg.Symmetric, x, y *blockColumn, roots []float64) {
	for i, offset := range x.offsets {
		var other int32
		if y.offsets != nil {
			other = y.offsets[i]
		}
		if offset < 0 || other < 0 {
			continue
		}
		root := orOne(roots, i)
		gram.AddProduct(x.column+int(offset), y.column+int(other), float64(x.value(i)*root), float64(y.value(i)*root))
	}
}

// AddOuterProducts adds to gram the product of each of some rows with itself. They lie one after another.
func AddOuterProducts(gram linalg.Symmetric, rows []float64, w *Workspace) {
	count := len(rows) / gram.N
	w.turned = slices.Grow(w.turned[:0], len(rows))[:len(rows)]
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
