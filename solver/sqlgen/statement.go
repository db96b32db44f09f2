package sqlgen

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/refusal"
)

// Write writes a SELECT of a table's columns and their prediction. Dots part
// the table's name from its schema's, unless they are within double quotes.
func (m *Model) Write(w io.Writer, d *Dialect, table string) error {
	from, err := quoteTable(table)
	if err != nil {
		return err
	}
	t := m.newTranslator(d)
	root := t.prediction()
	if t.err != nil {
		return t.err
	}
	s := newStatement(d, root)
	for _, stage := range s.stages {
		if len(stage.columns) > d.columns && d.shape != lateral {
			return refusal.New(refusal.BadOptions, "the model needs %d columns at once, and %s allows %d; choose a sub-model", len(stage.columns), d.name, d.columns)
		}
	}
	s.Writer = bufio.NewWriter(w)
	s.write(root, from, t.outputName())
	return s.Flush()
}

// outputName is prediction, unless the model reads a column of that name.
func (t *translator) outputName() string {
	name := "prediction"
	for t.names[name] != "" {
		name = "new_" + name
	}
	return name
}

var namePart = regexp.MustCompile(`^(?:"((?:[^"]|"")+)"|([^.]+))(\.|$)`)

func quoteTable(name string) (string, error) {
	var parts []string
	for rest := name; len(parts) < 3 && !strings.Contains(name, "\x00"); {
		match := namePart.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		parts, rest = append(parts, quoteName(strings.ReplaceAll(match[1], `""`, `"`)+match[2])), rest[len(match[0]):]
		if match[3] == "" {
			return strings.Join(parts, "."), nil
		}
	}
	return "", refusal.New(refusal.BadOptions, `%s must name the rows to score, as in sales, shop.sales or "sales.2024", and is %.80q`, refusal.Setting("table"), name)
}

// CheckTable refuses a name that Write would.
func CheckTable(name string) error {
	_, err := quoteTable(name)
	return err
}

// A statement computes an expression in stages. What is used twice, or lies
// too deep for a parser, is a column of one stage, which later ones refer to.
type statement struct {
	*Dialect
	*bufio.Writer
	stages   []stage
	uses     map[*expr]int
	depths   map[*expr]int
	stageOf  map[*expr]int // of a column
	lastUse  map[*expr]int
	joinedAt map[*join]int
	columns  []*expr
}

type stage struct {
	joins   []*join
	columns []*expr // with those that it passes on
}

// Both limits are SQLite's, with room to spare.
const (
	maxDepth      = 14
	joinsPerStage = 48
)

var placeholder = regexp.MustCompile(`\$[0-9]+`)

// eachPiece visits the texts and the args that an expression is made of.
func (e *expr) eachPiece(text func(string), arg func(*expr)) {
	from := 0
	if len(e.args) > 0 {
		for _, span := range placeholder.FindAllStringIndex(e.form, -1) {
			n, _ := strconv.Atoi(e.form[span[0]+1 : span[1]])
			text(e.form[from:span[0]])
			arg(e.args[n-1])
			from = span[1]
		}
	}
	text(e.form[from:])
}

func newStatement(d *Dialect, root *expr) *statement {
	s := &statement{
		Dialect: d, uses: map[*expr]int{}, depths: map[*expr]int{},
		stageOf: map[*expr]int{}, lastUse: map[*expr]int{}, joinedAt: map[*join]int{},
	}
	root.named = true
	s.count(root)
	s.visit(root)
	s.lastUse[root] = len(s.stages)
	for _, e := range s.columns {
		end := s.lastUse[e]
		if d.shape == lateral {
			end = s.stageOf[e] + 1
		}
		for i := s.stageOf[e]; i < end; i++ {
			s.stages[i].columns = append(s.stages[i].columns, e)
		}
	}
	return s
}

func (s *statement) count(e *expr) {
	s.uses[e]++
	if s.uses[e] > 1 {
		return
	}
	e.eachPiece(func(string) {}, s.count)
	for _, k := range e.joinKeys() {
		s.count(k)
	}
}

func (e *expr) joinKeys() (keys []*expr) {
	if e.join != nil {
		for _, k := range e.join.keys {
			keys = append(keys, k.expr)
		}
	}
	return keys
}

