package tabular

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

// The clean table, from which every form is made.
const (
	cleanCSV = `id,when,café,amount,paid
007,2024-01-05,crème,1234.5,true
9007199254740993,2024-02-13,thé,-22.25,false
12,2024-03-04,thé,,true
13,2024-03-24,crème,0.30000000000000004,false
`
	cleanWants = "id:text when café amount paid"
	cleanRows  = "'007' 1704412800 'crème' 1234.5 true | '9007199254740993' 1707782400 'thé' -22.25 false | " +
		"'12' 1709510400 'thé' NA true | '13' 1711238400 'crème' 0.30000000000000004 false"
)

func replace(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }

func rewrite(pattern, with string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(cleanCSV, with)
}

func encode(e encoding.Encoding, s string) string {
	s, _ = e.NewEncoder().String(s)
	return s
}

func compress(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, s)
	w.Close()
	return b.String()
}

func reverseColumns(csv string) string {
	var out strings.Builder
	for line := range strings.FieldsSeq(csv) {
		cells := strings.Split(line, ",")
		slices.Reverse(cells)
		out.WriteString(strings.Join(cells, ",") + "\n")
	}
	return out.String()
}

// TestForms reads each form from a file and from a trickling pipe. A form with
// flags must be refused without them, in a message that has the given parts.
func TestForms(t *testing.T) {
	header, body, _ := strings.Cut(cleanCSV, "\n")
	header += "\n"
	quoted := rewrite(`[^,\n]+`, `"$0"`)
	aligned := replace(",,", "  NA\t", ",", "   ", "\n", " \n  ")
	rowNames := header + regexp.MustCompile(`(?m)^(\d+),`).ReplaceAllString(body, `"r$1",$0`)
	objects := regexp.MustCompile(`(.*),(.*),(.*),(.*),(.*)`).ReplaceAllString(body, `{"id": "$1", "when": "$2", "caf\u00e9": "$3", "amount": $4, "paid": $5}`)
	const ymd = `(\d{4})-(\d\d)-(\d\d)`
	for name, form := range map[string]struct{ content, flags, message string }{
		"clean":                   {content: cleanCSV},
		"gzip":                    {content: compress(cleanCSV)},
		"gzip in two members":     {content: compress(header) + compress(body)},
		"byte-order mark":         {content: "\ufeff" + quoted},
		"UTF-16LE":                {content: encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replace(",", "\t", "\n", "\r\n"))},
		"UTF-16BE":                {content: encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanCSV)},
		"CRLF":                    {content: replace("\n", "\r\n")},
		"CR":                      {content: replace("\n", "\r")},
		"mixed line ends":         {content: replace("true\n", "true\r\n", "paid\n", "paid\r")},
		"no last line end":        {content: strings.TrimSpace(cleanCSV)},
		"DOS end of file":         {content: cleanCSV + "\x1a"},
		"semicolons":              {content: replace(",", ";")},
		"tabs":                    {content: replace(",", "\t")},
		"bars":                    {content: replace(",", "|")},
		"commas and tabs":         {content: replace(",", ",\t")},
		"bars between tabs":       {content: replace(",", "\t|\t")},
		"sep line":                {content: "sep=;\n" + replace(",", ";")},
		"quotes":                  {content: quoted},
		"quotes and tabs":         {content: strings.ReplaceAll(quoted, ",", "\t")},
		"spaces":                  {content: rewrite(`[^,\n]+`, " $0\u00a0")},
		"spaces around quotes":    {content: rewrite(`[^,\n]+`, ` "$0" `)},
		"upper-case header":       {content: strings.ToUpper(header) + body},
		"decomposed accents":      {content: norm.NFD.String(cleanCSV)},
		"one decomposed level":    {content: strings.Replace(cleanCSV, "thé", "the\u0301", 1)},
		"reordered":               {content: reverseColumns(cleanCSV)},
		"extra column":            {content: rewrite(`(?m)^.+$`, "\"a, \"\"b\"\"\nc\",$0")},
		"unnamed index":           {content: "," + header + regexp.MustCompile(`(?m)^.`).ReplaceAllString(body, "r$0,$0")},
		"blank rows":              {content: "\n" + replace("true\n", "true\n\n  \n,,,,\n") + "\n\n"},
		"separator ends lines":    {content: replace("\n", ",\n")},
		"separator ends rows":     {content: header + strings.ReplaceAll(body, "\n", ",\n")},
		"separator ends header":   {content: replace("paid\n", "paid,\n")},
		"title":                   {content: "Sales, by \"day\n\n" + cleanCSV},
		"padded titles":           {content: "Sales,,,,\nExported,2024-04-01,,,\n,,,,\n" + cleanCSV},
		"comments":                {content: lines(20, "% note, number #") + replace(",", "\t")},
		"group names":             {content: "Order,Order,Item,Item,Item\n" + cleanCSV},
		"joined files":            {content: replace("\n12,", "\n\ufeff\""+strings.Replace(header, ",", "\",", 1)+"12,")},
		"NA":                      {content: replace(",,", ",N/A,")},
		"null":                    {content: replace(",,", ",Null,")},
		"upper-case booleans":     {content: replace("true", "TRUE", "false", "False")},
		"exponents":               {content: replace("1234.5", "+1.2345E3", "-22.25", "-2225e-2")},
		"typographic digits":      {content: replace("-22.25", "−２２.２５")},
		"decimal commas":          {content: replace(",", ";", ".", ",")},
		"quoted decimal commas":   {content: strings.ReplaceAll(quoted, ".", ",")},
		"thousands commas":        {content: replace("1234.5", `"1,234.5"`)},
		"thousands points":        {content: replace("1234.5", "1.234,5", ",", ";", ".", ",")},
		"thousands spaces":        {content: replace("1234.5", "1\u202f234,5", ",", ";", ".", ",")},
		"day first":               {content: rewrite(ymd, "$3/$2/$1")},
		"month first":             {content: rewrite(ymd, "$2/$3/$1")},
		"dotted dates":            {content: rewrite(ymd, "$3.$2.$1")},
		"year first with slashes": {content: rewrite(ymd, "$1/$2/$3")},
		"aligned":                 {content: aligned},
		"aligned below a title":   {content: "Table 1, sales\n\n" + aligned},
		"aligned with a rule":     {content: strings.Replace(aligned, "\n", "\n--- ---- ---\n", 1)},
		"names in a comment":      {content: "# five words about this table\n#\n# " + aligned},
		"names after a #":         {content: "#" + aligned},
		"row names":               {content: strings.NewReplacer(",,", " NA ", ",", " ").Replace(rowNames)},
		"row names and commas":    {content: rowNames},
		"row names and tabs":      {content: strings.NewReplacer(`"`, "", ",", "\t").Replace(rowNames)},
		"JSON Lines":              {content: strings.Replace(objects, ": ,", ": null,", 1)},
		"JSON Lines, key absent":  {content: compress(strings.Replace(objects, `"amount": ,`, `"more": [{"amount": 1}],`, 1) + "\n")},
		"zones":                   {content: rewrite(ymd, "${0}T05:30:00+05:30")},

		"Latin-1":            {encode(charmap.ISO8859_1, cleanCSV), "--encoding latin-1", "line 1…--encoding"},
		"bare UTF-16":        {encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), cleanCSV), "--encoding utf-16le", "--encoding"},
		"odd separator":      {replace(",", "~"), "--separator ~", "--separator"},
		"own missing mark":   {replace(",,", ",?,"), "--na ?", `line 4, column amount: "?"…--na…factor(amount)`},
		"units row":          {header + "no.,day,,EUR,yes/no\n" + body, "--skip-rows 1", "line 2…--skip-rows 1"},
		"totals row":         {cleanCSV + "Total,,,1212.55,\n\n", "--skip-footer 1", "line 6…totals…--skip-footer 1"},
		"totals as a date":   {cleanCSV + ",Total:,,1212.55,\n", "--skip-footer 1", "line 6…totals…--skip-footer"},
		"averages":           {cleanCSV + "Average,,,404.18,\n", "--skip-footer 1", "line 6…averages…--skip-footer 1"},
		"footnotes":          {cleanCSV + "\nSource: \"till\n\nAll in euros", "--skip-footer 2", "line 7"},
		"code fence":         {"```csv\n" + cleanCSV + "```\n", "--skip-footer 1", "line 7…--skip-footer"},
		"no header":          {body, "--names id,when,café,amount,paid", "--names"},
		"no header, padded":  {strings.ReplaceAll(body, ",", ",\t"), "--names id,when,café,amount,paid", "--names"},
		"other names":        {"Sales\na,b,c,d,e\n" + body, "--header-line 2 --names id,when,café,amount,paid", `no column "id"`},
		"aligned, no header": {"# till 7\n" + aligned[strings.Index(aligned, "\n")+1:], "--names id,when,café,amount,paid", "--names"},
		"serial dates":       {replace("2024-01-05", "45296", "2024-02-13", "45335", "2024-03-04", "45355", "2024-03-24", "45375"), "--numeric-dates read", `column when…"45296"…--numeric-dates`},
		"compact dates":      {rewrite(ymd, "$1$2$3"), "--numeric-dates read", `column when…"20240105"…--numeric-dates`},
		"currency":           {replace("1234.5", "$1234.5", "-22", "-$22", "0.3", "$0.3"), "--unit $", "line 2, column amount…--unit '$'"},
		"units in cells":     {rewrite(`\.\d+`, "$0 kg"), "--unit kg", "line 2, column amount…--unit 'kg'"},
		"two-digit years":    {rewrite(`20(\d\d)-(\d\d)-(\d\d)`, "$3/$2/$1"), "--date-order dmy", "line 2, column when…two-digit…--date-order"},
		"inch marks":         {rewrite(`(?m)^.+$`, `5",$0`), "--quotes ignore", "line 2…--quotes ignore"},
		"full title":         {"a,b,c,d,e\n" + cleanCSV, "--header-line 2", "--header-line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, "table.csv", form.content)
			if form.flags != "" {
				got, err := read(t, Options{}, cleanWants, path)
				expect(t, got, err, "!table.csv…"+form.message)
			}
			o := options(t, form.flags)
			got, err := read(t, o, cleanWants, path)
			expect(t, got, err, cleanRows)
			o.Stdin = iotest.OneByteReader(strings.NewReader(form.content))
			got, err = read(t, o, cleanWants, "-")
			expect(t, got, err, cleanRows)
		})
	}
}

