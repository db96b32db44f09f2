// Package wire has the forms in which a Spark driver and its executors, which are copies of one program, trust each other's bytes.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"io"
)

// Encode returns a value's exported fields.
func Encode(value any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	return data.Bytes(), err
}

// Decode undoes Encode.
func Decode(data []byte, value any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(value) }

// ReadSized reads some bytes that come after their length in four, big-endian.
func ReadSized(in io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(in, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	_, err := io.ReadFull(in, data)
	return data, err
}
