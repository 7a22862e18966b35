package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
)

func groupOf(path string, records []byte) []byte {
	data := append(startGroup(nil), records...)
	finishGroup(data, seedOf(path))
	return data
}

// readLog returns the records that a file has for the log "s".
func readLog(t *testing.T, path string, file []byte) (_ []Record, isDamaged bool) {
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	all := recordsByLog{}
	_, err := all.addFile(disk.OS(), path)
	if err != nil && !errors.Is(err, persistence.ErrDamaged) {
		t.Fatal(err)
	}
	return all["s"], err != nil
}

// Damage gives an error, or costs the groups from some point on. It never costs one before a sound group in silence.
func FuzzDamagedFile(f *testing.F) {
	f.Add([]byte("data"), uint16(0), []byte{}, uint16(0))
	f.Add([]byte("data"), uint16(3), []byte{0xff}, uint16(0))
	f.Add([]byte("data"), uint16(60), make([]byte, 50), uint16(0))
	f.Add(groupOf("another", Record{ID: "s"}.appendTo(nil)), uint16(0), []byte{}, uint16(1))
	path := filepath.Join(f.TempDir(), filePrefix+"a")
	f.Fuzz(func(t *testing.T, data []byte, at uint16, patch []byte, cut uint16) {
		var written []Record
		var sound []byte
		var ends []int
		for i := range 3 {
			record := Record{ID: "s", Salt: 7, Offset: int64(i * (len(data) + 1)), Data: append([]byte{byte(i)}, data...)}
			sound = append(sound, groupOf(path, record.appendTo(nil))...)
			written, ends = append(written, record), append(ends, len(sound))
		}
		file := slices.Clone(sound)
		copy(file[int(at)%len(file):], patch)
		file = file[:len(file)-int(cut)%len(file)]

		got, isDamaged := readLog(t, path, file)
		if isDamaged {
			if bytes.HasPrefix(sound, file) {
				t.Fatal("a torn end was taken for damage")
			}
			return
		}
		if len(got) > len(written) || (len(got) > 0 && !reflect.DeepEqual(got, written[:len(got)])) {
			t.Fatalf("read %+v", got)
		}
		start := 0
		for i, end := range ends {
			if i >= len(got) && end <= len(file) && bytes.Equal(file[start:end], sound[start:end]) {
				t.Fatalf("group %d is sound, and was passed over", i)
			}
			start = end
		}
	})
}

// This reaches the records' own parser, which the checksums shield from damage.
func FuzzGroup(f *testing.F) {
	record := Record{ID: "s", Salt: 7, Offset: 9, Data: []byte("data")}
	f.Add(record.appendTo(record.appendTo(nil)))
	f.Add(Record{ID: "s", Offset: -1}.appendTo(nil))
	f.Fuzz(func(t *testing.T, group []byte) {
		for rest := group; len(rest) > 0; {
			record, next, ok := cutRecord(rest)
			if !ok {
				return
			}
			if record.Offset < 0 || !bytes.Equal(append(record.appendTo(nil), next...), rest) {
				t.Fatalf("%x was read as %+v", rest, record)
			}
			rest = next
		}
	})
}
