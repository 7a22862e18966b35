package filestore

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/quire/quire/arena"
)

// waypointGap bounds what a read of a claimed log takes in before its first entry.
const waypointGap = 32 << 10

// extent is what is known of a log's whole batches: enough to add one, and to
// start reading near any entry. The zero extent is a log that has no file.
type extent struct {
	salt       uint32
	end        position
	unfinished bool
	waypoints  []position // about every waypointGap bytes
}

func (e *extent) advance(next position, unfinished bool) {
	if next.offset/waypointGap != e.end.offset/waypointGap {
		e.waypoints = append(e.waypoints, next)
	}
	e.end, e.unfinished = next, unfinished
}

// waypoint returns the last known position that is not past an entry, or the
// start of the file.
func (e *extent) waypoint(entry arena.ID) position {
	if entry >= e.end.entries {
		return e.end
	}
	i, found := slices.BinarySearchFunc(e.waypoints, entry, func(p position, id arena.ID) int { return cmp.Compare(p.entries, id) })
	switch {
	case found:
		return e.waypoints[i]
	case i > 0:
		return e.waypoints[i-1]
	}
	return position{}
}

// scan is the result of one pass over a log.
type scan struct {
	extent
	frames  []byte // of the batches after the entry that was asked for
	aligned bool   // a batch ends with that entry
	torn    []byte // what follows the last whole batch
}

// scanLog checks data, which is a log from a position on; salt is needed
// unless that is the start of the file. It moves the frames after an entry to
// the front of data, so that loading a log takes one buffer and one pass.
func scanLog(data []byte, from position, salt uint32, after arena.ID) (scan, *damage) {
	s := scan{extent: extent{salt: salt, end: from}, frames: data[:0], aligned: from.entries == after}
	rest := data
	if from.offset == 0 {
		if endsInFileHeader(data) {
			s.torn = data
			return s, nil
		}
		header, bad := parseFileHeader(data)
		if bad != nil {
			return scan{}, bad
		}
		s.salt, s.end.offset, rest = header.salt, int64(header.size()), data[header.size():]
	}
	var header batchHeader
	for len(rest) > 0 {
		if v := header.parse(rest, s.salt); v != valid {
			return s.stopAt(rest, s.end.entries, v == short, "a batch header fails its checksum")
		}
		if header.after != s.end.entries {
			return scan{}, &damage{s.end.offset, "a batch is missing or out of order"}
		}
		if isShort := header.whole > int64(len(rest)); isShort || checksum(s.end.sum, rest[header.size:header.whole]) != header.sum {
			return s.stopAt(rest, header.last, isShort, "a batch fails its checksum")
		}
		if s.aligned {
			s.frames = append(s.frames, rest[header.size:header.whole]...)
		}
		s.aligned = s.aligned || header.last == after
		s.advance(header.end(s.end), header.unfinished)
		rest = rest[header.whole:]
	}
	return s, nil
}

// scanSound is scanLog for a whole log that has nothing wrong with it. It
// checksums frames in long runs, which is several times quicker than batch by
// batch, but cannot say where a fault is. If there is one, data is spoiled.
func scanSound(data []byte) (s scan, sound bool) {
	const run = 16 << 10 // still in the processor's cache after the move
	file, bad := parseFileHeader(data)
	if bad != nil {
		return scan{}, false
	}
	log := extent{salt: file.salt, end: position{offset: int64(file.size())}}
	var header batchHeader
	var sum uint32
	var moved, summed int
	for rest := data[file.size():]; len(rest) > 0; rest = rest[header.whole:] {
		if header.parse(rest, file.salt) != valid || header.after != log.end.entries || header.whole > int64(len(rest)) {
			return scan{}, false
		}
		moved += copy(data[moved:], rest[header.size:header.whole])
		if moved-summed >= run || header.whole == int64(len(rest)) {
			if sum, summed = checksum(sum, data[summed:moved]), moved; sum != header.sum {
				return scan{}, false
			}
		}
		log.advance(header.end(log.end), header.unfinished)
	}
	return scan{extent: log, frames: data[:moved], aligned: true}, true
}

// stopAt tells a torn tail from damage, given that rest starts with a bad
// batch, and that any later batch comes after the given number of entries.
//
// Each batch is durable before the next is written, so the valid header of a
// later one proves that the bad batch was once whole. So was a first batch,
// which is synced before the file gets its name: it is torn only if it is short.
func (s scan) stopAt(rest []byte, entries arena.ID, isShort bool, reason string) (scan, *damage) {
	if s.end.entries == 0 && !isShort {
		return scan{}, &damage{s.end.offset, reason}
	}
	var header batchHeader
	for at := 1; at < len(rest); at++ {
		if header.parse(rest[at:], s.salt) == valid && header.after >= entries {
			return scan{}, &damage{s.end.offset, reason}
		}
	}
	s.torn = rest
	return s, nil
}

// endsInFileHeader reports whether data is a file header that was cut short.
func endsInFileHeader(data []byte) bool {
	start := append([]byte(magic), logVersion)
	if len(data) < idAt {
		return bytes.HasPrefix(start, data[:min(len(data), len(start))])
	}
	if !bytes.HasPrefix(data, start) || len(data) >= idAt+int(data[idAt-1])+4 {
		return false
	}
	// A damaged id size can make a small log look short. Its true size shows in the checksum.
	header := slices.Clone(data)
	for size := range len(data) - idAt {
		header[idAt-1] = byte(size)
		if _, bad := parseFileHeader(header); bad == nil {
			return false
		}
	}
	return true
}
