package doortest

import (
	"sync/atomic"
	"time"
)

// A Script answers each request that passed the rules. It may block, and it is
// called concurrently.
type Script func(Request) Reply

// Sequence gives the replies in order and then repeats the last.
// With no replies it says "OK".
func Sequence(replies ...Reply) Script {
	var served atomic.Int64
	return func(Request) Reply {
		if len(replies) == 0 {
			return Say("OK")
		}
		return replies[min(int(served.Add(1)), len(replies))-1]
	}
}

// Say is a reply of plain text.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool.
func Use(tool, arguments string) Reply {
	return Reply{Calls: []Call{{Name: tool, Arguments: arguments}}}
}

// Reply is one answer, streamed as reasoning, then the provider's own tools, then text, then calls.
// The zero Reply ends normally with no content, which Quire takes for a failed attempt.
type Reply struct {
	Text   string
	Blocks []string // further text blocks after Text; blank and empty ones are sent too

	// Reasoning is not sent in the Chat format unless the [Dialect] has a field for it.
	Reasoning string
	// Signature is the opaque part of the reasoning. A fresh one is made if there is
	// Reasoning, or a call from a gemini-3 model. The server accepts it back only
	// in the same format and for the same model.
	Signature string

	Runs  []Run
	Calls []Call
	Stop  Stop
	Usage Usage

	// Chunk is the size of a delta in bytes, 16 by default. No character is split.
	Chunk int
	// Pace is called before each delta is written and flushed, with the number of
	// deltas already sent. It may block, to hold the stream in mid-answer.
	Pace func(delta int)

	Fault Fault
}

// Stop is why a reply ended.
type Stop int

// The ways to end. Chat and Responses send the text of a Refusal in their refusal field.
const (
	Normal Stop = iota // the end of the answer, or a turn of tool calls
	Length             // the output limit
	Refusal
	Abandoned // the server gave up, and says so only in its stop reason
	Pause     // Anthropic means to go on. In the other formats this is Normal.
)

// Usage is the token count that a reply reports, converted to each format's own sums.
// A zero Input or Output is estimated from the request or the reply.
type Usage struct {
	Input      int // includes CacheRead and CacheWrite
	Output     int // includes Reasoning
	CacheRead  int
	CacheWrite int // Gemini does not report it
	Reasoning  int
}

// ErrorKind is a class of provider error. Each format has its own status and body for it.
type ErrorKind int

// The errors that a script can give.
const (
	Invalid ErrorKind = iota
	Auth
	RateLimit
	Quota // the credit or daily quota is spent
	Overloaded
	ServerError
	Overflow
	Binding // a signature is bound to a different conversation

	notFound
	tooLarge
)

// A Fault spoils a reply. The zero Fault does nothing.
//
// A delta is one event that carries reasoning, text or arguments. A fault set for
// more deltas than the reply has comes just before the reply would end.
type Fault struct {
	mode  faultMode
	kind  ErrorKind
	after int
	wait  time.Duration
}

type faultMode int

const (
	noFault faultMode = iota
	httpFault
	cutFault
	streamFault
	stallFault
	endlessFault
)

// HTTPError answers with an error status in place of the stream.
func HTTPError(kind ErrorKind) Fault { return Fault{mode: httpFault, kind: kind} }

// RateLimited is HTTPError(RateLimit) with a hint of how long to wait: a Retry-After
// header in seconds, perhaps fractional, or Gemini's RetryInfo in the body.
func RateLimited(retryAfter time.Duration) Fault {
	return Fault{mode: httpFault, kind: RateLimit, wait: retryAfter}
}

// StreamError ends a stream of status 200 with an error after that many deltas.
func StreamError(kind ErrorKind, deltas int) Fault {
	return Fault{mode: streamFault, kind: kind, after: deltas}
}

// Cut drops the connection after that many bytes of the response body.
// A body no longer than that arrives whole.
func Cut(bytes int) Fault { return Fault{mode: cutFault, after: bytes} }

// Stall stops after that many deltas until the client leaves. If ping is positive,
// a ping event or a comment is sent at that interval.
func Stall(deltas int, ping time.Duration) Fault {
	return Fault{mode: stallFault, after: deltas, wait: ping}
}

// EndlessLine begins a data line after that many deltas, and adds to it until the client leaves.
func EndlessLine(deltas int) Fault { return Fault{mode: endlessFault, after: deltas} }
