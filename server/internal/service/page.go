package service

import (
	"encoding/base64"
	"encoding/json"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/rpcerr"
)

// pageToken says where a list goes on. It holds a key and no offset, so writes
// between pages never repeat an entry or skip one that was there throughout.
type pageToken struct {
	List  string `json:"list"` // the RPC
	UID   string `json:"uid,omitempty"`
	Key   []byte `json:"key,omitempty"` // a model's id or a group's key
	Step  int64  `json:"step,omitempty"`
	Label []byte `json:"label,omitempty"`
}

func (t pageToken) String() string {
	text, _ := json.Marshal(t) // no field can fail
	return base64.RawURLEncoding.EncodeToString(text)
}

// parsePageToken gives the zero token for "".
func parsePageToken(text, list string) (t pageToken, err error) {
	if text == "" {
		return t, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &t) != nil || t.List != list {
		return t, rpcerr.New(codes.InvalidArgument, rpcerr.BadPageToken, "page_token is not one that %s gave", list)
	}
	return t, nil
}

// page collects entries up to a count and a size.
type page[T proto.Message] struct {
	entries     []T
	room, bytes int
}

func newPage[T proto.Message](size int) *page[T] { return &page[T]{room: size, bytes: pageBytes} }

// add reports whether the entry fitted. The first always does.
func (p *page[T]) add(entry T) bool {
	bytes := 1 + protowire.SizeBytes(proto.Size(entry))
	if p.room == 0 || bytes > p.bytes && len(p.entries) > 0 {
		return false
	}
	p.entries, p.room, p.bytes = append(p.entries, entry), p.room-1, p.bytes-bytes
	return true
}
