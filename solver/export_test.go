package solver

import (
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// Inner lets tests reach the layers.
func (d *Design) Inner() *design.Design { return d.design }

// Inner lets tests reach the layers.
func (f *Fit) Inner() *infer.Fit { return f.fit }
