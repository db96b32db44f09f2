// Package layout mirrors, for both generators, the sizes that the kernel package fixes.
package layout

// The sizes of a step, a slot and a strip.
const (
	Unroll      = 4
	StripHeight = 3
	PanelWidth  = 48
	BlockBytes  = 512 * 8 // slot.values, which slot.bound follows
	SlotBytes   = BlockBytes + 64
	FloatBytes  = 16                      // a dd.Float
	StripBytes  = PanelWidth * FloatBytes // one row of a strip
)
