package cli

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

type sqlCommand struct {
	dialect pb.Dialect
	table   string
	options optionFlags
}

func newSQLCommand() *cobra.Command {
	c := &sqlCommand{}
	cmd := &cobra.Command{
		Use:   "sql MODEL",
		Short: "Print a model as SQL",
		Long: `Print a SELECT of a table's columns and "prediction", which is what
'gramian predict' gives for the row, or NULL where that has no answer.`,
		Example: `  gramian sql mass --dialect duckdb --table penguins > mass.sql
  gramian sql load --dialect postgres --table readings --window 30d | psql`,
		Args: command.Arguments(1, 1),
		RunE: session.OnModel(c.run),
	}
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		command.EnumFlag(flags, &c.dialect, "dialect", "the `kind` of SQL: duckdb, postgres or sqlite")
		flags.StringVar(&c.table, "table", "", "the `name` of the table that has the rows to score")
	})
	c.options.addSolving(cmd)
	session.AddFlags(cmd, 1)
	return cmd
}

func (c *sqlCommand) run(cmd *cobra.Command, s *session.Session, model *pb.Model, _ []string) error {
	if c.dialect == pb.Dialect_DIALECT_UNSPECIFIED || c.table == "" {
		return command.BadInput("give --dialect (duckdb, postgres or sqlite) and --table, the name of the table to score")
	}
	options, err := c.options.options(model.Spec)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if command.IsTerminal(out) {
		out = inert{out}
	}
	return s.SQL(cmd.Context(), &pb.ExportSqlRequest{ModelId: model.ModelId, Options: options, Dialect: c.dialect, Table: c.table}, out)
}

// inert spells out control characters. It is only for a terminal: a database must get the levels as they are.
type inert struct{ w io.Writer }

func (t inert) Write(text []byte) (int, error) {
	_, err := io.WriteString(t.w, report.Lines(string(text)))
	return len(text), err
}
