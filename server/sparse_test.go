package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/gramian/server"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/servertest"
)

func TestSparseColumnsStandForALimitedNumberOfRows(t *testing.T) {
	const mostRows = 1 << 13
	s := servertest.StartWith(t, server.Config{Limits: limits.Limits{MessageBytes: 8 * mostRows}})
	for _, c := range []struct {
		rows, columns int
		limit         string
	}{{mostRows, 128, ""}, {mostRows + 1, 2, limits.MessageBytes}, {mostRows, 129, limits.MessageBytes}, {1<<32 - 1, 2, limits.MessageBytes}} {
		columns := []string{fmt.Sprintf(`{"name": "y", "sparseLength": %d, "sparseRows": [3], "sparseNumbers": [5]}`, c.rows)}
		for j := 1; j < c.columns; j++ {
			columns = append(columns, fmt.Sprintf(`{"name": "x%d", "sparseLength": %d, "sparseRows": [3, 4], "sparseNumbers": [1, 1]}`, j, c.rows))
		}
		got := post(t, s, "Fit", `{"spec": {"formula": "y ~ 0 + x1"}, "table": {"columns": [`+strings.Join(columns, ",")+`]}}`)
		fitted := got.status == http.StatusOK && strings.Contains(strings.ReplaceAll(got.body, " ", ""), `"estimate":2.5,`)
		if got.limit != c.limit || fitted != (c.limit == "") {
			t.Errorf("%d columns of %d rows: got %.400s", c.columns, c.rows, got.body)
		}
	}
}
