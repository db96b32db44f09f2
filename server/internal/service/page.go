package service

import (
	"encoding/base64"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/model"
)

// pageToken says where a list goes on. It holds a key and no offset, so writes
// between pages never repeat an entry or skip one that was there throughout.
type pageToken struct {
	List  string `json:"list"` // the RPC, and any order
	UID   string `json:"uid,omitempty"`
	Key   []byte `json:"key,omitempty"` // a model's id or a group's key
	Step  int64  `json:"step,omitempty"`
	Label []byte `json:"label,omitempty"`
	Value uint64 `json:"value,omitempty"` // the bits of the number that the list is ordered by
}

func (t pageToken) String() string {
	text, _ := json.Marshal(t) // no field can fail
	return base64.RawURLEncoding.EncodeToString(text)
}

type pagedRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// askedPage returns the size and the start of the page of a list that a request asks for.
func askedPage(request pagedRequest, list string, usual, most int) (size int, token pageToken, err error) {
	if size, err = pageSize(request.GetPageSize(), usual, most); err != nil {
		return 0, token, err
	}
	token, err = parsePageToken(request.GetPageToken(), list)
	return size, token, err
}

// parsePageToken gives the zero token for "".
func parsePageToken(text, list string) (t pageToken, err error) {
	if text == "" {
		return t, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &t) != nil || t.List != list {
		return t, model.Errorf(model.BadPageToken, "page_token is not one that %s gave", list)
	}
	return t, nil
}

// pageSize applies the rule of every list: 0 is the default, and too many are the most.
func pageSize(asked int32, usual, most int) (int, error) {
	switch {
	case asked < 0:
		return 0, model.Invalid("page_size is negative")
	case asked == 0:
		return usual, nil
	}
	return min(int(asked), most), nil
}

// pageBytes leaves room under 3 MiB for a page's token and version.
const pageBytes = 3<<20 - 8<<10

// streamedBytes bounds a message of a history or an export, to just under the size of gRPC's largest pooled buffer.
const streamedBytes = 1<<20 - 64

// page collects entries up to a count and pageBytes.
type page[T proto.Message] struct {
	entries     []T
	size, bytes int
}

func newPage[T proto.Message](size int) *page[T] { return &page[T]{size: size} }

// add reports whether the entry fitted. The first always does.
func (p *page[T]) add(entry T) bool { return p.addSized(entry, entryBytes(entry)) }

func (p *page[T]) addSized(entry T, entryBytes int) bool {
	bytes := p.bytes + entryBytes
	if len(p.entries) == p.size || bytes > pageBytes && len(p.entries) > 0 {
		return false
	}
	p.entries = append(p.entries, entry)
	p.bytes = bytes
	return true
}

// entryBytes is the size of a message as an entry of a list.
func entryBytes(m proto.Message) int { return 1 + protowire.SizeBytes(proto.Size(m)) }
