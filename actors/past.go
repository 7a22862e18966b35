package actors

import (
	"context"
	"io"
	"time"

	"github.com/quire/quire/actors/internal/past"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file reads what a session's models were sent. None of it loads the session, calls a model or writes anything.

func (s *Session) past(ctx context.Context, log arena.View) *past.Reader {
	return past.NewReader(s.id, log, func(blob string) (io.ReadCloser, error) { return s.OpenBlob(ctx, blob) })
}

// WriteRequest writes, byte for byte, the body of the request that produced a reply. Row is the
// id of that reply's [messages.Assistant] row. The body is made from the session's log alone, so
// the node needs no agent. If the log cannot give the exact bytes, WriteRequest
// writes nothing and fails with [messages.ErrGone].
func (s *Session) WriteRequest(ctx context.Context, w io.Writer, row string) error {
	return s.read(ctx, func(log arena.View) error {
		body, err := s.past(ctx, log).Request(row)
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(w, body)
		return err
	})
}

// Step is one reply of a model, with how its request differed from the one before.
type Step struct {
	// Row is the id of the reply.
	Row   string          `json:"row"`
	Time  time.Time       `json:"time"`
	Model messages.Origin `json:"model"`
	Usage messages.Usage  `json:"usage"`
	// Extends says that the request only added to the one before, so that a provider's cache could serve it.
	Extends bool `json:"extends"`
	// Change describes the first thing in which the request differed.
	Change string `json:"change"`
}

// Steps returns the steps of all branches, in the order that they were made.
func (s *Session) Steps(ctx context.Context) ([]Step, error) {
	return view(ctx, s, func(log arena.View) ([]Step, error) {
		stories, err := s.past(ctx, log).Stories(ctx)
		steps := make([]Step, len(stories))
		for i, story := range stories {
			steps[i] = Step{Row: story.ID, Time: story.Time, Model: story.Model, Usage: story.Usage, Extends: story.Extends, Change: story.Change}
		}
		return steps, err
	})
}

// Prompt is what comes before the history in a request: the system prompt and the tools, including those that are held back.
type Prompt struct {
	System string              `json:"system"`
	Tools  []messages.ToolSpec `json:"tools"`
}

// Prompt returns the prompt of the session's latest step. It fails with [messages.ErrGone] if none is stored yet.
func (s *Session) Prompt(ctx context.Context) (Prompt, error) {
	return view(ctx, s, func(log arena.View) (Prompt, error) {
		system, tools, err := s.past(ctx, log).Prompt()
		prompt := Prompt{System: system, Tools: make([]messages.ToolSpec, len(tools))}
		for i, tool := range tools {
			prompt.Tools[i] = messages.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		}
		return prompt, err
	})
}
