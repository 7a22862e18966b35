package door

import (
	"encoding/json"
	"hash/crc32"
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
}

// Recipe returns, as a JSON object, all of the model that the bodies of its requests depend on. It holds no credentials.
func (a *Adapter) Recipe() []byte {
	m := &a.model
	r := recipe{
		Provider: m.Provider, Name: m.Name, Region: m.Region, Project: m.Project, APIVersion: m.APIVersion,
		MaxOutputTokens: m.MaxOutputTokens, Effort: m.Effort, ThinkingBudget: m.ThinkingBudget, Refeed: m.Refeed,
		Temperature: m.Temperature, TopP: m.TopP, TextOnly: m.TextOnly, ProviderTools: m.ProviderTools,
		Extra: map[string]json.RawMessage{}, ContextWindow: m.ContextWindow,
	}
	if a.hasOwnAddress { // which may choose another dialect
		r.BaseURL = a.Address()
	}
	for name, value := range m.Extra {
		r.Extra[name] = withoutSecrets(name, value)
	}
	encoded, _ := json.Marshal(r) // the model has been validated
	return encoded
}

var secretName = regexp.MustCompile(`(?i)(^|api|access|secret|private)[-_]?key$|token$|secret|passw|authoriz|credential|^headers$`)

// withoutSecrets replaces what may be a credential, at any depth of an extra field.
func withoutSecrets(name string, value json.RawMessage) json.RawMessage {
	var number float64
	var members map[string]json.RawMessage
	var items []json.RawMessage
	isChanged := false
	replace := func(name string, value json.RawMessage) json.RawMessage {
		safe := withoutSecrets(name, value)
		isChanged = isChanged || string(safe) != string(value)
		return safe
	}
	var safe []byte
	switch {
	case json.Unmarshal(value, &number) == nil: // or null
	case secretName.MatchString(name):
		return json.RawMessage(`"[redacted]"`)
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

// ModelOf returns the model of a [Adapter.Recipe]. It has no key, and is only for making requests, not for sending them.
func ModelOf(encoded []byte) (Model, error) {
	var r recipe
	if err := json.Unmarshal(encoded, &r); err != nil {
		return Model{}, messages.ErrDamaged.Errorf("the model's settings: %v", err)
	}
	return Model{
		Provider: r.Provider, Name: r.Name, BaseURL: r.BaseURL, Region: r.Region, Project: r.Project, APIVersion: r.APIVersion,
		MaxOutputTokens: r.MaxOutputTokens, Effort: r.Effort, ThinkingBudget: r.ThinkingBudget, Refeed: r.Refeed,
		Temperature: r.Temperature, TopP: r.TopP, TextOnly: r.TextOnly, ProviderTools: r.ProviderTools,
		Extra: r.Extra, ContextWindow: r.ContextWindow,
	}, nil
}
