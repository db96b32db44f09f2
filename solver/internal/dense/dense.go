// Package dense multiplies and inverts matrices of float64, each a flat slice of its rows.
// Large ones are shared among the cores, whose number changes no bit of a result.
package dense

import (
	"sync"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/kernel"
)

const (
	height, width = kernel.TileHeight, kernel.TileWidth

	perCore = 1 << 20 // multiplications that are worth a goroutine

	// A room holds so many strips of a right factor, of so many rows, in the second-level cache.
	roomStrips, roomRows = 4, 256
)

// A room is one goroutine's scratch.
type room struct {
	strips [roomStrips][roomRows]kernel.TileRow
	tile   [height * width]float64
}

var rooms = sync.Pool{New: func() any { return new(room) }}

// inRooms does n items, which take so many multiplications in all.
func inRooms(n, multiplications int, do func(r *room, i int)) {
	cores.Each(n, multiplications/perCore, func(i int) {
		r := rooms.Get().(*room)
		do(r, i)
		rooms.Put(r)
	})
}

// addTile is kernel.AddTile where the matrix may end within the tile, after so many rows and columns.
func (r *room) addTile(dst []float64, down, rows, columns int, a kernel.Strided, b []kernel.TileRow, scale float64) {
	switch {
	case rows >= height && columns >= width:
		kernel.AddTile(dst, down, a, b, scale)
	case rows >= height || a.Down == 0:
		clear(r.tile[:])
		kernel.AddTile(r.tile[:], width, a, b, scale)
		for i := range min(rows, height) {
			for j, x := range r.tile[i*width:][:min(columns, width)] {
				dst[i*down+j] += x
			}
		}
	default:
		for i := range rows {
			repeated := a.From(i, 0)
			repeated.Down = 0
			r.addTile(dst[i*down:], down, 1, columns, repeated, b, scale)
		}
	}
}

// covering returns how many pieces of a size cover n.
func covering(n, size int) int { return (n + size - 1) / size }

// Multiply sets dst to a·b, where a is rows × inner and b is inner × columns.
// dst must overlap neither.
func Multiply(dst, a, b []float64, rows, inner, columns int) {
	const few = 1000 // multiplications up to which plain loops are quickest
	if rows*inner*columns > few {
		multiplyTiles(dst, a, b, rows, inner, columns)
		return
	}
	for i := range rows {
		row := a[i*inner:][:inner]
		for j := range columns {
			sum := 0.0
			for k, x := range row {
				sum += x * b[k*columns+j]
			}
			dst[i*columns+j] = sum
		}
	}
}

func multiplyTiles(dst, a, b []float64, rows, inner, columns int) {
	const roomColumns = roomStrips * width
	clear(dst[:rows*columns])
	left := kernel.Strided{Values: a, Down: inner, Across: 1}
	inRooms(covering(columns, roomColumns), rows*inner*columns, func(r *room, item int) {
		from, to := item*roomColumns, min((item+1)*roomColumns, columns)
		for first := 0; first < inner; first += roomRows {
			terms := min(roomRows, inner-first)
			for k := range terms {
				for j := from; j < to; j += width {
					load(&r.strips[(j-from)/width][k], b[(first+k)*columns:][j:to])
				}
			}
			for i := 0; i < rows; i += height {
				for j := from; j < to; j += width {
					r.addTile(dst[i*columns+j:], columns, rows-i, to-j, left.From(i, first), r.strips[(j-from)/width][:terms], 1)
				}
			}
		}
	})
}

// load takes the first values, and 0 past their end.
func load(row *kernel.TileRow, values []float64) { clear(row[copy(row[:], values):]) }
