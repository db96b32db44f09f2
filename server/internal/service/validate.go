package service

import (
	"math"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// Limits that no setting changes.
const (
	maxIDBytes = 128
	// maxSpecBytes keeps a model's description well inside a page.
	maxSpecBytes = 1 << 20
	// pageBytes leaves room under 3 MiB for a page's token and version.
	pageBytes = 3<<20 - 8<<10
)

func checkModelID(id string) error {
	if id == "" {
		return rpcerr.Invalid("model_id is missing")
	}
	if len(id) > maxIDBytes {
		return rpcerr.Invalid("a model's id has %d bytes, and may have at most %d", len(id), maxIDBytes).
			With("limit", "id_bytes").WithInt("given", int64(len(id))).WithInt("allowed", maxIDBytes)
	}
	for _, r := range id {
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("-_./:@=+", r) {
			return rpcerr.Invalid("the model id %q holds %q; use letters, digits and - _ . / : @ = +", id, r)
		}
	}
	return nil
}

// checkEnum refuses a number that a newer client knows and this server does not.
func checkEnum(field string, value protoreflect.Enum) error {
	if value.Descriptor().Values().ByNumber(value.Number()) == nil {
		return rpcerr.Invalid("%s is %d, which this server does not know", field, value.Number())
	}
	return nil
}

func checkLimit[N int | int64](name, what string, given, allowed N) error {
	if given > allowed {
		return rpcerr.Limit(name, what, int64(given), int64(allowed))
	}
	return nil
}

func checkSpecSize(what string, m proto.Message) error {
	return checkLimit("spec_bytes", "the bytes of "+what, proto.Size(m), maxSpecBytes)
}

func (s *Service) checkKey(what, key string) error {
	if len(key) <= s.limits.KeyBytes {
		return nil
	}
	return rpcerr.Limit(limits.KeyBytes, "the bytes of "+what, int64(len(key)), int64(s.limits.KeyBytes))
}

func (s *Service) checkPartKey(key solver.PartKey) error {
	if err := s.checkKey("a group's key", key.Group); err != nil {
		return err
	}
	return s.checkKey("a partition label", key.Label)
}

func (s *Service) checkPosition(p *gramianv1.Position) error {
	switch {
	case p == nil:
		return nil
	case p.GetSource() == "":
		return rpcerr.Invalid("a position needs a source")
	case p.GetFirst() < 0 || p.GetEnd() <= p.GetFirst():
		return rpcerr.Invalid("a position needs 0 <= first < end, where end is the offset after the last record; got %d and %d",
			p.GetFirst(), p.GetEnd())
	}
	return s.checkKey("a position's source", p.GetSource())
}

func checkRetention(retention float64, time solver.Time) error {
	switch {
	case !(retention >= 0) || math.IsInf(retention, 0):
		return rpcerr.New(codes.InvalidArgument, rpcerr.BadSpec, "retention is %v; give a length of time, or 0 to keep everything", retention)
	case retention > 0 && time.Column == "":
		return rpcerr.New(codes.InvalidArgument, rpcerr.BadSpec, "retention needs a model with time")
	}
	return nil
}

// checkUID refuses a call that is meant for an earlier model with the same id.
func checkUID(id, uid string, m *store.Model) error {
	if uid != "" && (m == nil || m.UID != uid) {
		return replaced(id)
	}
	return nil
}

// pageSize applies the rule of every list: 0 is the default, and too many are the most.
func pageSize(asked int32, usual, most int) (int, error) {
	switch {
	case asked < 0:
		return 0, rpcerr.Invalid("page_size is negative")
	case asked == 0:
		return usual, nil
	}
	return min(int(asked), most), nil
}
