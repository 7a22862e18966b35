package actors

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/quire/quire/messages"
)

// Ask sends text and waits for the turn that answers it, through any wait for
// approval. If the turn fails, the error is the result's. Ending ctx ends only
// the wait: to stop the turn, send a [messages.Cancel].
func (s *Session) Ask(ctx context.Context, text string) (messages.Result, error) {
	return s.ask(ctx, messages.Send{Text: text})
}

func (s *Session) ask(ctx context.Context, send messages.Send) (messages.Result, error) {
	receipt, err := s.Do(ctx, send)
	if err != nil {
		return messages.Result{}, err
	}
	return s.Wait(ctx, receipt.ID)
}

// maxCorrections is how often [AskFor] asks again.
const maxCorrections = 2

// AskFor is like [Session.Ask], but decodes the answer into T, a struct. The model is given
// T's schema, which is made as in [NewTool].
//
// If an answer does not fit, the model is shown its mistake and asked again, in a turn of its
// own. After two such turns the error is a [messages.ErrBadAnswer]. The result is that of
// the last turn, with the steps and usage of them all.
func AskFor[T any](ctx context.Context, s *Session, send messages.Send) (answer T, result messages.Result, err error) {
	if send.Schema, err = schemaOf[T](); err != nil {
		return answer, result, messages.ErrInvalid.Errorf("no schema for the answer: %v", err)
	}
	check, err := NewAnswerCheck(send.Schema)
	if err != nil {
		return answer, result, err
	}
	check.decode = func(text []byte) error {
		var decoded T
		err := json.Unmarshal(text, &decoded)
		if err == nil {
			answer = decoded
		}
		return err
	}
	if result, err = s.ask(ctx, send); err != nil {
		return answer, result, err
	}
	result, err = check.Correct(ctx, send, result, s.askAgain)
	return answer, result, err
}

// AnswerCheck checks an answer against a JSON Schema, and has the model correct it.
// Use it where the schema is known only at run time. For a Go type, [AskFor] is simpler.
type AnswerCheck struct {
	schema    json.RawMessage
	validator validator
	// decode, if set, takes an answer that fits the schema, and may find a further mistake in it.
	decode func(text []byte) error
}

// NewAnswerCheck takes the JSON Schema of an object, in draft 7 or 2020-12. It never fetches a $ref.
func NewAnswerCheck(schema json.RawMessage) (AnswerCheck, error) {
	validator, err := newValidator(schema)
	if err == nil {
		err = checkAnswerSchema(validator.schema.Schema())
	}
	if err != nil {
		return AnswerCheck{}, messages.ErrInvalid.Errorf("the schema of the answer cannot be used: %v", err)
	}
	return AnswerCheck{schema: schema, validator: validator}, nil
}

// Correct takes a message that was sent and the result of its turn, and returns that result if
// its text fits the schema. Otherwise it calls ask with a message that shows the model its mistake,
// up to twice, as [AskFor] does. The function ask must send that message and wait for its turn.
// If ask or its turn fails, Correct returns that error.
func (c AnswerCheck) Correct(ctx context.Context, send messages.Send, result messages.Result, ask func(context.Context, messages.Send) (messages.Result, error)) (messages.Result, error) {
	send.Schema = c.schema
	for corrections := 0; result.Error == nil; corrections++ {
		mistake := c.validator.check("the answer", []byte(result.Text))
		if mistake == nil && c.decode != nil {
			mistake = c.decode([]byte(result.Text))
		}
		if mistake == nil {
			return result, nil
		}
		if corrections == maxCorrections {
			return result, messages.ErrBadAnswer.Errorf("%v", mistake)
		}
		send = correction(send, mistake)
		next, err := ask(ctx, send)
		if err != nil && next.Stop == "" {
			return result, err
		}
		next.Steps, next.Usage = result.Steps+next.Steps, result.Usage.Add(next.Usage)
		if result = next; err != nil {
			return result, err
		}
	}
	return result, result.Error
}

// correction returns the message that follows a bad answer. Its id derives from
// that of the message before, so that a repeated AskFor asks nothing twice.
func correction(after messages.Send, mistake error) messages.Send {
	next := messages.Send{Schema: after.Schema, Text: fmt.Sprintf("That answer cannot be used: %v. Give it again, corrected, as JSON alone.", mistake)}
	if after.ToolChoice == "none" {
		next.ToolChoice = "none"
	}
	if after.ID != "" {
		next.ID = fmt.Sprintf("correction-%.12x", sha256.Sum256([]byte(after.ID)))
	}
	return next
}

func (s *Session) askAgain(ctx context.Context, send messages.Send) (messages.Result, error) {
	receipt, err := s.Do(ctx, send)
	// In a repeat, a validator may find another of the answer's mistakes first.
	if err != nil && !errors.Is(err, messages.ErrConflict) {
		return messages.Result{}, err
	}
	return s.Wait(ctx, receipt.ID)
}
