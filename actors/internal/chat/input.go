package chat

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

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

// File has a data URL, or in an edit the [Chat.FileURL] of a file of the earlier message.
type File struct{ Name, URL string }

// Take carries out what is new in an input.
func (c *Chat) Take(input Input) error {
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
		return c.replace(input, *place)
	case message.isStoredAs(place.Message):
		return nil
	}
	// It is a repeat that a guard had rewritten, or else the session says that its id is taken.
	return c.send(Input{Message: input.Message})
}

func (m Message) isStoredAs(row messages.User) bool {
	return m.Text == row.Content && slices.EqualFunc(m.Files, row.Attachments, File.is)
}

func (f File) is(stored messages.Attachment) bool {
	if content, err := decodeDataURL(f.URL); err == nil {
		return digest(content) == stored.ID
	}
	return strings.HasSuffix(f.URL, filePath(stored))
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

// replace rewinds to before a message, and sends it anew. The client's state is left out, as it is that of the old branch's end.
func (c *Chat) replace(input Input, place web.Place) (err error) {
	message, old := *input.Message, place.Message
	if _, err := c.Allow(web.Amend); err != nil {
		return err
	}
	send := messages.Send{MessageID: message.ID, Text: old.Content, Attachments: old.Attachments}
	if !message.Regenerates {
		if send, err = c.compose(message, old.Attachments); err != nil {
			return err
		}
	}
	rewind := messages.Select{Row: place.Before}
	if message.Attempt != "" {
		rewind.ID, send.ID = attemptID("rewind", message), attemptID("again", message)
	}
	if err := c.declare(input.Tools); err != nil {
		return err
	}
	if err := c.stopUnless(send.ID); err != nil {
		return err
	}
	rewound, err := c.Do(rewind)
	if err != nil {
		return err
	}
	if _, err = c.Do(send); err != nil && !rewound.Duplicate {
		// A refused edit must not cost the conversation. If the message was stored after all, its turn refuses this.
		_, _ = c.Do(messages.Select{Row: place.Last})
	}
	return err
}

func attemptID(purpose string, message Message) string {
	return purpose + ":" + digest([]byte(message.ID+"\x00"+message.Attempt))
}

// digest is also the id of a blob with that content.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// stopUnless ends the running turn, unless it is that of a command.
func (c *Chat) stopUnless(command string) error {
	status, err := c.status()
	if err != nil || status.Command == "" || status.Command == command {
		return err
	}
	if _, err := c.Do(messages.Cancel{Command: status.Command}); err != nil {
		return err
	}
	_, err = c.Wait(status.Command)
	return err
}

// compose stores a message's files, but for those that it keeps of an earlier one.
func (c *Chat) compose(message Message, earlier []messages.Attachment) (messages.Send, error) {
	send := messages.Send{MessageID: message.ID, Text: message.Text}
	if _, err := c.Allow(web.Send); err != nil {
		return send, err
	}
	for _, file := range message.Files {
		if at := slices.IndexFunc(earlier, file.is); at >= 0 {
			send.Attachments = append(send.Attachments, earlier[at])
			continue
		}
		content, err := decodeDataURL(file.URL)
		if err != nil {
			return send, web.Errorf(messages.ErrInvalid, "the file %.200q cannot be read: %v", file.Name, err)
		}
		stored, err := c.AttachFrom(file.Name, bytes.NewReader(content))
		if err != nil {
			return send, err
		}
		stored.Provenance.CreatedAt = "" // or a repeat would be another command
		send.Attachments = append(send.Attachments, stored)
	}
	return send, nil
}

func decodeDataURL(address string) ([]byte, error) {
	kind, data, hasData := strings.Cut(address, ",")
	switch {
	case !hasData || !strings.HasPrefix(kind, "data:"):
		return nil, errors.New("it needs a data URL, as the server fetches no address")
	case strings.HasSuffix(kind, ";base64"):
		return base64.StdEncoding.DecodeString(data)
	}
	text, err := url.PathUnescape(data)
	return []byte(text), err
}

func (c *Chat) declare(tools []messages.ToolSpec) error {
	grant, err := c.Allow(web.Send)
	if err != nil || tools == nil || !grant.DeclareTools {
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
