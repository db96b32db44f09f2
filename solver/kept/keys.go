package kept

import (
	"slices"
	"strconv"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// Keys returns the distinct keys that a block has in each of some columns, up to most. A column that is read as numbers has none.
func Keys(d *design.Design, data []byte, columns []string, most int) ([][]string, error) {
	names := sortedInputs(d)
	r, err := decode(names, data, new(arena.Arena))
	if err != nil {
		return nil, err
	}
	keys := make([][]string, len(columns))
	for i, name := range columns {
		c := &r.table[slices.Index(names, name)]
		keys[i] = c.Strings[:min(len(c.Strings), most)]
		seen := map[int64]bool{}
		for row := 0; row < len(c.Integers) && len(seen) < most; row++ {
			if n := c.Integers[row]; !seen[n] {
				seen[n], keys[i] = true, append(keys[i], strconv.FormatInt(n, 10))
			}
		}
	}
	return keys, nil
}
