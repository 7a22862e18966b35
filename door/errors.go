package door

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quire/quire/messages"
)

// ErrBinding matches, by errors.Is, a provider's refusal of reasoning that was
// sent back to it. The same history without that reasoning may pass.
var ErrBinding = errors.New("the provider refused earlier reasoning")

// ErrEmpty matches, by errors.Is, a call whose last attempt ended well but held
// no answer and no tool call. Another request may get one.
var ErrEmpty = errors.New("the reply was empty")

// WindowOf returns the most tokens that a request may hold, if err is an
// overflow that shows it, and otherwise zero.
func WindowOf(err error) int {
	if failed, ok := errors.AsType[*callError](err); ok {
		return failed.window
	}
	return 0
}

// callError is a failed attempt, with what the retry loop needs to know about it.
type callError struct {
	cause      *messages.Error
	retry      bool
	retryAfter time.Duration
	window     int
	binding    bool
	empty      bool
	aboutMedia bool
	// advice says what to do next, should this be the last attempt.
	advice string
}

func (e *callError) Error() string { return e.cause.Error() }
func (e *callError) Unwrap() error { return e.cause }

func (e *callError) Is(target error) bool {
	return (e.binding && target == ErrBinding) || (e.empty && target == ErrEmpty)
}

// classify reads a provider's error. The status is zero for one inside a stream.
func (t *attempt) classify(status int, header http.Header, body []byte) *callError {
	address := t.adapter.endpoint.shown
	p := readProblem(body[:min(len(body), maxErrorBody)])
	codes, wait := p.details()
	all := strings.Join([]string{p.Type, string(p.Code), p.Status, p.Metadata.ErrorType, codes, header.Get("X-Amzn-Errortype"), p.Message}, " ")
	cause := &messages.Error{Kind: messages.ErrInvalidRequest, Message: p.Message, Status: status}
	e := &callError{cause: cause, retryAfter: cmp.Or(retryAfter(header), wait, duration(max(p.Wait, p.Metadata.Wait), time.Second), waitIn(p.Message))}
	if status == 0 {
		status = p.impliedStatus()
	}
	if strings.TrimSpace(cause.Message) == "" {
		cause.Message = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", address, status, http.StatusText(status)))
	}

	switch limit := numberIn(all, perMinuteText); {
	case status < http.StatusBadRequest:
		cause.Message = fmt.Sprintf("%s answered %d %s, and redirects are not followed", address, status, http.StatusText(status))
		e.advice = checkBaseURL
		return e
	case status == http.StatusPaymentRequired || quotaText.MatchString(all):
		cause.Kind = messages.ErrQuota
		return e
	case perDayText.MatchString(all) && (e.retryAfter == 0 || e.retryAfter > maxRetryAfter):
		cause.Kind = messages.ErrQuota // no wait of ours would outlast it
		return e
	case status < http.StatusInternalServerError && filteredText.MatchString(all):
		cause.Kind = messages.ErrRefusal
	case status == http.StatusUnauthorized || status == http.StatusForbidden || badKeyText.MatchString(all):
		cause.Kind = messages.ErrAuth
		if status == http.StatusForbidden && containsAny(strings.ToLower(all), "quota", "balance", "usage limit") {
			cause.Kind = messages.ErrQuota
		}
	case limit > 0 && t.neverFits(limit, numberIn(all, requestedText)):
		cause.Kind, e.window = messages.ErrOverflow, limit
		e.advice = "one request is over the account's limit for a minute, so waiting cannot help: raise that limit, or keep --context-window and --max-output-tokens below it"
		return e
	case status == http.StatusTooManyRequests && !strings.Contains(all, "context_length_exceeded"), limit > 0, throttledText.MatchString(all):
		cause.Kind, e.retry = messages.ErrRateLimit, true
	case botchedText.MatchString(all):
		cause.Kind, e.retry = messages.ErrOverloaded, true
		e.advice = tryAnotherModel
		return e
	case saysOverflow(all):
		cause.Kind, e.window = messages.ErrOverflow, cmp.Or(plausibleWindow(p.Window), windowIn(p.Message))
		return e
	case status == http.StatusRequestEntityTooLarge || bytesText.MatchString(all):
		// The limit is on bytes. Attachments are most of those, so they give way before any history does.
		if !t.sentMedia {
			cause.Kind = messages.ErrOverflow
		}
		e.advice = "the request has too many bytes: raise the limit of any proxy on the way"
		return e
	case status < http.StatusInternalServerError && bindingText.MatchString(all):
		e.binding = true
		return e
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status == statusNoCapacity,
		status == http.StatusFailedDependency, // Bedrock: the model failed
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented && !permanentText.MatchString(all):
		cause.Kind, e.retry = messages.ErrOverloaded, true
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented:
		cause.Message = strings.TrimSuffix(fmt.Sprintf("%s answered %d %s: %s", address, status, http.StatusText(status), p.Message), ": ")
		e.advice = t.adapter.notFoundAdvice(p.Message)
	case t.adapter.learnRefused(p.Message, t.without):
		e.retry = true
		return e
	}
	e.aboutMedia = (cause.Kind == messages.ErrInvalidRequest || status == http.StatusInternalServerError) && mediaText.MatchString(p.Message)
	if advice, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		e.retry = advice
	}
	return e
}

// statusNoCapacity is Groq's own status for a tier that is full.
const statusNoCapacity = 498

// neverFits reports whether this request alone is over a limit on the tokens
// of a minute. Requested is the provider's count of it, or zero.
func (t *attempt) neverFits(limit, requested int) bool {
	if requested > 0 {
		return requested > limit
	}
	// What comes from the cache may not count against the limit, so there the waits are tried first.
	if t.adapter.dialect.cacheMarks && t.last.Attempt < t.adapter.model.MaxAttempts {
		return false
	}
	return t.System.Tokens()+t.Tools.Tokens()+t.Transcript.Tokens() > limit*5/4
}

// retryAfter returns the wait that the headers ask for, or zero.
func retryAfter(header http.Header) time.Duration {
	count := func(name string, unit time.Duration) time.Duration {
		n, _ := strconv.ParseFloat(header.Get(name), 64) // zero if it is no number
		return duration(n, unit)
	}
	var until time.Duration
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		until = max(time.Until(date), 0)
	}
	return cmp.Or(count("Retry-After-Ms", time.Millisecond), count("Retry-After", time.Second), until)
}

// maxMessage bounds an error's message, in bytes.
const maxMessage = 1000

// scrub makes a message fit to log and store: one bounded line of valid UTF-8, without credentials.
func scrub(message string, secrets []string) string {
	// A shorter key is a placeholder, and hiding it would garble the message.
	const shortestKey = 4
	for _, secret := range secrets {
		if len(secret) >= shortestKey {
			if escaped := url.QueryEscape(secret); containsAny(message, secret, escaped) {
				message = strings.NewReplacer(secret, "[redacted]", escaped, "[redacted]").Replace(message)
			}
		}
	}
	message = strings.Join(strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
