// Package ring reads the values of tables from memory that a private server
// shares with the program that started it, which spares them the socket.
//
// That program puts a table's values in a slot, and sends the rest of the table
// with a reference in Table.ring: three 64-bit words, which are the slot's offset,
// its ticket and the number of rows, and then a byte for the kind of each column.
// A slot is a header and then the columns, each of which starts at a whole word.
//
// A header is two words: the ticket, and the number of the server's readers.
// The sender takes a slot by writing a new ticket and then seeing no reader. The
// server enters one by counting itself and then seeing the ticket. So they are
// never both inside, even when the sender has abandoned a call that the server
// has yet to notice. The server clears the ticket as it leaves, which frees the slot.
package ring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// The kinds of a column.
const (
	inMessage = iota
	numbers
	codes
)

// valueBytes is the size of one value, by kind.
var valueBytes = [...]uint64{numbers: 8, codes: 4}

const (
	wordBytes   = 8
	headerBytes = 2 * wordBytes
	kindsStart  = 3 * wordBytes
)

// A Ring is the shared memory. It must start at a whole word.
type Ring []byte

// A Slot is a table whose reference has been checked against a ring.
type Slot struct {
	table  *gramianv1.Table
	header *header
	ticket uint64
	kinds  []byte
	values [][]byte // by column
}

type header struct {
	ticket  atomic.Uint64
	readers atomic.Int64
}

// Find checks a table's reference. It reads nothing of the ring.
func (r Ring) Find(t *gramianv1.Table) (*Slot, error) {
	reference, columns := t.GetRing(), t.GetColumns()
	if want := kindsStart + len(columns); len(reference) != want {
		return nil, fmt.Errorf("has %d bytes, but %d columns need %d", len(reference), len(columns), want)
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(reference[wordBytes*i:]) }
	at, ticket, rows, size := word(0), word(1), word(2), uint64(len(r))
	if at%wordBytes != 0 || at > size || size-at < headerBytes || ticket == 0 {
		return nil, errors.New("names no slot")
	}
	s := &Slot{table: t, header: (*header)(unsafe.Pointer(&r[at])), ticket: ticket, kinds: reference[kindsStart:]}
	at += headerBytes
	for i, kind := range s.kinds {
		if kind > codes {
			return nil, fmt.Errorf("gives column %q the unknown kind %d", columns[i].GetName(), kind)
		}
		if kind != inMessage && len(columns[i].GetNumbers())+len(columns[i].GetCodes()) > 0 {
			return nil, fmt.Errorf("gives column %q values beside those in the message", columns[i].GetName())
		}
		bytes := rows * valueBytes[kind]
		next := at + (bytes+wordBytes-1)/wordBytes*wordBytes
		if rows > size || next > size {
			return nil, fmt.Errorf("puts column %q beyond the end of the ring", columns[i].GetName())
		}
		s.values = append(s.values, r[at:at+bytes])
		at = next
	}
	return s, nil
}

// Bytes returns the size of the values.
func (s *Slot) Bytes() (bytes int64) {
	for _, values := range s.values {
		bytes += int64(len(values))
	}
	return bytes
}

// ErrWithdrawn refuses a reference whose slot has been read already, or put to another use.
var ErrWithdrawn = errors.New("refers to rows that are no longer there")

// Lend gives the table's columns views of the ring, in place of the reference.
// They are valid until Leave, which must follow unless it fails.
func (s *Slot) Lend() error {
	s.header.readers.Add(1)
	if s.header.ticket.Load() != s.ticket {
		s.header.readers.Add(-1)
		return ErrWithdrawn
	}
	for i, c := range s.table.GetColumns() {
		switch s.kinds[i] {
		case numbers:
			c.Numbers = view[float64](s.values[i])
		case codes:
			c.Codes = view[uint32](s.values[i])
		}
	}
	s.table.Ring = nil
	return nil
}

// Leave frees the slot.
func (s *Slot) Leave() {
	s.header.readers.Add(-1)
	s.header.ticket.CompareAndSwap(s.ticket, 0)
}

// Copy gives the table's columns values of their own, and frees the slot.
func (s *Slot) Copy() error {
	if err := s.Lend(); err != nil {
		return err
	}
	defer s.Leave()
	for i, c := range s.table.GetColumns() {
		if s.kinds[i] != inMessage {
			c.Numbers, c.Codes = slices.Clone(c.Numbers), slices.Clone(c.Codes)
		}
	}
	return nil
}

// view is right on all the machines that Gramian builds for, which are little-endian.
func view[T float64 | uint32](values []byte) []T {
	if len(values) == 0 {
		return nil
	}
	first := (*T)(unsafe.Pointer(&values[0]))
	return unsafe.Slice(first, len(values)/int(unsafe.Sizeof(*first)))
}
