package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

type runCommand struct {
	Prompt  string   `arg:"" help:"What to send, before any piped input; or - for standard input alone."`
	Attach  []string `sep:"none" placeholder:"FILE" help:"Image, PDF or text file to send with the prompt. Repeatable."`
	NoStdin bool     `help:"Send the prompt alone, and leave piped input unread."`
	schemaFlag
}

// Run sends the prompt, after any turn that an earlier process left unfinished.
func (r *runCommand) Run(ctx context.Context, a *app) error {
	madeUp := a.nameSession()
	return a.report(func() (result messages.Result, err error) {
		var send messages.Send
		if a.schema != nil {
			send.Schema = a.schema.text
		}
		if send.Text, err = r.text(ctx, a); err != nil {
			return result, err
		}
		status, err := a.peek(ctx, a.Session)
		if err != nil {
			return result, err
		}
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			if canAsk := c.keyboard != nil && len(c.unasked) > 0; needsAnswer(status) && !canAsk {
				return awaiting(status), nil // before the prompt is stored, so that the command can be repeated
			}
			for _, name := range r.Attach {
				file, err := attachFile(ctx, c.session, name)
				if err != nil {
					return result, err
				}
				send.Attachments = append(send.Attachments, file)
			}
			if err := c.configure(ctx, status); err != nil {
				return result, err
			}
			if madeUp && !a.JSON {
				c.view.note(dim, "session %s", a.Session)
			}
			return c.turn(ctx, interrupt, send)
		})
	})
}

func attachFile(ctx context.Context, session *actors.Session, name string) (messages.Attachment, error) {
	file, err := os.Open(name)
	if err != nil {
		return messages.Attachment{}, err
	}
	defer file.Close()
	return session.Attach(ctx, filepath.Base(name), file)
}
