package door

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// probeTimeout bounds what asking a server for its window adds to a call.
	probeTimeout = 3 * time.Second
	// maxProbeAnswer is well above Ollama's description of a model, which lists its tensors.
	maxProbeAnswer = 8 << 20
	// A number outside these is not a window.
	minWindow, maxWindow = 128, 1 << 30
)

// probe asks a local server about its model, through the routes that it has beside OpenAI's.
type probe struct {
	ctx        context.Context
	adapter    *Adapter
	credential Credential
}

// askWindow returns the window that a local server gives the model, or zero if it does not say.
func (a *Adapter) askWindow(ctx context.Context, credential Credential) int {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return plausibleWindow(a.dialect.askWindow(probe{ctx, a, credential}))
}

// llamaCpp returns the window of one slot, which may be only a share of the server's --ctx-size.
func (p probe) llamaCpp() int {
	type properties struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	request := p.request(http.MethodGet, "/props", nil)
	query := request.URL.Query()
	query.Set("model", p.adapter.model.Name) // for a server that routes between models
	request.URL.RawQuery = query.Encode()
	return fetch[properties](p, request).Slot.Window
}

func (p probe) vllm() int {
	type card struct {
		ID, Parent string
		Window     int `json:"max_model_len"`
	}
	cards := fetch[struct{ Data []card }](p, p.request(http.MethodGet, "/v1/models", nil)).Data
	find := func(name string) card {
		if i := slices.IndexFunc(cards, func(c card) bool { return c.ID == name }); i >= 0 {
			return cards[i]
		}
		return card{}
	}
	own := find(p.adapter.model.Name)
	if own.Window == 0 {
		return find(own.Parent).Window // a LoRA adapter has its base model's
	}
	return own.Window
}

// ollamaWeights is what Ollama tells of a model's weights, whatever its name.
type ollamaWeights struct {
	Family       string
	Size         string `json:"parameter_size"`
	Quantization string `json:"quantization_level"`
}

type ollamaLoaded struct {
	Name    string
	Weights ollamaWeights `json:"details"`
	Window  int           `json:"context_length"`
}

type ollamaShown struct {
	Weights    ollamaWeights              `json:"details"`
	Parameters string                     // one on each line
	Remote     string                     `json:"remote_host"`
	Info       map[string]json.RawMessage `json:"model_info"`
}

var ollamaOwnWindow = regexp.MustCompile(`(?m)^num_ctx\s+(\d{1,9})\s*$`)

// ollama returns the window of the loaded model. The one that a model was trained for counts only in Ollama's cloud.
func (p probe) ollama() int {
	name := p.adapter.model.Name
	loaded := fetch[struct{ Models []ollamaLoaded }](p, p.request(http.MethodGet, "/api/ps", nil)).Models
	for _, model := range loaded {
		if model.Window > 0 && (strings.EqualFold(model.Name, name) || strings.EqualFold(model.Name, name+":latest")) {
			return model.Window
		}
	}

	inCloud := p.adapter.endpoint.url.Hostname() == "ollama.com"
	if loaded == nil && !inCloud {
		return 0 // Ollama itself gives a list, if an empty one. A proxy might take a POST for a call.
	}
	body, _ := json.Marshal(map[string]string{"model": name}) // strings always encode
	shown := fetch[ollamaShown](p, p.request(http.MethodPost, "/api/show", body))
	trained := shown.trainedWindow()
	if shown.Remote != "" || inCloud {
		return trained
	}
	if match := ollamaOwnWindow.FindStringSubmatch(shown.Parameters); match != nil {
		own, _ := strconv.Atoi(match[1]) // the pattern admits only what fits
		return smallestKnown(own, trained)
	}
	// A model that is made from another runs under the name of whichever was loaded first.
	window := 0
	for _, model := range loaded {
		if model.Weights == shown.Weights && shown.Weights.Family != "" {
			window = smallestKnown(window, model.Window)
		}
	}
	return window
}

func (s ollamaShown) trainedWindow() (window int) {
	var architecture string
	_ = json.Unmarshal(s.Info["general.architecture"], &architecture)
	_ = json.Unmarshal(s.Info[architecture+".context_length"], &window) // it stays zero if either is missing
	return window
}

// smallestKnown returns the smaller of two windows, where zero is unknown.
func smallestKnown(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// request returns a request with the credentials of the model's calls. The path is from the server's root, which lies above /v1.
func (p probe) request(method, path string, body []byte) *http.Request {
	a := p.adapter
	address := *a.endpoint.url
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/chat/completions"), "/v1") + path
	header := a.headerWith(p.credential)
	header.Set("Accept", "application/json")
	request := &http.Request{Method: method, URL: &address, Host: header.Get("Host"), Header: header, Body: http.NoBody}
	if body != nil {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return request.WithContext(p.ctx)
}

// fetch returns a server's answer, or else the zero value: a proxy need not pass these routes on, and the call has not failed for that.
func fetch[Answer any](p probe, request *http.Request) Answer {
	var answer, none Answer
	response, err := p.adapter.transport.RoundTrip(request)
	if err != nil || response.Body == nil {
		return none
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return none
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxProbeAnswer))
	if err != nil || json.Unmarshal(text, &answer) != nil {
		return none
	}
	return answer
}
