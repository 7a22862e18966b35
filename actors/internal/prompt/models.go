package prompt

import (
	"crypto/sha256"

	"github.com/quire/quire/door"
)

// Model is an adapter, with what the node keeps beside it.
type Model struct {
	Adapter *door.Adapter
	// Slots holds a value for each call in flight to the model's provider at its address.
	Slots chan struct{}
	// Address is the base URL without credentials or a query, and so may be stored.
	Address string

	systems  shared[string, door.System]
	toolSets shared[[sha256.Size]byte, encodedTools]
	prompts  shared[promptKey, Prompt]
}

// Models makes a node's adapters. Add them all before any is used.
type Models struct {
	// CallsPerProvider is the capacity of each [Model.Slots].
	CallsPerProvider int

	adapters []*door.Adapter
	slots    map[endpoint]chan struct{}
}

type endpoint struct {
	provider door.Provider
	baseURL  string
}

// Add checks a model, and makes its adapter.
func (m *Models) Add(config door.Model) (*Model, error) {
	adapter, err := door.NewAdapter(config)
	if err != nil {
		return nil, err
	}
	m.adapters = append(m.adapters, adapter)

	at := endpoint{config.Provider, adapter.Model().BaseURL}
	if m.slots == nil {
		m.slots = map[endpoint]chan struct{}{}
	}
	if m.slots[at] == nil {
		m.slots[at] = make(chan struct{}, m.CallsPerProvider)
	}
	return &Model{Adapter: adapter, Slots: m.slots[at], Address: adapter.Address()}, nil
}

// ShareRateLimits makes the models that are under one provider's limit wait together.
func (m *Models) ShareRateLimits() { door.ShareRateLimits(m.adapters...) }

// Close drops the adapters' idle connections.
func (m *Models) Close() {
	for _, adapter := range m.adapters {
		adapter.Close()
	}
}
