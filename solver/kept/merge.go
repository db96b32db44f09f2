package kept

import (
	"cmp"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// ToMerge takes a part's open blocks of one kind, oldest first, and returns how many of the newest to merge now.
//
// A block joins those after it once they have a quarter of its rows, so each row is written
// a few times in all. Blocks of distinct rows also wait until there are several.
func ToMerge(open []Head) int {
	const several = 8
	count, newer := 0, 0
	for _, h := range slices.Backward(open) {
		if count > 0 && h.Rows > 4*newer {
			break
		}
		count, newer = count+1, newer+h.Rows
	}
	if count >= several || count > 1 && slices.ContainsFunc(open[len(open)-count:], Head.repeats) {
		return count
	}
	return 0
}

// Merge returns the rows of some blocks, of one part and kind, in as few as hold them.
func Merge(d *design.Design, blocks []Block) (merged []Block, err error) {
	names, skipped := sortedInputs(d), blocks[0].Skipped
	var waiting []rows
	bytes := 0
	for i, b := range blocks {
		r, err := decode(names, b.Data, new(arena.Arena))
		if err := cmp.Or(Verify(b.Data), err); err != nil {
			return nil, err
		}
		waiting, bytes = append(waiting, r), bytes+r.bytes()
		if bytes < SplitBytes && i < len(blocks)-1 {
			continue
		}
		joined, err := join(d, waiting)
		if err != nil {
			return nil, err
		}
		pieces := slices.Collect(joined.distinct(d).cut())
		full := len(pieces) - 1
		for _, piece := range pieces[:full] {
			merged = append(merged, piece.encode(skipped))
		}
		waiting, bytes = pieces[full:], 0 // later rows may repeat these
	}
	return append(merged, waiting[0].encode(skipped)), nil
}
