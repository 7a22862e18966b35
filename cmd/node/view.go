package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/quire/quire/messages"
)

// view shows a session's events as they happen.
type view struct {
	// reply takes the model's text as it streams, and is nil if only the end result is wanted. notes takes the rest.
	reply, notes *screen
	// open is the screen whose last line has no end yet.
	open *screen
	// channel is the kind of delta that was last shown.
	channel messages.EventKind
}

func (v *view) show(event messages.Event) {
	switch event.Kind {
	case messages.EventText:
		v.stream(v.reply, plain, event)
	case messages.EventReasoning:
		v.stream(v.notes, dim, event)
	case messages.EventDiscard:
		if v.reply != nil {
			v.note(yellow, "(that partial reply is discarded)")
		}
	case messages.EventToolStarted:
		v.note(cyan, "→ %s", oneLine(describeCall(*event.Call), 160))
	case messages.EventScheduled:
		v.note(dim, "timer set for %s", localTime(event.Deadline))
	case messages.EventRetry:
		v.note(yellow, "%s", describeRetry(event))
	case messages.EventLeftOut:
		v.note(yellow, "the %s %q was left out of the request: %s", event.Omission.Kind, event.Omission.Name, event.Omission.Reason)
	case messages.EventWarning:
		v.note(yellow, "%s: %v", event.Text, event.Error)
	case messages.EventResumed:
		v.note(yellow, "resuming the turn that was interrupted")
	case messages.EventCompacting:
		v.note(dim, "compacting…")
	case messages.EventMessage:
		v.row(event.Message)
	}
}

func (v *view) row(row messages.Message) {
	switch row := row.(type) {
	case messages.Assistant:
		v.endLine()
		v.providerWork(row)
		if row.Stop == messages.StopLength {
			v.note(yellow, "the reply was cut at the output limit")
		}
	case messages.Tool:
		if row.IsError {
			v.note(red, "✗ %s", oneLine(row.Summary, 160))
		} else {
			v.note(dim, "← %s", oneLine(row.Summary, 160))
		}
	case messages.Compact:
		v.note(dim, "%s left the context for a summary", count(int(row.DroppedCount), "row"))
	case messages.Fold:
		v.note(dim, "%s of subtask %s folded into a summary", count(int(row.DroppedCount), "row"), oneLine(row.SubtaskID, 60))
	}
}

// providerWork shows what the provider's own tools did for a reply, and each of its sources once.
func (v *view) providerWork(reply messages.Assistant) {
	for _, part := range reply.Parts {
		if part.Kind == messages.PartProvider {
			v.note(dim, "· %s", oneLine(part.Tool+" "+part.Text, 160))
		}
	}
	shown := map[string]bool{}
	for _, source := range reply.Citations {
		if key := cmp.Or(source.URL, source.Title); !shown[key] {
			shown[key] = true
			v.note(plain, "[%d] %s", len(shown), oneLine(oneLine(source.Title, 100)+" "+source.URL, 2000))
		}
	}
}

func (v *view) stream(to *screen, look style, delta messages.Event) {
	if v.reply == nil {
		return
	}
	if delta.Kind != v.channel {
		v.endLine()
	}
	to.printf(look, "%s", delta.Text)
	if v.channel, v.open = delta.Kind, to; strings.HasSuffix(delta.Text, "\n") {
		v.open = nil
	}
}

// note writes a line of its own.
func (v *view) note(look style, format string, args ...any) {
	v.endLine()
	v.notes.printf(look, format, args...)
	v.notes.printf(plain, "\n")
}

func (v *view) endLine() {
	if v.open != nil {
		v.open.printf(plain, "\n")
		v.open = nil
	}
}

// describeCall gives the arguments whole, and on one line, so that they cannot pass for a prompt.
// Valid JSON has line breaks only between its values.
func describeCall(call messages.ToolCall) string {
	return call.Name + " " + strings.NewReplacer("\n", " ", "\r", " ").Replace(call.Arguments)
}

// oneLine returns the start of a text, in at most width characters.
func oneLine(text string, width int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > width {
		line = append(line[:width-1], '…')
	}
	return string(line)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func byteSize(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprintf("%d B", n)
	case n < 1e6:
		return fmt.Sprintf("%.1f KB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

func describeRetry(event messages.Event) string {
	wait := (time.Duration(event.WaitMillis) * time.Millisecond).Round(100 * time.Millisecond)
	cause := oneLine(event.Error.Error(), 160)
	if event.Attempt == 0 { // another call has met a rate limit, and this one has yet to start
		return fmt.Sprintf("waiting %v for a rate limit: %s", wait, cause)
	}
	return fmt.Sprintf("attempt %d failed, retrying in %v: %s", event.Attempt, wait, cause)
}
