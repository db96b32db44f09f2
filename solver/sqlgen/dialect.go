package sqlgen

import (
	"math"
	"strconv"
	"strings"
)

// A Dialect is what differs between databases. In its forms $1 is a column, of any type.
type Dialect struct {
	name string
	// raises says that arithmetic fails where it would overflow or underflow.
	raises     bool
	shape      shape
	columns    int  // the most that a SELECT may have
	ignoreCase bool // of names
	nameBytes  int  // how much of a name counts

	double    string // follows a number, to make it one
	char      string // makes a character of its code, unless text cannot have a NUL
	infinity  string
	lowersAll bool // lower() knows every alphabet
	// number reads a number or a duration, and printed a number or a boolean as programs print them. Its $2 lets in t and f.
	number, printed string
	// text spells a value as a key, and isText says whether it was text already.
	text, isText string
	// clock gives a datetime's seconds, in UTC if it has no offset, and zoned says whether it has one.
	clock, zoned string
	// remainder has the sign of $1.
	remainder string
	// listRuns gives each run of $2 characters in the text $1, between the characters 1 and 2.
	listRuns string
}

// shape is how a statement keeps its own columns apart from the table's, whose names are not known.
type shape int

const (
	packed     shape = iota // a chain of subqueries carries the table's row as one value
	lateral                 // each stage is a lateral join
	correlated              // the chain is within the expression for the prediction
)

const (
	printedNumber = `'^-?(0|[1-9][0-9]{0,20})([.]0|[.][0-9]{0,24}[1-9])?(e[-+][12]?[0-9][0-9])?$'`
	endsInOffset  = `'[0-9]:[0-9.:]+([zZ]|[-+][0-9:]+)$'`
)

// words are the branches of a CASE that read some text as a boolean.
func words(text string) string {
	return strings.ReplaceAll(` WHEN @ = 'true' OR $2 AND @ = 't' THEN 1 WHEN @ = 'false' OR $2 AND @ = 'f' THEN 0 `, "@", "lower("+text+")")
}

const (
	duckText   = `CAST($1 AS VARCHAR)`
	duckDouble = `TRY_CAST($1 AS DOUBLE)`
	duckIsText = `(typeof($1) = 'VARCHAR' OR typeof($1) LIKE 'ENUM%')`
)

// DuckDB settles each test of a type before it reads a row.
var DuckDB = &Dialect{
	name: "DuckDB", shape: packed, columns: math.MaxInt, ignoreCase: true, nameBytes: math.MaxInt, char: "chr", infinity: "'Infinity'::DOUBLE", lowersAll: true,
	number:  `CASE WHEN typeof($1) IN ('INTERVAL', 'TIME') THEN epoch(TRY_CAST(` + duckText + ` AS INTERVAL)) ELSE ` + duckDouble + ` END`,
	isText:  duckIsText,
	printed: `CASE WHEN NOT ` + duckIsText + ` OR regexp_matches(` + duckText + `, ` + printedNumber + `) THEN ` + duckDouble + words(duckText) + `END`,
	text: `CASE WHEN typeof($1) IN ('BOOLEAN', 'FLOAT', 'DOUBLE') OR typeof($1) LIKE 'DECIMAL%,%)' AND typeof($1) NOT LIKE '%,0)' THEN ` +
		`CASE WHEN isfinite(` + duckDouble + `) THEN regexp_replace(CAST(` + duckDouble + ` AS VARCHAR), '[.]0$', '') END ELSE ` + duckText + ` END`,
	clock: `CASE WHEN typeof($1) = 'TIMESTAMP WITH TIME ZONE' THEN epoch(TRY_CAST($1 AS TIMESTAMPTZ)) ` +
		`WHEN typeof($1) = 'DATE' OR typeof($1) LIKE 'TIMESTAMP%' THEN epoch(TRY_CAST($1 AS TIMESTAMP)) WHEN NOT ` + duckIsText + ` THEN ` + duckDouble +
		` WHEN regexp_matches(` + duckText + `, ` + endsInOffset + `) THEN epoch(TRY_CAST(upper(` + duckText + `) AS TIMESTAMPTZ)) ` +
		`WHEN length(` + duckText + `) = 7 THEN epoch(TRY_CAST(` + duckText + ` || '-01' AS TIMESTAMP)) ELSE epoch(TRY_CAST(` + duckText + ` AS TIMESTAMP)) END`,
	zoned: `CASE WHEN ` + duckIsText + ` THEN regexp_matches(` + duckText + `, ` + endsInOffset + `) ` +
		`ELSE typeof($1) NOT IN ('DATE', 'TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_MS', 'TIMESTAMP_NS') END`,
	remainder: `($1 % $2)`,
	listRuns:  `coalesce(array_to_string([chr(1) || substr($1, i, $2) || chr(2) FOR i IN range(1, length($1) - $2 + 2)], ''), '')`,
}

