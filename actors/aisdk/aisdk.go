// Package aisdk serves a node to the AI SDK's useChat, and to other clients of
// its UI message stream, version 1. A chat's id is the session's.
//
// Under the prefix that it is mounted at, with [http.StripPrefix]:
//
//	POST /                  a message, an edit, a regeneration or answers to calls
//	GET  /{id}/stream       the running turn from its start, or 204
//	GET  /{id}/messages     the conversation, as useChat takes it
//	POST /{id}/cancel       ends the running turn
//	GET  /{id}/files/{blob} a file of a message
//
// docs/frontends.md is the guide.
package aisdk

import (
	"context"
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// New returns the handler for a node. It takes the settings of [httpapi.New], with one
// difference: without a Permit hook, every caller is an end user with the zero [httpapi.Grant].
func New(node *actors.Node, config httpapi.Config) (http.Handler, error) {
	return chat.New("aisdk", node, web.Config(config),
		chat.Route{Method: http.MethodPost, Path: "/", Serve: post},
		chat.Route{Method: http.MethodGet, Path: "/{id}/stream", Serve: resume},
		chat.Route{Method: http.MethodGet, Path: "/{id}/messages", Serve: history},
	)
}

func post(c *chat.Chat) error {
	body, err := chat.Decode[request](c)
	if err != nil {
		return err
	}
	input, last, err := body.read()
	if err != nil {
		return err
	}
	release, err := c.Take(body.ID, input)
	if err != nil {
		return err
	}
	defer release()
	if input.Message == nil {
		return proceed(c, last)
	}
	messageID := input.Message.ID
	return respond(c, func(ctx context.Context, s *stream) chat.Ending {
		view, err := c.Find(ctx, messageID)
		if err != nil {
			return chat.Ending{Error: c.Explain(err)}
		}
		return s.replay(ctx, view.FirstRound())
	})
}

// proceed goes on with an assistant's message that the client has.
func proceed(c *chat.Chat, begun message) error {
	isBegun := func(input messages.User) bool { return answerID(input) == begun.ID }
	view, err := c.Look(isBegun)
	if err != nil {
		return err
	}
	if input, _ := view.Input(); !isBegun(input) { // the client may have given it an id of its own
		if view, err = c.Look(chat.Latest); err != nil {
			return err
		}
	}
	if len(view.Rows) == 0 {
		return web.Errorf(messages.ErrNotFound, "the chat has no message to go on with")
	}
	return respond(c, func(ctx context.Context, s *stream) chat.Ending { return s.proceed(ctx, view.FirstRound(), begun) })
}

func resume(c *chat.Chat) error {
	release, err := c.Hold()
	if err != nil {
		return err
	}
	defer release()
	view, err := c.Look(chat.Latest)
	if err != nil {
		return err
	}
	if !view.IsRunning() {
		c.Writer().WriteHeader(http.StatusNoContent)
		return nil
	}
	return respond(c, func(ctx context.Context, s *stream) chat.Ending { return s.replay(ctx, view) })
}

func history(c *chat.Chat) error {
	view, err := c.Look(nil)
	if err != nil {
		return err
	}
	return web.Reply(c.Exchange, http.StatusOK, messagesOf(c, view))
}
