package actors

import (
	"context"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// This file has what a host's hooks are given, and return. Each hook reads its session
// from its context, by [InvocationOf] and [ReadState]. It has one minute, and may be called concurrently.

// Setup is what [Config].Prepare adds to an agent for one turn. The zero Setup adds nothing.
type Setup struct {
	// Instructions follow the system prompt. They have up to [messages.MaxTextSize] bytes.
	Instructions string
	// Tools are offered beside the agent's own.
	Tools []Tool
	// Model takes the place of the session's choice, and is named as in [messages.Configure].
	Model string
	// Keys are the tenant's own. That of its provider replaces the key of the named model, or
	// else of the agent's own. No other model is sent one, and none is stored.
	Keys map[door.Provider]string
	// LeftOut tells subscribers and the [Status] what the turn has to do without, such as the tools of a server that is down.
	LeftOut []messages.Omission
}

// Guard sees a text before it is stored, shown or sent to a model. To pass or rewrite
// the text it returns it. Any error blocks it, as does a panic.
//
// The message of a [messages.ErrBlocked] is given as the reason. No other error is
// shown or logged, as it may quote the text. For a reply, a [messages.ErrBadAnswer]
// has the model write it again, up to 3 times, with the message as its correction.
type Guard func(ctx context.Context, text string) (string, error)

// Charge is what one request to a model has used, whether or not it succeeded. See [Config].Bill.
type Charge struct {
	// ID is the same at every delivery, and for no other charge.
	ID string `json:"id"`
	// Session made the call. Root is the top of its tree of subagents, or else the session itself.
	Session string `json:"session"`
	Root    string `json:"root"`
	// Labels are those that the session had at the time.
	Labels map[string]string `json:"labels,omitempty"`
	Agent  string            `json:"agent"`
	Model  messages.Origin   `json:"model"`
	Usage  messages.Usage    `json:"usage"`
	Time   time.Time         `json:"time"`
}
