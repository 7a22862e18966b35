package web

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/quire/quire/messages"
)

// Attach stores the request's body as a file of the session, which it creates if need be.
func (x *Exchange) Attach(filename string) (messages.Attachment, error) {
	file, err := x.attachFrom(filename, x.w)
	return file, x.w.blame(err)
}

func (x *Exchange) attachFrom(filename string, content io.Reader) (messages.Attachment, error) {
	if err := x.need(Send); err != nil {
		return messages.Attachment{}, err
	}
	if err := x.create(); err != nil {
		return messages.Attachment{}, err
	}
	file, err := x.session.Attach(x.ctx, filename, content)
	if errors.Is(err, messages.ErrInvalid) || errors.Is(err, messages.ErrTooLarge) {
		err = ForCaller(err) // it is about the caller's own file
	}
	return file, err
}

// ServeBlob serves bytes that a user or a tool chose, so it gives a browser no way to run them.
func (x *Exchange) ServeBlob(id string) error {
	if err := x.needSession(Read); err != nil {
		return err
	}
	content, err := x.session.OpenBlob(x.ctx, id)
	if err != nil {
		return err
	}
	defer content.Close()
	header := x.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", "attachment")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	w := &failureCatcher{ResponseWriter: x.w}
	http.ServeContent(w, x.r, "", time.Time{}, content)
	switch w.failed {
	case 0:
		return nil
	case http.StatusInternalServerError:
		return Errorf(messages.ErrUnavailable, "the store cannot read blob %s", id)
	}
	return Errorf(errRange, "blob %s has no such range or version", id)
}

// failureCatcher holds back the plain-text errors of [http.ServeContent].
type failureCatcher struct {
	http.ResponseWriter
	failed int
}

func (c *failureCatcher) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		c.failed = status
		return
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *failureCatcher) Write(data []byte) (int, error) {
	if c.failed != 0 {
		return len(data), nil
	}
	return c.ResponseWriter.Write(data)
}
