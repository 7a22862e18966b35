package door

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Model says which model to call, and how. Only Provider and Name are required, though a cloud also needs
// its Region, Project or BaseURL. Printing or logging a Model shows its provider and name, and nothing else.
type Model struct {
	Provider Provider
	// Name is the provider's name for the model.
	Name string
	// BaseURL is given as that vendor's SDK takes it. The default is the vendor's own.
	BaseURL string
	// Key is called before each attempt, so that keys can rotate. It may be nil
	// for a local server, or with a BaseURL of your own. If the provider refuses a
	// key, Key is asked again, and another key gets another attempt. An error from
	// Key fails the attempt, which is retried unless the error is a [messages.ErrAuth].
	Key func(context.Context) (string, error)
	// Credentials sign in to a cloud, and are used if Key is nil.
	Credentials Credentials
	// Region is for Bedrock and Vertex, and Project for Vertex. Each defaults to the one
	// that Name or BaseURL names, and replaces the one in a BaseURL of the cloud's usual form.
	Region, Project string
	// APIVersion chooses a dated version of Azure's API, such as "2024-10-21", unless
	// BaseURL says which to use. The default is the API v1, which has no dates.
	APIVersion string
	// Transport makes the HTTP requests. The default one takes proxies from the environment.
	Transport http.RoundTripper

	// ContextWindow is in tokens. The default is the model's own, if Quire knows
	// the model or a local server states it, and otherwise depends on the
	// provider: see docs/models.md.
	ContextWindow int
	// MaxOutputTokens includes reasoning. Zero leaves it to the provider, except
	// for Anthropic, which needs one: see docs/models.md.
	MaxOutputTokens int
	// Effort is how hard the model should reason, in the provider's own word,
	// such as "low" or "high". "none" turns reasoning off.
	Effort string
	// ThinkingBudget asks for reasoning by a number of tokens, for the Anthropic,
	// Gemini and OpenRouter models that take no Effort.
	ThinkingBudget int
	// Refeed overrides the provider's rule on which earlier reasoning is sent back.
	Refeed fold.Refeed
	// Temperature and TopP are not sent if nil.
	Temperature, TopP *float64
	// TextOnly says that the model takes no images or documents. They are
	// described to it instead, as they are to the models that are known to take none.
	TextOnly bool
	// ProviderTools are tools for the provider to run itself, such as a web search, beside
	// the agent's own. It is an error to ask for one that the provider lacks.
	ProviderTools []ProviderTool

	// Headers are added to each request, and replace ours of the same name.
	Headers http.Header
	// Extra is merged into the body of each request. Objects merge, null removes
	// a field, and any other value replaces ours.
	Extra map[string]json.RawMessage
	// Prices default to the vendor's list prices in US dollars, if Quire knows the model
	// and it runs no [CodeExecution] that the provider charges for.
	Prices Prices

	// MaxAttempts bounds the HTTP requests of one call. The default is 4. One that
	// meets a rate limit does not count while the provider is serving other sessions.
	MaxAttempts int
	// RateLimitWait bounds how long one call waits for a rate limit, all its
	// waits together. The default is 15 minutes.
	RateLimitWait time.Duration
	// The wait between attempts doubles from MinBackoff (500 ms) to MaxBackoff
	// (30 s), with jitter. A provider may ask for a longer one.
	MinBackoff, MaxBackoff time.Duration
	// IdleTimeout fails an attempt that makes no progress for this long. Pings
	// and comments are not progress. The default is 10 minutes.
	IdleTimeout time.Duration
}

// Prices are per million tokens, in any one currency. The zero value means
// that they are unknown. A cache price of zero means the Input price, or 1.25
// times that for a write to a cache that charges for writes, such as Claude's.
type Prices struct {
	Input, Output, CacheRead, CacheWrite float64
	// Free says that the model costs nothing, so that a budget on cost can use it.
	Free bool
	// Search is the price of a thousand web searches that the provider runs.
	Search float64
}

func (p Prices) cost(u messages.Usage) float64 {
	return (float64(max(u.Input-u.CacheRead-u.CacheWrite, 0))*p.Input+float64(u.Output)*p.Output+
		float64(u.CacheRead)*cmp.Or(p.CacheRead, p.Input)+float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input))/1e6 +
		float64(u.Searches)*p.Search/1e3
}

// Local reports whether the provider is a server of the user's own, which needs no key.
//
// It is exported for Quire's command line, and may change between releases.
func (p Provider) Local() bool { return p.dialect().local }

// StaticKey returns a [Model.Key] that always gives key.
func StaticKey(key string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return key, nil }
}

// String returns "provider/name".
func (m Model) String() string { return string(m.Provider) + "/" + m.Name }

// GoString keeps headers and the URL, which may hold credentials, out of %#v.
func (m Model) GoString() string {
	return fmt.Sprintf("door.Model{Provider:%q, Name:%q}", m.Provider, m.Name)
}

// LogValue implements [slog.LogValuer].
func (m Model) LogValue() slog.Value { return slog.StringValue(m.String()) }

