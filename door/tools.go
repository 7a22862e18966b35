package door

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/schema"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Tool describes a tool to a model.
type Tool struct {
	// Name has up to 64 ASCII letters, digits, "_" and "-", and begins with a letter or "_".
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments. If empty, there are none.
	Schema json.RawMessage
	// HeldBack keeps the tool out of requests until [Tools.Reveal] brings it in.
	HeldBack bool `cbor:",omitempty"`
}

// Tools is an encoded list of tools. It is immutable. The zero Tools is none.
type Tools struct {
	profile fold.Profile
	// wire opens a request's list and has our tools. closing has the provider's, and ends the list.
	wire, closing string
	sum           uint32 // of wire
	names         []string
	leftOut       []messages.Omission
	// renamed holds, by tool, the true names of the arguments that the model knows by others.
	renamed map[string]map[string]string

	// held has the tools that are held back. A request has room for so many of them.
	held    map[string]*heldTool
	room    int
	loading *loading
	// These are set by Reveal.
	revealed                []revealedTool
	revealedSize, evictions int
}

// LeftOut returns the tools that are not in the list, since the provider would refuse every request that had them.
func (t Tools) LeftOut() []messages.Omission { return slices.Clone(t.leftOut) }

// Tokens estimates the list's size.
func (t Tools) Tokens() int { return estimate(len(t.wire) + len(t.closing) + t.revealedSize) }

// Tools encodes a list of tools, in the order given, with their schemas
// rewritten to what the provider takes, and adds the provider's own. A tool whose schema cannot be rewritten
// is in [Tools.LeftOut]. An error is a [messages.ErrInvalid].
func (a *Adapter) Tools(tools []Tool) (Tools, error) {
	if len(tools) == 0 && a.providerTools == "" {
		return Tools{}, nil
	}
	if err := checkNames(tools); err != nil {
		return Tools{}, err
	}
	if err := a.dialect.providerTools.checkBeside(a.model.ProviderTools, tools); err != nil {
		return Tools{}, messages.ErrInvalid.Errorf("%v", err)
	}
	list := Tools{profile: a.profile, renamed: map[string]map[string]string{}, held: map[string]*heldTool{}}
	var wires []string
	for _, tool := range tools {
		parameters, err := a.schemas.forTool(tool.Schema, a.dialect.schemas)
		if errors.Is(err, schema.ErrUnfit) {
			list.leftOut = append(list.leftOut, messages.Omission{Kind: messages.OmittedTool, Name: tool.Name, Reason: err.Error()})
			continue
		}
		if err != nil {
			return Tools{}, messages.ErrInvalid.Errorf("the schema of tool %q: %v", tool.Name, err)
		}
		if parameters.Note != "" {
			tool.Description = strings.TrimSpace(tool.Description + "\nIts arguments: " + parameters.Note)
		}
		if len(parameters.Renamed) > 0 {
			list.renamed[tool.Name] = parameters.Renamed
		}
		wire := a.dialect.format.tool(rawjson.Quote(tool.Name), rawjson.Quote(tool.Description), parameters.Schema)
		if tool.HeldBack {
			list.hold(tool.Name, wire, a.dialect.loading)
			continue
		}
		list.names, wires = append(list.names, tool.Name), append(wires, wire)
	}
	if err := a.makeRoom(&list); err != nil {
		return Tools{}, err
	}
	const opening = `"tools":[`
	switch ours := a.layout.openOurs + strings.Join(wires, ","); {
	case len(wires) > 0 && a.providerTools != "":
		list.wire, list.closing = opening+ours, a.layout.closeOurs+","+a.providerTools+"],"
	case len(wires) > 0:
		list.wire, list.closing = opening+ours, a.layout.closeOurs+"],"
	case a.providerTools != "":
		list.wire, list.closing = opening, a.providerTools+"],"
	}
	list.sum = crc32.Checksum([]byte(list.wire), castagnoli)
	return list, nil
}

// makeRoom checks the number of tools, and works out how many may be revealed beside them.
func (a *Adapter) makeRoom(list *Tools) error {
	listed, limit := len(list.names), a.dialect.maxTools
	if list.room = maxRevealed; limit > 0 {
		list.room = min(maxRevealed, limit-listed)
	}
	switch {
	case list.room < 0:
		return messages.ErrInvalid.Errorf("%d tools are over the limit of %d that %s sets: hold some back (--tool-search)", listed, limit, a.model.Provider)
	case list.room < min(len(list.held), MaxRevealedAtOnce):
		return messages.ErrInvalid.Errorf("%d tools leave no room for a search's results in the limit of %d that %s sets: hold more back", listed, limit, a.model.Provider)
	case listed == 0 && len(list.held) > 0:
		return messages.ErrInvalid.Errorf("every tool is held back, so none can reveal the others")
	}
	return nil
}

// unusable returns what to send of the tools when the model may call none.
func (a *Adapter) unusable(tools Tools) Tools {
	switch d := &a.dialect; {
	case d.noToolChoice, d.providerTools.ignoreChoice && len(tools.names) == 0:
		return Tools{}
	case d.providerTools.ignoreChoice:
		tools.closing = a.layout.closeOurs + "],"
	}
	return tools
}

func checkNames(tools []Tool) error {
	const maxName = 64
	seen := map[string]bool{}
	for _, tool := range tools {
		if tool.Name == "" || len(tool.Name) > maxName || !isWord(tool.Name) || tool.Name[0] <= '9' {
			return messages.ErrInvalid.Errorf(`tool %q: a name has 1 to %d letters, digits, "_" or "-", and begins with a letter or "_"`, tool.Name, maxName)
		}
		if seen[tool.Name] {
			return messages.ErrInvalid.Errorf("two tools are named %q", tool.Name)
		}
		seen[tool.Name] = true
	}
	return nil
}

// schemaCache spares each tenant's own list the rewriting of the tools that many lists share.
type schemaCache struct {
	mu       sync.Mutex
	bySchema map[string]schema.Tool
	size     int
}

// maxCachedSchemas is in bytes. Past it the cache starts afresh.
const maxCachedSchemas = 4 << 20

func (c *schemaCache) forTool(text []byte, rules schema.Rules) (schema.Tool, error) {
	c.mu.Lock()
	known, isKnown := c.bySchema[string(text)]
	c.mu.Unlock()
	if isKnown {
		return known, nil
	}
	fresh, err := schema.ForTool(text, rules)
	if err != nil {
		return fresh, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySchema == nil || c.size > maxCachedSchemas {
		c.bySchema, c.size = map[string]schema.Tool{}, 0
	}
	c.bySchema[string(text)], c.size = fresh, c.size+len(text)+len(fresh.Schema)
	return fresh, nil
}
