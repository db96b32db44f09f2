package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// listingFlags choose what is said of each group, their order and their number.
type listingFlags struct {
	fields     []string
	orderBy    string
	descending bool
	limit      *int32
}

func (f *listingFlags) addTo(cmd *cobra.Command) {
	command.Section(cmd, outputTitle, func(flags *pflag.FlagSet) {
		flags.Func("fields", "print only these `fields` as CSV, with a row for each group, such as 'estimate(x),std_error,rows'", func(text string) error {
			f.fields = append(f.fields, splitFields(text)...)
			return nil
		})
		flags.StringVar(&f.orderBy, "order-by", "", "sort the groups by this `field`, such as r_squared or 'estimate(x)'")
		flags.BoolVar(&f.descending, "descending", false, "with --order-by, put the largest first")
		command.CountFlag(flags, &f.limit, "limit", "print at most this `number` of groups")
	})
}

// splitFields cuts at the commas outside brackets, since a coefficient's name may have its own.
func splitFields(text string) (fields []string) {
	start, depth := 0, 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth <= 0:
			fields, start = append(fields, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(fields, strings.TrimSpace(text[start:]))
}

func (f *listingFlags) request(id string, options *pb.Options) *pb.SummarizeRequest {
	request := &pb.SummarizeRequest{ModelId: id, Options: options, Fields: f.fields, OrderBy: f.orderBy, Descending: f.descending}
	if f.limit != nil {
		request.PageSize = *f.limit
	}
	return request
}

// pages yields the first page and the others, up to the limit. Under an order each solves every group, so none is asked for in vain.
func (f *listingFlags) pages(ctx context.Context, s *session.Session, page *pb.SummarizeResponse, request *pb.SummarizeRequest) iter.Seq2[*pb.SummarizeResponse, error] {
	return func(yield func(*pb.SummarizeResponse, error) bool) {
		var err error
		for yield(page, err) && page.GetNextPageToken() != "" {
			if f.limit != nil {
				request.PageSize -= groupsIn(page)
				if request.PageSize <= 0 {
					return
				}
			}
			request.PageToken = page.NextPageToken
			page, err = s.Summarize(ctx, request)
		}
	}
}

func groupsIn(page *pb.SummarizeResponse) int32 {
	n := len(page.Summaries)
	for _, table := range page.Tables {
		n += client.Rows(table)
	}
	return int32(n)
}

// entries yields those of each page.
func entries[Page, T any](pages iter.Seq2[Page, error], of func(Page) []*T) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range of(page) {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}
