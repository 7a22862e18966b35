package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
)

// offer is one tool of one server.
type offer struct {
	client *client
	// remote is the server's name for it, and Tool.Name the model's.
	remote string
	door.Tool
}

// offers leaves out the tools that the user has turned off, those that we cannot
// run, and those that no provider would take, which would fail every request.
func (c *client) offers(listed listing) (offers []offer) {
	if listed.endless {
		c.log.Warn("an MCP server's list of tools has no last page, so some tools may be missing", "tools", len(listed.tools))
	}
	adapter, err := door.NewAdapter(door.Model{Provider: door.OpenAI, Name: "any"})
	if err != nil {
		panic(err) // the model is a constant
	}
	defer adapter.Close()
	for _, tool := range listed.tools {
		if !c.server.allows(tool.Name) || !tool.forModel() {
			continue
		}
		o := offer{c, tool.Name, door.Tool{Name: legal(c.server.Name, tool.Name), Description: tool.Description}}
		err := tool.obstacle()
		if err == nil {
			o.Schema, err = canonical(tool.InputSchema)
		}
		if err == nil {
			_, err = adapter.Tools([]door.Tool{o.Tool})
		}
		if err != nil {
			c.log.Warn("an MCP tool is left out", "tool", tool.Name, "error", err)
			continue
		}
		offers = append(offers, o)
	}
	return offers
}

// canonical writes a schema so that the order in which its server wrote it does not show.
func canonical(schema json.RawMessage) (json.RawMessage, error) {
	if absent(schema) {
		return nil, nil
	}
	value, err := decodeExactly(schema)
	if err != nil {
		return nil, err
	}
	sortRequired(value)
	return encodeExactly(value)
}

func sortRequired(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, item := range schema {
			sortRequired(item)
		}
	case map[string]any:
		if names, ok := schema["required"].([]any); ok {
			slices.SortFunc(names, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		for keyword, member := range schema {
			switch keyword {
			case "const", "default", "enum", "examples": // these hold data, in which order counts
			case "properties", "$defs", "definitions": // these keys are names, not keywords
				named, _ := member.(map[string]any)
				for _, subschema := range named {
					sortRequired(subschema)
				}
			default:
				sortRequired(member)
			}
		}
	}
}

func (o offer) tool() actors.Tool {
	return actors.Tool{
		Name: o.Name, Description: o.Description, Schema: o.Schema, Run: o.run, HeldBack: o.client.server.HeldBack,
		Timeout: o.client.callTimeout, Untrusted: !o.client.server.Trusted,
		SkipValidation: true, // the server knows which draft of JSON Schema it wrote
	}
}

// run asks who its session is, so a tool never carries the identity of the turn that listed it.
func (o offer) run(ctx context.Context, arguments json.RawMessage, out *actors.Output) error {
	c, release, err := o.client.forSession(ctx)
	if err != nil {
		return o.client.explain(unsentError{err})
	}
	defer release()
	onProgress := func(r report) { out.Progress(c.server.redact(r.Message), r.Progress, r.Total) }
	answer, err := c.call(ctx, toolCall{o.remote, arguments, onProgress})
	if err != nil {
		return err
	}
	var r result
	if err := json.Unmarshal(answer, &r); err != nil {
		return c.explain(misshapen("its result", err))
	}
	// A complaint may quote a token. Other results are data, in which a header's value may be an ordinary word.
	redact := func(text string) string { return text }
	if r.IsError && c.server.URL != "" {
		redact = c.server.redact
	}
	return r.write(out, redact)
}
