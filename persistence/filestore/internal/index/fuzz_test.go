package index

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/quire/quire/persistence"
)

func sampleEntry(id string) Entry {
	entry := Unindexed(id, 100)
	entry.Indexed, entry.Len, entry.Updated = true, 5, time.Unix(1, 0)
	entry.HasStatus, entry.StatusSum = true, 7
	entry.Summary = persistence.Summary{State: "idle", Title: "tea", Labels: map[string]string{"k": "v"}, Ancestors: []string{"a"}, Active: 9}
	return entry
}

// After damage, a record is the one that was written, or says that it knows nothing.
func FuzzDamagedRecords(f *testing.F) {
	f.Add(uint16(0), []byte{}, uint16(0))
	f.Add(uint16(0), []byte{0xff}, uint16(0))
	f.Add(uint16(8), make([]byte, 20), uint16(3))
	written := []Entry{sampleEntry("a"), Unindexed("b", 40), Unindexed("c", Gone), sampleEntry("d")}
	var sound []byte
	for _, entry := range written {
		sound = append(sound, entry.record().bytes()...)
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte, cut uint16) {
		file := slices.Clone(sound)
		copy(file[int(at)%len(file):], patch)
		file = file[:len(file)-int(cut)%len(file)]
		source, end := bufio.NewReader(bytes.NewReader(file)), 0
		for _, want := range written {
			end += int(want.record().length())
			isIntact := bytes.HasPrefix(file, sound[:end])
			rec, err := readRecord(source)
			if errors.Is(err, errStale) && !isIntact {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			got := rec.entry()
			if !isIntact && got.Size == unknown {
				want = Unindexed(want.ID, unknown)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("read %+v, want %+v", got, want)
			}
		}
	})
}

// This reaches the decoder of the details, which the checksum shields from damage.
func FuzzDetails(f *testing.F) {
	body := sampleEntry("a").record().body
	f.Add(body[8 : len(body)-sumSize])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, details []byte) {
		size := binary.LittleEndian.AppendUint64(nil, 100)
		entry := record{"a", seal(append(size, details...))}.entry()
		if !entry.Indexed && !reflect.DeepEqual(entry, Unindexed("a", 100)) {
			t.Fatalf("an unindexed entry has %+v", entry)
		}
		// The first writing drops what is empty.
		once := entry.record().entry()
		if twice := once.record().entry(); once.Size != 100 || once.Summary.Title != entry.Summary.Title || !reflect.DeepEqual(twice, once) {
			t.Fatalf("%+v came back as %+v, and then as %+v", entry, once, twice)
		}
	})
}
