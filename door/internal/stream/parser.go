// Package stream turns a provider's streamed reply into an assistant row. A
// parser that has run before allocates nothing for a delta.
package stream

import (
	"errors"
	"fmt"
	"io"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// The limits on a reply. Past one, Parse fails with [messages.ErrTooLarge].
const (
	MaxEvent  = 16 << 20
	MaxReply  = 32 << 20  // text, reasoning, calls and opaque parts together
	MaxStream = 512 << 20 // all bytes on the wire
	MaxCalls  = 1024
	MaxParts  = 16 << 10
)

// maxKept is the most memory that a parser holds on to between replies.
const maxKept = 1 << 20

func tooLarge(what string, limit int) error {
	return messages.ErrTooLarge.Errorf("%s is over the size limit of %d MiB", what, limit>>20)
}

// Why a body gave no reply.
var (
	ErrNotStream = errors.New("the answer is not an event stream")
	ErrCut       = errors.New("the stream ended before the reply did")
	ErrMalformed = errors.New("the stream holds an event that cannot be read")
)

// Fault is an error that the provider sent inside a stream.
type Fault struct {
	// Body is the provider's JSON, in any of the shapes that its errors take.
	Body []byte
}

func (f *Fault) Error() string { return "the provider sent an error" }

// stopFault reports a stop reason that stands for an error.
func stopFault(code, message string) error {
	return &Fault{fmt.Appendf(nil, `{"code":%s,"message":%s}`, rawjson.Quote(code), rawjson.Quote(message))}
}

// Format is a wire format.
type Format int

// The formats.
const (
	Anthropic Format = iota
	Chat
	Responses
	Gemini
)

// Options say how to read a stream.
type Options struct {
	Format Format
	// Details keeps the reasoning_details of a Chat stream.
	Details bool
}

// Sink follows a stream as it arrives.
type Sink interface {
	// Delta borrows a piece of text or reasoning, in whole characters.
	Delta(kind messages.PartKind, text []byte)
	// CallDelta announces the call that will have this index in the row, or borrows a further piece of its arguments.
	CallDelta(index int, id, name string, arguments []byte)
	// Waiting says that all that has arrived is parsed, and whether any of it was more than a ping.
	Waiting(progressed bool)
}

// Parser reads one stream at a time, and reuses its buffers. The zero Parser is ready.
type Parser struct {
	events events
	reply
	json rawjson.Scanner

	closed bool // the event that ends the stream has come

	grounding grounding // Gemini
	uncached  int64     // Anthropic: input tokens that the cache did not touch
	details   []detail  // Chat
	tags      tags      // Chat
}

// Parse reads body up to the end of the reply. With an error, only the row's
// Usage is set. An error of body is returned as it is.
func (p *Parser) Parse(body io.Reader, options Options, sink Sink) (messages.Assistant, error) {
	defer p.reset()
	p.sink, p.events.body, p.events.beforeRead = sink, body, p.waiting
	err := p.run(options)
	if err == nil {
		err = p.finish(options.Format)
	}
	if err != nil {
		return messages.Assistant{Usage: p.used()}, err
	}
	if len(p.details) > 0 {
		p.keepDetails()
	}
	return p.row(), nil
}

// finish writes what was held back, and judges the reply.
func (p *Parser) finish(format Format) error {
	p.content(nil, false)
	p.decode(messages.PartReasoning, nil, false)
	p.decode(messages.PartText, nil, false)
	p.dropStrays()
	p.dropRepeats()
	switch format {
	case Anthropic:
		p.finishAnthropic()
	case Gemini:
		p.finishGemini()
	}
	if p.err != nil {
		return p.err
	}
	p.previewCalls(true)
	return p.verdict()
}

func (p *Parser) waiting() {
	p.sink.Waiting(p.progressed)
	p.progressed = false
}

func (p *Parser) reset() {
	if cap(p.events.buf)+cap(p.events.data)+p.size > maxKept {
		*p = Parser{}
		return
	}
	*p = Parser{
		events: events{buf: p.events.buf[:0], data: p.events.data[:0]},
		reply:  p.emptied(),
		tags:   tags{held: p.tags.held[:0], pending: p.tags.pending[:0]},
	}
}

func (p *Parser) run(options Options) error {
	for !p.closed {
		err := p.events.next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut, not an end
			// Gemini has no closing event, and some Chat servers leave theirs out.
			if p.ending != unended && (options.Format == Gemini || options.Format == Chat) {
				return nil
			}
			if !p.events.started && p.events.total > 0 {
				return ErrNotStream
			}
			return ErrCut
		}
		if err == nil {
			err = p.event(options)
		}
		if err != nil {
			return err
		}
		if p.callsChanged {
			p.previewCalls(false)
		}
	}
	return nil
}

func (p *Parser) event(options Options) error {
	p.json = rawjson.Scan(p.events.data)
	switch {
	case p.events.kind == errorEvent:
		p.fault()
	case options.Format == Gemini:
		p.gemini()
	case p.events.kind == bareEvent:
		for key := range p.json.Members {
			p.other(key)
		}
	case options.Format == Anthropic:
		p.anthropic()
	case options.Format == Responses:
		p.responses()
	case p.json.Peek() == '[':
		p.chatDone()
		return p.err
	default:
		p.chat(options.Details)
	}
	switch {
	case p.err != nil || p.json.Done():
		return p.err
	case p.events.started:
		return ErrMalformed
	}
	return ErrNotStream
}

// other takes a member of an event that its format has no use for. Any event may hold an error.
func (p *Parser) other(key []byte) {
	switch string(key) {
	case "error":
		if isError(p.json.Value()) {
			p.fault()
		}
	case "object": // vLLM and SGLang may put an error's fields at the top
		if string(p.json.Value()) == `"error"` {
			p.fault()
		}
	case "base_resp": // MiniMax
		for key := range p.json.Members {
			if string(key) == "status_code" && p.json.Count() != 0 {
				p.fault()
			}
		}
	}
}

// isError tells an error from the blank that some hosts put in its place in every event.
func isError(value []byte) bool {
	switch string(value) {
	case "", "null", "false", `""`, "{}":
		return false
	}
	return true
}

// fault fails the reply with the present event.
func (p *Parser) fault() { p.fail(&Fault{Body: append([]byte(nil), p.events.data...)}) }

// inner scans a value that was set aside, and fails the reply if it is malformed.
func (p *Parser) inner(value []byte, read func()) {
	if value == nil {
		return
	}
	outer := p.json
	p.json = rawjson.Scan(value)
	if read(); !p.json.Done() {
		p.fail(ErrMalformed)
	}
	p.json = outer
}
