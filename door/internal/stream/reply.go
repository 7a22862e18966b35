package stream

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// reply gathers a row from its pieces, whatever the format.
type reply struct {
	sink            Sink
	text, reasoning channel
	parts           []part
	calls           int
	callsChanged    bool   // since the last preview
	piece           []byte // of a call's arguments, on loan to the sink
	citations       []messages.Citation
	usage           messages.Usage
	searches        int64

	ending   ending
	reason   string // the provider's word for a bad ending
	declined bool   // the model itself refused, which no stop reason shows

	size       int
	progressed bool
	err        error
}

// channel is the text or the reasoning of a reply.
type channel struct {
	bytes   []byte
	pending []byte // the start of a character, still escaped
	part    int    // one more than the index of the part that is growing
}

type part struct {
	kind   messages.PartKind
	size   int
	opaque []byte
	index  int64  // the provider's number for the part
	item   string // the provider's id for the part

	account string // the readable members of a provider's block

	id, name string
	escaped  []byte // a call's arguments, as the inside of a JSON string
	literal  string // its arguments if they came as JSON
	restated bool   // a fragment has given its arguments from their start again
	nameless bool   // it began with arguments alone, at the index of a whole call

	sum *[sha256.Size]byte // its digest, once that is needed
	preview
}

const noIndex = -1

// emptied returns a new reply that has r's buffers.
func (r *reply) emptied() reply {
	for i := range r.parts {
		// Only the first few keep theirs, which bounds what a run of replies can leave behind.
		var buffer []byte
		if i < 8 {
			buffer = r.parts[i].escaped[:0]
		}
		r.parts[i] = part{escaped: buffer}
	}
	return reply{text: channel{bytes: r.text.bytes[:0]}, reasoning: channel{bytes: r.reasoning.bytes[:0]}, parts: r.parts[:0], piece: r.piece[:0]}
}

// fail keeps the first error, which ends the stream after the present event.
func (r *reply) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// grow counts bytes against the limit, and reports whether to go on.
func (r *reply) grow(n int) bool {
	r.progressed = r.progressed || n > 0
	if r.size += n; r.size > MaxReply && r.err == nil {
		r.fail(tooLarge("the reply", MaxReply))
	}
	return r.err == nil
}

func (r *reply) channel(kind messages.PartKind) *channel {
	switch kind {
	case messages.PartText:
		return &r.text
	case messages.PartReasoning:
		return &r.reasoning
	}
	return nil
}

// begin starts a part. The pointer is good until the next one is started.
func (r *reply) begin(kind messages.PartKind, index int64) *part {
	if kind == messages.PartCall {
		r.calls++
	}
	if r.err == nil && (r.calls > MaxCalls || len(r.parts) == MaxParts) {
		r.fail(messages.ErrTooLarge.Errorf("the reply is over the limit of %d tool calls or %d parts", MaxCalls, MaxParts))
	}
	if r.err != nil {
		return &part{kind: kind}
	}
	if c := r.channel(kind); c != nil {
		r.decode(kind, nil, false)
		c.part = len(r.parts) + 1
	}
	r.parts = slices.Grow(r.parts, 1)[:len(r.parts)+1]
	p := &r.parts[len(r.parts)-1]
	p.kind, p.index, r.progressed = kind, index, true
	return p
}

// find returns the newest part with this index, or nil.
func (r *reply) find(index int64) *part {
	for i := len(r.parts) - 1; i >= 0; i-- {
		if r.parts[i].index == index {
			return &r.parts[i]
		}
	}
	return nil
}

// write adds escaped text to the newest part of its kind.
func (r *reply) write(kind messages.PartKind, escaped []byte) {
	if len(escaped) == 0 {
		return
	}
	if r.channel(kind).part == 0 {
		r.begin(kind, noIndex)
	}
	if r.grow(len(escaped)) {
		r.decode(kind, escaped, true)
	}
}

// writeDecoded is write for valid UTF-8 that has been counted already.
func (r *reply) writeDecoded(kind messages.PartKind, text []byte) {
	c := r.channel(kind)
	if len(text) > 0 && c.part == 0 {
		r.begin(kind, noIndex)
	}
	if r.err == nil {
		from := len(c.bytes)
		c.bytes = append(c.bytes, text...)
		r.publish(kind, from)
	}
}

