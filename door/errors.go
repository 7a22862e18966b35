package door

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/quire/quire/messages"
)

// ErrBinding matches, by errors.Is, a provider's refusal of reasoning that was
// sent back to it. The same history without that reasoning may pass.
var ErrBinding = errors.New("the provider refused earlier reasoning")

// WindowOf returns the model's context window in tokens, if err is an overflow
// that states it, and otherwise zero.
func WindowOf(err error) int {
	cause, ok := errors.AsType[*messages.Error](err)
	if !ok || cause.Kind != messages.ErrOverflow {
		return 0
	}
	match := windowText.FindStringSubmatch(cause.Message)
	if match == nil {
		return 0
	}
	window, _ := strconv.Atoi(strings.Join(match[1:], "")) // zero if it is absurd
	return window
}

// callError is a failed attempt, with what the retry loop needs to know about it.
type callError struct {
	cause      *messages.Error
	retry      bool
	retryAfter time.Duration
	binding    bool
	aboutMedia bool
}

func (e *callError) Error() string        { return e.cause.Error() }
func (e *callError) Unwrap() error        { return e.cause }
func (e *callError) Is(target error) bool { return e.binding && target == ErrBinding }

// Providers tell these cases apart only by their wording.
var (
	overflowText = regexp.MustCompile(`(?i)context_length_exceeded|exceed_context_size|prompt (is )?too long|maximum context length|` +
		`exceeds? (the )?context (window|limit)|input token count.*exceeds|exceeded model token limit|context size has been exceeded|maximum model length`)
	windowText = regexp.MustCompile(`(?i)> (\d{1,9})\b|(?:context length is|context size \(|token limit:|tokens allowed \(?|model length of) ?(\d{1,9})\b`)
	quotaText  = regexp.MustCompile(`(?i)insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_(exceeded|reached)|exceeded_current_quota_error|` +
		`credit balance is too low|specified (workspace )?API usage limits|limit: 0\b|quota:\S*(PerDay|Daily)`)
	badKeyText  = regexp.MustCompile(`(?i)API_KEY_INVALID|API key (not valid|expired)`)
	bindingText = regexp.MustCompile("(?i)bound to a different conversation|invalid `?(signature|data`? in `?redacted)|thought.?signature|invalid_encrypted_content|" +
		"encrypted.content.*could not be|'reasoning' (item|was provided without)|items are not persisted|thinking`? blocks.*cannot be modified")
	mediaText = regexp.MustCompile(`(?i)image|\bpdf\b|\bdocument\b|media.?type|mime.?type|multimodal|file_data|inline_?data`)
	// permanentText matches the faults of configuration that llama.cpp reports with status 500.
	permanentText = regexp.MustCompile(`(?i)--jinja|mmproj|not supported|unsupported (param|content)|both json_schema and grammar|roles must alternate`)
)

// problem is the union of the providers' error objects.
type problem struct {
	Error    json.RawMessage `json:"error"`
	Message  string          `json:"message"`
	Detail   string          `json:"detail"`
	Type     string          `json:"type"`
	Status   string          `json:"status"`
	Code     json.RawMessage `json:"code"`
	Details  json.RawMessage `json:"details"`
	Metadata struct {
		ErrorType string `json:"error_type"`
		Raw       string `json:"raw"`
	} `json:"metadata"`
}

// readProblem takes what it can from a body, and leaves out a field of another type than usual.
func readProblem(body []byte) problem {
	var p problem
	if list := []json.RawMessage(nil); json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	_ = json.Unmarshal(body, &p)
	if inner := slices.Clone(p.Error); json.Unmarshal(inner, &p.Message) != nil {
		_ = json.Unmarshal(inner, &p)
	}
	p.Message = cmp.Or(p.Message, p.Detail)
	if p.Metadata.Raw != "" {
		p.Message += ": " + p.Metadata.Raw
	}
	if p.Message == "" && !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		p.Message = string(body)
	}
	return p
}

