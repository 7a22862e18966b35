package fold

import "github.com/quire/quire/arena"

// Transcript is a model's context as an immutable list of shared segments.
// It is O(1) to make and copy, and any goroutine may read it.
type Transcript struct {
	profile Profile
	closed  []rendered // a clipped prefix of the memo's append-only list
	tail    rendered   // the span that can still grow, if its Wire is not empty
	size    int64
	tokens  int
	sum     uint64
}

// rendered is a segment and the key that it was made from.
type rendered struct {
	key
	Segment
}

// Of returns a transcript of the given spans, which come from no log.
func Of(encoder Encoder, spans ...Span) Transcript {
	t := Transcript{profile: encoder.Profile}
	for _, span := range spans {
		t.push(rendered{Segment: encoder.segment(span)})
	}
	return t
}

// push is for the one owner of t.closed's spare capacity.
func (t *Transcript) push(r rendered) {
	if r.Wire != "" {
		t.closed = append(t.closed, r)
		t.count(r)
	}
}

func (t *Transcript) count(r rendered) {
	t.size += int64(len(r.Wire))
	t.tokens += r.Tokens
	if r.Wire != "" {
		t.sum = (t.sum + uint64(r.Sum) + 1) * 0x9e3779b97f4a7c15 // odd, so that order counts and nothing is lost
	}
}

// Profile returns the profile that the segments were encoded for.
func (t Transcript) Profile() Profile { return t.profile }

// Len returns the number of segments. None is empty.
func (t Transcript) Len() int {
	if t.tail.Wire != "" {
		return len(t.closed) + 1
	}
	return len(t.closed)
}

// At returns a segment.
func (t Transcript) At(i int) Segment { return t.at(i).Segment }

func (t *Transcript) at(i int) *rendered {
	if i == len(t.closed) {
		return &t.tail
	}
	return &t.closed[i]
}

// Size returns the length of all segments in bytes.
func (t Transcript) Size() int64 { return t.size }

// Tokens returns the sum of the segments' estimates.
func (t Transcript) Tokens() int { return t.tokens }

// Sum returns a checksum of the segments, in their order.
func (t Transcript) Sum() uint64 { return t.sum }

// Rows returns the first and last row of the span that a segment was made from.
func (t Transcript) Rows(i int) (first, last arena.ID) {
	r := t.at(i)
	return r.first, r.last
}