// clone returns a copy that shares nothing writable with m.
func (m Model) clone() Model {
	m.Headers, m.Extra = m.Headers.Clone(), maps.Clone(m.Extra)
	m.ProviderTools = slices.Clone(m.ProviderTools)
	for name, value := range m.Extra {
		m.Extra[name] = slices.Clone(value)
	}
	for _, number := range []**float64{&m.Temperature, &m.TopP} {
		if *number != nil {
			*number = new(**number)
		}
	}
	return m
}

// locate fills in where the model is.
func (m *Model) locate(d dialect) error {
	m.BaseURL = strings.TrimSpace(m.BaseURL)
	if d.cloud == nil {
		m.BaseURL = cmp.Or(m.BaseURL, d.baseURL)
		return nil
	}
	if leavesPath(m.Name) {
		return errors.New(`the name has "." or ".." as a part`)
	}
	m.Region, m.Project, m.APIVersion = strings.TrimSpace(m.Region), strings.TrimSpace(m.Project), strings.TrimSpace(m.APIVersion)
	return d.cloud.locate(m)
}

func (m Model) withDefaults(d dialect) Model {
	m = m.clone()
	known := m.known()
	m.ContextWindow = cmp.Or(m.ContextWindow, known.Window, d.window)
	m.Prices = m.prices(d, known)
	m.Refeed = cmp.Or(m.Refeed, d.refeed)
	m.MaxAttempts = cmp.Or(m.MaxAttempts, 4)
	m.RateLimitWait = cmp.Or(m.RateLimitWait, 15*time.Minute)
	m.MaxBackoff = cmp.Or(m.MaxBackoff, max(30*time.Second, m.MinBackoff))
	m.MinBackoff = cmp.Or(m.MinBackoff, min(500*time.Millisecond, m.MaxBackoff))
	m.IdleTimeout = cmp.Or(m.IdleTimeout, 10*time.Minute)
	if d.needsLimit && m.MaxOutputTokens == 0 {
		m.MaxOutputTokens = m.anthropicOutput(known)
	}
	return m
}

// validate checks a model that has its defaults.
func (m Model) validate(d dialect) error {
	switch {
	case strings.TrimSpace(m.Name) == "" || !utf8.ValidString(m.Name):
		return errors.New("the model has no name, or one that is not UTF-8")
	case min(m.ContextWindow, m.MaxOutputTokens, m.ThinkingBudget, m.MaxAttempts) < 0:
		return errors.New("ContextWindow, MaxOutputTokens, ThinkingBudget and MaxAttempts must not be negative")
	case min(m.MinBackoff, m.MaxBackoff, m.IdleTimeout, m.RateLimitWait) < 0:
		return errors.New("MinBackoff, MaxBackoff, IdleTimeout and RateLimitWait must not be negative")
	case m.MinBackoff > m.MaxBackoff:
		return fmt.Errorf("MinBackoff (%v) is above MaxBackoff (%v)", m.MinBackoff, m.MaxBackoff)
	case m.Prices.Free && m.Prices != Prices{Free: true}:
		return errors.New("a model that is Free has no other prices")
	case !isWord(m.Effort):
		return fmt.Errorf("the effort %q is not a word such as none, low, medium or high", m.Effort)
	case m.ThinkingBudget > 0 && d.budgets.most == 0 && !d.details:
		return errors.New("this provider takes no ThinkingBudget: set Effort")
	case m.ThinkingBudget > 0 && m.Effort != "":
		return errors.New("set Effort or ThinkingBudget, not both")
	case m.ThinkingBudget > 0 && d.needsLimit && (m.ThinkingBudget < d.budgets.least || m.ThinkingBudget >= m.MaxOutputTokens):
		return fmt.Errorf("ThinkingBudget must be at least %d, and below MaxOutputTokens (%d)", d.budgets.least, m.MaxOutputTokens)
	case !slices.Contains([]fold.Refeed{fold.RefeedNever, fold.RefeedToolCalls, fold.RefeedAlways, fold.RefeedOrigin}, m.Refeed):
		return fmt.Errorf("the refeed rule %q is not never, tool-calls, always or origin", m.Refeed)
	}
	for _, n := range []*float64{m.Temperature, m.TopP, &m.Prices.Input, &m.Prices.Output, &m.Prices.CacheRead, &m.Prices.CacheWrite, &m.Prices.Search} {
		if n != nil && (*n < 0 || math.IsNaN(*n) || math.IsInf(*n, 0)) {
			return errors.New("prices, Temperature and TopP must be finite and not negative")
		}
	}
	for name, values := range m.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New("a header's name has a character that HTTP forbids")
		}
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, ",")) {
			return fmt.Errorf("the value of header %s has a character that HTTP forbids", name)
		}
	}
	for name, value := range m.Extra {
		switch name {
		case "model", "stream", "messages", "input", "contents", "system", "instructions", "systemInstruction", "tools":
			return fmt.Errorf("the extra field %q would replace one that Quire writes", name)
		}
		if !json.Valid(value) || !utf8.Valid(value) {
			return fmt.Errorf("the extra field %q is not valid JSON", name)
		}
	}
	return nil
}
