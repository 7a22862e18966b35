package doortest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	defaultChunk = 16
	// nominalWindow is quoted by a scripted overflow on a server without a Window.
	nominalWindow = 200_000
)

// A failure is an error before it takes a format's shape.
type failure struct {
	kind           ErrorKind
	message        string // for the kinds that have no fixed wording
	wait           time.Duration
	tokens, window int
	dialect        dialect
}

func (r *reading) failure(kind ErrorKind) failure {
	f := failure{kind: kind, message: "The request is invalid.", window: cmp.Or(r.window, nominalWindow), dialect: r.dialect}
	f.tokens = max(r.Tokens, f.window+1)
	if kind == Binding {
		f.message = bindingMessage
	}
	return f
}

func (f failure) seconds() string { return strconv.FormatFloat(f.wait.Seconds(), 'f', -1, 64) }

func writeFailure(w http.ResponseWriter, format wire, f failure) {
	status, body := format.failure(f)
	w.Header().Set("Content-Type", "application/json")
	if f.wait > 0 && format.format != Gemini {
		w.Header().Set("Retry-After", f.seconds())
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has left needs no answer
}

// A stream writes one reply and applies its fault. Once it is over, writes do nothing,
// so the formats need not check after each.
type stream struct {
	Reply   // with its defaults filled in, and all its text in Blocks
	request *reading
	wire    wire
	w       http.ResponseWriter
	id      string

	lastPart *[sha256.Size]byte // see partID

	deltas, bytes, events int
	over                  bool
}

func answer(w http.ResponseWriter, format wire, r *reading, reply Reply) {
	if reply.Fault.mode == httpFault {
		f := r.failure(reply.Fault.kind)
		f.wait = reply.Fault.wait
		writeFailure(w, format, f)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	if format.frame != nil {
		w.Header().Set("Content-Type", awsEventStream)
	}
	format.write(&stream{Reply: r.withDefaults(reply), request: r, wire: format, w: w, id: r.issuer.id()})
}

// withDefaults completes a reply without writing to its slices, which a script may share.
func (r *reading) withDefaults(reply Reply) Reply {
	if reply.Text != "" {
		reply.Blocks = append([]string{reply.Text}, reply.Blocks...)
	}
	// A signature covers the text as the client decodes it.
	reply.Reasoning = strings.ToValidUTF8(reply.Reasoning, "\uFFFD")
	if reply.Signature == "" && reply.Reasoning != "" {
		reply.Signature = r.issuer.id()
	}
	if reply.Chunk <= 0 {
		reply.Chunk = defaultChunk
	}
	size := 0
	for _, block := range reply.Blocks {
		size += len(block)
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		size += len(call.Name) + len(call.Arguments)
		if call.ID == "" && !call.NoID {
			reply.Calls[i].ID = "call_" + r.issuer.id()
		}
	}
	u := &reply.Usage
	if u.Output == 0 {
		u.Reasoning = cmp.Or(u.Reasoning, tokens(len(reply.Reasoning)))
		u.Output = max(tokens(size), 1) + u.Reasoning
	}
	u.Input = cmp.Or(u.Input, max(r.Tokens, u.CacheRead+u.CacheWrite))
	return reply
}

func (s *stream) write(text string) {
	if s.over {
		return
	}
	if s.wire.frame != nil {
		text = s.wire.frame(text)
	}
	cut := s.Fault.mode == cutFault && s.bytes+len(text) > s.Fault.after
	if cut {
		text = text[:max(s.Fault.after-s.bytes, 0)]
	}
	s.bytes += len(text)
	_, err := io.WriteString(s.w, text)
	s.over = err != nil || http.NewResponseController(s.w).Flush() != nil
	if cut {
		panic(http.ErrAbortHandler) // net/http closes the connection without ending the body
	}
}

// event writes a named event. Its data repeats the name, and then has fields.
func (s *stream) event(name, fields string, args ...any) {
	if fields != "" {
		fields = "," + fmt.Sprintf(fields, args...)
	}
	if s.wire.format == Responses {
		fields += `,"sequence_number":` + strconv.Itoa(s.events)
	}
	s.events++
	s.write("event: " + name + "\ndata: {\"type\":\"" + name + `"` + fields + "}\n\n")
}

// pieces sends text as deltas. It gives send each piece as a JSON string.
func (s *stream) pieces(text string, send func(quoted string)) {
	for text != "" && !s.over {
		n := min(s.Chunk, len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		s.delta(func() { send(quote(text[:n])) })
		text = text[n:]
	}
}

func (s *stream) delta(send func()) {
	if s.deltas >= s.Fault.after {
		s.spoil()
	}
	if s.over {
		return
	}
	if s.Pace != nil {
		s.write("") // the client gets its headers even if the first delta is held
		s.Pace(s.deltas)
	}
	send()
	if s.deltas++; s.deltas == s.Fault.after {
		s.spoil()
	}
}

// spoil ends the stream with its fault, if that is one counted in deltas.
// Each format also calls it before its closing events.
func (s *stream) spoil() {
	if s.over {
		return
	}
	switch s.Fault.mode {
	case streamFault:
		_, body := s.wire.failure(s.request.failure(s.Fault.kind))
		s.wire.interrupt(s, body)
	case stallFault:
		s.stall()
	case endlessFault:
		s.write(`data: {"text":"`)
		for filler := strings.Repeat("x", 32<<10); !s.over; {
			s.write(filler)
		}
	default:
		return
	}
	s.over = true
}

func (s *stream) stall() {
	s.write("")
	for pings := time.Tick(s.Fault.wait); !s.over; { // nil, so silent, without an interval
		select {
		case <-pings:
			s.write(s.wire.ping)
		case <-s.request.ctx.Done():
			return
		}
	}
}
