package main

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/cmd/node/internal/yamlfile"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// agentReader reads one agent of the file.
type agentReader struct {
	*agentDescription
	file *configFile
	// agentNames and serverGroups are what the agent may refer to.
	agentNames   []string
	serverGroups map[string]*serverGroup
	// needsKeys is false for a command that calls no model.
	needsKeys bool
}

// readAgents returns the file's agents, in its order.
func (c *configFile) readAgents(needsKeys bool) (agents []*agentDescription, _ error) {
	groups, err := c.readServers()
	if err != nil {
		return nil, err
	}
	entries, err := c.agents.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.TrimSpace(entry.Key) == "" {
			return nil, entry.Errorf("an agent needs a name")
		}
		agent := newAgentDescription(entry.Key)
		agent.place, c.subjects[agentSubject(entry.Key)] = entry, entry
		agents = append(agents, agent)
	}
	if len(agents) == 0 {
		return nil, c.agents.Errorf("agents has none")
	}
	names := agentNames(agents)
	for _, agent := range agents {
		reader := agentReader{agentDescription: agent, file: c, agentNames: names, serverGroups: groups, needsKeys: needsKeys}
		if err := checked(reader.keys(), agent.settleAgent).Read(agent.place); err != nil {
			return nil, err
		}
	}
	return agents, nil
}

// checked runs the checks of the flags after each key, so that a failure has that key's line.
func checked(keys yamlfile.Keys, settle func() error) yamlfile.Keys {
	for name, read := range keys {
		keys[name] = func(v yamlfile.Value) error {
			if err := read(v); err != nil {
				return err
			}
			if err := settle(); err != nil {
				return inFile(v, err)
			}
			return nil
		}
	}
	return keys
}

// keys are the agent's flags, some in a form that suits a file, and what no flag sets.
func (r agentReader) keys() yamlfile.Keys {
	keys := r.modelKeys(&r.modelFlags, r.flags)
	maps.Copy(keys, yamlfile.Keys{
		"system":      r.readPrompt,
		"system-file": r.readPrompt,
		"fallbacks":   yamlfile.EachItem(r.readFallback),

		"mcp":            yamlfile.EachItem(r.readServer),
		"skills":         yamlfile.EachItem(r.readSkills),
		"subagents":      yamlfile.EachEntry(r.readSubagent),
		"handoffs":       yamlfile.EachEntry(r.readHandoff),
		"remote-agents":  yamlfile.EachEntry(r.readRemoteAgent),
		"deferred-tools": r.readDeferredTools,
		"needs-approval": yamlfile.EachItem(r.readGuard),

		"turn-budget":        budgetKeys(&r.base.TurnBudget, &r.MaxSteps).Read,
		"session-budget":     budgetKeys(&r.base.SessionBudget, &r.base.SessionBudget.Steps).Read,
		"keep-recent":        yamlfile.Into(&r.base.KeepRecent),
		"max-tool-output":    yamlfile.Into(&r.base.MaxToolOutput),
		"max-parallel-tools": yamlfile.Into(&r.base.MaxParallelTools),
		"max-depth":          yamlfile.Into(&r.base.MaxDepth),
		"max-subagents":      yamlfile.Into(&r.base.MaxSubagents),
	})
	return keys
}

func budgetKeys(budget *actors.Budget, steps *int) yamlfile.Keys {
	return yamlfile.Keys{
		"steps": yamlfile.Into(steps), "tokens": yamlfile.Into(&budget.Tokens),
		"cost": yamlfile.Into(&budget.Cost), "time": yamlfile.Into(&budget.Time),
	}
}