func TestSmallFiles(t *testing.T) {
	for name, c := range map[string]struct{ content, wants, flags, want string }{
		"bad first cell":         {"x\noops\n2\n3\n", "x", "", `!line 2, column x: "oops"…--na…factor(x)`},
		"bad cell of two":        {"x\n1\noops\n", "x", "", `!line 3, column x: "oops"`},
		"bad cell of equals":     {"x\n1\n1\n1\na\nb\n", "x", "", `!line 5, column x: "a"`},
		"mostly a mark":          {"x\n?\n?\n?\n1\n", "x", "", `!line 2, column x: "?"`},
		"bad cell as factor":     {"x\n1\noops\n", "x:text", "", "'1' | 'oops'"},
		"one number in text":     {"x\na\nb\n1\n", "x", "", "'a' | 'b' | '1'"},
		"labels with digits":     {"a,b,c,d,e\nPlot 1,Q1,1st,18-25,LOT 7\n", "a b c d e", "", "'Plot 1' 'Q1' '1st' '18-25' 'LOT 7'"},
		"percents":               {"x\n5%\n7.5%\n", "x", "", "!--unit '%'"},
		"percents dropped":       {"x\n5%\n7.5 %\n", "x", "--unit %", "5 | 7.5"},
		"mixed units":            {"x\n5 kg\n700 g\n", "x", "--unit kg", `!line 3…"700 g"`},
		"units of two sizes":     {"x\n500K\n1.0M\n", "x", "--unit K,M", `!line 3…"1.0M"…"K"`},
		"thousands among ones":   {"x\n1.2K\n950\n", "x", "--unit K", `!line 3…"950"…"K"`},
		"ones before thousands":  {"x\n950\n1.2K\n", "x", "--unit K", `!line 3…"1.2K"…unit`},
		"two currencies":         {"x\n3\n$5\n€7\n", "x", "--unit $,€", `!line 4…"€7"…"$"`},
		"currency left out":      {"x\n3\n$5\n7\n", "x", "--unit $", "3 | 5 | 7"},
		"zero in any unit":       {"x\n0\n5%\n0.0\n", "x", "--unit %", "0 | 5 | 0"},
		"a unit for each":        {"x,y\n5K,1M\n", "x y", "--unit K,M", "5 1"},
		"two signs":              {"x\n$5K\n$7K\n", "x", "", `!"$5K" is not a number; correct`},
		"quarters":               {"x\n2023Q3\n2023-Q4\nQ1 2024\n2024q2\n", "x", "", "1688169600 | 1696118400 | 1704067200 | 1711929600"},
		"quarter as a unit":      {"x\n2023Q3\n2023Q4\n2024Q1\n", "x", "--unit Q3", "1688169600 | 1696118400 | 1704067200"},
		"quotes left on numbers": {"x\n\"1\"\n\"2\"\n", "x", "--quotes ignore", "!line 2…is not a number"},
		"commas left on numbers": {"1.5,\t2\n3.5,\t4\n", "x", "--names x,y --separator tab", `!"1.5," is not a number`},
		"euros":                  {"x;y\n1.234,50 €;1\n2,00 €;2\n", "x", "--unit €", "1234.5 | 2"},
		"currency codes":         {"x\nUSD 5\nUSD 7\n", "x", "", "!--unit 'USD'"},
		"accountants":            {"x\n(5)\n(7.5)\n", "x", "", `!"(5)" is not a number…minus sign`},
		"detection limits":       {"x\n<0.1\n<0.2\n", "x", "", `!"<0.1" is not a number`},
		"minutes":                {"x\n3:45\n4:10\n", "x", "", `!"3:45" is not a number`},
		"foreign months":         {"x\n5 März 2024\n6 März 2024\n", "x", "", "!is not a valid date"},
		"hexadecimal":            {"x\n1\n0x10\n", "x", "", `!"0x10"`},
		"infinity":               {"x\n1\n-Inf\n", "x", "", "1 | -Inf"},
		"text as quantity":       {"x\na\nb\n", "x:quantity", "", `!"a" is not a number`},
		"date as number":         {"x\n2024-01-01\n", "x:number", "", "!is a date"},
		"number as date":         {"x\n45292\n", "x:date", "", "!--numeric-dates read"},
		"days that are numbers":  {"day\n45292\n", "day", "--numeric-dates keep", "45292"},
		"salaries":               {"pay,day\n45292,400\n20240105,800\n", "pay day", "", "45292 400 | 20240105 800"},
		"months":                 {"x,y\n2024-01,Jan 2024\n2024-02,Feb 2024\n", "x y", "", "1704067200 1704067200 | 1706745600 1706745600"},
		"months as factor":       {"x\n2024-01\n", "x:text", "", "'2024-01'"},
		"months, short years":    {"x\nJan-24\nFeb-24\n", "x", "", "!two-digit"},
		"seasons":                {"x\n2009-10\n2010-11\n2011-12\n", "x", "", "'2009-10' | '2010-11' | '2011-12'"},
		"durations":              {"x\n01:00:00\n100:00:01\n", "x", "", "3600 | 360001"},
		"t and f":                {"x\nt\nf\n", "x", "", "'t' | 'f'"},
		"t and f as quantity":    {"x\nt\nF\nNA\n", "x:quantity", "", "true | false | NA"},
		"t and f as numbers":     {"x\nt\nf\n", "x:number", "", "1 | 0"},
		"t and f as booleans":    {"x\nt\n0\n", "x:boolean", "", "true | false"},
		"2 as a boolean":         {"x\n1\n2\n", "x:boolean", "", `!line 3…"2" is not true or false`},
		"advice to paste":        {"x\n1\n2\n\"can't, no\"\n", "x", "--na NA,-", `!--na 'NA,-,"can'\''t, no"' if`},
		"boolean in numbers":     {"x\n2.5\nTRUE\n3\n", "x", "", `!line 3…"TRUE"`},
		"bad boolean":            {"x\ntrue\nfalse\nture\n", "x", "", `!line 4…"ture"`},
		"all missing":            {"x,y\n,1\nNA,2\n", "x:number", "", "NA | NA"},
		"sodium":                 {"x\nNa\nK\nNA\n", "x:text", "", "'Na' | 'K' | NA"},
		"Namibia":                {"x\nNA\nZA\n", "x", "--na=", "'NA' | 'ZA'"},
		"missing code":           {"x\n-999\n-999.0\n1\n", "x", "--na -999", "NA | NA | 1"},
		"spreadsheet error":      {"x\na\nb\n#REF!\n", "x", "", "!line 4…spreadsheet error"},
		"escape in a message":    {"x\n1\n\x1b[2J\n", "x", "", `!"\x1b[2J"`},

		"doubtful comma":        {"x,y\n\"1,234\",1\n950,2\n", "x", "", `!line 2, column x: "1,234"…--decimal comma…--decimal point`},
		"comma for thousands":   {"x,y\n\"1,234\",1\n950,2\n", "x", "--decimal point", "1234 | 950"},
		"comma for decimals":    {"x,y\n\"1,234\",1\n950,2\n", "x", "--decimal comma", "1.234 | 950"},
		"doubtful point":        {"x;y\n1.234;1\n950;2\n", "x", "", `!"1.234"…--decimal`},
		"point for thousands":   {"x;y\n1.234;1\n950;2\n", "x", "--decimal ,", "1234 | 950"},
		"point beside points":   {"x;y\n1.234;1.5\n950;2\n", "x", "", "1.234 | 950"},
		"point beside commas":   {"x\ty\n1.234\t1,5\n950\t2\n", "x", "", `!"1.234"…--decimal`},
		"comma beside commas":   {"x;y\n1,234;1,5\n950;2\n", "x", "", "1.234 | 950"},
		"point beside percents": {"x,y\n\"141.264\",\"0,24%\"\n", "x", "", `!"141.264"…--decimal`},
		"point beside euros":    {"x\ty\n141.264\t-3,5 €\n", "x", "", `!"141.264"…--decimal`},
		"point beside a size":   {"x;y\n141.264;1.5 l\n", "x", "", `!"141.264"…--decimal`},
		"commas after tabs":     {"1\t,2\n3\t,4\n", "x y", "--names x,y", "1 2 | 3 4"},
		"proven thousands":      {"x;y\n1.234;1\n1.234.567;2\n", "x", "", "1234 | 1234567"},
		"one comma in points":   {"x\ty\n1.234\t1\n2.345\t1\n1,5\t2\n", "x", "", "!--decimal"},
		"both marks":            {"x\ty\n1.5\t1\n2.5\t1\n1,5\t2\n", "x", "", `!line 4…"1,5"…--decimal`},
		"commas in names":       {"a, kg;b, cm\n1,5;2,5\n3,5;4,5\n", "a,", "", `!"a, kg", "b, cm"`},
		"one column of commas":  {"x\n1,5\n2,5\n", "x", "", "!line 2…decimal comma"},
		"one column, separator": {"x\n1,5\n2,5\n", "x", "--separator ;", "1.5 | 2.5"},
		"doubtful dates":        {"x\n01/02/2024\n03/04/2024\n", "x", "", `!line 2, column x: "01/02/2024"…--date-order dmy`},
		"dates by flag":         {"x\n01/02/2024\n", "x", "--date-order mdy", "1704153600"},
		"both orders":           {"x\n13/02/2024\n02/13/2024\n", "x", "", "!line 3…order dmy"},

		"short row":            {"x,y,z\n1,2,3\n4,5\n6,7,8\n", "x", "", "!line 3…3 cells but has 2"},
		"long row":             {"x,y\n1,2\n4,5,6\n6,7\n", "x", "", "!line 3…2 cells but has 3"},
		"shift into a blank":   {"x,y,z\n1,2,\n4,5,6,\n6,7,\n", "y", "", "!line 3…3 cells but has 4"},
		"shift past the end":   {"x,y,\n1,2,\n" + lines(200, "#,1,") + "4,5,6\n", "y", "", "!line 203…2 cells but has 3"},
		"row names, no header": {"x,y\na,1,2\nb,3,4\n", "x", "", "!line 2…2 cells but has 3"},
		"open quote":           {"x,y\n1,a\n2,\"b\n3,c\n", "x", "", "!line 3…quote"},
		"ditto marks":          {"x,y,z\n1,a,1\n2,\",2\n3,\",3\n4,b,4\n", "x", "", "!line 3…whole rows…--quotes trust"},
		"trusted quotes":       {"x,y\n1,\"a\n2,b\"\n", "x", "--quotes trust", "1"},
		"two quoted words":     {"x,y\n1,\"a\" \"b\"\n", "y", "", "!line 2…quote"},
		"lines in a cell":      {"x,y\n1,\"a,\nb\"\noops,c\n2,d\n", "x", "", "!line 4"},
		"joined, reordered":    {"x,y\n1,2\ny,x\n3,4\n", "x:text", "", "!line 3…second header"},
		"total is a level":     {"k,y\nmen,5\nTotal,7\n", "k y", "--keep-totals", "'men' 5 | 'Total' 7"},
		"total above a footer": {"k,y\na,5\nb,2\nTotal,7\nnote\n", "y", "--skip-footer 1", "!line 4…totals…--skip-footer 2"},
		"mean above an SD":     {"k,y\na,5\nb,2\nMean,3.5\nSD,2.1\n", "y", "", "!line 4…averages; delete such rows"},
		"rounded total":        {"k,y\na,5.1\nb,7.2\nTotal (2 items),12.4\n", "y", "", "!line 4…totals"},
		"doubling":             {"x,y\n,1\n,1\n,2\n,4\n,8\n", "y", "", "1 | 1 | 2 | 4 | 8"},
		"data below a total":   {"k,y\na,5\nTotal,5\nb,2\n", "y", "", "!line 3…delete such rows"},
		"mean is a level":      {"k,y\na,5\nMean,2\nb,1\nMean,3\n", "y", "", "5 | 2 | 1 | 3"},
		"numbers as names":     {"0,1\n5,7\n0,1\n1,0\n", "0 1", "", "5 7 | 0 1 | 1 0"},
		"no value at all":      {"y,k\n1,\n2,NA\n", "y k", "", "1 NA | 2 NA"},
		"average is a level":   {"k,y\ngood,5\nbad,1\naverage,4\n", "y", "", "5 | 1 | 4"},

		"subtotal":            {"k,y\na,5\nSubtotal,5\n" + lines(9, "b,#"), "y", "", "!line 3…Subtotal…--keep-totals"},
		"subtotal of a group": {"k,y\na,5\na,2\nEast Total,7\n" + lines(9, "b,#"), "y", "", "!line 4…East Total"},
		"total in the middle": {"k,x,y\na,9,5\nb,9,2\nc,9,1\nTOTAL:,9,8\n" + lines(9, "b,9,#"), "x y", "", "!line 5…TOTAL"},
		"total of rates":      {"k,y\na,5\nb,2\nTotal,4\n", "y", "", "!line 4…--skip-footer 1"},
		"soma":                {"k,x,y\na,1,1\nb,2,3\nsoma,3,2\n", "x y", "", "1 1 | 2 3 | 3 2"},
		"total is a kind":     {"k,y\ntotal,5\npartial,2\ntotal,4\n", "y", "", "5 | 2 | 4"},
		"total in a note":     {"y,note\n5,a\n2,b\n4,total\n", "y", "", "5 | 2 | 4"},
		"second table":        {"k,x,y\na,1,2\n,,\nBy year,,\nk,x,y\nb,3,4\n", "x y", "", "!line 4…second table…line 5"},
		"joined after a gap":  {"k,x,y\na,1,\n\nk,x,y\nb,3,4\n", "x y", "", "1 NA | 3 4"},

		"aligned with a gap":   {"x y z\n1 2 3\n4   6\n7 8 9\n", "x", "", "!line 3…need NA"},
		"aligned with a comma": {"x k\n1 \"a, b\"\n2 c\n", "x k", "", "1 'a, b' | 2 'c'"},
		"space in a cell":      {"k y\nNew York 1\nSan Jose 2\n", "k y", "", "!line 2…2 cells but has 3"},
		"counted row names":    {"x y\n1 5 6\n2 7 8\n", "x", "", "5 | 7"},
		"name with a space":    {"k\nNew York\nSan Jose\n", "k", "", "'New York' | 'San Jose'"},
		"JSON keys":            {`{"k": 7.0, "b": true, "s": "7.0"}` + "\n" + `{"k": 9007199254740993, "b": false, "s": 1.10}`, "k:text b:text s:text", "", "'7' '1' '7.0' | '9007199254740993' '0' '1.1'"},
		"JSON marks":           {`{"x": 1}` + "\n" + `{"x": "?"}`, "x", "", "!--na '?'"},
		"two rows of units":    {"x,y\nppm,\n\"a\nb\",Avg\n\n1,2\n3,4\n5,6\n", "x y", "", "!line 2…start on line 6…--skip-rows 3"},
		"blank row of units":   {"x,y\n,\n1,2\n", "x y", "--skip-rows 1", "1 2"},
		"title and no names":   {"Sales\n1;2\n3;4\n", "x y", "--names x,y --skip-rows 1", "1 2 | 3 4"},
		"question with a list": {"y,x,\"Rate:\n1; bad\n2; fair\n3; good\n\"\n1,2,3\n", "y x", "", "1 2"},
		"JSON text":            {`{"k": "NA", "x": 1.234}` + "\n" + `{"k": null, "x": 2}`, "k x", "--decimal comma", "'NA' 1.234 | NA 2"},
		"JSON from Python":     {`{"x": NaN, "k": NaN}` + "\n" + `{"x": -Infinity, "k": "NaN"}`, "x k", "", "NA NA | -Inf 'NaN'"},
		"JSON with a comment":  {"// note\n" + `{"x": 1}`, "x", "", "!line 1…object on each line"},
		"tabs, a name too few": {"x\ty\n5\t1\t2\n7\t3\t4\n", "x", "", "!line 2…2 cells but has 3"},
		"JSON cut short":       {`{"x": 1}` + "\n" + `{"x": 2`, "x", "", "!line 2…object on each line"},
		"JSON on one line":     {`{"x": 1} {"x": 2}`, "x", "", "!line 1…object on each line"},
		"JSON array":           {"[\n" + `{"x": 1}]`, "x", "", "!line 1…jq"},
		"JSON key by name":     {`{"x": 1}`, "x z", "--names z", "1 NA"},
		"Stata":                {"<stata_dta><header>", "x", "", "!a Stata file"},
		"old Stata":            {"\x72\x02\x01\x00", "x", "", "!a Stata file"},
		"SPSS":                 {"$FL2@(#) SPSS", "x", "", "!an SPSS file"},
		"SAS":                  {strings.Repeat("\x00", 12) + "\xc2\xea\x81\x60", "x", "", "!a SAS file"},
		"SAS transport":        {"HEADER RECORD*******LIBRARY", "x", "", "!a SAS file"},

		"misspelt":           {"body_mass,y\n1,2\n", "bodymas", "", `!no column "bodymas"; did you mean "body_mass"?`},
		"unknown":            {"x,y\n1,2\n", "z", "", `!no column "z"; the columns are "x", "y"`},
		"exact case wins":    {"x,X\n1,2\n", "X x", "", "2 1"},
		"case in doubt":      {"ab,AB\n1,2\n", "Ab", "", "!column 1…column 2"},
		"one column twice":   {"x,y\n1,2\n", "x X", "", "!spell it one way"},
		"duplicate":          {"x,y,x\n1,2,3\n", "x", "", "!column 1…column 3"},
		"unwanted duplicate": {"x,y,x\n1,2,3\n", "y", "", "2"},
		"years as names":     {"GDP\nland,2019,2020\na,1,2\nb,3,4\n", "2020", "", "2 | 4"},
		"units with digits":  {"x,y\n1000 t,%\n1,2\n3,4\n", "x y", "", "!line 2…--skip-rows 1"},
		"title with commas":  {"By day, shop, and till\nx,y\n1,2\n3,4\n", "y", "", "2 | 4"},
		"only text":          {"a,b\nc,d\ne,f\n", "b", "", "'d' | 'f'"},
		"header only":        {"x,y\n", "x", "", ""},
		"empty":              {" \n\n", "x", "", "!is empty"},
		"cut gzip":           {compress(lines(500, "x#,y"))[:300], "x0", "", "!cut short"},
		"zip":                {"PK\x03\x04 and no more", "x", "", "!zip"},
		"xls":                {"\xd0\xcf\x11\xe0", "x", "", "!xlsx"},
		"bad UTF-8 by flag":  {"x\n\xe9\n", "x", "--encoding utf-8", "!line 2…--encoding"},
		"wrong encoding":     {"x\na\n\x82\n", "x", "--encoding shift_jis", "!line 3…not valid shift_jis"},
		"bad encoding":       {"x\n1\n", "x", "--encoding morse", `!--encoding "morse"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, options(t, c.flags), c.wants, write(t, "table.csv", c.content))
			expect(t, got, err, c.want)
		})
	}
}
