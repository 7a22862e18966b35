package fold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// What the model reads where the log has nothing that it can be sent. These
// are part of the wire bytes: a change to one needs a new encoder version.
const (
	noResult        = "No result was recorded for this call."
	hiddenResult    = "The result of this call is not available."
	emptyResult     = "(no output)"
	withdrawnResult = "This result quoted history that has since been changed. Call the tool again if you need it."
)

// sparePrefix begins the call ids that derive from an entry and an ordinal.
const sparePrefix = "quire_"

// span decodes and repairs the rows that a key names.
func (b Branch) span(k key, profile Profile) (Span, error) {
	first, err := b.message(k.first, borrow)
	if err != nil {
		return Span{}, err
	}
	reply, ok := first.(messages.Assistant)
	if !ok {
		return Span{Input: input(first)}, nil
	}
	calls := make([]Call, len(reply.ToolCalls))
	for i, call := range reply.ToolCalls {
		calls[i] = Call{
			ID:        call.ID,
			SpareID:   sparePrefix + strconv.Itoa(int(k.first)) + "_" + strconv.Itoa(i),
			Name:      legalName(call.Name),
			Arguments: legalArguments(call.Arguments),
			Result:    Content{Text: noResult},
			IsError:   true,
		}
		if call.ID == "" || strings.HasPrefix(call.ID, sparePrefix) {
			calls[i].ID = calls[i].SpareID
		}
	}
	// The walk is backwards, so if a call has two results the first stands.
	for row := k.last; row != k.first; row = b.log.At(row).Parent {
		if r := b.log.At(row); r.Ref != 0 && int(r.Ordinal) < len(calls) {
			if err := b.answer(&calls[r.Ordinal], row); err != nil {
				return Span{}, err
			}
		}
	}
	replay := replayOf(reply, profile, k)
	span := Span{Reply: blocks(reply, calls, replay), Paused: reply.Stop == messages.StopPaused}
	if reply.Origin != profile.Origin || b.log.At(k.first).Has(arena.Signed|arena.Unbound) {
		span.Stripped = !replay.opaque || !slices.ContainsFunc(span.Reply, func(b Block) bool { return len(b.Opaque) > 0 })
	}
	return span, nil
}

func (b Branch) answer(call *Call, row arena.ID) error {
	m, err := b.message(row, borrow)
	result, ok := m.(messages.Tool)
	if !ok {
		return err
	}
	call.IsError = result.IsError
	switch {
	case result.Dropped || !messages.ProviderVisible(result):
		call.Result = Content{Text: hiddenResult}
	case b.quotesChanged(row) != 0:
		call.Result = Content{Text: withdrawnResult}
	default:
		call.Result, call.Reveals = resultOf(result), result.Reveals
	}
	return nil
}

// resultOf returns what a model reads of a tool's result.
func resultOf(row messages.Tool) Content {
	text := emptyResult
	if !blank(row.Summary) {
		text = fence(row.Summary, row.Trust)
	}
	content := withFiles(text, row.Attachments, row.Trust)
	if row.Note != "" {
		content.Text += "\n[" + row.Note + "]"
	}
	return content
}

// input returns what the user side says for a row that is not a reply.
func input(m messages.Message) Content {
	if user, ok := m.(messages.User); ok {
		text := ""
		if !blank(user.Content) {
			text = fence(user.Content, user.Trust)
		}
		return withFiles(text, user.Attachments, user.Trust)
	}
	if blank(messages.Text(m)) {
		return Content{}
	}
	switch m := m.(type) {
	case messages.System:
		return Content{Text: "[System instruction]\n" + m.Content}
	case messages.Compact:
		return Content{Text: "[Summary of the conversation before this point]\n" + fenceSummary(m)}
	case messages.Fold:
		return Content{Text: "[Subtask " + strconv.Quote(m.SubtaskID) + " is finished. Its steps are archived as " +
			m.ArchiveRef + ". Its summary:]\n" + m.Summary}
	}
	return Content{} // a result without its call
}
