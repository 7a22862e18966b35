package turn

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
)

// This file lets a model see and call the held-back tools that results on its branch have revealed.

// revealedPrompt is a shared prompt with the tools that one session has found.
type revealedPrompt struct {
	Prompt
	key    revealKey
	tools  door.Tools
	digest [8]byte
}

func (p *revealedPrompt) Tools() door.Tools { return p.tools }
func (p *revealedPrompt) Digest() [8]byte   { return p.digest }

type revealKey struct {
	newest fold.Reveal // its row has one branch behind it, and so stands for all the earlier ones
	forced string
	window int
}

// withReveals returns the prompt of the next request. It is made again only after a reveal.
func (m *Machine) withReveals(next material) (Prompt, error) {
	if next.agent.SearchTool == "" {
		return next.prompt, nil
	}
	reveals, err := m.cache.reveals.Of(m.ledger.Log())
	if err != nil {
		return nil, err
	}
	key := revealKey{forced: m.state.Turn.Request.ToolChoice, window: cmp.Or(m.state.Lessons.Window, next.model.Window)}
	if len(reveals) > 0 {
		key.newest = reveals[len(reveals)-1]
	}
	if known := m.cache.revealed; known != nil && known.Prompt == next.prompt && known.key == key {
		return known, nil
	}
	if key.forced != "" {
		reveals = append(reveals, fold.Reveal{Tool: key.forced}) // a tool that the turn must call needs no search
	}
	p := &revealedPrompt{Prompt: next.prompt, key: key, tools: next.prompt.Tools().Reveal(reveals, key.window), digest: next.prompt.Digest()}
	binary.BigEndian.PutUint64(p.digest[:], binary.BigEndian.Uint64(p.digest[:])^p.tools.PrefixChange())
	m.cache.revealed = p
	return p, nil
}

// mayCall reports whether the agent has a tool that the model knew of when it made its last reply.
func (m *Machine) mayCall(agent *Agent, name string) bool {
	tool, turn := agent.Tools[name], m.state.Turn
	if tool == nil || !tool.IsHeldBack || name == turn.Request.ToolChoice {
		return tool != nil
	}
	reveals, err := m.cache.reveals.Of(m.ledger.Log())
	m.ledger.Check(err)
	return slices.ContainsFunc(reveals, func(reveal fold.Reveal) bool { return reveal.Tool == name && reveal.Row < turn.Answer })
}

// noSuchTool is what a model is told of a tool that it may not call.
func (m *Machine) noSuchTool(agent *Agent, name string) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(agent.Tools)), func(name string) bool { return !m.mayCall(agent, name) })
	text := fmt.Sprintf("There is no tool %q. The tools are: %s.", name, strings.Join(names, ", "))
	if agent.SearchTool != "" {
		text += " Others must first be found with " + agent.SearchTool + "."
	}
	return text
}
