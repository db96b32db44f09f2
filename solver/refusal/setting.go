package refusal

import (
	"errors"
	"fmt"
	"slices"
)

// A Setting is the API's name for a field of a spec or of its options, such as
// half_life. Errors list those that they name, since a client may spell them otherwise.
type Setting string

// A Phrase is a part of a message, with the settings that it names.
type Phrase struct {
	Text     string
	Settings []Setting
}

func (p Phrase) String() string { return p.Text }

// Say is fmt.Sprintf that collects the settings of its arguments: of a Setting, a Phrase or an Error.
func Say(format string, args ...any) Phrase {
	p := Phrase{Text: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		for _, setting := range settingsOf(arg) {
			if !slices.Contains(p.Settings, setting) {
				p.Settings = append(p.Settings, setting)
			}
		}
	}
	return p
}

func settingsOf(arg any) []Setting {
	switch arg := arg.(type) {
	case Setting:
		return []Setting{arg}
	case Phrase:
		return arg.Settings
	case error:
		if e, ok := errors.AsType[*Error](arg); ok {
			return e.Settings
		}
	}
	return nil
}