func (r *reply) decode(kind messages.PartKind, escaped []byte, more bool) {
	c := r.channel(kind)
	if len(c.pending) > 0 {
		c.pending = append(c.pending, escaped...)
		escaped = c.pending
	}
	from := len(c.bytes)
	c.bytes, escaped = rawjson.AppendText(c.bytes, escaped, more)
	c.pending = append(c.pending[:0], escaped...)
	r.publish(kind, from)
}

// publish accounts for what a channel has gained.
func (r *reply) publish(kind messages.PartKind, from int) {
	if c := r.channel(kind); len(c.bytes) > from {
		r.parts[c.part-1].size += len(c.bytes) - from
		r.sink.Delta(kind, slices.Clip(c.bytes[from:]))
	}
}

func (r *reply) attach(p *part, escaped []byte) {
	if r.grow(len(escaped)) {
		p.opaque, _ = rawjson.AppendText(p.opaque, escaped, false)
	}
}

// identify gives a call the id and the name that it lacks.
func (r *reply) identify(call *part, id, name []byte) {
	r.callsChanged = true
	if call.id == "" && r.grow(len(id)) {
		call.id = rawjson.Text(id)
	}
	if call.name == "" && r.grow(len(name)) {
		call.name = rawjson.Text(name)
	}
}

func (r *reply) addArguments(call *part, escaped []byte) {
	if r.grow(len(escaped)) {
		call.escaped, r.callsChanged = append(call.escaped, escaped...), true
	}
}

// replaceArguments is for a host that gives a call's arguments again from their start.
func (r *reply) replaceArguments(call *part, escaped []byte) {
	call.over = call.over || !bytes.HasPrefix(escaped, call.escaped[:min(call.shown, len(call.escaped))])
	r.size -= len(call.escaped)
	call.escaped = call.escaped[:0]
	r.addArguments(call, escaped)
}

func (r *reply) setArguments(call *part, literal []byte) {
	if string(literal) != "null" && r.grow(len(literal)) {
		call.literal = strings.ToValidUTF8(string(literal), "\uFFFD")
	}
}

// row returns the finished reply, which shares no memory with the buffers.
func (r *reply) row() messages.Assistant {
	row := messages.Assistant{Content: string(r.text.bytes), Reasoning: string(r.reasoning.bytes), Usage: r.used(), Stop: messages.StopDone}
	if len(r.citations) > 0 {
		row.Citations = fitCitations(r.citations, row.Content)
	}
	switch {
	case r.ending >= cut:
		row.Stop = messages.StopLength
	case r.ending == refused || r.declined:
		row.Stop = messages.StopRefusal
	case r.calls > 0:
		row.Stop = messages.StopToolCalls
	case r.ending == paused:
		row.Stop = messages.StopPaused
	}
	signed := slices.ContainsFunc(r.parts, func(p part) bool { return len(p.opaque) > 0 && row.Stop != messages.StopRefusal })
	hasParts := signed || r.ranProviderTools()
	for _, p := range r.parts {
		// A refusal may have cut a call short, and nothing of it is to be run or replayed.
		if row.Stop == messages.StopRefusal {
			p.opaque = nil
		}
		isCall := p.kind == messages.PartCall && row.Stop != messages.StopRefusal
		if isCall {
			call := messages.ToolCall{ID: p.id, Name: p.name, Arguments: p.literal}
			if len(p.escaped) > 0 {
				// The row has its copy of the text, so that buffer is free.
				r.text.bytes, _ = rawjson.AppendText(r.text.bytes[:0], p.escaped, false)
				call.Arguments = string(r.text.bytes)
			}
			row.ToolCalls = append(row.ToolCalls, call)
		}
		switch {
		case p.kind == messages.PartProvider:
			row.Parts = append(row.Parts, messages.Part{Kind: p.kind, Opaque: p.opaque, Tool: p.name, Text: p.account})
		case hasParts && (isCall || p.size > 0 || len(p.opaque) > 0):
			row.Parts = append(row.Parts, messages.Part{Kind: p.kind, Size: p.size, Opaque: p.opaque})
		}
	}
	return row
}
