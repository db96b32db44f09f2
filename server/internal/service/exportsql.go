package service

import (
	"google.golang.org/grpc"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
)

// ExportSql refuses every request, since the server knows no dialect.
func (s *Service) ExportSql(request *gramianv1.ExportSqlRequest, stream grpc.ServerStreamingServer[gramianv1.ExportSqlResponse]) (err error) { //nolint:revive // the generated interface names it
	defer s.finish(stream.Context(), &err)
	return model.Invalid("dialect is %v, which this server cannot write", request.GetDialect()).Naming("dialect")
}
