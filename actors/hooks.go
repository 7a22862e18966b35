package actors

import (
	"context"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// This file has what a host's hooks are given, and return. Each hook reads its session
// from its context, by [InvocationOf] and [ReadState]. It has one minute, and may be called concurrently.

// Setup is what [Config.Prepare] adds to an agent for one turn. The zero Setup adds nothing.
type Setup struct {
	// Instructions are added after the system prompt. They have up to [messages.MaxTextSize] bytes.
	Instructions string
	// Tools are offered beside the agent's own.
	Tools []Tool
	// Model, if it is set, replaces the session's model for this turn. It is
	// a "provider/name", as in a [messages.Configure].
	Model string
	// Keys are a tenant's own API keys, by provider. They apply to one model: the one that Model names,
	// or else the agent's own. Fallbacks keep their own keys. No key is ever stored.
	Keys map[door.Provider]string
	// LeftOut tells subscribers and the [Status] what the turn has to do without, such as the tools of a server that is down.
	LeftOut []messages.Omission
}

// Guard checks a text before it is stored, shown or sent to a model. It returns the
// text to keep, changed or not. Any error blocks the text, as does a panic.
// A guard has one minute, and is called concurrently.
//
// To give a reason, return a [messages.ErrBlocked] with that message. No other error is
// shown or logged, as it may quote the text. [Agent.GuardReply] can also return a
// [messages.ErrBadAnswer]: the model is then shown the message and writes its reply again, up to 3 times.
type Guard func(ctx context.Context, text string) (string, error)

// Charge is what one request to a model has used, whether or not it succeeded. See [Config.Bill].
type Charge struct {
	// ID identifies the charge. It is the same each time that the charge is delivered.
	ID string `json:"id"`
	// Session made the call.
	Session string `json:"session"`
	// Root is the session at the top of a subagent's tree. For any other session it equals Session.
	Root string `json:"root"`
	// Labels are those that the session had at the time.
	Labels map[string]string `json:"labels,omitempty"`
	Agent  string            `json:"agent"`
	Model  messages.Origin   `json:"model"`
	Usage  messages.Usage    `json:"usage"`
	Time   time.Time         `json:"time"`
}
