package door

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

const cacheMark = `,"cache_control":{"type":"ephemeral"}`

// schemaPrompt asks for structured output where no field of the request would show the model the schema.
const schemaPrompt = "Give your final answer as JSON alone, with no code fence. It must match this JSON Schema:\n"

// Tail is what one request adds to a transcript.
type Tail struct {
	// Instruction is a last message from the user, such as a request for a summary.
	Instruction string
	// ToolChoice is "" to let the model choose, "none", "required", or a tool's name.
	ToolChoice string
	// Schema asks for an answer in JSON that matches it.
	Schema json.RawMessage
	// Session groups requests for the provider's prompt cache. Only its hash is sent.
	Session string
	// Open returns the bytes of an attachment. It is called to check a blob's
	// length, which is quick for an [io.Seeker], and again, on another goroutine,
	// to send it. The attachment is described in text instead if Open is nil, or fails
	// with [messages.ErrNotFound], [messages.ErrDamaged] or [messages.ErrRefusal]. Any other error fails the attempt.
	Open func(blobID string) (io.ReadCloser, error)
	// Like is the stamp of an earlier request that this one repeats, or zero.
	Like Stamp
}

// Sealed is the body of one request, for one use. It holds the transcript's own
// segments, and no copy of them.
type Sealed struct {
	used atomic.Bool // which also makes go vet refuse a copy
	size int64
	body body
	// leftOut has the attachments that the request only describes.
	leftOut []messages.Omission
	stamp   Stamp
}

// Len returns the body's exact length in bytes.
func (s *Sealed) Len() int64 { return s.size }

// Body returns the reader of the body, and fails if called again. The reader
// may be closed while another goroutine reads it.
func (s *Sealed) Body() (io.ReadCloser, error) {
	if s.used.Swap(true) {
		return nil, errors.New("door: a sealed request can be used only once")
	}
	return &s.body, nil
}

// Manufacture is the one place where a request is made. What it allocates does
// not grow with the transcript. The system prompt, the transcript and the tools
// must have been encoded for this adapter's profile. An error is a
// [messages.ErrInvalidRequest], or if an attachment cannot be read for now, a [messages.ErrUnavailable].
func Manufacture(a *Adapter, system System, transcript fold.Transcript, tail Tail, tools Tools) (*Sealed, error) {
	for _, profile := range [...]fold.Profile{system.profile, transcript.Profile(), tools.profile} {
		if profile != a.profile && profile != (fold.Profile{}) {
			return nil, messages.ErrInvalidRequest.Errorf("what was encoded for the profile %v cannot be sent under %v", profile, a.profile)
		}
	}
	o, prompted, err := a.options(tail, tools)
	if err != nil {
		return nil, err
	}
	turns := turns{adapter: a, transcript: transcript}
	if blank(tail.Instruction) {
		o.unsigned = a.unsignedLoop(transcript)
	} else {
		turns.instruction = a.encode(fold.Span{Input: fold.Content{Text: strings.ToValidUTF8(tail.Instruction, "\uFFFD")}})
	}
	if prompted != "" {
		system = a.System(strings.TrimLeft(system.text+"\n\n", "\n") + schemaPrompt + prompted)
	}
	if tail.ToolChoice == chooseNone {
		tools = a.unusable(tools)
	}

	s := &Sealed{body: body{turns: turns, open: tail.Open}}
	b := &s.body
	loader := newLoader(&tools, o)
	if err := s.plan(&loader); err != nil {
		return nil, err
	}
	b.head = loader.list(a.opening(b.headSpace[:0], tail.Session, o), &turns)
	b.head = a.appendSystem(b.head, system)
	for _, piece := range b.head {
		s.size += int64(len(piece))
	}
	s.size += int64(len(bodyEnd))
	b.left = s.size
	s.stamp = Stamp{Digest: s.digestOf(system, tools), Without: uint32(o.without)}
	return s, nil
}

// opening appends the pieces that come before the tools.
func (a *Adapter) opening(pieces []string, session string, o options) []string {
	settings, key := a.settings, ""
	if o != (options{}) {
		settings = a.encodeSettings(o)
	}
	if session != "" && a.dialect.sessionKey != "" {
		sum := sha256.Sum256([]byte(session))
		key = `"` + a.dialect.sessionKey + `":"` + hex.EncodeToString(sum[:16]) + `",`
	}
	return append(pieces, settings, key)
}

// appendSystem appends the pieces between the tools and the first message of the history.
func (a *Adapter) appendSystem(pieces []string, system System) []string {
	mark := ""
	if system.wire != "" && a.dialect.cacheMarks {
		mark = cacheMark
	}
	if a.layout.systemInHistory {
		return append(pieces, a.layout.history, system.wire, mark, system.closing)
	}
	return append(pieces, system.wire, mark, system.closing, a.layout.history)
}

// turns walks the segments of a request: those of the transcript, the
// instruction, and the fillers that make their order legal. Which filler goes
// between two segments depends on those two alone, so each request extends the last.
type turns struct {
	adapter     *Adapter
	transcript  fold.Transcript
	instruction fold.Segment

	taken   int  // segments so far, fillers aside
	count   int  // segments so far, fillers included
	prompts bool // the last segment ended on the user's side, so a reply may follow
	results bool // the last segment ended with results
	lost    bool // the last segment was a step that its tool loop cannot go on from
	joined  bool // the last segment leaves work of the provider's tools to the next
}

func (t *turns) next() (s fold.Segment, ok bool) {
	switch n := t.transcript.Len(); {
	case t.taken < n:
		s = t.transcript.At(t.taken)
	case t.taken == n && t.instruction.Wire != "":
		s = t.instruction
	case t.prompts && !t.lost:
		return s, false
	default:
		s.Reply = true // the one that is being asked for
	}
	joined := false
	switch {
	case s.Reply && !t.prompts:
		s = t.adapter.userFiller
	case !s.Reply && t.prompts && t.adapter.dialect.alternates,
		!s.Reply && t.results && t.adapter.dialect.answersResults,
		// Signatures are checked only in the newest turn, so the two fillers start another.
		s.Reply && !s.Stripped && t.lost:
		s = t.adapter.replyFiller
	case s.Seam != nil:
		s, joined = t.join(s)
		t.taken++
	default:
		t.taken++
	}
	t.count++
	t.results, t.joined = s.Results, joined
	t.prompts, t.lost = !s.Reply || s.Results || joined, s.Results && s.Stripped && t.adapter.dialect.endsLoops
	return s, true
}