const (
	pgText     = `CAST($1 AS text) COLLATE "C"`
	pgIsNumber = `pg_typeof($1) IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'float8'::regtype, 'numeric'::regtype)`
	// No cast from a column's own type is valid for all types, so these go by its text.
	pgTyped  = `WHEN ` + pgIsNumber + ` THEN $1::text::float8 WHEN pg_typeof($1) = 'float4'::regtype THEN $1::text::float4::float8 `
	pgNumber = `'^[-+]?([0-9]{1,24}[.]?[0-9]{0,24}|[.][0-9]{1,24})([eE][-+]?(1?[0-9]?[0-9]|2[0-7][0-9]))?$'`
	pgISO    = `(to_json($1) #>> '{}')`
	// A cast fails on a day that does not exist.
	pgDatetime = `'^(?!0000)([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|` +
		`([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)` +
		`([tT ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?([zZ]|[-+](0[0-9]|1[0-5])(:[0-5][0-9]){1,2})?)?$'`
)

// Postgres has no remainder of doubles, so its form takes that of their mantissas.
var Postgres = &Dialect{
	name: "PostgreSQL", raises: true, shape: lateral, columns: 1600, nameBytes: 63, double: "::float8", infinity: "'Infinity'::float8",
	number: `CASE ` + pgTyped + `WHEN ` + pgText + ` ~ ` + pgNumber + ` THEN $1::text::float8 WHEN pg_typeof($1) = 'bool'::regtype THEN $1::text::bool::int ` +
		`WHEN pg_typeof($1) IN ('interval'::regtype, 'time'::regtype) THEN date_part('epoch', $1::text::interval) END`,
	isText:  `NOT (` + pgIsNumber + ` OR pg_typeof($1) IN ('float4'::regtype, 'bool'::regtype))`,
	printed: `CASE ` + pgTyped + `WHEN ` + pgText + ` ~ ` + printedNumber + ` THEN $1::text::float8` + words(pgText) + `END`,
	text: `(CASE WHEN pg_typeof($1) = 'bool'::regtype THEN $1::text::bool::int::text ` +
		`WHEN pg_typeof($1) IN ('float4'::regtype, 'float8'::regtype, 'numeric'::regtype) THEN ` +
		`CASE WHEN $1::text !~ '[IN]' THEN trim_scale($1::text::numeric)::text END ELSE $1::text END COLLATE "C")`,
	clock: `CASE ` + pgTyped + `WHEN ` + pgISO + ` ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])$' THEN date_part('epoch', (` + pgISO + ` || '-01')::timestamp) ` +
		`WHEN ` + pgISO + ` !~ ` + pgDatetime + ` THEN NULL WHEN ` + pgISO + ` ~ ` + endsInOffset + ` THEN date_part('epoch', ` + pgISO + `::timestamptz) ` +
		`ELSE date_part('epoch', ` + pgISO + `::timestamp) END`,
	zoned: `(` + pgIsNumber + ` OR ` + pgISO + ` ~ ` + endsInOffset + `)`,
	remainder: `CASE WHEN abs($1) < abs($2) THEN $1 WHEN $1 = trunc($1) AND $2 = trunc($2) AND abs($1) < 9e18 AND abs($2) < 9e18 THEN $1::int8 % $2::int8 ELSE (` +
		`SELECT sign($1) * mod((x - ((ex - 1) << 52)) * 2::numeric ^ (ex - ey), y - ((ey - 1) << 52))::float8 * 2::float8 ^ (ey - 1075) ` +
		`FROM (SELECT ('x' || encode(float8send(abs($1)), 'hex'))::bit(64)::int8, ('x' || encode(float8send(abs($2)), 'hex'))::bit(64)::int8) AS bits(x, y), ` +
		`LATERAL (SELECT greatest(x >> 52, 1), greatest(y >> 52, 1)) AS exponents(ex, ey)) END`,
	listRuns: `(SELECT coalesce(string_agg(chr(1) || substr($1, i, $2) || chr(2), ''), '') FROM generate_series(1, length($1) - $2 + 1) AS i)`,
}

