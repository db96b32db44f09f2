package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
)

// PieceBytes is the size of all of a Record's pieces but the last. In pieces, one of any size
// is copied, swept, exported and read in bounded memory.
const PieceBytes = 1 << 20

// Record is what passes over one group's rows found.
type Record struct {
	Group string
	Data  []byte
}

// Pieces cuts the Record up.
func (r Record) Pieces() (pieces []Piece) {
	for data := range slices.Chunk(r.Data, PieceBytes) {
		pieces = append(pieces, Piece{Group: r.Group, Offset: int64(len(pieces)) * PieceBytes, RecordBytes: int64(len(r.Data)), Data: data})
	}
	return pieces
}

// RecordHead is what a Group says of its Record, so that a writer needs no statement to learn that it has none.
type RecordHead struct {
	// Bytes is 0 if there is no Record.
	Bytes int64
	// Stamp is the Group.Stamp that the Record is of. Once they differ, it is only a start for a refit.
	Stamp int64
}

// Piece is some of a Record.
type Piece struct {
	Group string
	// Offset is where Data starts in the Record, which has RecordBytes in all.
	Offset, RecordBytes int64
	Data                []byte
}

// End is the offset after the piece.
func (p Piece) End() int64 { return p.Offset + int64(len(p.Data)) }

// Last reports whether the piece completes its Record.
func (p Piece) Last() bool { return p.End() == p.RecordBytes }

// Follows reports whether the piece can be the next after another, or after the zero Piece.
func (p Piece) Follows(before Piece) bool {
	if len(p.Data) == 0 || int64(len(p.Data)) != min(PieceBytes, p.RecordBytes-p.Offset) {
		return false
	}
	if before.Last() {
		return p.Offset == 0
	}
	return p.Group == before.Group && p.RecordBytes == before.RecordBytes && p.Offset == before.End()
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the piece's place too.
func (p Piece) checksum() int64 {
	place := binary.LittleEndian.AppendUint64([]byte(p.Group), uint64(p.Offset))
	return int64(crc32.Update(crc32.Checksum(place, castagnoli), castagnoli, p.Data))
}

// PutRecords stores the Records of groups that have none. Each Group needs its RecordHead in the same transaction.
func (tx *Tx) PutRecords(m *Model, records []Record) error {
	var pieces []Piece
	bytes := 0
	for _, r := range records {
		for _, piece := range r.Pieces() {
			if bytes >= pageSumBytes { // a driver may copy all that it is given at once
				if err := tx.putPieces(m, pieces); err != nil {
					return err
				}
				pieces, bytes = nil, 0
			}
			pieces = append(pieces, piece)
			bytes += len(piece.Data)
		}
	}
	return tx.putPieces(m, pieces)
}

func (tx *Tx) putPieces(m *Model, pieces []Piece) error {
	const query = `INSERT INTO gramian_records (model, grp, byte_offset, checksum, piece) VALUES ($1, $2, $3, $4, $5)`
	return forEach(tx, query, pieces, func(p Piece) []any { return []any{m.key, []byte(p.Group), p.Offset, p.checksum(), p.Data} }, nil)
}

// DeleteRecords deletes the Records of some groups.
func (tx *Tx) DeleteRecords(m *Model, groups []string) error {
	return forEach(tx, `DELETE FROM gramian_records WHERE model = $1 AND grp = $2`, groups, m.groupArgs, nil)
}

const (
	// A Record that has lost all its pieces gives one that is empty.
	pieceColumns = `g.grp, g.record_bytes, coalesce(r.byte_offset, 0), coalesce(r.checksum, 0), r.piece`
	allPieces    = ` FROM gramian_groups g LEFT JOIN gramian_records r ON r.model = g.model AND r.grp = g.grp
		WHERE g.model = $1 AND g.record_bytes > 0`
	currentPieces = allPieces + ` AND g.record_stamp = g.stamp`
)

// Records hands over, in order, the pieces of the Record of each of the groups that has one, and whether it is of the rows as they are.
func (tx *Tx) Records(m *Model, groups []string, each func(p Piece, current bool) error) error {
	var current bool
	pieces := pieceScanner{each: func(p Piece) error { return each(p, current) }, more: []any{&current}}
	const query = `SELECT ` + pieceColumns + `, g.record_stamp = g.stamp` + allPieces + ` AND g.grp = $2 ORDER BY r.byte_offset`
	if err := forEach(tx, query, groups, m.groupArgs, pieces.scan); err != nil {
		return err
	}
	return pieces.end()
}

// AllRecords hands over the pieces of every current Record in order. With each first piece come the rows of its group.
func (tx *Tx) AllRecords(m *Model, each func(p Piece, groupRows int64) error) error {
	const groupRows = `coalesce(CASE WHEN r.byte_offset = 0 THEN
		(SELECT CAST(sum(p.row_count) AS BIGINT) FROM gramian_parts p WHERE p.model = g.model AND p.grp = g.grp) END, 0)`
	var rows int64
	pieces := pieceScanner{each: func(p Piece) error { return each(p, rows) }, more: []any{&rows}}
	const query = `SELECT ` + pieceColumns + `, ` + groupRows + currentPieces + ` ORDER BY g.grp, r.byte_offset`
	if err := tx.query(query, pieces.scan, m.key); err != nil {
		return err
	}
	return pieces.end()
}

// CountPieces returns how many AllRecords hands over.
func (tx *Tx) CountPieces(m *Model) (int64, error) {
	return tx.count(`SELECT count(*)`+currentPieces, m.key)
}

// pieceScanner refuses pieces that are damaged, and Records that lack one.
type pieceScanner struct {
	each func(Piece) error
	more []any // takes any further columns
	last Piece
}

var errDamagedRecord = fmt.Errorf("%w: the record of a fit is incomplete or fails its checksum", ErrDamaged)

func (s *pieceScanner) scan(r row) error {
	var p Piece
	var checksum int64
	if err := r.Scan(append([]any{(*text)(&p.Group), &p.RecordBytes, &p.Offset, &checksum, &p.Data}, s.more...)...); err != nil {
		return err
	}
	if checksum != p.checksum() || !p.Follows(s.last) {
		return errDamagedRecord
	}
	s.last = p
	return s.each(p)
}

func (s *pieceScanner) end() error {
	if !s.last.Last() {
		return errDamagedRecord
	}
	return nil
}
