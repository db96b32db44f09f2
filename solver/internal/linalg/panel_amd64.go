//go:build !purego

package linalg

import (
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

func init() {
	if kernel.Name() != "portable" {
		combine = combineAVX2
	}
}

//go:noescape
func combineAVX2(dst *panelRow, a []dd.Float, x panel)
