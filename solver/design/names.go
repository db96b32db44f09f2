package design

import (
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// NumericName names column j of a variable that has no keys.
func (v *Variable) NumericName(j int) string {
	switch {
	case v.Role == Expansion:
		return v.ColumnName(v.Basis.(basis.Numeric).Labels()[j])
	case v.Kind == formula.Poly:
		return v.ColumnName(strconv.Itoa(j + 1))
	}
	return v.ColumnName("")
}

// FindTerm returns the index of the term that has a name, or -1.
func (m *Model) FindTerm(name string) int {
	unspaced := formula.Unspaced(name)
	exact := slices.IndexFunc(m.Terms, func(t ModelTerm) bool {
		var stems []string
		for _, member := range t.Members {
			stems = append(stems, m.layout.Variables[member.Variable].ColumnName(""))
		}
		return unspaced == formula.Unspaced(t.Name) || unspaced == formula.Unspaced(strings.Join(stems, ":"))
	})
	if exact >= 0 {
		return exact
	}
	if match, ok := m.Formula.Find(name, m.config); ok && match.Whole {
		return match.Term
	}
	return -1
}

// Respell returns a coefficient's name as summaries spell it, if it is spelt otherwise.
func (m *Model) Respell(name string) (string, bool) {
	// As a level may hold any text, b[1]:a[2] could be one of b. It is taken for a product first.
	if m.CouldHave(name) && !strings.Contains(formula.Unspaced(name), "]:") {
		return "", false
	}
	match, ok := m.Formula.Find(name, m.config)
	return match.Coefficient, ok && m.CouldHave(match.Coefficient)
}

// CouldHave reports whether some rows could give the model a coefficient of
// this name.
func (m *Model) CouldHave(name string) bool {
	if name == InterceptName {
		return m.Formula.Intercept && !m.Absorbs()
	}
	name = formula.Unspaced(name)
	return slices.ContainsFunc(m.Terms, func(t ModelTerm) bool { return m.spells(t.Members, name) })
}

// IsSummed reports whether a name is that of a column of one of the design's variables, which a sub-model may lack.
func (m *Model) IsSummed(name string) bool {
	name = formula.Unspaced(name)
	for v := range m.layout.Response() {
		if m.names(Member{Variable: v, Width: m.layout.Variables[v].Width}, name) {
			return true
		}
	}
	return false
}

// spells reports whether name is a column of each member, joined by ":".
func (m *Model) spells(members []Member, name string) bool {
	if len(members) == 1 {
		return m.names(members[0], name)
	}
	for i, r := range name {
		if r == ':' && m.names(members[0], name[:i]) {
			return m.spells(members[1:], name[i+1:])
		}
	}
	return false
}

func (m *Model) names(member Member, name string) bool {
	v := &m.layout.Variables[member.Variable]
	if v.Boolean && v.Role == Factor {
		return slices.ContainsFunc(booleanKeys, func(key string) bool {
			return name == formula.Unspaced(v.LevelName(key, member.Contrast)) && (key == booleanKeys[1] || !member.Contrast)
		})
	}
	if v.Role.Keyed() {
		rest, ok := strings.CutPrefix(name, formula.Unspaced(v.ColumnName("")))
		return ok && strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]")
	}
	for j := range member.Width {
		if name == formula.Unspaced(v.NumericName(j)) {
			return true
		}
	}
	return false
}

// SpellInput writes a value of a variable's input, for a message.
func (d *Design) SpellInput(variable int, value float64) string {
	if d.Variables[variable].Input.Type(d.typeOf) == formula.DatetimeType {
		return timeKey(value, d.zone)
	}
	return strconv.FormatFloat(value, 'g', 10, 64)
}
