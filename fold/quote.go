package fold

import (
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Two kinds of row repeat the text of other rows: a Fold, which quotes the inputs
// that it would otherwise hide, and the result of a history tool. This file sees
// to it that a drop or an edit of a row reaches those copies too.

// Describe returns a row as plain text for a model to read, fenced if it is
// untrusted, and empty if no model may see it.
func Describe(m messages.Message) string {
	if m.Head().Dropped || !messages.ProviderVisible(m) {
		return ""
	}
	var content Content
	switch m := m.(type) {
	case messages.User:
		content = input(m)
		content.Text = "User: " + content.Text
	case messages.Assistant:
		content.Text = "Assistant: " + m.Content
		for _, part := range m.Parts {
			if part.Kind == messages.PartProvider {
				content.Text += "\n" + accountOf(part)
			}
		}
		for _, call := range m.ToolCalls {
			content.Text += "\nCall " + call.ID + ": " + call.Name + " " + call.Arguments
		}
	case messages.Tool:
		label := "Result of "
		if m.IsError {
			label = "Error from "
		}
		content = resultOf(m)
		content.Text = label + m.CallID + ": " + content.Text
	default:
		content = input(m)
	}
	for _, file := range content.Attachments {
		content.Text += "\nAttached: " + file.Filename + " (" + file.MediaType + ")"
	}
	return content.Text + "\n\n"
}

// Quote returns an input as it stands at the end of a Fold row's summary, or nothing if it was dropped.
func Quote(input messages.Message) string {
	described := strings.TrimSpace(Describe(input))
	if described == "" {
		return ""
	}
	return "\n\n" + described
}

// ForModel returns a row as a model may read it, and whether it may at all.
// The results of a dropped reply are hidden with it.
func (b Branch) ForModel(row arena.ID) (m messages.Message, visible bool, err error) {
	if b.dropped(row) || b.dropped(b.log.SpanStart(row)) {
		return nil, false, nil
	}
	m, err = b.WithoutStaleQuotes(row)
	if err != nil {
		return nil, false, err
	}
	return m, messages.ProviderVisible(m), nil
}

// Content returns a row's CBOR for a fork: with its edit applied, and without
// the text that was since taken out of the rows that it quotes.
func (b Branch) Content(row arena.ID) ([]byte, error) {
	if b.quotesChanged(row) == 0 {
		return b.log.Content(max(row, b.changes[row].edit)), nil
	}
	m, err := b.WithoutStaleQuotes(row)
	if err != nil {
		return nil, err
	}
	return messages.AppendCBOR(nil, m)
}

// WithoutStaleQuotes is [Branch.Message], but withdraws the result of a history tool that may hold text which was since taken away.
func (b Branch) WithoutStaleQuotes(row arena.ID) (messages.Message, error) {
	m, err := b.Message(row)
	if result, ok := m.(messages.Tool); ok && b.quotesChanged(row) != 0 {
		result.Summary, result.Trust = withdrawnResult, nil
		return result, err
	}
	return m, err
}

// quotesChanged returns the newest edit or drop of a row that this row may quote, or zero.
func (b Branch) quotesChanged(row arena.ID) arena.ID {
	r := b.log.At(row)
	var quotedFrom arena.ID
	switch {
	case r.Type == arena.Fold:
		quotedFrom = r.Ref
	case !r.Has(arena.Quotes):
		return 0
	}
	var newest arena.ID
	for target, c := range b.changes {
		if quotedFrom <= target && target < row && c.textChanged() > row {
			newest = max(newest, c.textChanged())
		}
	}
	return newest
}

// requote brings the quotations at the end of a Fold row's summary up to date.
func (b Branch) requote(folded messages.Fold, row arena.ID) (messages.Fold, error) {
	if b.quotesChanged(row) == 0 {
		return folded, nil
	}
	r := b.log.At(row)
	var quotes string
	for covered := r.Parent; covered >= r.Ref; covered = b.log.At(covered).Parent {
		if b.log.At(covered).Type != arena.User {
			continue
		}
		// Only the running turn's inputs are quoted, and those cannot have been edited yet.
		original, err := b.log.Message(covered)
		if err != nil {
			return folded, err
		}
		current, err := b.Message(covered)
		if err != nil {
			return folded, err
		}
		// The quotation is missing for an input of an earlier turn, and for one that a fork has already left out.
		if summary, quoted := strings.CutSuffix(folded.Summary, Quote(original)); quoted {
			folded.Summary, quotes = summary, Quote(current)+quotes
		}
	}
	folded.Summary += quotes
	return folded, nil
}
