package kernel

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
)

// scatterRows are few enough for their places and multipliers to stay in the cache.
const scatterRows = 2048

var unitScale = slices.Repeat([]float64{1}, scatterRows)

// Scatter adds each row's products of x with the columns to a place of the row's own:
//
//	dst[places[r]+j] += x[r] · columns[j][r]
//
// So with a place for each level of a factor, it sums the columns by level. Both
// factors are shifted, scaled and rounded as in [Workspace.Gram], and nil Values
// stand for ones. A row whose place is negative, or leaves dst too little room, is
// passed over. Each addition is good to 2⁻¹⁰⁴ of the larger of its two terms.
func Scatter(dst []dd.Float, places []int32, x Column, columns []Column, rowScale []float64) {
	room := len(dst) - len(columns) + 1
	for start := 0; start < len(places) && room > 0; start += scatterRows {
		end := min(start+scatterRows, len(places))
		scale := Column{Values: rowScale}.rows(start, end).Values
		for j := 0; j < len(columns); {
			var some fourColumns
			log := min((len(columns)-j)/2, 2)
			for k := range 1 << log {
				some[k] = columns[j+k].rows(start, end)
			}
			active.scatter[log](dst[j:], room, places[start:end], scale, x.rows(start, end), some)
			j += 1 << log
		}
	}
}

// rows returns up to scatterRows of the column's.
func (c Column) rows(start, end int) Column {
	if c.Values == nil {
		return Column{unitScale[:end-start], c.Shift}
	}
	checkLength(len(c.Values), end)
	return Column{c.Values[start:end], c.Shift}
}

type fourColumns [4]Column

// A scatterLeaf is Scatter for the first one, two or four of its columns, and the places from 0 to below room.
type scatterLeaf func(dst []dd.Float, room int, places []int32, rowScale []float64, x Column, columns fourColumns)

var scatterPortable = [3]scatterLeaf{scatterPortableOf(1), scatterPortableOf(2), scatterPortableOf(4)}

func scatterPortableOf(width int) scatterLeaf {
	return func(dst []dd.Float, room int, places []int32, rowScale []float64, x Column, columns fourColumns) {
		for r, place := range places {
			if place < 0 || int(place) >= room {
				continue
			}
			a, sums := (x.Values[r]-x.Shift)*rowScale[r], dst[place:][:width]
			for j, sum := range sums {
				p := dd.Product(a, (columns[j].Values[r]-columns[j].Shift)*rowScale[r])
				high := dd.Sum(sum.Hi, p.Hi)
				sums[j] = dd.Sum(high.Hi, high.Lo+(sum.Lo+p.Lo))
			}
		}
	}
}
