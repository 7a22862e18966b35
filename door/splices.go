package door

import (
	"cmp"
	"encoding/base64"
	"slices"
)

// splice is a change that one request makes to a shared segment as it is read:
// an attachment in its hole, or else the hole's own text, which is a cache mark or loads a tool.
type splice struct {
	segment int // counted as turns.count does
	hole
}

func (s *splice) isText() bool { return s.size == 0 }

// noted is a segment's number and notes, and place an offset in a segment.
type (
	noted struct {
		segment int
		notes   notes
	}
	place struct{ segment, offset int }
)

// cacheMarks returns where the previous request ended, and the last two messages.
func cacheMarks(ended, previous, last noted) [3]place {
	inLast := last.notes.marks()
	second := place{last.segment, inLast[0]}
	if second.offset == 0 {
		second = place{previous.segment, previous.notes.marks()[1]}
	}
	return [3]place{{ended.segment, ended.notes.marks()[1]}, second, {last.segment, inLast[1]}}
}

// plan works out the splices of the request in order, the length of its history, and what it leaves out.
func (s *Sealed) plan(loader *loader) error {
	t := s.body.turns // a copy, to walk
	splices, size := s.body.spliceSpace[:0], int64(0)
	files := gallery{limits: &t.adapter.dialect.media}
	// Only these three have their notes read, as each read is a cache miss in a long history.
	var ended, previous, last noted
	follows := false // the next reply goes on from a paused one, which has no mark
	for segment, ok := t.next(); ok; segment, ok = t.next() {
		size += int64(len(segment.Wire))
		if segment.Reply && !follows {
			ended = last
		}
		follows = t.joined && !segment.Results
		previous, last = last, noted{t.count, notes(segment.Notes)}
		if len(segment.Notes) > notesHead {
			for h := range notes(segment.Notes).holes {
				if h.reveals != "" {
					splices = loader.fill(splices, &t, h)
				} else {
					files.add(splice{t.count, h})
				}
			}
		}
	}
	size += int64((t.count - 1) * len(","))

	marks := cacheMarks(ended, previous, last)
	for _, mark := range slices.Compact(marks[:]) {
		if mark.offset > 0 {
			splices = append(splices, splice{mark.segment, hole{from: mark.offset, to: mark.offset, before: cacheMark}})
		}
	}
	for _, file := range files.shown {
		reason, err := whyNotSent(s.body.open, file.hole)
		if err != nil {
			return err
		}
		if reason != "" {
			files.leftOut = append(files.leftOut, file.omitted(reason))
			continue
		}
		splices = append(splices, file)
	}
	for i := range splices {
		h := &splices[i].hole
		size += int64(len(h.before) + base64.StdEncoding.EncodedLen(h.size) + len(h.after) - (h.to - h.from))
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.segment-b.segment, a.from-b.from) })
	s.body.splices, s.size, s.leftOut = splices, size, files.leftOut
	return nil
}
