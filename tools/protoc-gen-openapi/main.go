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
			if service.Desc.Name() != "RegressionService" { // the one that HTTP serves
				continue
			}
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
	var methods []protoreflect.MethodDescriptor
	for i := range service.Methods().Len() {
		if m := service.Methods().Get(i); !m.IsStreamingClient() && !m.IsStreamingServer() {
			methods = append(methods, m)
		}
	}
	// The requests come first, so that a message which goes both ways has its own name in them.
	named, bodies := object{"Error": errorSchema, "Double": doubleSchema}, map[protoreflect.Name]object{}
	requests := schemas{named: named, names: map[protoreflect.FullName]string{}}
	replies := schemas{named: named, names: map[protoreflect.FullName]string{}, requests: &requests}
	for _, m := range methods {
		bodies[m.Name()] = requests.message(m.Input())
	}
	paths := object{}
	for _, m := range methods {
		paths["/"+string(service.FullName())+"/"+string(m.Name())] = object{"post": object{
			"operationId": m.Name(),
			"description": comment(m),
			"requestBody": object{"required": true, "content": content(bodies[m.Name()])},
			"responses": object{
				"200":     object{"description": comment(m.Output()), "content": content(replies.message(m.Output()))},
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

// doubleSchema has no type, since some generators make a class of a union.
var doubleSchema = object{"description": `A number, or else the text "NaN", "Infinity" or "-Infinity".`}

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
