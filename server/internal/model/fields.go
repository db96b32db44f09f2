package model

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// solverSettings are the messages whose fields the solver may advise on.
var solverSettings = []proto.Message{&gramianv1.ModelSpec{}, &gramianv1.Time{}, &gramianv1.Options{}}

// fieldsIn lists the settings that a sentence of the solver's names, since its errors do not.
// Those of one word are left out, as they may be plain English.
func fieldsIn(message string) (fields []string) {
	for message != "" {
		if quoted, err := strconv.QuotedPrefix(message); err == nil && quoted[0] == '"' {
			message = message[len(quoted):] // a caller's text
			continue
		}
		rest := strings.TrimLeftFunc(message, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
		word := message[:len(message)-len(rest)]
		if strings.Contains(word, "_") && isSetting(word) && !slices.Contains(fields, word) {
			fields = append(fields, word)
		}
		message = message[max(len(word), 1):]
	}
	return fields
}

func isSetting(name string) bool {
	return slices.ContainsFunc(solverSettings, func(m proto.Message) bool {
		return m.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name)) != nil
	})
}
