package linalg

import (
	"sync"
	"sync/atomic"

	"example.com/gramian/solver/internal/kernel"
)

// From so many columns on, a factor repays panels, and a matrix repays other cores.
const wideColumns, sharedColumns = 3 * kernel.PanelWidth, 8 * kernel.PanelWidth

// inPanels shares out n vectors, a panel [from, to) at a time, to a goroutine for each room.
func inPanels(n int, rooms []kernel.Panel, work func(from, to int, room kernel.Panel)) {
	var taken atomic.Int64
	var others sync.WaitGroup
	take := func(room kernel.Panel) {
		for from := int(taken.Add(kernel.PanelWidth)) - kernel.PanelWidth; from < n; from = int(taken.Add(kernel.PanelWidth)) - kernel.PanelWidth {
			work(from, min(from+kernel.PanelWidth, n), room)
		}
	}
	for _, room := range rooms[1:] {
		others.Go(func() { take(room) })
	}
	take(rooms[0])
	others.Wait()
}
