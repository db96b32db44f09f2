// This program writes the kernel's amd64 assembly. Each vector routine has one
// body, emitted once for AVX2 and once for AVX-512, and is specified by its
// portable form in the parent package. The elementary functions and scatter are for AVX2 alone.
//
// Operands are in Go's order, destination last: VSUBPD(b, a, d) is d = a − b.
package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	avx2 := &isa{name: "AVX2", spec: reg.S256, bytes: 32, registers: 16, tileWidth: 2, patterns: map[uint64]Mem{}}
	avx512 := &isa{name: "AVX512", spec: reg.S512, bytes: 64, registers: 32, tileWidth: 3}
	for _, s := range []*isa{avx2, avx512} {
		s.extremes()
		s.pack()
		s.columnDot()
		s.addColumn()
		s.addWide()
		s.rectangle()
		s.triangle()
		s.dot()
		s.addScaled()
		s.peak()
	}
	avx2.combine()
	avx2.productTile()
	avx2.exp()
	avx2.log()
	avx2.log1p()
	for _, width := range []int{1, 2, 4} {
		avx2.scatter(width)
	}
	prefetch()
	Generate()
}

// An isa is an instruction set. It hands out vector registers itself because the
// tiles need every one.
type isa struct {
	name      string
	spec      reg.Spec
	bytes     int // in a vector
	registers int
	tileWidth int // the most columns whose sums with a strip fit in the registers
	used      int
	patterns  map[uint64]Mem // the constants written so far, by their bits
}

type vector = reg.Physical

// begin starts a routine. Only the sizes in its signature matter; go vet checks
// them against the declarations.
func (s *isa) begin(name, signature string) {
	TEXT(name+s.name, NOSPLIT, signature)
	s.used = 0
}

func end() {
	VZEROUPPER()
	RET()
}

func (s *isa) vector() vector {
	if s.used == s.registers {
		panic("out of vector registers")
	}
	s.used++
	return reg.Vector.Lookup(reg.Index(s.used-1), s.spec)
}

func (s *isa) vectors(n int) []vector {
	vs := make([]vector, n)
	for i := range vs {
		vs[i] = s.vector()
	}
	return vs
}

func (s *isa) zeros(n int) []vector {
	vs := s.vectors(n)
	for _, v := range vs {
		VXORPD(v, v, v)
	}
	return vs
}

func (s *isa) broadcast(param string) vector {
	v := s.vector()
	VBROADCASTSD(address(Param(param)), v)
	return v
}

// swaps returns shuffles that exchange a vector's halves, then its quarters, and so
// on down to single lanes. Combining a vector with each in turn reduces it.
func (s *isa) swaps() []func(from, to vector) {
	all := []func(from, to vector){
		func(from, to vector) { VSHUFF64X2(U8(0x4e), from, from, to) },
		func(from, to vector) { VPERMPD(U8(0x4e), from, to) },
		func(from, to vector) { VPERMILPD(U8(0x55), from, to) },
	}
	if s.spec == reg.S256 {
		return all[1:]
	}
	return all
}

// reduce combines all lanes of all vs into every lane of the vector it returns.
func (s *isa) reduce(combine func(...Op), vs []vector, scratch vector) vector {
	for _, v := range vs[1:] {
		combine(v, vs[0], vs[0])
	}
	for _, swap := range s.swaps() {
		swap(vs[0], scratch)
		combine(scratch, vs[0], vs[0])
	}
	return vs[0]
}

// loop runs body at least once, taking step from count and moving each pointer on
// by the given bytes, until count is used up.
func loop(label string, count reg.Register, step, bytes int, pointers []Mem, body func()) {
	Label(label)
	body()
	for _, p := range pointers {
		ADDQ(U32(bytes), p.Base)
	}
	SUBQ(U32(step), count)
	JG(LabelRef(label))
}

func pointer(c gotypes.Component) Mem  { return Mem{Base: Load(c, GP64())} }
func base(slice string) Mem            { return pointer(Param(slice).Base()) }
func length(slice string) reg.Register { return Load(Param(slice).Len(), GP64()) }
func result(v vector, name string)     { VMOVSD(xmm(v), address(Return(name))) }
func xmm(v vector) reg.Physical        { return reg.Vector.Lookup(v.PhysicalIndex(), reg.S128) }

func address(c gotypes.Component) Mem {
	b, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}
