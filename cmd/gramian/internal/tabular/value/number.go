package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// Notation is how one column of one file writes its values.
type Notation struct {
	Decimal      byte   // '.' or ','; 0 takes either where the cell leaves no doubt
	Thousands    bool   // the other mark is known to separate thousands
	Booleans     bool   // true and false, or t and f, may stand for 1 and 0
	Order        string // of dates; "" takes any where the cell leaves no doubt
	ShortYear    bool   // years may have two digits
	NumericDates bool   // dates may be written as 45322 or 20240131
}

// Number reads a trimmed cell. A time of day or a duration gives its seconds.
func (n Notation) Number(cell string) (float64, bool) {
	if x, ok := parseBoolean(cell); ok {
		return x, n.Booleans
	}
	cell = plainDigits(cell)
	if mark := doubtfulMark(cell); mark != 0 && mark != n.Decimal && !n.Thousands {
		return 0, false
	}
	for _, mark := range []byte(".,") {
		if n.Decimal == mark || n.Decimal == 0 {
			if x, ok := parseGrouped(cell, mark); ok {
				return x, true
			}
		}
	}
	return parseDuration(cell)
}

// IsNumber reports whether some notation reads the cell as a number.
func IsNumber(cell string) bool {
	_, ok := Notation{Thousands: true}.Number(Trim(cell))
	return ok
}

func parseBoolean(cell string) (float64, bool) {
	isTrue := strings.EqualFold(cell, "true") || strings.EqualFold(cell, "t")
	return float64(oneIf(isTrue)), isTrue || strings.EqualFold(cell, "false") || strings.EqualFold(cell, "f")
}

// plainDigits replaces full-width digits and the typographic minus.
func plainDigits(cell string) string {
	return strings.Replace(width.Fold.String(cell), "−", "-", 1)
}

// doubtfulMark returns the mark in a number like 1,234 or 1.234, which may be
// a decimal one or separate thousands; and 0 for any other cell.
func doubtfulMark(cell string) byte {
	_, s := cutSign(cell)
	i := len(s) - 4
	if i < 1 || i > 3 || s[i] != '.' && s[i] != ',' || s[0] == '0' || !allDigits(s[:i]) || !allDigits(s[i+1:]) {
		return 0
	}
	return s[i]
}

func cutSign(s string) (sign, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[:1], s[1:]
	}
	return "", s
}

func allDigits(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// parseGrouped reads a number that may be infinite or have its thousands
// separated: by the other mark, spaces or apostrophes, and in India's way too.
func parseGrouped(cell string, mark byte) (float64, bool) {
	if x, ok := Plain(cell, mark); ok {
		return x, true
	}
	sign, s := cutSign(cell)
	if strings.EqualFold(s, "inf") || strings.EqualFold(s, "infinity") {
		x, err := strconv.ParseFloat(cell, 64)
		return x, err == nil
	}
	whole, fraction, _ := strings.Cut(s, string(mark))
	i := strings.IndexAny(whole, ".,'’ \u00a0\u202f\u2009")
	if i < 1 || i > 3 || whole[0] == '0' || !allDigits(fraction) {
		return 0, false
	}
	groups := strings.Split(whole, string([]rune(whole[i:])[0]))
	size := len(groups[1])
	for j, group := range groups {
		last := j == len(groups)-1
		if !allDigits(group) || last && len(group) != 3 || !last && j > 0 && len(group) != size {
			return 0, false
		}
	}
	if lakhs := size == 2 && whole[i] == ',' && i <= 2; size != 3 && !lakhs {
		return 0, false
	}
	return Plain(sign+strings.Join(groups, "")+"."+fraction, '.')
}

// Plain reads a decimal number with an optional exponent, correctly
// rounded. Unlike strconv.ParseFloat it takes either decimal mark and refuses
// hexadecimal, underscores and words; and a fit of a CSV file takes up to
// twice as long with that function.
func Plain(s string, mark byte) (float64, bool) {
	if s == "" {
		return 0, false
	}
	const maxDigits = 19 // always fit in 64 bits
	// Signs are random, so arithmetic is faster here than a branch.
	negative := oneIf(s[0] == '-')
	start := negative | oneIf(s[0] == '+')
	mantissa, i := scanDigits(0, s, start)
	digits, exponent := i-start, 0
	if i < len(s) && s[i] == mark {
		point := i
		mantissa, i = scanFraction(mantissa, s, point+1)
		exponent = point + 1 - i
		digits -= exponent
	}
	if digits == 0 {
		return 0, false
	}
	if digits > maxDigits { // The zeros of 0.00123 take no room.
		digits = min(digits, len(strings.TrimLeft(s[start:i], "0.,")))
	}
	if i < len(s) {
		sign, power := cutSign(s[i+1:])
		e, end := scanDigits(0, power, 0)
		if s[i]|0x20 != 'e' || end == 0 || end < len(power) {
			return 0, false
		}
		if sign == "-" {
			e = -e
		}
		exponent += int(e)
		if end > 4 {
			digits = math.MaxInt // e may have overflowed
		}
	}
	if digits > maxDigits || exponent > 0 || exponent <= -len(powersOfFive) {
		// The syntax is right, so the only error is an overflow, which gives an infinity.
		x, _ := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
		return x, true
	}
	return math.Float64frombits(math.Float64bits(divideByPowerOfTen(mantissa, -exponent)) | uint64(negative)<<63), true
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// scanDigits appends to n the digits of s from i on, and returns where they end.
func scanDigits(n uint64, s string, i int) (uint64, int) {
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		n = n*10 + uint64(s[i]-'0')
	}
	return n, i
}

// scanFraction is scanDigits for long runs: it takes eight digits at a time.
func scanFraction(n uint64, s string, i int) (uint64, int) {
	const ones = 0x0101010101010101
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64([]byte(s[i:i+8])) ^ '0'*ones
		if (w|(w+6*ones))&(0xf0*ones) != 0 {
			break
		}
		w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff0000ffff
		n = n*1e8 + (w*10000+w>>32)&0xffffffff
	}
	return scanDigits(n, s, i)
}

// powersOfFive has all those that fit in 64 bits.
var powersOfFive = func() (p [28]uint64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = 5 * p[i-1]
	}
	return p
}()

// divideByPowerOfTen returns n / 10^k, correctly rounded. As 10^k = 5^k·2^k, one
// exact integer division gives over 60 bits of the quotient. Setting the lowest
// when there is a remainder makes the conversion round as the true value would.
func divideByPowerOfTen(n uint64, k int) float64 {
	if n < 1e13 && k <= 22 || n == 0 { // Both are exact doubles. A bound nearer 2^53 would be hard to predict.
		return float64(int64(n)) / math.Pow10(k)
	}
	divisor := powersOfFive[k]
	up, down := bits.LeadingZeros64(n), bits.LeadingZeros64(divisor)
	n <<= up
	quotient, remainder := bits.Div64(n>>2, n<<62, divisor<<down)
	x := float64(int64(quotient | min(remainder, 1)))
	return x * math.Float64frombits(uint64(1023+down-up-62-k)<<52)
}
