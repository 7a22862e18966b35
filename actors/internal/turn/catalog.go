package turn

import (
	"crypto/sha256"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Catalog is what a node offers its sessions. It does not change once sessions use it.
type Catalog struct {
	// Agents has the default first.
	Agents []*Agent
	// Models holds every model by "provider/name".
	Models map[string]*Model
	// MaxQueued bounds a session's queue, and MaxLogSize its log in bytes.
	MaxQueued, MaxLogSize int

	mu      sync.Mutex
	prompts map[promptKey]weak.Pointer[prompt]
}

// Model is an adapter, and what the node keeps beside it.
type Model struct {
	*door.Adapter
	// Slots bounds the concurrent calls to the model's provider.
	Slots chan struct{}
}

// Agent is a configuration that sessions run under, with every default filled in.
type Agent struct {
	Name, System string
	// Models has the agent's own model first, and then its fallbacks.
	Models        []*Model
	Specs         []door.Tool
	Tools         map[string]*Tool
	NeedsApproval func(messages.ToolCall) bool
	Turn, Session Budget
	// CompactAt and Keep are shares of the window.
	CompactAt, Keep          float64
	MaxParallel              int
	MaxDepth, MaxDescendants int
}

// Budget bounds work. A zero field is no bound.
type Budget struct {
	Steps  int
	Tokens int64
	Cost   float64
	Time   time.Duration
}

// Tool is what the turn logic knows of a tool.
type Tool struct {
	Role       Role
	Idempotent bool
	// Check says what is wrong with a call's arguments.
	Check func(arguments string) error
}

// Role tells ordinary tools from those that the turn logic has a part in.
type Role uint8

// The roles.
const (
	Ordinary Role = iota
	Subagent
	OpenSubtask
	CloseSubtask
)

func (c *Catalog) agent(name string) (*Agent, *messages.Error) {
	var names []string
	for _, agent := range c.Agents {
		if name == "" || agent.Name == name {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return nil, messages.ErrInvalid.Errorf("this node has no agent %q; it has %q", name, names)
}

// choose returns a session's agent, and its models in the order to try them.
func (c *Catalog) choose(s Settings) (*Agent, []*Model, *messages.Error) {
	agent, err := c.agent(s.Agent)
	if err != nil {
		return nil, nil, err
	}
	if s.Model == "" {
		return agent, agent.Models, nil
	}
	model, ok := c.Models[s.Model]
	if !ok {
		return nil, nil, messages.ErrInvalid.Errorf("this node has no model %q; it has %q", s.Model, slices.Sorted(maps.Keys(c.Models)))
	}
	fallbacks := slices.DeleteFunc(slices.Clone(agent.Models[1:]), func(m *Model) bool { return m == model })
	return agent, append([]*Model{model}, fallbacks...), nil
}

// prompt is the part of a request that comes before the history.
type prompt struct {
	key    promptKey
	system door.System
	tools  door.Tools
	digest [8]byte
}

type promptKey struct {
	agent *Agent
	model *Model
	// override and instructions are the session's own additions.
	override, instructions string
}

// prompt encodes a prompt once for all the sessions that hold it at a time.
func (c *Catalog) prompt(key promptKey) (*prompt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.prompts[key].Value(); p != nil {
		return p, nil
	}
	text := key.agent.System
	if key.override != "" {
		text = key.override
	}
	switch {
	case text == "" || text == key.instructions:
		text = key.instructions
	case key.instructions != "":
		text += "\n\n" + key.instructions
	}
	tools, err := key.model.Tools(key.agent.Specs)
	if err != nil {
		return nil, err
	}
	described, err := messages.AppendCBOR([]byte(text), key.agent.Specs)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(described)
	p := &prompt{key: key, system: key.model.System(text), tools: tools, digest: [8]byte(sum[:])}
	if c.prompts == nil {
		c.prompts = map[promptKey]weak.Pointer[prompt]{}
	}
	c.prompts[key] = weak.Make(p)
	runtime.AddCleanup(p, c.forget, key)
	return p, nil
}

func (c *Catalog) forget(key promptKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.prompts[key].Value() == nil {
		delete(c.prompts, key)
	}
}

func (p *prompt) tokens() int { return p.system.Tokens() + p.tools.Tokens() }
