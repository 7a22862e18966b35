package fold

import (
	"slices"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Memo keeps the encoded spans of one session under one profile, so that a
// step encodes only what is new. It is only a memo: a fresh one gives the same
// bytes. One goroutine owns it.
type Memo struct {
	encoder      Encoder
	branch       Branch
	built        bool
	closed       Transcript
	open         key          // the last reply, while its span can still grow
	summary      arena.Record // the Compact row in force, if any
	instructions string
	block        *strings.Builder // where a long transcript's newest segments lie
}

// NewMemo returns an empty memo.
func NewMemo(encoder Encoder) *Memo { return &Memo{encoder: encoder} }

// Project returns the context of the log's selected branch. The log must
// continue the one that the memo saw last.
func (m *Memo) Project(log arena.View) (Transcript, error) {
	if err := m.catchUp(log); err != nil {
		m.built = false
		return Transcript{}, err
	}
	t := m.closed
	t.closed = slices.Clip(t.closed)
	if m.open.first == 0 {
		return t, nil
	}
	var err error
	t.tail, err = m.render(m.open)
	t.count(t.tail)
	return t, err
}

// Instructions returns the text of the System rows that open the branch last projected.
func (m *Memo) Instructions() string { return m.instructions }

func (m *Memo) catchUp(log arena.View) error {
	if !m.built {
		return m.rebuild(log)
	}
	seen := m.branch.log
	m.branch.log = log
	leaf := seen.Leaf()
	for r := range log.After(seen.Len()) {
		switch {
		case r.Has(arena.Rebinds):
			return m.rebuild(log)
		case r.Type == arena.Tool && r.Parent == m.open.last && r.Ref == m.open.first && r.Ref != 0:
			m.open = key{}
		case (r.Type == arena.User || r.Type == arena.Assistant) && r.Parent == leaf:
		case r.Type.IsRow(), r.Type == arena.Select, r.Type == arena.Pin, r.Type == arena.Edit, r.Type == arena.Drop:
			return m.rebuild(log)
		default:
			continue
		}
		leaf = r.ID
		k, _ := m.branch.spanEndingAt(r.ID)
		if err := m.add(k, nil); err != nil {
			return err
		}
	}
	return nil
}

// rebuild starts a new list, since transcripts may hold the old one. Spans whose keys still hold are not encoded again.
func (m *Memo) rebuild(log arena.View) error {
	known := make(map[key]Segment, len(m.closed.closed))
	for _, r := range m.closed.closed {
		known[r.key] = r.Segment
	}
	m.branch, m.open, m.block, m.built = m.branch.continued(log), key{}, nil, true
	spans, instructions := m.branch.context()
	m.summary = arena.Record{}
	if len(spans) > 0 && log.At(spans[0].first).Type == arena.Compact {
		m.summary = log.At(spans[0].first)
	}
	m.closed = Transcript{profile: m.encoder.Profile, closed: make([]rendered, 0, len(spans)+len(spans)/4)}
	for _, k := range spans {
		if err := m.add(k, known); err != nil {
			return err
		}
	}
	texts := make([]string, len(instructions))
	for i, row := range instructions {
		message, err := m.branch.Message(row)
		if err != nil {
			return err
		}
		texts[i] = messages.Text(message)
	}
	m.instructions = strings.Join(texts, "\n\n")
	return nil
}

// add puts a span at the end, which closes the one before it.
func (m *Memo) add(k key, known map[key]Segment) error {
	if err := m.close(m.open, known); err != nil {
		return err
	}
	m.open = key{}
	if m.growing(k) {
		m.open = k
		return nil
	}
	return m.close(k, known)
}

// growing reports whether a span is an answer, or a step that lacks results.
func (m *Memo) growing(k key) bool {
	log := m.branch.log
	first, results := log.At(k.first), 0
	for row := k.last; row != k.first; row = log.At(row).Parent {
		results++
	}
	return first.Type == arena.Assistant && (first.Ordinal == 0 || results < int(first.Ordinal))
}

func (m *Memo) close(k key, known map[key]Segment) error {
	if k.first == 0 {
		return nil
	}
	if segment, ok := known[m.relevant(k)]; ok {
		m.keep(rendered{m.relevant(k), segment})
		return nil
	}
	r, err := m.render(k)
	m.keep(r)
	return err
}

// The segments of a long transcript are packed into blocks. Scattered over the
// heap, each is a cache miss, and they take twice as long to copy to a socket.
const (
	packFrom  = 1024 // segments that the list has room for
	blockSize = 64 << 10
)

func (m *Memo) keep(r rendered) {
	if size := len(r.Wire) + len(r.Notes); cap(m.closed.closed) >= packFrom && size <= blockSize/4 {
		if m.block == nil || size > m.block.Cap()-m.block.Len() {
			m.block = new(strings.Builder)
			m.block.Grow(blockSize)
		}
		r.Wire, r.Notes = m.pack(r.Wire), m.pack(r.Notes)
	}
	m.closed.push(r)
}

func (m *Memo) pack(text string) string {
	m.block.WriteString(text)
	return m.block.String()[m.block.Len()-len(text):]
}

// relevant clears what makes no difference under the memo's profile.
func (m *Memo) relevant(k key) key {
	k.unbound = k.unbound && m.encoder.Profile.Bound
	k.disowned = k.disowned && m.encoder.Profile.Kin != nil
	return k
}

func (m *Memo) render(k key) (rendered, error) {
	k = m.relevant(k)
	span, err := m.branch.span(k, m.encoder.Profile)
	if err != nil {
		return rendered{}, err
	}
	return rendered{k, m.encoder.segment(span)}, nil
}

// segment encodes a span. One that the repairs left empty gives an empty segment.
func (e Encoder) segment(span Span) Segment {
	if len(span.Reply) == 0 && span.Input.Text == "" && len(span.Input.Attachments) == 0 {
		return Segment{}
	}
	s := e.Encode(span)
	s.Reply, s.Stripped = len(span.Reply) > 0, span.Stripped
	s.Results = slices.ContainsFunc(span.Reply, func(b Block) bool { return b.Kind == messages.PartCall })
	return s
}
