package filestore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
)

// A log is a file header followed by batches. Integers are little-endian, and
// checksums are CRC-32C.
//
//	file header   "QUIRELOG" | version u8 | salt u32 | id size u8 | id | checksum u32
//	batch         tag u8 | size u32 | last entry u32 | frames' checksum u32 | checksum u32 | frames
//
// A batch header's checksum starts from the file's random salt XOR the
// header's offset. So a header is valid in one place in one file, and frames
// that quote a log, even this one, hold nothing that passes for a header.
const (
	magic         = "QUIRELOG"
	formatVersion = 1

	saltAt            = len(magic) + 1
	idAt              = saltAt + 4 + 1
	maxFileHeaderSize = idAt + 255 + 4

	batchHeaderSize = 17
	tagFinished     = 0xF8 // neither tag occurs in UTF-8 text or in a zeroed sector
	tagUnfinished   = 0xF9
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

// damage is a place in a log that fails its checks.
type damage struct {
	offset int64
	reason string
}

func (d *damage) in(path string) error {
	return fmt.Errorf("%w: %s, offset %d: %s", persistence.ErrDamaged, path, d.offset, d.reason)
}

type fileHeader struct {
	salt uint32
	id   string
}

func (h fileHeader) size() int { return idAt + len(h.id) + 4 }

func (h fileHeader) appendTo(buf []byte) []byte {
	start := len(buf)
	buf = append(append(buf, magic...), formatVersion)
	buf = binary.LittleEndian.AppendUint32(buf, h.salt)
	buf = append(append(buf, byte(len(h.id))), h.id...)
	return binary.LittleEndian.AppendUint32(buf, checksum(0, buf[start:]))
}

func parseFileHeader(data []byte) (fileHeader, *damage) {
	switch {
	case len(data) < idAt || !bytes.HasPrefix(data, []byte(magic)):
		return fileHeader{}, &damage{0, "the file is not a Quire log"}
	case data[len(magic)] > formatVersion:
		return fileHeader{}, &damage{int64(len(magic)), fmt.Sprintf("format %d needs a newer Quire", data[len(magic)])}
	}
	end := idAt + int(data[idAt-1])
	if len(data) < end+4 || binary.LittleEndian.Uint32(data[end:]) != checksum(0, data[:end]) {
		return fileHeader{}, &damage{0, "the file header fails its checksum"}
	}
	return fileHeader{salt: binary.LittleEndian.Uint32(data[saltAt:]), id: string(data[idAt:end])}, nil
}

// position is the end of a batch, or of the file header.
type position struct {
	offset  int64
	entries arena.ID
}

type batchHeader struct {
	size       int64
	last       arena.ID
	sum        uint32
	unfinished bool
}

func appendBatch(buf []byte, salt uint32, offset int64, batch persistence.Batch) []byte {
	start, tag := len(buf), byte(tagFinished)
	if batch.Unfinished {
		tag = tagUnfinished
	}
	buf = binary.LittleEndian.AppendUint32(append(buf, tag), uint32(len(batch.Frames)))
	buf = binary.LittleEndian.AppendUint32(buf, uint32(batch.After)+uint32(batch.Count))
	buf = binary.LittleEndian.AppendUint32(buf, checksum(0, batch.Frames))
	buf = binary.LittleEndian.AppendUint32(buf, checksum(salt^uint32(offset), buf[start:]))
	return append(buf, batch.Frames...)
}

func parseBatchHeader(data []byte, salt uint32, offset int64) (batchHeader, bool) {
	if len(data) < batchHeaderSize || data[0] != tagFinished && data[0] != tagUnfinished ||
		binary.LittleEndian.Uint32(data[13:]) != checksum(salt^uint32(offset), data[:13]) {
		return batchHeader{}, false
	}
	return batchHeader{
		size:       int64(binary.LittleEndian.Uint32(data[1:])),
		last:       arena.ID(binary.LittleEndian.Uint32(data[5:])),
		sum:        binary.LittleEndian.Uint32(data[9:]),
		unfinished: data[0] == tagUnfinished,
	}, true
}
