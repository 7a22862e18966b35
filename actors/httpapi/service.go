package httpapi

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// The routes in this file are about the server, and not about a session.

// readyTimeout is how long the store has to answer a readiness probe.
const readyTimeout = 2 * time.Second

type healthBody struct {
	Status string `json:"status"`
}

func (x *exchange) health() error { return web.Reply(x.Exchange, http.StatusOK, healthBody{"ok"}) }

// ready keeps the cause for the log: it may name the store, and the caller gave no credential.
func (x *exchange) ready() error {
	ctx, cancel := context.WithTimeout(x.Context(), readyTimeout)
	defer cancel()
	switch err := x.node.Ready(ctx); {
	case err == nil:
		return x.health()
	case errors.Is(err, messages.ErrClosed):
		return web.Errorf(messages.ErrClosed, "the node is shutting down")
	case x.Context().Err() == nil:
		x.logger.Warn("the node is not ready", "error", err)
	}
	return web.Errorf(messages.ErrUnavailable, "the node is not ready; its log has the cause")
}

func (x *exchange) serveMetrics() error {
	x.metrics.ServeHTTP(x.w, x.r)
	return nil
}

//go:embed openapi.json inspector
var files embed.FS

// mediaTypes does not depend on the machine's own table, as package mime does.
var mediaTypes = map[string]string{
	".json": "application/json",
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// inspectorPolicy allows the page its own files and the API. Trusted Types make
// the browser refuse any string as markup, should the page's code ever try.
const inspectorPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (x *exchange) openAPI() error { return x.file("openapi.json") }

func (x *exchange) inspector() error {
	// The page's links are relative, so its address must end in a slash.
	if asked, _, _ := strings.Cut(x.r.RequestURI, "?"); x.r.URL.Path == "" && strings.HasPrefix(asked, "/") && !strings.HasSuffix(asked, "/") {
		x.w.Header().Set("Location", "./"+path.Base(asked)+"/")
		x.w.WriteHeader(http.StatusTemporaryRedirect)
		return nil
	}
	x.w.Header().Set("Content-Security-Policy", inspectorPolicy)
	x.w.Header().Set("Referrer-Policy", "same-origin")
	return x.file("inspector/index.html")
}

func (x *exchange) inspectorFile() error { return x.file("inspector/" + x.values[0]) }

func (x *exchange) file(name string) error {
	content, err := files.ReadFile(name)
	if err != nil {
		return web.Errorf(messages.ErrNotFound, "there is no file %q", name)
	}
	x.w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, err = x.w.Write(content)
	return err
}
