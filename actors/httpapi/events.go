package httpapi

import (
	"cmp"
	"net/http"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// eventError is the last event of a stream that the server ends.
const eventError messages.EventKind = "error"

// events writes each event as the session's feed yields it.
func (x *exchange) events() error {
	release, err := x.Hold()
	if err != nil {
		return err
	}
	defer release()
	stream, ctx := x.OpenStream()
	defer stream.Close()
	if x.r.Method == http.MethodHead {
		return nil
	}

	// The header wins, because a browser that reconnects repeats its first URL.
	cursor := messages.Cursor(cmp.Or(x.r.Header.Get("Last-Event-ID"), x.query.Get("cursor")))
	for event, err := range x.Events(ctx, cursor) {
		if ctx.Err() != nil {
			break
		}
		id := string(event.Cursor)
		if err != nil {
			id, event = "", messages.Event{Kind: eventError, Cursor: cursor, Error: x.Explain(err)}
		}
		if err := web.WriteEvent(stream, id, string(event.Kind), event); err != nil {
			return err
		}
		cursor = event.Cursor
	}
	return stream.Close()
}