// details returns the codes in an error's details, and any wait that they ask for.
func (p problem) details() (codes string, wait time.Duration) {
	var anthropic struct {
		Code string `json:"error_code"`
	}
	if json.Unmarshal(p.Details, &anthropic) == nil {
		return anthropic.Code, 0
	}
	var google []struct {
		Reason, RetryDelay string
		Violations         []struct{ QuotaID string }
	}
	_ = json.Unmarshal(p.Details, &google)
	for _, detail := range google {
		codes += " " + detail.Reason
		for _, violation := range detail.Violations {
			codes += " quota:" + violation.QuotaID
		}
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			wait = max(delay, 0)
		}
	}
	return codes, wait
}

// impliedStatus returns the status that an error inside a stream would have had outside it.
func (p problem) impliedStatus() int {
	if status, _ := strconv.Atoi(strings.Trim(string(p.Code), `"`)); status >= 400 && status < 600 {
		return status
	}
	switch codes := p.Type + string(p.Code); {
	case containsAny(codes, "authentication", "permission", "api_key"):
		return http.StatusUnauthorized
	case containsAny(codes, "rate_limit"):
		return http.StatusTooManyRequests
	case containsAny(codes, "billing"):
		return http.StatusPaymentRequired
	case containsAny(codes, "too_large"):
		return http.StatusRequestEntityTooLarge
	case containsAny(codes, "invalid", "not_found", "context"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// classify reads a provider's error. The status is zero for one inside a stream.
func classify(status int, header http.Header, body []byte, address string) *callError {
	p := readProblem(body[:min(len(body), maxErrorBody)])
	codes, wait := p.details()
	all := strings.Join([]string{p.Type, string(p.Code), p.Status, p.Metadata.ErrorType, codes, p.Message}, " ")
	cause := &messages.Error{Kind: messages.ErrInvalidRequest, Message: p.Message, Status: status}
	e := &callError{cause: cause, retryAfter: cmp.Or(retryAfter(header), wait)}
	if status == 0 {
		status = p.impliedStatus()
	}
	if strings.TrimSpace(cause.Message) == "" {
		cause.Message = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", address, status, http.StatusText(status)))
	}

	switch {
	case status < http.StatusBadRequest:
		cause.Message = fmt.Sprintf("%s answered %d %s, and redirects are not followed: check the base URL", address, status, http.StatusText(status))
		return e
	case status == http.StatusPaymentRequired || quotaText.MatchString(all):
		cause.Kind = messages.ErrQuota
		return e
	case status == http.StatusUnauthorized || status == http.StatusForbidden || badKeyText.MatchString(all):
		cause.Kind = messages.ErrAuth
		if status == http.StatusForbidden && containsAny(strings.ToLower(all), "quota", "balance", "usage limit") {
			cause.Kind = messages.ErrQuota
		}
	case status == http.StatusTooManyRequests:
		cause.Kind, e.retry = messages.ErrRateLimit, true
	case status == http.StatusRequestEntityTooLarge || overflowText.MatchString(all):
		cause.Kind = messages.ErrOverflow
		return e
	case status < http.StatusInternalServerError && bindingText.MatchString(all):
		e.binding = true
		return e
	case status == http.StatusRequestTimeout || status == http.StatusConflict,
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented && !permanentText.MatchString(all):
		cause.Kind, e.retry = messages.ErrOverloaded, true
	case containsAny(all, "content_filter", "content_policy_violation"):
		cause.Kind = messages.ErrRefusal
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented:
		cause.Message = strings.TrimSuffix(fmt.Sprintf("%s answered %d %s (check the base URL and the model's name): %s",
			address, status, http.StatusText(status), p.Message), ": ")
	}
	e.aboutMedia = (cause.Kind == messages.ErrInvalidRequest || status == http.StatusInternalServerError) && mediaText.MatchString(p.Message)
	if advice, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		e.retry = advice
	}
	return e
}

// retryAfter returns the wait that the headers ask for, or zero.
func retryAfter(header http.Header) time.Duration {
	count := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(header.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(maxRetryAfter)))
		}
		return 0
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
func scrub(message, key string, secrets []string) string {
	// A shorter key is a placeholder, and hiding it would garble the message.
	const shortestKey = 4
	for _, secret := range append([]string{key}, secrets...) {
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
