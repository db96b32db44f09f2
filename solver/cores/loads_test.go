package cores

import (
	"slices"
	"testing"
)

func TestLoadsDifferByAtMostOneChunk(t *testing.T) {
	for _, chunks := range [][]int{{4096, 805}, {4096, 4096, 4096, 1}, {7}} {
		for goroutines := 1; goroutines <= 4; goroutines++ {
			loads, dealt := make(Loads, goroutines), make([]int, goroutines)
			for _, rows := range slices.Repeat(chunks, 100) {
				dealt[loads.Assign(rows)] += rows
			}
			if slices.Max(dealt)-slices.Min(dealt) > slices.Max(chunks) {
				t.Errorf("chunks of %v rows were dealt as %v", chunks, dealt)
			}
		}
	}
}
