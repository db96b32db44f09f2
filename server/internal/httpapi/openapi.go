package httpapi

import (
	"net/http"

	"example.com/gramian/gen/openapi"
)

// OpenAPI serves the description of the unary methods.
func OpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(openapi.JSON) // the caller may have gone
}
