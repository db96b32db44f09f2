// Package export reads and writes the file that carries one model between
// servers. An import is checked from end to end before any of it is stored.
//
// # Format 3
//
// Integers are little-endian and take 8 bytes. Text is a 4-byte length and that
// many bytes. A frame is a 4-byte length, that many bytes, and the CRC-32C of
// the file so far, earlier checksums left out.
//
// The file starts with the 12 bytes "\x89GRAMIAN\r\n\x1a\n" and the format's
// version in 4. Frames follow, in this order:
//
//  1. The gramian.v1.Model, in protobuf.
//  2. The logs. Each has its source and fingerprint, its position, the offset
//     below which gaps are forgotten, a count of spans and a count of batches. A
//     span is a first offset and an end. A batch is a span, a digest of its rows
//     and one of its first row.
//  3. The origins. Each has its kind (0 for a file, 1 for a model), its
//     fingerprint or uid, its name, and as text the digest of a merged model.
//  4. The numbers of batch ids, of pieces of Records and of blocks.
//  5. A frame for each of Model.parts, in ascending order of group, step and label.
//  6. A frame for each block of kept rows, in the order of their parts.
//  7. A frame for each piece of a Record, in ascending order of group. A Record
//     is cut into pieces of 1 MiB and the rest.
//  8. The batch ids, in frames of 2,048 and the rest. Each has its id and digest
//     as text, its counted, skipped and expired rows, and its expiry in
//     microseconds since 1970.
//
// A part's frame holds:
//
//  1. The step, signed. It is 0 without time, and −2⁶³ for the count of rows
//     that had no time.
//  2. As text, the group's values, joined by the byte 00. Within a value, 00 is
//     written 01 01, and 01 is written 01 02.
//  3. As text, the partition label.
//  4. A count of integers, and those. In a group's first part they are the runs
//     of its retention, if it has any: −2⁶³, and then for each run its first
//     step, the step that it ages from (or −2⁶³) and its last.
//  5. The sum, as solver/sum/encoding.go defines it.
//
// A block's frame holds its part's step, group and label in the same way, and
// then its rows, as solver/kept/block.go defines them. A piece's frame holds its
// group as text, its offset in the Record, the Record's size, the group's rows
// (0 but in the first piece), and then its bytes.
//
// # Formats 1 and 2
//
// These are still read. They lack the batches of a log, the digests of origins,
// the runs, the blocks and the pieces. Format 2 kept inside its sums what is now
// a Record. Between the model and its parts, format 1 has one frame, of the
// merged models' uids, 16 bytes each.
package export
