package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// ParseNumber reads a finite one.
func ParseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errors.New("not a number")
	}
	return x, nil
}

// NumberFlag leaves a field nil until it is given, so that only
// what the user said overrides a model's defaults.
func NumberFlag(flags *pflag.FlagSet, field **float64, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		x, err := ParseNumber(text)
		*field = &x
		return err
	})
}

// SecondsFlag is NumberFlag for a length of real time, which may have a unit.
func SecondsFlag(flags *pflag.FlagSet, field **float64, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		if length, err := model.ParseDuration(text); err == nil {
			*field = new(time.Duration(length).Seconds())
			return nil
		}
		seconds, err := ParseNumber(strings.TrimSuffix(text, "s"))
		if err != nil {
			return errors.New("not a number of seconds, or a duration such as 500ms or 1m")
		}
		*field = &seconds
		return nil
	})
}

// CountFlag is NumberFlag for whole numbers.
func CountFlag(flags *pflag.FlagSet, field **int32, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return errors.New("not a whole number")
		}
		*field = new(int32(n))
		return nil
	})
}

// BoolFlag is NumberFlag for true and false.
func BoolFlag(flags *pflag.FlagSet, field **bool, name, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		on, err := strconv.ParseBool(text)
		*field = &on
		return err
	})
}

// TextFlag is for values that can be parsed only once the model is known.
func TextFlag(flags *pflag.FlagSet, field **string, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		*field = &text
		return nil
	})
}

// EnumFlag sets field to the value that a word names: "newey-west" is COVARIANCE_NEWEY_WEST.
func EnumFlag[Enum interface {
	~int32
	protoreflect.Enum
}](flags *pflag.FlagSet, field *Enum, name, usage string) {
	values := (*field).Descriptor().Values()
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	var choices []Choice[Enum]
	for i := range values.Len() {
		if value := values.Get(i); value.Number() != 0 {
			choices = append(choices, Choice[Enum]{asWord(strings.TrimPrefix(string(value.Name()), prefix)), Enum(value.Number())})
		}
	}
	ChoiceFlag(flags, field, name, usage, choices)
}

// A Choice is a word that a flag takes, and what it stands for.
type Choice[T any] struct {
	Word  string
	Value T
}

// ChoiceFlag sets field to the value of one of some words.
func ChoiceFlag[T any](flags *pflag.FlagSet, field *T, name, usage string, choices []Choice[T]) {
	var words []string
	for _, choice := range choices {
		words = append(words, choice.Word)
	}
	flags.Func(name, usage, func(text string) error {
		i := slices.Index(words, asWord(text))
		if i < 0 {
			return fmt.Errorf("choose one of %s", strings.Join(words, ", "))
		}
		*field = choices[i].Value
		return nil
	})
	_ = flags.SetAnnotation(name, enumWords, words)
}

func asWord(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }

const enumWords = "gramian_words"

// CompleteEnums offers the words of a command's enum flags to the shell.
func CompleteEnums(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if words := f.Annotations[enumWords]; words != nil {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

// WordFlag is ChoiceFlag for a field that holds the word itself.
func WordFlag(flags *pflag.FlagSet, field *string, name, usage string, words ...string) {
	flags.Func(name, usage, func(text string) error {
		*field = strings.ToLower(text)
		if !slices.Contains(words, *field) {
			return fmt.Errorf("choose one of %q", words)
		}
		return nil
	})
	_ = flags.SetAnnotation(name, enumWords, words)
}
