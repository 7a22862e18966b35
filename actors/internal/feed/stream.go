package feed

import (
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// draft is what one attempt has said so far. Its slices are only ever appended to.
type draft struct {
	attempt         uint32
	reasoning, text []byte
	// arguments has each of the calls in turn: one byte that stands for its start, and then its arguments.
	arguments []byte
	calls     []DraftCall
}

// DraftCall is a call of the reply in progress, and where it starts among the arguments.
type DraftCall struct {
	ID    string `cbor:"1,keyasint"`
	Name  string `cbor:"2,keyasint"`
	Start uint32 `cbor:"3,keyasint"`
}

// Limits on the calls that are shown as they stream, which keep them within a message between nodes.
const maxDraftCalls, maxDraftName = 128, 512

func (d *draft) hasCall(id string) bool {
	return slices.ContainsFunc(d.calls, func(call DraftCall) bool { return call.ID == id })
}

func (d *draft) size() int { return len(d.reasoning) + len(d.text) + len(d.arguments) }

// Stream takes the deltas of one model call, from that call's goroutine.
// What it says after the session has moved on is ignored.
type Stream struct {
	feed  *Feed
	namer ledger.CallNamer
	draft
}

// NewStream returns a stream, which counts once it is published.
func (f *Feed) NewStream() *Stream { return &Stream{feed: f} }

// NameCallsBy says which ids the calls are shown with.
func (s *Stream) NameCallsBy(namer ledger.CallNamer) { s.namer = namer }

// Begin starts an attempt, and returns its id.
func (s *Stream) Begin() uint32 {
	s.draft = draft{attempt: newID()}
	return s.attempt
}

// Add takes a delta, without a lock or a wake-up.
func (s *Stream) Add(kind messages.PartKind, delta []byte) {
	if kind == messages.PartReasoning {
		s.reasoning = grow(s.reasoning, delta)
	} else {
		s.text = grow(s.text, delta)
	}
}

// AddCall takes a piece of a call. It passes over a call that has no id yet, all after that, and more of a call that another has followed.
func (s *Stream) AddCall(index int, id, name string, arguments []byte) {
	if index == len(s.calls) && index < maxDraftCalls && id != "" && len(id)+len(name) <= maxDraftName {
		s.calls = append(s.calls, DraftCall{ID: s.namer.Name(id, index, s.hasCall), Name: name, Start: uint32(len(s.arguments))})
		s.arguments = append(s.arguments, ' ')
	}
	if index == len(s.calls)-1 {
		s.arguments = grow(s.arguments, arguments)
	}
}

func grow(buffer, delta []byte) []byte {
	if need := len(buffer) + len(delta); need > cap(buffer) {
		buffer = append(make([]byte, 0, max(need, 2*cap(buffer), 1024)), buffer...)
	}
	return append(buffer, delta...)
}

// Text returns what the attempt has said.
func (s *Stream) Text() (text, reasoning string) { return string(s.text), string(s.reasoning) }

// Flush shows subscribers what was added.
func (s *Stream) Flush() { s.publish(nil) }

// Retry drops the attempt's text, and says why.
func (s *Stream) Retry(notice messages.Event) {
	s.draft = draft{}
	s.publish(&notice)
}

func (s *Stream) publish(notice *messages.Event) {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	isShown := f.attempt == s.attempt && f.size() == s.size()
	if f.stream != s || (isShown && notice == nil) {
		return
	}
	f.draft = s.draft
	if notice != nil {
		f.addNotice(*notice)
	}
	wake(&f.changed)
}
