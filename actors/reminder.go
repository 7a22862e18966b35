package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

type reminder struct {
	Note    string `json:"note" jsonschema:"What you will need to know then"`
	At      string `json:"at,omitempty" jsonschema:"When, in RFC 3339 with an offset, such as 2030-01-31T09:00:00+01:00"`
	Minutes uint32 `json:"inMinutes,omitempty" jsonschema:"Or in how many minutes from now"`
}

// ReminderTool returns the tool set_reminder, with which a model has a note sent to itself later.
// A reminder is a [messages.Timer] like any other: it is in [Status.Timers], and a [messages.Cancel] can withdraw it.
func ReminderTool() Tool {
	tool := NewTool("set_reminder", "Have a note sent to you at a later time, to act on then.", setReminder)
	tool.Idempotent, tool.setsTimers, tool.AlwaysOffered = true, true, true
	return tool
}

func setReminder(ctx context.Context, in reminder) (string, error) {
	invocation := InvocationOf(ctx)
	s := invocation.Session
	if s == nil {
		return "", errors.New("a reminder can be set only in a session")
	}
	at, err := in.time(s.node.clock.Now())
	if err != nil {
		return "", err
	}
	// The note comes back on the user's side, so it must not carry in what the model has only read.
	untrusted, err := view(ctx, s, ledger.HoldsUntrusted)
	if err != nil {
		return "", err
	}
	_, err = s.Do(ctx, messages.Send{
		ID: "reminder:" + invocation.IdempotencyKey, At: at, Text: "[A reminder that you set:]\n" + in.Note,
		Trust: &messages.Trust{Level: messages.TrustTool, Source: ledger.ToolSource + invocation.Call.Name, InstructionsAreData: untrusted},
	})
	if errors.Is(err, messages.ErrConflict) { // a run before a crash has set it, counting from an earlier time
		return "The reminder is set.", nil
	}
	return fmt.Sprintf("The reminder is set for %s.", at.Format(time.RFC3339)), err
}

func (r reminder) time(now time.Time) (time.Time, error) {
	const maxMinutes = 10 * 365 * 24 * 60
	switch {
	case (r.At == "") == (r.Minutes == 0):
		return now, errors.New("give either at or inMinutes")
	case r.Minutes > maxMinutes:
		return now, errors.New("that is over ten years away")
	case r.At == "":
		return now.Add(time.Duration(r.Minutes) * time.Minute), nil
	}
	at, err := time.Parse(time.RFC3339, r.At)
	if err == nil && !at.After(now) {
		err = fmt.Errorf("that time has passed: it is now %s", now.UTC().Format(time.RFC3339))
	}
	return at, err
}
