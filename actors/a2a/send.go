package a2a

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// This file turns a client's message into commands.

const (
	maxParts = 1024
	// maxID is the limit on a command's id.
	maxID = 200
)

// SendMessage implements [a2asrv.RequestHandler].
func (c *call) SendMessage(ctx context.Context, request *wire.SendMessageRequest) (wire.SendMessageResult, error) {
	return unary(c, func() (wire.SendMessageResult, error) {
		config := cmp.Or(request.Config, &wire.SendMessageConfig{})
		release, err := c.x.Hold()
		if err != nil {
			return nil, err
		}
		defer release()
		t, err := c.send(request)
		c.releaseBody()
		switch {
		case err != nil:
		case config.ReturnImmediately:
			err = c.catchUp(t, ignore)
		default:
			err = c.follow(ctx, t, ignore)
		}
		if err != nil {
			return nil, err
		}
		return t.snapshot(config.HistoryLength), nil
	})
}

// SendStreamingMessage implements [a2asrv.RequestHandler].
func (c *call) SendStreamingMessage(ctx context.Context, request *wire.SendMessageRequest) iter.Seq2[wire.Event, error] {
	config := cmp.Or(request.Config, &wire.SendMessageConfig{})
	return c.stream(ctx, config.HistoryLength, func() (*task, error) { return c.send(request) })
}

// send returns the message's task as it was before the message took effect.
func (c *call) send(request *wire.SendMessageRequest) (*task, error) {
	if request.Config != nil && request.Config.PushConfig != nil {
		return nil, wire.NewError(wire.ErrPushNotificationNotSupported, "this agent sends no push notifications")
	}
	in, err := parseMessage(request.Message)
	switch {
	case err != nil:
		return nil, err
	case in.TaskID != "":
		return c.continueTask(in)
	case len(in.answers) > 0:
		return nil, invalid("an answer to a call needs the taskId of the task that asked")
	}
	return c.startTask(in)
}

func (c *call) startTask(in input) (*task, error) {
	session := cmp.Or(in.ContextID, in.ownContext())
	// Read is asked first, so that no message is stored whose answer could not be given.
	if err := c.x.Admit(session, web.Read); err != nil {
		return nil, err
	}
	receipt, err := c.say(in, messages.Send{})
	if err != nil {
		return nil, err
	}
	if !receipt.Duplicate {
		c.clearTheWay(in.ID)
	}
	t := newTask(c.base, session, in.ID)
	t.cursor = receipt.Cursor
	t.setStatus(wire.TaskStateSubmitted)
	return t, nil
}

// clearTheWay cancels an earlier task whose question the client has passed over, or the new one
// would queue for ever. If that fails, as it does for a caller who may not cancel, the new one stays queued.
func (c *call) clearTheWay(command string) {
	status, err := c.x.Status()
	if err == nil && web.IsPaused(status) && status.Command != command && status.Queued > 0 {
		_, _ = c.x.Do(messages.Cancel{Command: status.Command})
	}
}

func (c *call) continueTask(in input) (*task, error) {
	t, err := c.find(in.TaskID, web.Read)
	if err != nil {
		return nil, err
	}
	if in.ContextID != "" && in.ContextID != t.ContextID {
		return nil, invalid("the task is of another context")
	}
	for _, answer := range in.answers {
		if !t.asked[answer.CallID] {
			return nil, invalid("the task has not asked about a call %.200q", answer.CallID)
		}
	}
	isNew := (in.text != "" || len(in.files) > 0) && !t.later[in.ID] && in.ID != t.command
	if isNew && !t.isRunning() {
		return nil, wire.NewError(wire.ErrUnsupportedOperation, "the task has ended, or not begun: send the message without a taskId")
	}
	// Text that comes with answers is sent first, so that the model has it at its next step. It ends no wait.
	if isNew {
		declines := t.status.State == wire.TaskStateInputRequired && len(in.answers) == 0
		if _, err := c.say(in, messages.Send{Steer: !declines, Interrupt: declines}); err != nil {
			return nil, err
		}
	}
	for _, answer := range in.answers {
		if _, err := c.x.Do(answer.command()); err != nil {
			return nil, err
		}
	}
	if t.isRunning() {
		t.setStatus(wire.TaskStateWorking)
	}
	return t, nil
}

