package httpapi

import (
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/grpc/status"

	"example.com/gramian/server/internal/rpcerr"
)

// toConnect keeps an error's code, message and ErrorInfo.
func toConnect(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	converted := connect.NewError(connect.Code(s.Code()), s.Message())
	if info := rpcerr.Info(err); info != nil {
		detail, _ := connectproto.NewErrorDetail(info) // it was decoded a moment ago
		converted = converted.WithDetail(detail)
	}
	return converted
}

// refuse writes an error in JSON as Connect does, but under an HTTP status of our choice.
func refuse(w http.ResponseWriter, httpStatus int, err error) {
	asJSON := &http.Request{Method: http.MethodPost, Header: http.Header{"Content-Type": {jsonType}}}
	_ = connecthttp.NewErrorWriter().Write(withStatus{w, httpStatus}, asJSON, toConnect(err)) // the caller may have gone
}

type withStatus struct {
	http.ResponseWriter
	status int
}

func (w withStatus) WriteHeader(int) { w.ResponseWriter.WriteHeader(w.status) }
