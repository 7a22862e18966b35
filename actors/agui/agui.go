// Package agui serves a node to clients of AG-UI 1.0, such as CopilotKit. A thread's id is the session's.
//
// Under the prefix that it is mounted at, with [http.StripPrefix]:
//
//	POST /                  a run; one without new input gets the history and the running turn
//	POST /{id}/cancel       ends the running turn
//	GET  /{id}/files/{blob} a file of a message
//
// docs/frontends.md is the guide.
package agui

import (
	"context"
	"net/http"
	"slices"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
)

// New returns the handler for a node. It takes the settings of [httpapi.New], with one
// difference: without a Permit hook, every caller is an end user with the zero [httpapi.Grant].
func New(node *actors.Node, config httpapi.Config) (http.Handler, error) {
	return chat.New("agui", node, web.Config(config), chat.Route{Method: http.MethodPost, Path: "/", Serve: post})
}

func post(c *chat.Chat) error {
	body, err := chat.Decode[request](c)
	if err != nil {
		return err
	}
	input, err := body.read()
	if err != nil {
		return err
	}
	release, err := c.Take(body.ThreadID, input)
	if err != nil {
		return err
	}
	defer release()

	out, ctx := c.OpenStream()
	defer out.Close()
	r := &run{chat: c, out: out, thread: body.ThreadID, id: body.RunID, had: body.outline(input)}
	r.write(event{Type: "RUN_STARTED", ThreadID: r.thread, RunID: r.id})
	ending, err := r.answer(ctx)
	if err != nil {
		ending = chat.Ending{Error: c.Explain(err)}
	}
	r.end(ending)
	return out.Close()
}

// answer brings the client's messages into line with the log, and goes on from there.
func (r *run) answer(ctx context.Context) (chat.Ending, error) {
	view, err := r.look(ctx)
	if err != nil {
		return chat.Ending{}, err
	}
	known := len(view.Rows)
	if r.had.newMessage != "" || r.had.hasAnswers {
		known = view.Known(r.had.calls)
	}
	input, _ := view.Input()
	r.first, r.rows = input.ID, slices.Clone(view.Rows[:known])
	isNewPage := !r.had.ids[web.MessageID(input)]
	if err := r.level(); err != nil {
		return chat.Ending{}, err
	}
	ending := r.chat.Follow(ctx, r, view, known)
	if isNewPage && !view.IsRunning() { // to which an earlier failure is history
		return chat.Ending{}, nil
	}
	return ending, nil
}

func (r *run) look(ctx context.Context) (chat.View, error) {
	if r.had.newMessage == "" {
		return r.chat.Look(chat.Latest)
	}
	return r.chat.Find(ctx, r.had.newMessage)
}
