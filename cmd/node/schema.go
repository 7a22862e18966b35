package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

const maxSchemaSize = 1 << 20

// schemaFlag belongs to run, and to the commands that finish a turn which run left waiting.
type schemaFlag struct {
	Schema string `placeholder:"FILE" help:"JSON Schema of an object, which the answer must fit."`
}

type answerSchema struct {
	text  json.RawMessage
	check actors.AnswerCheck
}

// readSchema returns nil if the flag was not given.
func (f schemaFlag) readSchema() (*answerSchema, error) {
	if f.Schema == "" {
		return nil, nil
	}
	text, err := readJSON(f.Schema, maxSchemaSize)
	if err != nil {
		return nil, usagef("--schema %w", err)
	}
	check, err := actors.NewAnswerCheck(text)
	if err != nil {
		return nil, usagef("--schema %s: %s", f.Schema, classify(err).Message)
	}
	return &answerSchema{text, check}, nil
}

// correct holds a turn's answer to --schema. As with any turn, a failure is a result.
func (c *conversation) correct(ctx, interrupt context.Context, result messages.Result) (messages.Result, error) {
	result, err := c.app.schema.check.Correct(ctx, messages.Send{}, result, func(ctx context.Context, send messages.Send) (messages.Result, error) {
		c.view.note(yellow, "the answer does not fit the schema; asking for a correction")
		return c.turn(ctx, interrupt, send)
	})
	switch {
	case result.Stop == stopAwaitingApproval || result.Stop == stopAwaitingResult:
		c.view.note(dim, "give --schema again to the command that finishes this turn")
	case result.Error == nil && errors.Is(err, messages.ErrBadAnswer):
		result.Stop = messages.StopError
		result.Error = messages.ErrBadAnswer.Errorf("the model gave no answer that fits --schema, even when corrected: %s", classify(err).Message)
	case result.Error == nil:
		return result, err
	}
	return result, nil
}
