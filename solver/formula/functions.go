package formula

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/gramian/solver/basis"
)

// unaryFunctions holds the functions of one number and nothing else.
var unaryFunctions = map[string]func(float64) float64{
	"abs":        math.Abs,
	"as.numeric": func(x float64) float64 { return x },
	"asinh":      math.Asinh,
	"ceiling":    math.Ceil,
	"cos":        math.Cos,
	"exp":        func(x float64) float64 { return math.Exp(x) + taint(x) },
	"floor":      math.Floor,
	"log":        log,
	"log10":      func(x float64) float64 { return log(x) * (1 / math.Ln10) },
	"log1p":      math.Log1p,
	"log2":       log2,
	"sin":        math.Sin,
	"sqrt":       math.Sqrt,
}

// log scales a subnormal number up, since math.Log on amd64 gives about −709 for all of those.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

// log2 avoids math.Log2 just above 1, where that loses digits to cancellation.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return math.Log(x) / math.Ln2
	}
	return math.Log2(x)
}

var calendarFields = map[string]func(time.Time) int{
	"year":    time.Time.Year,
	"month":   func(t time.Time) int { return int(t.Month()) },
	"weekday": func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }, // as ISO 8601: Monday is 1
	"hour":    time.Time.Hour,
}

// numpyNames holds the functions that NumPy and Python's math call otherwise.
var numpyNames = map[string]string{
	"absolute": "abs", "arcsinh": "asinh", "ceil": "ceiling", "fabs": "abs", "maximum": "pmax", "minimum": "pmin", "where": "ifelse",
}

// checkCall checks a function in an expression.
func (b *builder) checkCall(n *node) error {
	if module, name, ok := strings.Cut(n.text, "."); ok && slices.Contains([]string{"np", "numpy", "math"}, module) {
		n.text = cmp.Or(numpyNames[name], name)
	}
	n.result = NumberType
	switch {
	case n.calls("log") && len(n.args) == 2:
		return b.errorf(n.span, "log takes no base; use log2, log10 or I(log(x)/log(base))")
	case n.calls("I"), unaryFunctions[n.text] != nil:
		return b.checkUnary(n)
	case n.calls("pmin", "pmax"):
		if len(n.args) < 2 || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.label != "" }) {
			return b.errorf(n.span, "%s takes two or more arguments, without names", n.text)
		}
		return b.checkNumbers(n.args...)
	case n.calls("ifelse"):
		return b.checkIfElse(n)
	case n.calls("round"):
		return b.checkRound(n)
	case n.calls("cut"):
		return b.checkCut(n)
	case n.calls("scale", "center"):
		return b.checkScale(n)
	case calendarFields[n.text] != nil:
		return b.checkCalendar(n)
	}
	return b.unknownFunction(n)
}

func (b *builder) checkUnary(n *node) error {
	if len(n.args) != 1 || n.args[0].label != "" {
		return b.errorf(n.span, "%s takes one argument, without a name", n.text)
	}
	n.apply, n.derivative = Function(n.text)
	if n.apply != nil || n.args[0].kind == stringNode {
		return b.checkNumbers(n.args[0])
	}
	err := b.check(n.args[0])
	n.result = n.args[0].result
	return err
}

func (b *builder) checkIfElse(n *node) error {
	args, err := b.match(n, "ifelse(test, yes, no)", n.args, "test", "yes", "no")
	if err != nil {
		return err
	}
	if len(args) < 3 {
		return b.errorf(n.span, "ifelse takes three arguments, as in ifelse(x > 0, x, 0)")
	}
	n.args = readBooleans([]*node{args["test"], args["yes"], args["no"]})
	if err := b.checkAll(n.args...); err != nil {
		return err
	}
	if yes, no := n.args[1].result, n.args[2].result; yes == TextType || no == TextType {
		n.result = TextType
	} else if yes == BooleanType && no == BooleanType {
		n.result = BooleanType
	}
	return b.requireNumbers(n.args[0])
}

// operand checks the first argument of n as a number, leaves only that in n,
// and returns the others by name.
func (b *builder) operand(n *node, params ...string) (map[string]*node, error) {
	input, args, err := b.arguments(n, params...)
	if err != nil {
		return nil, err
	}
	n.args = []*node{input}
	return args, b.checkNumbers(input)
}

// operandAndConstants is operand, with the others computed.
func (b *builder) operandAndConstants(n *node, params ...string) (*basis.Call, error) {
	args, err := b.operand(n, params...)
	if err != nil {
		return nil, err
	}
	return b.constants(args, params)
}