// modelKeys are those of some flags, among which are the model's.
func (r agentReader) modelKeys(model *modelFlags, flags []*kong.Flag) yamlfile.Keys {
	keys := keysOf(flags)
	keys["key"] = yamlfile.Secret(&model.key)
	if !r.needsKeys {
		keys["key"] = passOver
	}
	keys["header"] = yamlfile.EachEntry(func(v yamlfile.Value) error {
		value, err := v.Text()
		if err != nil && !r.needsKeys {
			return nil // its variable may hold a key
		}
		model.Header = append(model.Header, v.Key+": "+value)
		return err
	})
	keys["extra-body"] = func(v yamlfile.Value) error {
		object, err := v.JSON(yamlfile.Value.Text)
		model.ExtraBody = string(object)
		return err
	}
	keys["prices"] = func(v yamlfile.Value) error {
		var prices []string
		err := yamlfile.Into(&prices)(v)
		model.Prices = strings.Join(prices, ",")
		return err
	}
	model.keyPlaces = map[string]yamlfile.Value{}
	for name, read := range keys {
		keys[name] = func(v yamlfile.Value) error {
			model.keyPlaces[name] = v
			return read(v)
		}
	}
	return keys
}

// withoutKey takes away each setting that only the door can judge.
var withoutKey = map[string]func(*door.Model){
	"base-url":          func(m *door.Model) { m.BaseURL = "" },
	"region":            func(m *door.Model) { m.Region = "" },
	"project":           func(m *door.Model) { m.Project = "" },
	"api-version":       func(m *door.Model) { m.APIVersion = "" },
	"context-window":    func(m *door.Model) { m.ContextWindow = 0 },
	"max-output-tokens": func(m *door.Model) { m.MaxOutputTokens = 0 },
	"effort":            func(m *door.Model) { m.Effort = "" },
	"thinking-budget":   func(m *door.Model) { m.ThinkingBudget = 0 },
	"provider-tool":     func(m *door.Model) { m.ProviderTools = nil },
	"header":            func(m *door.Model) { m.Headers = nil },
	"extra-body":        func(m *door.Model) { m.Extra = nil },
}

// blame returns the place of the key without which the door would take a model that it refuses, or else that of the model.
func (f *modelFlags) blame(refused door.Model) yamlfile.Value {
	if checkModel(refused) == nil {
		return f.place
	}
	for _, name := range slices.Sorted(maps.Keys(withoutKey)) {
		trial := refused
		withoutKey[name](&trial)
		if place, isInFile := f.keyPlaces[name]; isInFile && checkModel(trial) == nil {
			return place
		}
	}
	return f.place
}

func (r agentReader) readFallback(v yamlfile.Value) error {
	model := &modelFlags{place: v}
	r.fallbacks = append(r.fallbacks, model)
	if err := checked(r.modelKeys(model, bindFlags(model)), model.settleModel).Read(v); err != nil {
		return err
	}
	if model.Provider == "" || model.Model == "" {
		return v.Errorf("a fallback needs a provider and a model")
	}
	return nil
}

func (r agentReader) readPrompt(v yamlfile.Value) error {
	if r.base.System != "" {
		return v.Errorf("give system or system-file, not both")
	}
	if v.Key == "system" {
		return yamlfile.Prose(&r.base.System)(v)
	}
	name, err := existingPath(v)
	if err != nil {
		return err
	}
	text, err := yamlfile.ReadText(name, messages.MaxTextSize)
	if err != nil {
		return v.Errorf("system-file: %v", err)
	}
	if !utf8.Valid(text) || slices.Contains(text, 0) {
		return v.Errorf("system-file: %s is not in UTF-8: save it as UTF-8", name)
	}
	// As in YAML, so that a checkout on Windows makes the same requests.
	r.base.System = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if r.base.System == "" {
		return v.Errorf("system-file: %s is empty", name)
	}
	return nil
}

func (r agentReader) readSkills(v yamlfile.Value) error {
	folder, err := existingPath(v)
	r.Skills = append(r.Skills, folder)
	return err
}

func (r agentReader) readGuard(v yamlfile.Value) error {
	pattern, err := v.Text()
	r.NeedsApproval, r.guardPlaces[pattern] = append(r.NeedsApproval, pattern), v
	return err
}
