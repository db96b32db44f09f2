// Package ring reads the values of tables from memory that a private server
// shares with the program that started it, which spares them the socket.
//
// That program puts a table's values in a slot, and sends the rest of the table
// with a reference to them in Table.ring. A reference is these 64-bit words:
//
//	the offset of the slot's header, the ticket, the number of rows
//	for each column: its kind, the offset of its first value, the bytes from one value to the next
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
	entryBytes  = 3 * wordBytes
)

// A Ring is the shared memory. It must be aligned for words.
type Ring []byte

// A Slot is a table whose reference has been checked against a ring.
type Slot struct {
	ring         Ring
	table        *gramianv1.Table
	header       *header
	ticket, rows uint64
	places       []place // by column
}

type header struct {
	ticket  atomic.Uint64
	readers atomic.Int64
}

// A place says where a column's values are.
type place struct{ kind, offset, stride uint64 }

// Find checks a table's reference. It reads nothing of the ring.
func (r Ring) Find(t *gramianv1.Table) (*Slot, error) {
	reference := t.GetRing()
	if want := entryBytes * (1 + len(t.GetColumns())); len(reference) != want {
		return nil, fmt.Errorf("has %d bytes, but %d columns need %d", len(reference), len(t.GetColumns()), want)
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(reference[wordBytes*i:]) }
	at, size := word(0), uint64(len(r))
	if at%wordBytes != 0 || at > size || size-at < headerBytes {
		return nil, errors.New("names no slot")
	}
	s := &Slot{ring: r, table: t, header: (*header)(unsafe.Pointer(&r[at])), ticket: word(1), rows: word(2)}
	if s.ticket == 0 || s.rows == 0 {
		return nil, errors.New("has no ticket, or no rows")
	}
	s.places = make([]place, len(t.GetColumns()))
	for i, c := range t.GetColumns() {
		s.places[i] = place{kind: word(3*i + 3), offset: word(3*i + 4), stride: word(3*i + 5)}
		if err := s.places[i].check(c, s.rows, size); err != nil {
			return nil, fmt.Errorf("gives column %q %w", c.GetName(), err)
		}
	}
	return s, nil
}

func (p place) check(c *gramianv1.Column, rows, size uint64) error {
	if p.kind == inMessage {
		return nil
	}
	if p.kind > codes {
		return errors.New("an unknown kind")
	}
	switch width := valueBytes[p.kind]; {
	case len(c.GetNumbers())+len(c.GetCodes()) > 0:
		return errors.New("values beside those in the message")
	case p.offset%width != 0 || p.stride%width != 0 || p.stride == 0:
		return errors.New("values that are not aligned")
	case p.offset > size || size-p.offset < width || rows-1 > (size-p.offset-width)/p.stride:
		return errors.New("values beyond the end of the ring")
	}
	return nil
}

// Bytes returns the size of the values.
func (s *Slot) Bytes() (bytes int64) {
	for _, p := range s.places {
		bytes += int64(s.rows * valueBytes[p.kind])
	}
	return bytes
}

// ErrWithdrawn refuses a reference whose slot has been read already, or put to another use.
var ErrWithdrawn = errors.New("refers to rows that are no longer there")

// Copy gives the table its values, and frees the slot.
func (s *Slot) Copy() error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	s.fill(false)
	return nil
}

// Lend is Copy, but the values may stay in the ring. They are valid until leave, which must be called once.
func (s *Slot) Lend() (leave func(), err error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	s.fill(true)
	return s.leave, nil
}

func (s *Slot) enter() error {
	s.header.readers.Add(1)
	if s.header.ticket.Load() != s.ticket {
		s.header.readers.Add(-1)
		return ErrWithdrawn
	}
	return nil
}

func (s *Slot) leave() {
	s.header.readers.Add(-1)
	s.header.ticket.CompareAndSwap(s.ticket, 0)
}
