package linalg

import (
	"sync/atomic"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/kernel"
)

// From so many columns on, a factor repays panels, and a matrix repays other cores.
const wideColumns, sharedColumns = 3 * kernel.PanelWidth, 8 * kernel.PanelWidth

// inPanels shares out n vectors, a panel [from, to) at a time, to a goroutine for each room.
func inPanels(n int, rooms []kernel.Panel, work func(from, to int, room kernel.Panel)) {
	var taken atomic.Int64
	next := func() int { return int(taken.Add(kernel.PanelWidth)) - kernel.PanelWidth }
	cores.Together(len(rooms), func(worker int) {
		for from := next(); from < n; from = next() {
			work(from, min(from+kernel.PanelWidth, n), rooms[worker])
		}
	})
}