func (b *builder) checkRound(n *node) error {
	c, err := b.operandAndConstants(n, "digits")
	if err != nil {
		return err
	}
	digits, ok := c.Args["digits"].(float64)
	if c.Has("digits") && (!ok || digits != math.Trunc(digits) || math.Abs(digits) > 22) {
		return b.errorf(n.span, "digits must be a whole number from -22 to 22")
	}
	n.apply, n.settings = math.RoundToEven, int(digits)
	if digits != 0 {
		n.constants = ", " + formatConstant(digits)
		n.apply = func(x float64) float64 { return round(x, int(digits)) }
	}
	return nil
}

// round picks the nearer to x of the two decimals around it, as they are
// represented, and the even one in a tie. So does R.
func round(x float64, digits int) float64 {
	power := math.Pow10(digits)
	scaled := float64(x * power)
	if !(math.Abs(scaled) < 1e15) {
		return x
	}
	below, above := math.Floor(scaled)/power, math.Ceil(scaled)/power
	if x-below < above-x || x-below == above-x && math.Mod(math.Floor(scaled), 2) == 0 {
		return below
	}
	return above
}

// MaxSeconds bounds the datetimes that have a place in the calendar: some 300,000 years from 1970.
const MaxSeconds = 1e13

func (b *builder) checkCalendar(n *node) error {
	c, err := b.operandAndConstants(n, "tz")
	if err != nil {
		return err
	}
	zone, field := b.Zone, calendarFields[n.text]
	if c.Has("tz") {
		name, ok := c.Args["tz"].(string)
		if !ok {
			return b.errorf(n.span, `tz must be a name in quotes, such as "Europe/Paris"`)
		}
		if zone, err = LoadZone(name); err != nil {
			return b.errorf(n.span, "%v", err)
		}
		n.constants = ", tz=" + formatConstant(name)
	}
	n.settings = zone
	n.apply = func(seconds float64) float64 {
		if !(math.Abs(seconds) < MaxSeconds) {
			return math.NaN()
		}
		return float64(field(time.Unix(int64(math.Floor(seconds)), 0).In(zone)))
	}
	return nil
}

// alternatives says what to write for functions that people know from R and Python.
var alternatives = map[string]string{
	"cbind":        "cbind(successes, failures) can only be the whole response, under the logistic loss",
	"Treatment":    `write C(x, Treatment("level"))`,
	"interaction":  "write an interaction as a:b",
	"Q":            `Q takes a column's name in quotes, as in Q("body mass")`,
	"s":            "for a smooth term use a spline, as in ns(x, df=5)",
	"ln":           "the natural logarithm is log",
	"seq":          "list the numbers, as in c(1, 2, 3)",
	"c":            "a list can only be an argument such as knots=c(1, 2); C(x) makes a category",
	"pow":          "write a power as I(x^2)",
	"power":        "write a power as I(x^2)",
	"square":       "write a power as I(x^2)",
	"min":          "for the least in each row, write pmin",
	"max":          "for the greatest in each row, write pmax",
	"mean":         "center(x) takes off the mean",
	"standardize":  "write scale(x)",
	"wday":         "weekday(t) counts from 1 on Monday",
	"as.integer":   "write as.numeric or floor",
	"as.character": "factor(x) makes a category",
	"as.Date":      `write the date alone in quotes, as in t >= "2024-03-01"`,
}

// unknownFunction explains a call that cannot be in an expression.
func (b *builder) unknownFunction(n *node) error {
	if _, ok := b.Bases.Lookup(n.text); ok || n.calls("poly", "offset", "i") || n.calls(factorNames...) {
		return b.errorf(n.span, "%s makes terms, so it cannot be inside another function or in the response", n.text)
	}
	if advice, ok := alternatives[n.text]; ok {
		return b.errorf(n.span, "%s", advice)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(unaryFunctions)), slices.Sorted(maps.Keys(calendarFields)),
		[]string{"I", "ifelse", "pmin", "pmax", "round", "cut", "scale", "center", "offset", "factor", "poly", "bs", "ns", "fourier", "rbf", "kmers"})
	if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, n.text) }); i >= 0 {
		return b.errorf(n.span, "unknown function; write %s", known[i])
	}
	return b.errorf(n.span, "unknown function; use one of %s, or put backticks around a column's name", strings.Join(known, ", "))
}
