// Package openapi holds the API's description in OpenAPI 3.1, which "make generate" writes.
package openapi

import _ "embed"

// JSON describes the unary methods, as HTTP serves them.
//
//go:embed openapi.json
var JSON []byte
