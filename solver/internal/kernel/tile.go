package kernel

// A tile is the part of a product of float64 matrices whose sums fit in the registers.
// The generator of the assembly repeats its size.
const (
	TileHeight = 4
	TileWidth  = 12
)

// A TileRow is one row of a strip of columns.
type TileRow = [TileWidth]float64

// Strided is a matrix whose entry i, j is Values[i·Down + j·Across].
type Strided struct {
	Values       []float64
	Down, Across int
}

// From returns the part of the matrix that starts at an entry.
func (m Strided) From(i, j int) Strided {
	return Strided{m.Values[i*m.Down+j*m.Across:], m.Down, m.Across}
}

// AddTile adds scale·a·b to the tile at the start of dst, whose rows are down apart.
// a has TileHeight rows, and a column for each row of b, of which there are some hundreds at most.
func AddTile(dst []float64, down int, a Strided, b []TileRow, scale float64) {
	if len(b) > 0 {
		_, _ = dst[(TileHeight-1)*down+TileWidth-1], a.Values[(TileHeight-1)*a.Down+(len(b)-1)*a.Across]
		active.tile(dst, down, a, b, scale)
	}
}

func tilePortable(dst []float64, down int, a Strided, b []TileRow, scale float64) {
	for i := range TileHeight {
		row := a.Values[i*a.Down:]
		for j := 0; j < TileWidth; j += 6 {
			var s0, s1, s2, s3, s4, s5 float64
			for k := range b {
				x, y := row[k*a.Across], b[k][j:j+6]
				s0, s1, s2, s3, s4, s5 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3], s4+x*y[4], s5+x*y[5]
			}
			for l, sum := range [...]float64{s0, s1, s2, s3, s4, s5} {
				dst[i*down+j+l] += scale * sum
			}
		}
	}
}
