package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // so that the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // so that the code reads as assembly
)

const (
	mantissaBits = 52
	exponentBias = 1023

	// ln2High is so short that its product with any exponent is exact.
	ln2High = 0x1.62e42fefp-1
	ln2Low  = math.Ln2 - ln2High
)

// The predicates of VCMPPD.
const (
	equal   = U8(0)
	less    = U8(1)
	notLess = U8(5) // true of NaN
)

// exp writes x as k·ln 2 + r, with k whole and |r| ≤ ½ ln 2, and gives 2ᵏ·eʳ.
func (s *isa) exp() {
	s.elementwise("exp", func(x, y vector) {
		k, half, square, odd := s.vector(), s.vector(), s.vector(), s.vector()

		// Beyond these the result is 0 or +Inf. In this order of operands a NaN stays.
		VMAXPD(x, s.inRegister(-750), x)
		VMINPD(x, s.inRegister(710), x)

		// Adding this rounds to a whole number, and leaves that in the last bits as a biased exponent.
		rounder := s.inRegister(0x1.8p52 + exponentBias)
		VMOVAPD(rounder, k)
		VFMADD231PD(s.constant(math.Log2E), x, k)
		VSUBPD(rounder, k, k)
		VFNMADD231PD(s.constant(ln2High), k, x)
		VFNMADD231PD(s.constant(ln2Low), k, x)

		// eʳ = 1 + r + r²·(1/2! + r/3! + … + r¹¹/13!). Its even and odd terms hide each other's latency.
		VMULPD(x, x, square)
		s.polynomial(square, y, 6, func(j int) float64 { return 1 / factorial(2*j+2) })
		s.polynomial(square, odd, 6, func(j int) float64 { return 1 / factorial(2*j+3) })
		VFMADD231PD(odd, x, y)
		VFMADD213PD(x, square, y)
		VADDPD(s.constant(1), y, y)

		// 2ᵏ may be out of range, but its two halves are not.
		VMOVAPD(rounder, half)
		VFMADD231PD(s.constant(0.5), k, half)
		VADDPD(rounder, k, k)
		VSUBPD(half, k, k)
		VADDPD(rounder, k, k)
		for _, exponent := range []vector{half, k} {
			VPSLLQ(U8(mantissaBits), exponent, exponent)
			VMULPD(exponent, y, y)
		}
	})
}

func factorial(n int) float64 {
	if n == 0 {
		return 1
	}
	return float64(n) * factorial(n-1)
}

func (s *isa) log() {
	s.elementwise("log", func(x, y vector) {
		// Subnormals are scaled up to normal numbers, and the logarithm of the scale is taken off.
		const shift = 54
		subnormal, scale, k := s.vector(), s.vector(), s.vector()
		VCMPPD(less, s.constant(0x1p-1022), x, subnormal)
		VBLENDVPD(subnormal, s.constant(1<<shift), s.inRegister(1), scale)
		VMULPD(scale, x, x)
		s.split(x, k, y)
		VANDPD(s.constant(shift), subnormal, subnormal)
		VSUBPD(subnormal, k, k)

		low := s.vector()
		VMULPD(s.constant(ln2Low), k, low)
		s.logOfParts(k, y, low)
		s.logOfSpecials(x, y)
	})
}

// log1p rounds 1 + x to u, and gives log u + (what the rounding lost)/u.
func (s *isa) log1p() {
	s.elementwise("log1p", func(x, y vector) {
		u, k, low := s.vector(), s.vector(), s.vector()
		VADDPD(s.constant(1), x, u)
		VSUBPD(s.constant(1), u, low)
		VSUBPD(low, x, low)
		VDIVPD(u, low, low)
		s.split(u, k, y)
		VFMADD231PD(s.constant(ln2Low), k, low)
		s.logOfParts(k, y, low)
		s.logOfSpecials(u, y)

		// The result has the sign of x, even at −0.
		VANDPD(s.pattern(1<<63), x, x)
		VORPD(x, y, y)
	})
}

// split writes a positive normal x as 2ᵏ·(1 + f), with √½ ≤ 1 + f < √2.
func (s *isa) split(x, k, f vector) {
	least := math.Float64bits(math.Sqrt2 / 2)
	VPADDQ(s.pattern(math.Float64bits(1)-least), x, f) // carries into the exponent from √2 up
	VPSRLQ(U8(mantissaBits), f, k)
	VORPD(s.constant(1<<mantissaBits), k, k)
	VSUBPD(s.constant(1<<mantissaBits+exponentBias), k, k)
	VANDPD(s.pattern(1<<mantissaBits-1), f, f)
	VPADDQ(s.pattern(least), f, f)
	VSUBPD(s.constant(1), f, f)
}

// logOfParts replaces f with k·ln2High + log(1 + f) + low. With z = f/(2 + f),
//
//	log(1 + f) = 2 artanh z = f − z·(f − z²·(2/3 + 2z²/5 + … + 2z¹⁸/21)),
//
// whose largest term is exact.
func (s *isa) logOfParts(k, f, low vector) {
	z, square, series := s.vector(), s.vector(), s.vector()
	VADDPD(s.constant(2), f, z)
	VDIVPD(z, f, z)
	VMULPD(z, z, square)
	s.polynomial(square, series, 10, func(j int) float64 { return 2 / float64(2*j+3) })
	VFNMADD213PD(f, square, series)
	VFNMADD231PD(series, z, low)
	VADDPD(low, f, f)
	VFMADD231PD(s.constant(ln2High), k, f)
}

// logOfSpecials sets y to log x where x is not a positive finite number.
func (s *isa) logOfSpecials(x, y vector) {
	mask := s.vector()
	VCMPPD(notLess, s.constant(math.Inf(1)), x, mask)
	VBLENDVPD(mask, x, y, y)
	VCMPPD(equal, s.constant(0), x, mask)
	VBLENDVPD(mask, s.constant(math.Inf(-1)), y, y)
	VCMPPD(less, s.constant(0), x, mask)
	VORPD(mask, y, y) // all ones are a NaN
}

// elementwise writes a routine whose body sets y from x, and may overwrite x.
func (s *isa) elementwise(name string, body func(x, y vector)) {
	s.begin(name, "func(dst, x []float64)")
	dst, src, x, y := base("dst"), base("x"), s.vector(), s.vector()
	loop("elements", length("x"), s.bytes/8, s.bytes, []Mem{dst, src}, func() {
		VMOVUPD(src, x)
		body(x, y)
		VMOVUPD(y, dst)
	})
	end()
}

// polynomial sets y to Σ coefficient(j)·xʲ over j < terms, by Horner's rule.
func (s *isa) polynomial(x, y vector, terms int, coefficient func(j int) float64) {
	VMOVUPD(s.constant(coefficient(terms-1)), y)
	for j := terms - 2; j >= 0; j-- {
		VFMADD213PD(s.constant(coefficient(j)), x, y)
	}
}

// inRegister returns a new register with value in every lane.
func (s *isa) inRegister(value float64) vector {
	v := s.vector()
	VMOVUPD(s.constant(value), v)
	return v
}

// constant returns memory with value in every lane.
func (s *isa) constant(value float64) Mem { return s.pattern(math.Float64bits(value)) }

// pattern returns memory with the given bits in every lane.
func (s *isa) pattern(bits uint64) Mem {
	if _, ok := s.patterns[bits]; !ok {
		s.patterns[bits] = GLOBL(fmt.Sprintf("x%016x%s", bits, s.name), RODATA|NOPTR)
		for offset := 0; offset < s.bytes; offset += 8 {
			DATA(offset, U64(bits))
		}
	}
	return s.patterns[bits]
}
