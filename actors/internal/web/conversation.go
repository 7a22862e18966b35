package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"iter"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// This file has what the front ends for other protocols need beside the commands and reads.

// Conversation yields the rows that a chat shows, newest first, in the caller's view.
// The error of a turn whose last row is hidden goes to the row before.
func (x *Exchange) Conversation() iter.Seq2[messages.Message, error] {
	return func(yield func(messages.Message, error) bool) {
		if err := x.needSession(Read); err != nil {
			yield(nil, err)
			return
		}
		var failure *messages.Error
		for row, err := range x.session.TranscriptPage(x.ctx, actors.TranscriptQuery{RecentFirst: true}) {
			if err != nil {
				yield(nil, err)
				return
			}
			head := row.Head()
			failure = cmp.Or(failure, head.TurnError)
			if !IsInConversation(row) {
				continue
			}
			head.TurnError, failure = failure, nil
			row = messages.WithHeader(row, head)
			if !x.grant.Operator {
				row = x.grant.viewRow(row)
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// MessageID returns the id by which a client knows a user's row.
func MessageID(row messages.User) string { return cmp.Or(row.MessageID, row.ID) }

// Place is where a user's message lies on the selected branch.
type Place struct {
	// Message is as it is stored, to be sent again. It is not for showing.
	Message messages.User
	// Before is the row before it, and Last the end of the branch. Either may be a hidden row.
	Before, Last string
}

// Locate finds the newest message that has a [MessageID], or looks only at the latest message. If none has it, the place is nil.
func (x *Exchange) Locate(messageID string, onlyLatest bool) (*Place, error) {
	if err := x.need(Read); err != nil || x.isAbsent {
		return nil, err
	}
	var place *Place
	var last string
	for row, err := range x.session.TranscriptPage(x.ctx, actors.TranscriptQuery{RecentFirst: true}) {
		switch {
		case errors.Is(err, messages.ErrNotFound):
			return nil, nil
		case err != nil:
			return nil, err
		case place != nil:
			place.Before = row.Head().ID
			return place, nil
		}
		last = cmp.Or(last, row.Head().ID)
		switch input, isInput := row.(messages.User); {
		case !isInput || !IsInConversation(row):
		case MessageID(input) == messageID:
			place = &Place{Message: input, Last: last}
		case onlyLatest:
			return nil, nil
		}
	}
	return place, nil
}

// Allow asks about an action ahead of its command, and returns the request's grant as that leaves it.
func (x *Exchange) Allow(action Action) (Grant, error) {
	err := x.need(action)
	return x.grant, err
}

// Accompany is [Exchange.Do] for the state or the tools that come with a client's input.
// They have no action of their own, as the grant says whether they are taken.
func (x *Exchange) Accompany(command messages.Command) error {
	_, err := x.doAllowed(command)
	if errors.Is(err, messages.ErrInvalid) || errors.Is(err, messages.ErrTooLarge) {
		return ForCaller(err) // it is about what the caller sent
	}
	return err
}

// KeepBody keeps a body that has been read counted through several commands, until release is called.
func (x *Exchange) KeepBody() (release func()) {
	plain := x.ctx
	x.ctx, x.keepsBody = x.body.context(), true
	return func() {
		x.ctx, x.keepsBody = plain, false
		x.body.release()
	}
}

// AttachInline stores a file that came within a message. It gives the same attachment each time, so that a repeat is the same command.
func (x *Exchange) AttachInline(name string, content []byte) (messages.Attachment, error) {
	file, err := x.attachFrom(name, bytes.NewReader(content))
	if err == nil {
		file.Provenance.CreatedAt = ""
	}
	return file, err
}

// ResultText is what a model is given of a client's result: a string's text, or the JSON of any other value.
func ResultText(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text)
	return text
}
