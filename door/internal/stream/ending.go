package stream

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/quire/quire/door/internal/rawjson"
)

// Why a stream that came whole gave no reply. Another attempt may give one.
var (
	ErrAbandoned = errors.New("the provider gave up on the reply")
	ErrEmpty     = errors.New("the model ended its reply with no answer and no tool call")
)

// ending is what a stop reason means. If several reasons come, the greatest stands.
type ending int

const (
	unended   ending = iota
	finished         // and any reason that is not known to be bad
	paused           // the provider stopped running its own tools for now
	calling          // the reply is said to hold tool calls
	botched          // the model made a call that the provider withheld
	abandoned        // the server failed in mid-reply
	refused
	cut
	filled // cut by the context window, and not by the output limit
)

// Hosts coin their own reasons, and gateways pass them on in every format, so they are known by their stems.
var endingWords = []struct {
	ending
	stems *regexp.Regexp
}{
	{botched, regexp.MustCompile(`(?i)(malformed|unexpected|invalid|too_?many).*(call|tool)`)},
	{filled, regexp.MustCompile(`(?i)context`)},
	{abandoned, regexp.MustCompile(`(?i)(time|rate)_?limit`)},
	{cut, regexp.MustCompile(`(?i)length|max.*token|limit|truncat|continu|repetition`)},
	{refused, regexp.MustCompile(`(?i)filter|safety|sensitive|guardrail|moderat|refus|block|blacklist|prohibit|recitation|spii|policy|violat|censor|toxic|^language$`)},
	{abandoned, regexp.MustCompile(`(?i)error|fail|exception|abort|cancel|timed?_?out|interrupt|incomplete|insufficient|exhaust|overload|` +
		`unavailable|capacity|disconnect|preempt|malformed|(^|_)other$`)},
}

func endingOf(reason []byte) ending {
	switch string(reason) {
	case "", "null", "FINISH_REASON_UNSPECIFIED":
		return unended
	case "stop", "STOP", "end_turn", "stop_sequence", "completed":
		return finished
	case "tool_calls", "tool_use", "function_call":
		return calling
	case "pause_turn":
		return paused
	}
	for _, words := range endingWords {
		if words.stems.Match(reason) {
			return words.ending
		}
	}
	return finished
}

// stop takes in a stop reason, still escaped. The stream goes on, since the usage may follow.
func (r *reply) stop(reason []byte) {
	const longestReason = 64
	reason = reason[:min(len(reason), longestReason)]
	if e := endingOf(reason); e > r.ending {
		r.end(e)
		if e > calling {
			r.reason = rawjson.Text(reason)
		}
	}
}

func (r *reply) end(e ending) {
	if e > r.ending {
		r.ending, r.progressed = e, true
	}
}

// verdict returns an error if the reply, though its stream is over, must not be used.
func (r *reply) verdict() error {
	empty := r.calls == 0 && len(bytes.TrimSpace(r.text.bytes)) == 0
	switch {
	case r.ending == unended:
		return ErrCut
	case r.ending == filled && empty:
		return stopFault("context_length_exceeded", "the context window filled before the model could answer")
	case r.ending == abandoned:
		return fmt.Errorf("%w, with the reason %q", ErrAbandoned, r.reason)
	case r.ending == botched && r.calls == 0:
		return fmt.Errorf("%w: the model made a tool call that could not be delivered (%s)", ErrAbandoned, r.reason)
	case r.ending > abandoned || r.declined, r.ending == paused && r.ranProviderTools():
		return nil
	case empty:
		return ErrEmpty
	case r.ending == calling && r.calls == 0:
		return fmt.Errorf("%w: it announced a tool call and sent none", ErrAbandoned)
	}
	return nil
}
