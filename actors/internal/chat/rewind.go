package chat

import (
	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// This file carries out edits and regenerations.

// replace rewinds to before a message, and sends it anew. The client's state is left out, as it is that of the old branch's end.
func (c *Chat) replace(input Input, old messages.User) (err error) {
	message := *input.Message
	for _, action := range []web.Action{web.Amend, web.Send} { // before a turn is stopped for nothing
		if _, err := c.Allow(action); err != nil {
			return err
		}
	}
	send := messages.Send{MessageID: message.ID, Text: old.Content, Attachments: old.Attachments}
	if !message.Regenerates {
		if send, err = c.compose(message, old.Attachments); err != nil {
			return err
		}
	}
	if message.Attempt != "" {
		send.ID = "again:" + digest([]byte(message.ID+"\x00"+message.Attempt))
	}
	status, err := c.status()
	if err != nil || c.hasTaken(status, send.ID) {
		return err
	}
	if err := c.declare(input.Tools); err != nil {
		return err
	}
	if err := c.stop(status.Command); err != nil {
		return err
	}
	return c.sendInPlace(send)
}

// hasTaken reports whether the session has a command that begins a turn.
func (c *Chat) hasTaken(status actors.Status, command string) bool {
	if command == "" || command == status.Command {
		return command != ""
	}
	_, err := c.Wait(command)
	return err == nil
}

// stop returns once the turn of a command, if one is given, has ended.
func (c *Chat) stop(command string) error {
	if command == "" {
		return nil
	}
	if _, err := c.Do(messages.Cancel{Command: command}); err != nil {
		return err
	}
	_, err := c.Wait(command)
	return err
}

// sendInPlace looks for the earlier message again, as the branch has grown if a turn was stopped.
func (c *Chat) sendInPlace(send messages.Send) error {
	place, err := c.Locate(send.MessageID, false)
	if err != nil {
		return err
	}
	if place == nil {
		return web.Errorf(messages.ErrConflict, "another request has rewound the conversation: load it again")
	}
	if _, err := c.Do(messages.Select{Row: place.Before}); err != nil {
		return err
	}
	receipt, err := c.Do(send)
	if err != nil || receipt.Duplicate {
		// Neither a refused edit nor a repeat that has raced with the first may cost the conversation.
		_, _ = c.Do(messages.Select{Row: place.Last})
	}
	return err
}
