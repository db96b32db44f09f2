// Command protoc-gen-openapi describes a service's unary methods in OpenAPI 3.1, under protobuf's JSON mapping.
package main

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

const contentType = "application/json"

type object = map[string]any

func main() { protogen.Options{}.Run(generate) }

func generate(plugin *protogen.Plugin) error {
	plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
	for _, file := range plugin.Files {
		for _, service := range file.Services {
			out := json.NewEncoder(plugin.NewGeneratedFile("openapi.json", ""))
			out.SetEscapeHTML(false)
			out.SetIndent("", "  ")
			if err := out.Encode(describeService(service.Desc)); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeService(service protoreflect.ServiceDescriptor) object {
	named := schemas{"Error": errorSchema}
	paths := object{}
	for i := range service.Methods().Len() {
		m := service.Methods().Get(i)
		if m.IsStreamingClient() || m.IsStreamingServer() {
			continue
		}
		paths["/"+string(service.FullName())+"/"+string(m.Name())] = object{"post": object{
			"operationId": m.Name(),
			"description": comment(m),
			"requestBody": object{"required": true, "content": content(named.message(m.Input()))},
			"responses": object{
				"200":     object{"description": comment(m.Output()), "content": content(named.message(m.Output()))},
				"default": object{"description": "A refusal or a failure.", "content": content(reference("Error"))},
			},
		}}
	}
	return object{
		"openapi":  "3.1.0",
		"info":     object{"title": service.FullName(), "version": service.ParentFile().Package().Name(), "description": comment(service)},
		"paths":    paths,
		"security": []object{{}, {"token": []string{}}},
		"components": object{
			"schemas":         named,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}
}

var errorSchema = json.RawMessage(`{"type": "object", "properties": {
	"code": {"type": "string", "description": "The gRPC code, such as not_found."},
	"message": {"type": "string"},
	"details": {"type": "array", "items": {"type": "object", "properties": {
		"type": {"type": "string"},
		"value": {"type": "string", "description": "A google.rpc.ErrorInfo, in base64."},
		"debug": {"type": "object", "description": "The same, in JSON.", "properties": {
			"reason": {"type": "string"},
			"domain": {"type": "string"},
			"metadata": {"type": "object", "additionalProperties": {"type": "string"}}}}}}}}}`)

func content(schema object) object { return object{contentType: object{"schema": schema}} }

func reference(name string) object { return object{"$ref": "#/components/schemas/" + name} }

func comment(d protoreflect.Descriptor) string {
	text := d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments
	return strings.TrimSpace(strings.ReplaceAll(text, "\n ", "\n"))
}

// schemas collects the JSON Schemas of messages and enums, by protobuf's JSON mapping.
type schemas object

func schemaName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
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
	name := schemaName(d)
	if s[name] == nil {
		properties := object{}
		s[name] = object{"type": "object", "description": comment(d), "properties": properties}
		for i := range d.Fields().Len() {
			f := d.Fields().Get(i)
			property := s.field(f)
			property["description"] = comment(f)
			properties[f.JSONName()] = property
		}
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
	s[schemaName(d)] = object{"type": "string", "enum": names, "description": strings.Join(lines, "\n")}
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
		return object{"oneOf": []object{{"type": "number"}, {"type": "string", "enum": []string{"NaN", "Infinity", "-Infinity"}}}}
	case protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.Sint64Kind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return object{"type": []string{"string", "integer"}, "format": "int64"} // replies have strings
	default:
		return object{"type": "integer"}
	}
}
