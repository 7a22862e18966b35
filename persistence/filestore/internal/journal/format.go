package journal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
)

// A file is a run of groups. Integers are little-endian, and checksums are CRC-32C.
//
//	group    size u32 | records' checksum u32 | checksum u32 | records
//	record   salt u32 | offset u64 | data size u32 | id size u8 | id | data
//
// A header's checksum starts from that of the file's random name, so neither
// a session's content nor what is left of an older file can pass for a group.
const (
	filePrefix       = "quire-journal-"
	groupHeaderSize  = 4 + 4 + 4
	recordHeaderSize = 4 + 8 + 4 + 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

// seedOf ignores case, which a copy to another file system may change.
func seedOf(path string) uint32 { return checksum(0, []byte(strings.ToLower(filepath.Base(path)))) }

// Record is one write to a log.
type Record struct {
	ID     string // of the session
	Salt   uint32 // tells the log from others that have had the same id
	Offset int64
	Data   []byte
}

func (r Record) end() int64 { return r.Offset + int64(len(r.Data)) }

func (r Record) appendTo(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(buf, r.Salt)
	buf = binary.LittleEndian.AppendUint64(buf, uint64(r.Offset))
	buf = binary.LittleEndian.AppendUint32(buf, uint32(len(r.Data)))
	buf = append(buf, byte(len(r.ID)))
	buf = append(buf, r.ID...)
	return append(buf, r.Data...)
}

// cutRecord returns the record at the start of data, and what follows it.
func cutRecord(data []byte) (record Record, rest []byte, ok bool) {
	if len(data) < recordHeaderSize {
		return Record{}, nil, false
	}
	record.Salt = binary.LittleEndian.Uint32(data)
	record.Offset = int64(binary.LittleEndian.Uint64(data[4:]))
	idEnd := recordHeaderSize + int64(data[16])
	end := idEnd + int64(binary.LittleEndian.Uint32(data[12:]))
	if record.Offset < 0 || end > int64(len(data)) {
		return Record{}, nil, false
	}
	record.ID, record.Data = string(data[recordHeaderSize:idEnd]), data[idEnd:end]
	return record, data[end:], true
}

// startGroup empties a buffer, but for the room that finishGroup fills in.
func startGroup(buf []byte) []byte { return append(buf[:0], make([]byte, groupHeaderSize)...) }

func finishGroup(data []byte, seed uint32) {
	records := data[groupHeaderSize:]
	binary.LittleEndian.PutUint32(data, uint32(len(records)))
	binary.LittleEndian.PutUint32(data[4:], checksum(0, records))
	binary.LittleEndian.PutUint32(data[8:], checksum(seed, data[:8]))
}

// groupAt returns the records of the group at the start of data, or nil unless it is whole and sound.
func groupAt(data []byte, seed uint32) []byte {
	if len(data) < groupHeaderSize || binary.LittleEndian.Uint32(data[8:]) != checksum(seed, data[:8]) {
		return nil
	}
	end := groupHeaderSize + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) || binary.LittleEndian.Uint32(data[4:]) != checksum(0, data[groupHeaderSize:end]) {
		return nil
	}
	return data[groupHeaderSize:end]
}

// recordsByLog has the records of each session's log.
type recordsByLog map[string][]Record

// addFile adds a file's records, and returns where its whole groups end.
func (all recordsByLog) addFile(files disk.FS, path string) (int64, error) {
	data, err := readFrom(files, path, 0)
	if err != nil {
		return 0, err
	}
	seed, end := seedOf(path), 0
	damaged := func() error {
		return fmt.Errorf("%w: %s, offset %d: a group of the journal fails its checks", persistence.ErrDamaged, path, end)
	}
	for group := groupAt(data, seed); group != nil; group = groupAt(data[end:], seed) {
		for rest := group; len(rest) > 0; {
			record, next, ok := cutRecord(rest)
			if !ok {
				return 0, damaged()
			}
			all[record.ID], rest = append(all[record.ID], record), next
		}
		end += groupHeaderSize + len(group)
	}
	// Each group is synced before the next is written, so only the last can be torn.
	for at := end + 1; at < len(data); at++ {
		if groupAt(data[at:], seed) != nil {
			return 0, damaged()
		}
	}
	return int64(end), nil
}

// readAll returns the journal's files and their records. A missing directory has none.
func readAll(files disk.FS, dir string) (paths []string, records recordsByLog, err error) {
	err = files.Names(dir, func(name string) {
		if strings.HasPrefix(name, filePrefix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	records = recordsByLog{}
	for _, path := range paths {
		// A reader may find that the writer has removed a file since.
		if _, err := records.addFile(files, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
	return paths, records, nil
}

// readFrom returns a file's bytes from an offset on.
func readFrom(files disk.FS, path string, offset int64) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, max(size-offset, 0))
	n, err := file.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// fitting returns, in order, the records that belong to a log as it is now.
// It may have been deleted, or replaced by another or by an older copy of itself.
func fitting(folder Folder, id string, records []Record) ([]Record, error) {
	info, err := folder.Stat(folder.LogPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var fit []Record
	size := info.Size
	for _, record := range slices.SortedFunc(slices.Values(records), byOffset) {
		if record.Offset > size {
			break
		}
		belongs := len(fit) > 0 && record.Salt == fit[0].Salt
		if len(fit) == 0 {
			if belongs, err = folder.HasSalt(id, record.Salt); err != nil {
				return nil, err
			}
		}
		if belongs {
			fit, size = append(fit, record), max(size, record.end())
		}
	}
	return fit, nil
}

func byOffset(a, b Record) int { return cmp.Compare(a.Offset, b.Offset) }
