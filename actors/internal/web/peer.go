package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/quire/quire/messages"
)

// writeChunk is how much of an answer a caller must take within the stall time.
const writeChunk = 64 << 10

// peer reads a request's body and writes its answer, and gives up on a caller
// that stalls. A deadline covers one read or write, and not the exchange, so
// that a slow upload and a stream that lasts for days both work, whatever
// timeouts the server has. Where a host's middleware hides deadlines, there are none.
type peer struct {
	http.ResponseWriter
	control *http.ResponseController
	body    io.Reader
	limits  Limits

	status  int
	broken  bool  // a write failed
	readErr error // what ended the body
}

func newPeer(w http.ResponseWriter, r *http.Request, limits Limits) *peer {
	p := &peer{ResponseWriter: w, control: http.NewResponseController(w), body: http.MaxBytesReader(w, r.Body, limits.BodyBytes), limits: limits}
	_ = p.control.SetWriteDeadline(time.Time{})
	if r.ContentLength == 0 {
		p.readErr = io.EOF
	} else {
		// The server itself reads the body of a request that is refused.
		_ = p.control.SetReadDeadline(p.deadline())
	}
	return p
}

func (p *peer) deadline() time.Time { return time.Now().Add(p.limits.StallTime) }

// Read implements [io.Reader]. Its errors, but for [io.EOF], have a kind.
func (p *peer) Read(buffer []byte) (int, error) {
	if p.readErr != nil {
		return 0, p.readErr
	}
	_ = p.control.SetReadDeadline(p.deadline())
	n, err := p.body.Read(buffer)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		_ = p.control.SetReadDeadline(time.Time{})
		p.readErr = io.EOF
	case tooLarge:
		p.readErr = p.tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		p.readErr = Errorf(errStalled, "the body stalled for %v", p.limits.StallTime)
	default:
		p.readErr = Errorf(messages.ErrInvalid, "the body cannot be read: %v", err)
	}
	return n, p.readErr
}

// blame returns the failure of the body, if there was one, in place of what its reader made of it.
func (p *peer) blame(err error) error {
	if errors.Is(p.readErr, io.EOF) {
		return err
	}
	return cmp.Or(p.readErr, err)
}

func (p *peer) tooLarge() error {
	return Errorf(messages.ErrTooLarge, "the body is over the limit of %d bytes", p.limits.BodyBytes)
}

// WriteHeader implements [http.ResponseWriter].
func (p *peer) WriteHeader(status int) {
	p.status = status
	p.ResponseWriter.WriteHeader(status)
}

// Write implements [http.ResponseWriter].
func (p *peer) Write(data []byte) (written int, err error) {
	p.status = cmp.Or(p.status, http.StatusOK)
	for written < len(data) && err == nil {
		_ = p.control.SetWriteDeadline(p.deadline())
		var n int
		n, err = p.ResponseWriter.Write(data[written:min(written+writeChunk, len(data))])
		written += n
	}
	p.broken = p.broken || err != nil
	return written, err
}

// flush sends what was written, and lifts the deadline, which in HTTP/2 would end even a quiet stream.
func (p *peer) flush() error {
	_ = p.control.SetWriteDeadline(p.deadline())
	if err := p.control.Flush(); err != nil {
		p.broken = !errors.Is(err, http.ErrNotSupported)
		return err
	}
	_ = p.control.SetWriteDeadline(time.Time{})
	return nil
}

// finish bounds the last write, which the server makes after the handler returns.
func (p *peer) finish() {
	p.status = cmp.Or(p.status, http.StatusOK)
	if !p.broken {
		_ = p.control.SetWriteDeadline(p.deadline())
	}
}
