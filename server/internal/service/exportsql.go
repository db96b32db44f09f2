package service

import (
	"bufio"
	"io"
	"unicode/utf8"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/sqlgen"
)

var dialects = map[gramianv1.Dialect]*sqlgen.Dialect{
	gramianv1.Dialect_DIALECT_DUCKDB:   sqlgen.DuckDB,
	gramianv1.Dialect_DIALECT_POSTGRES: sqlgen.Postgres,
	gramianv1.Dialect_DIALECT_SQLITE:   sqlgen.SQLite,
}

// ExportSql writes one version of a model as a SELECT.
func (s *Service) ExportSql(request *gramianv1.ExportSqlRequest, rpc gramianv1.RegressionService_ExportSqlServer) (err error) { //nolint:revive // the name is the RPC's
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	q := query.Statement{ModelID: request.GetModelId(), Options: request.GetOptions(), Dialect: dialects[request.GetDialect()], Table: request.GetTable()}
	if q.Dialect == nil {
		return model.Invalid("dialect must be DuckDB's, PostgreSQL's or SQLite's").Naming("dialect")
	}
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	return s.reader.SQL(ctx, q, mem, func(text *io.SectionReader, version int64) error {
		pieces := bufio.NewScanner(text)
		pieces.Buffer(make([]byte, min(text.Size()+1, streamedBytes)), streamedBytes)
		pieces.Split(wholeCharacters)
		for pieces.Scan() {
			if err := rpc.Send(&gramianv1.ExportSqlResponse{Sql: valid(pieces.Text()), Version: version}); err != nil {
				return err
			}
		}
		return pieces.Err()
	})
}

// wholeCharacters is a bufio.SplitFunc that leaves a character which may have been cut to the next piece.
func wholeCharacters(data []byte, atEnd bool) (int, []byte, error) {
	end := len(data)
	if last, size := utf8.DecodeLastRune(data); !atEnd && last == utf8.RuneError && size == 1 {
		end--
		for end > 0 && !utf8.RuneStart(data[end]) {
			end--
		}
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
