package ingest

import (
	"fmt"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/tabular"
	"example.com/gramian/cmd/gramian/internal/tabular/value"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// convertLevels does for one command what the server does for a model that was made with --level-case.
func (in *Input) convertLevels(table *pb.Table) {
	for _, column := range table.Columns {
		for i, level := range column.Strings {
			switch in.levelCase {
			case "lower":
				column.Strings[i] = strings.ToLower(level)
			case "upper":
				column.Strings[i] = strings.ToUpper(level)
			}
		}
	}
}

// mostWords is how many words show for good that a column holds categories.
const mostWords = 1000

// A guessedCategory is a column whose first rows were words, which may only have been marks for missing values.
type guessedCategory struct {
	column        int
	words, values map[string]bool // its levels so far; values are numbers and dates
	firstWord     string
	place         tabular.Place // of that word
}

func (in *Input) guessedCategories() (categories []*guessedCategory) {
	for i, want := range in.Wants {
		if want.Guessed && want.Type == tabular.Text {
			categories = append(categories, &guessedCategory{column: i, words: map[string]bool{}, values: map[string]bool{}})
		}
	}
	return categories
}

// checkCategories refuses a column once most of its levels are numbers or dates.
func (in *Input) checkCategories(categories []*guessedCategory, batch *tabular.Batch) error {
	for _, c := range categories {
		c.add(batch)
		if len(c.words) > 0 && len(c.values) > len(c.words) {
			name := in.Wants[c.column].Name
			return &tabular.Error{Place: c.place, Message: report.Line(fmt.Sprintf(
				"column %q has the text %.60q, but later rows hold numbers or dates; %s; or write factor(%s) if the column holds categories",
				name, c.firstWord, in.NAAdvice(c.firstWord), formula.QuoteName(name)))}
		}
	}
	return nil
}

func (c *guessedCategory) add(batch *tabular.Batch) {
	column := batch.Table.Columns[c.column]
	for code, level := range column.Strings {
		switch {
		case len(c.words) >= mostWords:
			return
		case level == "" || c.words[level] || c.values[level]:
		case value.Classify(level) != value.Text && !value.IsSeason(level):
			c.values[level] = true
		default:
			if len(c.words) == 0 {
				c.firstWord, c.place = level, batch.Places.Of(slices.Index(column.Codes, uint32(code)))
			}
			c.words[level] = true
		}
	}
}
