package httpapi

import (
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/grpc/codes"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

const jsonType = "application/json"

// A page can send another site a form or plain text without its consent, but none of these.
// gRPC itself is left to its own listener, where every method works.
var (
	unaryTypes  = []string{jsonType, "application/proto"}
	streamTypes = []string{"application/connect+json", "application/connect+proto"}
	webTypes    = []string{"application/grpc-web", "application/grpc-web+proto", "application/grpc-web+json"}
)

// admitContentType refuses a POST that its method cannot take. Connect would do so too, but give no reason.
func admitContentType(w http.ResponseWriter, r *http.Request, kinds map[string]connect.StreamType) bool {
	given, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	r.Header.Set("Content-Type", given) // Connect would refuse a charset that it does not expect
	name, kind := path.Base(r.URL.Path), kinds[r.URL.Path]
	own := unaryTypes
	if kind != connect.StreamTypeUnary {
		own = streamTypes
	}
	accepted := slices.Contains(own, given) || slices.Contains(webTypes, given)
	switch {
	case kind == connect.StreamTypeClient:
		unimplemented(w, r, "%s takes a stream of requests, which needs gRPC; over HTTP, add each batch with Fit, if_exists IF_EXISTS_ADD and a batch_id", name)
	case accepted:
		return true
	case slices.Contains(unaryTypes, given):
		unimplemented(w, r, `%s answers with a stream: call it with a Connect or gRPC-Web client, or frame the request and send "Content-Type: %s"`, name, streamTypes[0])
	default:
		all := strings.Join(slices.Concat(own, webTypes), ", ")
		w.Header().Set("Accept-Post", all)
		refuse(w, http.StatusUnsupportedMediaType, rpcerr.Invalid(`send the header "Content-Type" with one of %s`, all))
	}
	return false
}

// unimplemented answers in the request's protocol.
func unimplemented(w http.ResponseWriter, r *http.Request, format string, args ...any) {
	err := rpcerr.WithCode(codes.Unimplemented, model.Invalid(format, args...))
	_ = connecthttp.NewErrorWriter().Write(w, r, toConnect(err)) // the caller may have gone
}