// say sends the message's text and files, in the manner of a Send.
func (c *call) say(in input, send messages.Send) (messages.Receipt, error) {
	send.ID, send.MessageID, send.Text = in.ID, in.ID, in.text
	for _, part := range in.files {
		file, err := c.x.AttachInline(part.Filename, part.Raw())
		if err != nil {
			return messages.Receipt{}, err
		}
		send.Attachments = append(send.Attachments, file)
	}
	return c.x.Do(send)
}

// input is a client's message, with its parts sorted by what they mean.
type input struct {
	*wire.Message
	text    string
	files   []*wire.Part
	answers []answer
}

func parseMessage(message *wire.Message) (input, error) {
	in := input{Message: message}
	switch {
	case message == nil:
		return in, invalid("the request has no message")
	case message.ID == "" || len(message.ID) > maxID:
		return in, invalid("a message needs a messageId of at most %d bytes", maxID)
	case message.Role != wire.MessageRoleUser:
		return in, invalid("a message's role must be %s", wire.MessageRoleUser)
	case len(message.Parts) == 0 || len(message.Parts) > maxParts || slices.Contains(message.Parts, nil):
		return in, invalid("a message has 1 to %d parts, and none is null", maxParts)
	}
	var texts []string
	for _, part := range message.Parts {
		switch content := part.Content.(type) {
		case wire.Text:
			texts = append(texts, string(content))
		case wire.Raw:
			in.files = append(in.files, part)
		case wire.Data:
			text := jsonText(content.Value)
			if object, _ := content.Value.(map[string]any); object["callId"] == nil || (message.TaskID == "" && object["approved"] == nil) {
				texts = append(texts, text)
				continue
			}
			parsed, err := parseAnswer(text)
			if err != nil {
				return in, invalid("an answer to a call: %v", err)
			}
			in.answers = append(in.answers, parsed)
		default:
			return in, wire.NewError(wire.ErrUnsupportedContentType, "this agent fetches no URL: send the file's bytes as raw")
		}
	}
	if in.text = strings.Join(texts, "\n"); strings.TrimSpace(in.text) == "" {
		in.text = ""
	}
	if in.text == "" && len(in.files)+len(in.answers) == 0 {
		return in, invalid("the message is empty")
	}
	return in, nil
}

// ownContext is the context of a message that names none. A repeat of the message gets the same.
func (in input) ownContext() string {
	sum := sha256.Sum256([]byte(jsonText(in.Message)))
	return hex.EncodeToString(sum[:16])
}

// answer is a client's decision on a call, or its result.
type answer struct {
	CallID   string          `json:"callId"`
	Approved *bool           `json:"approved"`
	Reason   string          `json:"reason"`
	Result   json.RawMessage `json:"result"`
	IsError  bool            `json:"isError"`
}

func parseAnswer(text string) (parsed answer, err error) {
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return parsed, err
	}
	if (parsed.Approved == nil) == (parsed.Result == nil) {
		return parsed, errors.New(`it must have either "approved" or "result"`)
	}
	return parsed, nil
}

// command has an id that comes from the call, so that the same answer in another message is a repeat too.
func (a answer) command() messages.Command {
	if a.Approved != nil {
		return messages.Decide{ID: "decide:" + a.CallID, CallID: a.CallID, Allow: *a.Approved, Reason: a.Reason}
	}
	return messages.Resolve{ID: "resolve:" + a.CallID, CallID: a.CallID, Result: web.ResultText(a.Result), IsError: a.IsError}
}

// jsonText is for a value that was decoded from JSON, and so can be encoded.
func jsonText[T any](value T) string {
	var text strings.Builder
	_ = web.NewEncoder(&text).Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

func invalid(format string, args ...any) error {
	return wire.NewError(wire.ErrInvalidParams, fmt.Sprintf(format, args...))
}
