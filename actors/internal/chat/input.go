package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// Limits on a message, which are checked before any of it is stored.
const (
	maxID    = 200
	maxFiles = 100
)

// Input is all that is read of a request. None of it is believed until the log agrees.
type Input struct {
	// Message is the user's, if the conversation ends with one.
	Message *Message
	// Decisions and Results are taken only for the calls that wait for them.
	Decisions []messages.Decide
	Results   []messages.Resolve
	// Tools and State are taken only if they are not nil, and the grant allows them.
	Tools []messages.ToolSpec
	State json.RawMessage
}

// Message is what a user wrote.
type Message struct {
	ID    string
	Text  string
	Files []File
	// Edits says that it takes the place of the message with its id, and Regenerates
	// that the message with its id is to be answered again. All that followed that one is left behind.
	Edits, Regenerates bool
	// Attempt, if it is set, is the same for a repeat of an edit or a regeneration, and differs for another.
	Attempt string
}

// Take carries out what is new in an input. The request counts as a stream until release is called.
func (c *Chat) Take(session string, input Input) (release func(), err error) {
	if err := c.open(session); err != nil {
		return nil, err
	}
	if release, err = c.Hold(); err != nil { // first, so that a 429 means that nothing was stored
		return nil, err
	}
	if err := c.take(input); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (c *Chat) take(input Input) error {
	defer c.KeepBody()()
	if err := c.answer(input); err != nil || input.Message == nil {
		return err
	}
	message := *input.Message
	switch {
	case message.ID == "" || len(message.ID) > maxID:
		return web.Errorf(messages.ErrInvalid, "a message needs an id, of at most %d bytes", maxID)
	case len(message.Files) > maxFiles:
		return web.Errorf(messages.ErrTooLarge, "%d files are over the limit of %d", len(message.Files), maxFiles)
	}
	// A new message must not cost a search of the history. The session itself knows a repeat of an older one.
	place, err := c.Locate(message.ID, !message.Edits && !message.Regenerates)
	switch {
	case err != nil:
		return err
	case place == nil:
		return c.send(input)
	case message.Regenerates || (message.Edits && !message.isStoredAs(place.Message)):
		return c.replace(input, place.Message)
	case message.isStoredAs(place.Message):
		return nil
	}
	// It is a repeat that a guard had rewritten, or else the session says that its id is taken.
	return c.send(Input{Message: input.Message})
}

func (m Message) isStoredAs(row messages.User) bool {
	return m.Text == row.Content && slices.EqualFunc(m.Files, row.Attachments, File.is)
}

func (c *Chat) answer(input Input) error {
	if len(input.Decisions)+len(input.Results) == 0 {
		return nil
	}
	status, err := c.status()
	if err != nil {
		return err
	}
	var answers []messages.Command
	for _, call := range status.Approvals {
		if at := slices.IndexFunc(input.Decisions, func(d messages.Decide) bool { return d.CallID == call.ID }); at >= 0 {
			answers = append(answers, input.Decisions[at])
		}
	}
	for _, call := range status.Waiting {
		if at := slices.IndexFunc(input.Results, func(r messages.Resolve) bool { return r.CallID == call.ID }); at >= 0 {
			answers = append(answers, input.Results[at])
		}
	}
	if len(answers) == 0 {
		return nil
	}
	if err := c.shareState(input.State); err != nil {
		return err
	}
	for _, answer := range answers {
		// In a conflict, another answer or the deadline came first.
		if _, err := c.Do(answer); err != nil && !errors.Is(err, messages.ErrConflict) {
			return err
		}
	}
	return nil
}

func (c *Chat) send(input Input) error {
	send, err := c.compose(*input.Message, nil)
	if err != nil {
		return err
	}
	if err := c.declare(input.Tools); err != nil {
		return err
	}
	if err := c.shareState(input.State); err != nil {
		return err
	}
	send.ID = input.Message.ID
	_, err = c.Do(send)
	return err
}

func (c *Chat) declare(tools []messages.ToolSpec) error {
	grant, err := c.Allow(web.Send)
	if err != nil || tools == nil || !grant.ClientTools {
		return err
	}
	return c.Accompany(messages.Configure{Tools: tools})
}

// shareState passes over an empty object, which a page that has just loaded sends before it has read the state.
func (c *Chat) shareState(state json.RawMessage) error {
	var value bytes.Buffer
	_ = json.Compact(&value, state) // it has been decoded, or is absent
	if text := value.String(); text == "" || text == "null" || text == "{}" {
		return nil
	}
	grant, err := c.Allow(web.Read)
	if err != nil || !grant.WriteState {
		return err
	}
	status, err := c.status()
	if err != nil || bytes.Equal(status.StateValue, value.Bytes()) {
		return err
	}
	return c.Accompany(messages.SetState{Value: value.Bytes()})
}
