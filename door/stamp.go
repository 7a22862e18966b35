package door

import (
	"encoding/json"
	"hash/crc32"
	"net/http"
	"regexp"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file has what lets a request be made again later, and be known for the same.

// Stamp tells one request's bytes from another's.
type Stamp struct {
	// Digest is never zero. It guards against mistakes, and not against forgery.
	Digest uint32
	// Without holds the optional fields that the host had been found to refuse.
	Without uint32
}

// Stamp returns the request's stamp.
func (s *Sealed) Stamp() Stamp { return s.stamp }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// digest is FNV-1a, over bytes and over sums that are already known.
type digest uint64

func (d digest) add(n uint64) digest { return (d ^ digest(n)) * 1099511628211 }

func (d digest) addText(text string) digest {
	for i := range len(text) {
		d = d.add(uint64(text[i]))
	}
	return d.add(uint64(len(text)))
}

// digestOf reads only what is made anew for each request. The prompt, the tools and the segments were summed when they were encoded.
func (s *Sealed) digestOf(system System, tools Tools) uint32 {
	d := digest(s.size).add(s.body.turns.transcript.Sum()).add(uint64(s.body.turns.instruction.Sum))
	for _, piece := range s.body.head {
		switch piece {
		case "":
		case system.wire:
			d = d.add(uint64(system.sum))
		case tools.wire:
			d = d.add(uint64(tools.sum))
		default:
			d = d.addText(piece)
		}
	}
	for _, splice := range s.body.splices {
		d = d.add(uint64(splice.segment)).add(uint64(splice.from)).addText(splice.before).addText(splice.blob).addText(splice.after)
	}
	return max(uint32(d>>32^d), 1)
}

// recipe is the part of a [Model] that a request's body depends on.
type recipe struct {
	Provider        Provider                   `json:"provider"`
	Name            string                     `json:"name"`
	BaseURL         string                     `json:"baseURL,omitempty"`
	Region          string                     `json:"region,omitempty"`
	Project         string                     `json:"project,omitempty"`
	APIVersion      string                     `json:"apiVersion,omitempty"`
	MaxOutputTokens int                        `json:"maxOutputTokens,omitempty"`
	Effort          string                     `json:"effort,omitempty"`
	ThinkingBudget  int                        `json:"thinkingBudget,omitempty"`
	Refeed          fold.Refeed                `json:"refeed,omitempty"`
	Temperature     *float64                   `json:"temperature,omitempty"`
	TopP            *float64                   `json:"topP,omitempty"`
	TextOnly        bool                       `json:"textOnly,omitempty"`
	ProviderTools   []ProviderTool             `json:"providerTools,omitempty"`
	Extra           map[string]json.RawMessage `json:"extra,omitempty"`
	ContextWindow   int                        `json:"contextWindow,omitempty"`
	// Headers has only those that a cloud takes in the body.
	Headers http.Header `json:"headers,omitempty"`
}

// Recipe returns, as a JSON object, all of the model that the bodies of its requests depend on. It holds no credentials.
func (a *Adapter) Recipe() []byte {
	m := &a.model
	r := recipe{
		Provider: m.Provider, Name: m.Name, Region: m.Region, Project: m.Project, APIVersion: m.APIVersion,
		MaxOutputTokens: m.MaxOutputTokens, Effort: m.Effort, ThinkingBudget: m.ThinkingBudget, Refeed: m.Refeed,
		Temperature: m.Temperature, TopP: m.TopP, TextOnly: m.TextOnly, ProviderTools: m.ProviderTools,
		Extra: map[string]json.RawMessage{}, ContextWindow: m.ContextWindow, Headers: http.Header{},
	}
	if a.hasOwnAddress { // which may choose another dialect
		r.BaseURL = a.Address()
	}
	for name, value := range m.Extra {
		r.Extra[name] = withoutSecrets(name, value, false)
	}
	for name, values := range m.Headers {
		if name = http.CanonicalHeaderKey(name); a.dialect.cloud != nil && (name == "Anthropic-Beta" || name == "Anthropic-Version") {
			r.Headers[name] = values
		}
	}
	encoded, _ := json.Marshal(r) // the model has been validated
	return encoded
}

// Redacted is the JSON that stands in a recipe for what may be a credential.
const Redacted = `"[redacted]"`

var (
	secretName = regexp.MustCompile(`(?i)(keys?|token|auth|jwt|cookies?|headers|connection.?string)$|secret|passw|authoriz|authentic|credential`)
	// ordinaryName has the names that only look secret, and the words that describe a secret in a schema.
	ordinaryName = regexp.MustCompile(`(?i)(cache|idempotency|routing|partition|sort).?key$|^(bos|eos|pad|unk|sep|stop|start|end).?token$|^(type|title|description)$`)
	// secretText finds the usual keys, and a URL with a user or a query, under any name.
	secretText = regexp.MustCompile(`^(?i:bearer|basic) \S+$|^sk-|^\w+://(\S*\?|[^/\s]*@)`)
)

// withoutSecrets replaces each text that may be a credential, at any depth of an extra field.
func withoutSecrets(name string, value json.RawMessage, isInSecret bool) json.RawMessage {
	isSecret := (isInSecret || secretName.MatchString(name)) && !ordinaryName.MatchString(name)
	var text string
	var members map[string]json.RawMessage
	var items []json.RawMessage
	isChanged := false
	replace := func(name string, value json.RawMessage) json.RawMessage {
		safe := withoutSecrets(name, value, isSecret)
		isChanged = isChanged || string(safe) != string(value)
		return safe
	}
	var safe []byte
	switch {
	case json.Unmarshal(value, &text) == nil: // or null
		safe, isChanged = []byte(Redacted), text != "" && (isSecret || secretText.MatchString(text))
	case json.Unmarshal(value, &members) == nil:
		for name, member := range members {
			members[name] = replace(name, member)
		}
		safe, _ = json.Marshal(members)
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			items[i] = replace("", item)
		}
		safe, _ = json.Marshal(items)
	}
	if isChanged {
		return safe
	}
	return value // with its members in their own order
}

// ModelOf returns the model that an [Adapter.Recipe] describes. It has no key, so it can make the bodies of requests but not send them.
func ModelOf(encoded []byte) (Model, error) {
	var r recipe
	if err := json.Unmarshal(encoded, &r); err != nil {
		return Model{}, messages.ErrDamaged.Errorf("the model's settings: %v", err)
	}
	return Model{
		Provider: r.Provider, Name: r.Name, BaseURL: r.BaseURL, Region: r.Region, Project: r.Project, APIVersion: r.APIVersion,
		MaxOutputTokens: r.MaxOutputTokens, Effort: r.Effort, ThinkingBudget: r.ThinkingBudget, Refeed: r.Refeed,
		Temperature: r.Temperature, TopP: r.TopP, TextOnly: r.TextOnly, ProviderTools: r.ProviderTools,
		Extra: r.Extra, ContextWindow: r.ContextWindow, Headers: r.Headers,
	}, nil
}
