package door

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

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
}

// Tools is an encoded list of tools. It is immutable. The zero Tools is none.
type Tools struct {
	profile fold.Profile
	// wire opens a request's list and has our tools. closing has the provider's, and ends the list.
	wire, closing string
	names         []string
	leftOut       []messages.Omission
	// renamed holds, by tool, the true names of the arguments that the model knows by others.
	renamed map[string]map[string]string
}

// LeftOut returns the tools that are not in the list, since the provider would refuse every request that had them.
func (t Tools) LeftOut() []messages.Omission { return slices.Clone(t.leftOut) }

// Tokens estimates the list's size.
func (t Tools) Tokens() int { return estimate(len(t.wire) + len(t.closing)) }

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
	list := Tools{profile: a.profile, renamed: map[string]map[string]string{}}
	var wires []string
	for _, tool := range tools {
		parameters, err := schema.ForTool(tool.Schema, a.dialect.schemas)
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
		list.names = append(list.names, tool.Name)
		wires = append(wires, a.dialect.format.tool(rawjson.Quote(tool.Name), rawjson.Quote(tool.Description), parameters.Schema))
	}
	if limit := a.dialect.maxTools; limit > 0 && len(wires) > limit {
		return Tools{}, messages.ErrInvalid.Errorf("%d tools are over the limit of %d that %s sets", len(wires), limit, a.model.Provider)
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
	return list, nil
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
