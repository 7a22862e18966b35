package door

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/door/internal/awsevents"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/messages"
)

const (
	// maxErrorBody bounds what is read of an error, or after the end of a reply.
	maxErrorBody = 64 << 10
	// drainTime is how long a finished reply waits for the end of its body, which frees the connection for reuse.
	drainTime = 250 * time.Millisecond
)

// attempt is one HTTP request and its answer.
type attempt struct {
	*exchange
	credential Credential
	isRenewal  bool // the credential replaces one that was just refused
	sent       bool
	sentMedia  bool
	without    optionalFields // those that the request is known to lack
	unflushed  bool

	// watchdog ends the attempt's context when nothing has come for too long.
	watchdog *time.Timer
	watched  context.Context
}

// run returns a row, of which only the usage is set if the attempt failed.
func (t *attempt) run() (messages.Assistant, *callError) {
	row, failed := t.post()
	if failed == nil {
		failed = t.truncated(row.Usage)
	}
	if failed != nil && failed.cause.Kind == messages.ErrAuth && t.sent {
		t.renew(failed)
	}
	if failed != nil {
		failed.advice = cmp.Or(failed.advice, t.adviceFor(failed.cause))
		return messages.Assistant{Usage: row.Usage}, failed
	}
	t.restoreNames(row.ToolCalls)
	return row, nil
}

func (t *attempt) post() (messages.Assistant, *callError) {
	a := t.adapter
	t.without = optionalFields(a.refused.Load())
	if failed := t.authorize(); failed != nil {
		return messages.Assistant{}, failed
	}
	sealed, err := Manufacture(a, t.System, t.Transcript, t.Tail, t.Tools)
	if unreadable, ok := errors.AsType[*messages.Error](err); ok && unreadable.Kind == messages.ErrUnavailable {
		return messages.Assistant{}, &callError{cause: unreadable, retry: true}
	}
	if err != nil {
		return messages.Assistant{}, t.explain(err)
	}
	t.reply.LeftOut, t.reply.Stamp = sealed.leftOut, sealed.stamp
	t.sentMedia = slices.ContainsFunc(sealed.body.splices, func(s splice) bool { return !s.isText() })

	var cancel context.CancelFunc
	t.watched, cancel = context.WithCancel(t.ctx)
	defer cancel()
	address := *a.endpoint.url // a transport of the user's may write to it
	header := a.headerWith(t.credential)
	request := (&http.Request{Method: http.MethodPost, URL: &address, Host: header.Get("Host"), Header: header, ContentLength: sealed.Len()}).WithContext(t.watched)
	if t.credential.Sign != nil {
		if failed := t.sign(request, sealed); failed != nil {
			return messages.Assistant{}, failed
		}
	}
	body, err := sealed.Body()
	if err != nil {
		return messages.Assistant{}, t.explain(err)
	}
	defer body.Close()
	if t.OnSend != nil {
		t.OnSend()
	}
	if err := t.ctx.Err(); err != nil {
		return messages.Assistant{}, t.explain(err)
	}

	t.watchdog = time.AfterFunc(a.model.IdleTimeout, cancel)
	defer t.watchdog.Stop()

	request.Body, t.sent = body, true
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		// The body is asked, as a transport may not pass its error on.
		if unreadable := sealed.body.fileFailure(); unreadable != nil {
			return messages.Assistant{}, unreadableFile(unreadable)
		}
		return messages.Assistant{}, t.explain(err)
	}
	if response.Body == nil {
		response.Body = http.NoBody
	}
	defer response.Body.Close()
	a.reached.Store(true)
	if response.StatusCode != http.StatusOK {
		t.watchdog.Reset(min(a.model.IdleTimeout, 10*time.Second))
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough without it
		return messages.Assistant{}, t.classify(response.StatusCode, response.Header, text)
	}
	return t.read(response)
}

// unreadableFile is the failure of an attempt whose attachment could not be read. The provider is not at fault.
func unreadableFile(err error) *callError {
	return &callError{cause: messages.ErrUnavailable.Errorf("cannot %v", err), retry: true}
}

func (t *attempt) read(response *http.Response) (messages.Assistant, *callError) {
	a := t.adapter
	options := stream.Options{Format: a.layout.stream, Details: a.dialect.details}
	kind, body := response.Header.Get("Content-Type"), io.Reader(response.Body)
	framed := strings.HasPrefix(kind, awsevents.MediaType)
	if framed {
		events := a.eventReaders.Get().(*awsevents.Reader)
		events.Reset(body)
		defer a.eventReaders.Put(events)
		defer events.Reset(nil)
		body = events
	}
	parser := a.parsers.Get().(*stream.Parser)
	row, err := parser.Parse(body, options, t)
	a.parsers.Put(parser)
	t.Waiting(false)
	isStream := framed || strings.HasPrefix(kind, eventStream)
	if errors.Is(err, stream.ErrNotStream) || errors.Is(err, stream.ErrCut) && !isStream && response.ContentLength == 0 {
		return row, &callError{cause: messages.ErrTransport.Errorf("%s answered with %q and not with a stream of events", a.endpoint.shown, kind), advice: checkBaseURL}
	}
	if err != nil {
		return row, t.explain(err)
	}
	t.watchdog.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody) // the reply is whole, whatever follows it
	return row, nil
}

// Delta implements [stream.Sink].
func (t *attempt) Delta(kind messages.PartKind, text []byte) {
	if t.unflushed = true; t.OnDelta != nil {
		t.OnDelta(kind, text)
	}
}

// Waiting implements [stream.Sink].
func (t *attempt) Waiting(progressed bool) {
	if t.unflushed && t.OnFlush != nil {
		t.OnFlush()
	}
	if t.unflushed = false; progressed {
		t.watchdog.Reset(t.adapter.model.IdleTimeout)
	}
}

// explain classifies an error that came with no HTTP status of its own.
func (t *attempt) explain(err error) *callError {
	a, address := t.adapter, t.adapter.endpoint.shown
	if fault, ok := errors.AsType[*stream.Fault](err); ok {
		return t.classify(0, nil, fault.Body)
	}
	if empty := errors.Is(err, stream.ErrEmpty); empty || errors.Is(err, stream.ErrAbandoned) {
		return &callError{cause: messages.ErrOverloaded.Errorf("%v", err), retry: true, empty: empty, advice: tryAnotherModel}
	}
	// Ours are never wrapped. One that is wrapped came from a transport of the user's.
	if ours, ok := err.(*messages.Error); ok { //nolint:errorlint // see above
		return &callError{cause: &messages.Error{Kind: ours.Kind, Message: ours.Message}}
	}
	if t.watched != nil && t.watched.Err() != nil {
		cause := messages.ErrTransport.Errorf("%s stalled: no progress for %v", address, a.model.IdleTimeout)
		return &callError{cause: cause, retry: true, advice: "try later, or give a slow model more time (--idle-timeout)"}
	}
	if !a.reached.Load() && wrongAddress(err) {
		return &callError{cause: messages.ErrTransport.Errorf("cannot reach %s: %v", address, err), advice: checkBaseURL + ", and that the server is running"}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &callError{cause: messages.ErrTransport.Errorf("%s: %v", address, err), retry: !untrusted}
}

// wrongAddress reports whether nothing that speaks our protocol is at the address.
func wrongAddress(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return true
	}
	dial, ok := errors.AsType[*net.OpError](err)
	return ok && dial.Op == "dial" && !dial.Timeout()
}
