package service

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// patched lays bytes over one frame of an export, and mends the checksums of the
// file and of any sum, block or Record that the frame ends with.
func patched(file []byte, frame, offset int, patch []byte) []byte {
	const magicAndFormat = 16
	order := binary.LittleEndian
	file = slices.Clone(file)
	var frames [][]byte
	for rest := file[magicAndFormat:]; len(rest) > 0; {
		size := int(order.Uint32(rest))
		frames, rest = append(frames, rest[4:4+size]), rest[4+size+crc32.Size:]
	}

	if data := frames[frame%len(frames)]; len(data) > 0 {
		sealed := sealedEnd(data)
		copy(data[offset%len(data):], patch)
		if end := len(sealed) - crc32.Size; end > 0 {
			order.PutUint32(sealed[end:], crc32.Checksum(sealed[:end], castagnoli))
		}
	}

	at, crc := magicAndFormat, crc32.Checksum(file[:magicAndFormat], castagnoli)
	for _, data := range frames {
		end := at + 4 + len(data)
		crc = crc32.Update(crc, castagnoli, file[at:end])
		order.PutUint32(file[end:], crc)
		at = end + crc32.Size
	}
	return file
}

// sealedEnd returns the end of a frame that has a checksum of its own, or nil.
func sealedEnd(data []byte) []byte {
	const longestHead = 200
	end := len(data) - crc32.Size
	for start := range min(end, longestHead) {
		if crc32.Checksum(data[start:end], castagnoli) == binary.LittleEndian.Uint32(data[end:]) {
			return data[start:]
		}
	}
	return nil
}

// fuzzExports imports the files with a patch. What is accepted must be answered or refused in every read.
func fuzzExports(f *testing.F, r *rig, files [][]byte) {
	for i := range files {
		f.Add(uint8(i), uint8(0), uint16(0), []byte{})
	}
	f.Fuzz(func(t *testing.T, file, frame uint8, offset uint16, patch []byte) {
		_, _ = r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "new"})
		data := patched(files[int(file)%len(files)], int(frame), int(offset), patch)
		_, err := r.upload(&pb.ImportModelRequest{ModelId: "new"}, data)
		if err != nil && len(patch) == 0 {
			t.Fatalf("a sound export is refused: %v", err)
		}
		sound(t, err)
		if err != nil {
			return
		}
		for _, err := range []error{
			errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "new"})),
			errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "new", Table: sample(1, 9), Interval: pb.Interval_INTERVAL_CONFIDENCE})),
			errOf(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "new"})),
			errOf(r.sqlPieces(&pb.ExportSqlRequest{ModelId: "new", Dialect: pb.Dialect_DIALECT_SQLITE, Table: "t"})),
			errOf(r.export("new")),
		} {
			if status.Code(err) != codes.DataLoss { // only a read can tell that a Record does not fit its model
				sound(t, err)
			}
		}
	})
}

func FuzzExportsOfRowsAndRecords(f *testing.F) {
	r := startOn(f, tempStore(f), Config{})
	var files [][]byte
	for _, spec := range []*pb.ModelSpec{
		{Formula: "y ~ x + c", Loss: pb.Loss_LOSS_POISSON, KeepRows: true, GroupBy: texts{"g"}},
		{Formula: "y ~ ns(x, df = 2) | c + l", KeepRows: true, Time: &pb.Time{Column: "t", Step: 3}},
		{Formula: "y ~ x | c + l", ClusterBy: texts{"t"}},
		{Formula: "y ~ x + (1 | c)", Loss: pb.Loss_LOSS_GAMMA},
		{Formula: "y ~ x + c", Loss: pb.Loss_LOSS_QUANTILE, Options: &pb.Options{MarginalEffects: new(true)}},
	} {
		r.replace(spec, sample(1, 40))
		files = append(files, must(r.export("m")))
	}
	fuzzExports(f, r, files)
}

func FuzzExportsOfFormat2(f *testing.F) {
	var files [][]byte
	archive := tar.NewReader(bytes.NewReader(readFormat(f, 2, "exports.tar")))
	for _, err := archive.Next(); !errors.Is(err, io.EOF); _, err = archive.Next() {
		must(0, err)
		files = append(files, must(io.ReadAll(archive)))
	}
	f.Add(uint8(49), uint8(79), uint16(53119), []byte{0xa2})  // a level that is not UTF-8
	f.Add(uint8(58), uint8(184), uint16(41070), []byte{0xff}) // a covariance of another size than its model
	fuzzExports(f, startOn(f, tempStore(f), Config{}), files)
}