// visit gives stages to the columns within e, and returns how deep it is where it is used.
func (s *statement) visit(e *expr) int {
	if depth, seen := s.depths[e]; seen {
		return depth
	}
	depth := 0
	for _, k := range e.joinKeys() {
		s.visit(k)
	}
	e.eachPiece(func(string) {}, func(arg *expr) { depth = max(depth, s.visit(arg)) })
	if len(e.args) > 0 {
		depth += 1 + min(strings.Count(e.form, "CASE"), 2)*2
		e.named = e.named || s.uses[e] > 1 || depth > maxDepth
	}
	if e.named {
		depth = 0
		s.place(e)
	}
	s.depths[e] = depth
	return depth
}

// sources lists the columns of stages and of joins that e is written in.
func sources(e *expr, list []*expr) []*expr {
	e.eachPiece(func(string) {}, func(arg *expr) {
		if arg.named || arg.join != nil {
			list = append(list, arg)
		} else {
			list = sources(arg, list)
		}
	})
	return list
}

// place puts a column in the first stage that has its sources, and room for the joins that it is the first to use.
func (s *statement) place(e *expr) {
	var joins []*join
	at, used := 0, sources(e, nil)
	for _, source := range used {
		joinedAt, joined := s.joinedAt[source.join]
		switch {
		case source.join == nil:
			at = max(at, s.stageOf[source]+1)
		case joined:
			at = max(at, joinedAt)
		case !slices.Contains(joins, source.join):
			joins = append(joins, source.join)
			for _, k := range source.joinKeys() {
				at, used = max(at, s.stageOf[k]+1), append(used, k)
			}
		}
	}
	for at < len(s.stages) && len(s.stages[at].joins)+len(joins) > joinsPerStage {
		at++
	}
	if at == len(s.stages) {
		s.stages = append(s.stages, stage{})
	}
	s.stages[at].joins = append(s.stages[at].joins, joins...)
	for _, j := range joins {
		s.joinedAt[j] = at
	}
	for _, source := range used {
		if _, carried := s.stageOf[source]; !carried && s.joinedAt[source.join] < at && s.shape != lateral {
			s.stageOf[source], s.columns = s.joinedAt[source.join], append(s.columns, source)
		}
		s.lastUse[source] = max(s.lastUse[source], at)
	}
	s.stageOf[e], s.columns = at, append(s.columns, e)
}

func (s *statement) put(texts ...string) {
	for _, text := range texts {
		_, _ = s.WriteString(text) // Flush returns any error
	}
}

var likeAStage = regexp.MustCompile(`^"[sS][0-9]+"$`)

func (s *statement) write(root *expr, table, output string) {
	names := map[*expr]string{}
	for i, e := range s.columns {
		names[e] = "v" + strconv.Itoa(i+1)
	}
	w := writer{s, "s", names, map[*expr]string{}}
	if likeAStage.MatchString(table) {
		w.prefix = "stage"
	}
	last, from := w.prefix+strconv.Itoa(len(s.stages)), " FROM "+table+" AS t"
	switch s.shape {
	case packed:
		w.chain("struct_pack(*COLUMNS(*)) AS r, ", "s.r, ", "\n"+from, "")
		s.put("\nSELECT unnest(s.r), s.", names[root], " AS ", output, " FROM ", last, " AS s")
	case correlated:
		s.put("SELECT t.*, (\n")
		w.chain("", "", "", " LIMIT -1 OFFSET 0") // or each column would be computed wherever it is used
		s.put("\nSELECT s.", names[root], " FROM ", last, " AS s) AS ", output, from)
	case lateral:
		s.put("SELECT t.*, p.", output, from)
		w.laterals()
		s.put("\nCROSS JOIN LATERAL (SELECT ", w.references[root], " AS ", output, ") AS p")
	}
	// A column of the table would hide the output of the same name. This reads no row, and makes that name ambiguous.
	s.put("\nWHERE NOT EXISTS (SELECT ", output, " FROM ", table, ", (SELECT 0 AS ", output, ") AS rename_the_tables_own LIMIT 0)\n")
}