const (
	liteIsNumber = `typeof($1) IN ('integer', 'real')`
	// The date and the time without its fraction of a second, which SQLite would round.
	liteWhole = `upper(CASE WHEN length($1) = 7 THEN $1 || '-01' WHEN substr($1, 20, 1) = '.' THEN substr($1, 1, 19) || ltrim(substr($1, 21), '0123456789') ELSE $1 END)`
)

// SQLite gives each value a type, and keeps datetimes as text.
var SQLite = &Dialect{
	name: "SQLite", shape: correlated, columns: 2000, ignoreCase: true, nameBytes: math.MaxInt, char: "char", infinity: "9e999",
	number: `CASE WHEN ` + liteIsNumber + ` OR CAST($1 AS NUMERIC) = $1 || '' THEN CAST($1 AS REAL) ` +
		`WHEN $1 GLOB '[0-9][0-9]:[0-5][0-9]:[0-5][0-9]*' THEN 3600 * substr($1, 1, 2) + 60 * substr($1, 4, 2) + CAST(substr($1, 7) AS REAL) END`,
	isText: `NOT ` + liteIsNumber,
	printed: `CASE WHEN ` + liteIsNumber + ` OR $1 IN (CAST(CAST($1 AS INTEGER) AS TEXT), CAST(CAST($1 AS REAL) AS TEXT)) ` +
		`OR length($1) > 15 AND $1 GLOB '*[.]*[1-9]' AND CAST($1 AS NUMERIC) = $1 || '' THEN CAST($1 AS REAL)` + words("$1") + `END`,
	text: `CASE WHEN typeof($1) <> 'real' THEN CAST($1 AS TEXT) WHEN $1 = CAST($1 AS INTEGER) THEN CAST(CAST($1 AS INTEGER) AS TEXT) ` +
		`WHEN abs($1) < 9e999 THEN CAST($1 AS TEXT) END`,
	clock: `CASE WHEN ` + liteIsNumber + ` THEN CAST($1 AS REAL) WHEN length($1) = 7 OR date(substr($1, 1, 10), '+0 days') = substr($1, 1, 10) THEN ` +
		`strftime('%s', ` + liteWhole + `) + CASE WHEN substr($1, 20, 1) = '.' THEN CAST(substr($1, 20) AS REAL) ELSE 0e0 END END`,
	zoned:     `(` + liteIsNumber + ` OR $1 GLOB '*:*[-+zZ]*')`,
	remainder: `mod($1, $2)`,
	listRuns: `(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + $2 <= length($1)) ` +
		`SELECT group_concat(char(1) || substr($1, i, $2) || char(2), '') FROM n)`,
}

// spell writes a double so that no database takes it for a decimal or an integer.
func spell(x float64) string {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.Contains(text, "e") {
		text += "e0"
	}
	return text
}

// holds reports whether the database can have some text.
func (d *Dialect) holds(text string) bool { return d.char != "" || !strings.Contains(text, "\x00") }

var postgresEscaper = strings.NewReplacer(`\`, `\\`, "\r", `\r`)

// quote writes text as a literal. A NUL would end the statement, and shells drop a carriage return.
func (d *Dialect) quote(text string) string {
	literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if d.char == "" {
		if strings.ContainsAny(text, "\\\r") {
			return "E" + postgresEscaper.Replace(literal) // whatever standard_conforming_strings says
		}
		return literal
	}
	for _, code := range []rune{0, '\r'} {
		if strings.ContainsRune(text, code) {
			spare := spareCharacter(literal)
			literal = "replace(" + strings.ReplaceAll(literal, string(code), spare) + ", '" + spare + "', " + d.char + "(" + strconv.Itoa(int(code)) + "))"
		}
	}
	return literal
}

// spareCharacter returns one that is in none of some texts.
func spareCharacter(texts ...string) string {
	taken := map[rune]bool{}
	for _, text := range texts {
		for _, r := range text {
			if r >= '|' {
				taken[r] = true
			}
		}
	}
	spare := '|'
	for taken[spare] || !strconv.IsPrint(spare) {
		spare++
	}
	return string(spare)
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// sameName returns what the names that the database takes for one have in common.
func (d *Dialect) sameName(name string) string {
	name = name[:min(len(name), d.nameBytes)]
	if !d.ignoreCase {
		return name
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
