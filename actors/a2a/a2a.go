// Package a2a speaks the Agent2Agent protocol, version 1.0, in both directions.
// [New] serves a node to other agents, and [Remote] makes another agent a tool.
//
// A context is a session, and a task is one of its turns, so a task lasts
// through restarts and every node of a cluster serves it. See docs/a2a.md.
package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	wire "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

const (
	cardPath  = "/.well-known/agent-card.json"
	filesPath = "/files/"
)

type handler struct {
	server    *web.Server
	card      Card
	hasToken  bool
	keepAlive time.Duration
}

// New returns a handler that serves the agent's card, and the protocol over JSON-RPC and HTTP+JSON.
// Mount it with [http.StripPrefix]. It takes the settings of [httpapi.New], with one difference:
// without a Permit hook, every caller is an end user with the zero [httpapi.Grant].
func New(node *actors.Node, config httpapi.Config, card Card) (http.Handler, error) {
	server, err := web.NewForEndUsers(node, web.Config(config))
	if err := cmp.Or(err, card.Check()); err != nil {
		return nil, fmt.Errorf("a2a: %w", err)
	}
	return &handler{server: server, card: card, hasToken: config.Token != "", keepAlive: server.QuietTime()}, nil
}

// ServeHTTP implements [http.Handler].
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.server.Serve(w, r, func(x *web.Exchange) error {
		x.Route = "a2a"
		if err := cmp.Or(x.CheckHost(), x.CheckOrigin()); err != nil {
			return err
		}
		if r.Method == http.MethodOptions {
			return x.OfferMethods([]string{http.MethodGet, http.MethodPost})
		}
		if _, isCard := web.MatchPath(cardPath, r.URL); isCard {
			return web.Reply(x, http.StatusOK, h.card.served(h.card.base(r), h.hasToken))
		}
		if err := x.CheckToken(); err != nil {
			return err
		}
		if names, isFile := web.MatchPath(filesPath+"{session}/{blob}", r.URL); isFile {
			return serveFile(x, names[0], names[1])
		}
		return h.serveCall(x, r)
	})
}

func serveFile(x *web.Exchange, encodedSession, blob string) error {
	session, err := base64.RawURLEncoding.DecodeString(encodedSession)
	if err != nil {
		return web.Errorf(messages.ErrNotFound, "there is no such file")
	}
	if err := x.Admit(string(session), web.Read); err != nil {
		return err
	}
	return x.ServeBlob(blob)
}

// serveCall reads the body under the node's limits, and has the SDK decode it and encode the answer.
func (h *handler) serveCall(x *web.Exchange, r *http.Request) error {
	body, err := web.ReadBody(x, web.ReadText)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(quietly(x.Context()))
	defer hangUp()
	c := &call{x: x, base: h.card.base(r), releaseBody: x.KeepBody()}
	c.version = cmp.Or(r.Header.Get(wire.SvcParamVersion), r.URL.Query().Get(wire.SvcParamVersion))

	r = r.Clone(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.URL.Path, r.URL.RawPath = "/"+strings.TrimPrefix(r.URL.Path, "/"), ""
	binding := a2asrv.NewRESTHandler
	if r.URL.Path == "/" {
		binding = a2asrv.NewJSONRPCHandler
	}
	w := &answerWriter{ResponseWriter: x.Writer(), call: c}
	binding(c, a2asrv.WithTransportKeepAlive(h.keepAlive)).ServeHTTP(w, r)

	hangUp()
	c.busy.Lock()
	defer c.busy.Unlock()
	c.releaseBody()
	if refusal := c.refusal.Load(); refusal != nil && !w.hasBegun {
		return *refusal
	}
	return nil
}
