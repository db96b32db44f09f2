package main

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// schemas collects the JSON Schemas of what goes one way, by protobuf's JSON mapping.
//
// A reply may have text for a number. A request may too, but is not said to, since
// generators would then make callers wrap each number.
type schemas struct {
	named    object // of both ways
	names    map[protoreflect.FullName]string
	requests *schemas // nil unless these are the replies
}

// schemaName avoids the names that generators for Go give types of their own: Time, and a method's with "Response".
func schemaName(d protoreflect.Descriptor) string {
	name := strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
	if name == "Time" {
		return "TimeSpec"
	}
	if method, ok := strings.CutSuffix(name, "Response"); ok {
		return method + "Reply"
	}
	return name
}

func (s schemas) message(d protoreflect.MessageDescriptor) object {
	switch d.FullName() {
	case "google.protobuf.Struct":
		return object{"type": "object", "additionalProperties": true}
	case "google.protobuf.Timestamp":
		return object{"type": "string", "format": "date-time"}
	case "google.protobuf.Duration", "google.protobuf.FieldMask":
		return object{"type": "string"}
	}
	if name, ok := s.names[d.FullName()]; ok {
		return reference(name)
	}
	name := schemaName(d)
	if s.requests != nil && s.requests.names[d.FullName()] != "" {
		name += "InReply"
	}
	s.names[d.FullName()] = name
	properties := object{}
	s.named[name] = object{"type": "object", "description": comment(d), "properties": properties}
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		property := s.field(f)
		property["description"] = comment(f)
		properties[f.JSONName()] = property
	}
	return reference(name)
}

func (s schemas) enum(d protoreflect.EnumDescriptor) object {
	var names []protoreflect.Name
	lines := []string{comment(d), ""}
	for i := range d.Values().Len() {
		value := d.Values().Get(i)
		names = append(names, value.Name())
		lines = append(lines, "- "+string(value.Name())+": "+comment(value))
	}
	s.named[schemaName(d)] = object{"type": "string", "enum": names, "description": strings.Join(lines, "\n")}
	return reference(schemaName(d))
}

func (s schemas) field(f protoreflect.FieldDescriptor) object {
	switch {
	case f.IsMap():
		return object{"type": "object", "additionalProperties": s.value(f.MapValue())}
	case f.IsList():
		return object{"type": "array", "items": s.value(f)}
	default:
		return s.value(f)
	}
}

func (s schemas) value(f protoreflect.FieldDescriptor) object {
	switch f.Kind() {
	case protoreflect.MessageKind:
		return s.message(f.Message())
	case protoreflect.EnumKind:
		return s.enum(f.Enum())
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.StringKind:
		return object{"type": "string"}
	case protoreflect.BytesKind:
		return object{"type": "string", "contentEncoding": "base64"}
	case protoreflect.DoubleKind, protoreflect.FloatKind:
		if s.requests == nil {
			return object{"type": "number", "format": "double"}
		}
		return reference("Double")
	case protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.Sint64Kind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		if s.requests == nil {
			return object{"type": "integer", "format": "int64"}
		}
		return object{"type": "string", "pattern": "^-?[0-9]+$"}
	default:
		return object{"type": "integer"}
	}
}
