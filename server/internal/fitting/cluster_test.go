package fitting

import (
	"slices"
	"testing"

	"example.com/gramian/solver/multipass"
)

func TestWavesKeepToTheDriversRoom(t *testing.T) {
	known := multipass.Round{Bytes: func(partition int) int64 { return int64(10 + 990*(partition/99)) }}
	for name, c := range map[string]struct {
		round  multipass.Round
		answer int
		want   []int
	}{
		"known sizes, and one too large": {known, 10, []int{30, 30, 30, 9, 1}},
		"small answers":                  {multipass.Round{}, 1, []int{8, 64, 28}},
		"large answers":                  {multipass.Round{}, 6, []int{8, 50, 42}},
	} {
		var got []int
		left, sizes := make([]int, 100), waveSizes{round: c.round}
		for i := range left {
			left[i] = i
		}
		for len(left) > 0 {
			wave := sizes.next(left, 300)
			for range wave {
				sizes.saw(c.answer)
			}
			got, left = append(got, len(wave)), left[len(wave):]
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the waves have %v partitions, want %v", name, got, c.want)
		}
	}
}
