package mcptools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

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

var illegal = regexp.MustCompile(`[^A-Za-z0-9_-]`)

const maxName = 64

// legal returns a name that every provider takes.
func legal(server, tool string) string {
	name := tool
	if server != "" {
		name = server + "__" + tool
	}
	if name = illegal.ReplaceAllString(name, "_"); name == "" || strings.ContainsAny(name[:1], "-0123456789") {
		name = "_" + name
	}
	if len(name) > maxName {
		return hashed(name, server, tool)
	}
	return name
}

func hashed(name, server, tool string) string {
	sum := sha256.Sum256([]byte(server + "\x00" + tool))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}

// toolsOf gives each offer a name of its own. All that want one name give it up,
// so the order of listings cannot matter, and no server can stand in for another.
func toolsOf(offers []offer) []actors.Tool {
	renames := []func(offer) string{
		func(o offer) string { return legal(o.client.name, o.remote) },
		func(o offer) string { return hashed(o.Name, o.client.name, o.remote) },
	}
	for _, rename := range renames {
		wanted := wantedNames(offers)
		for i, o := range offers {
			if wanted[o.Name] > 1 {
				offers[i].Name = rename(o)
			}
		}
	}
	var tools []actors.Tool
	wanted := wantedNames(offers)
	for _, o := range offers {
		if wanted[o.Name] > 1 {
			o.client.log.Warn("an MCP tool is left out", "tool", o.remote, "error", "another has its name")
			continue
		}
		tools = append(tools, actors.Tool{
			Name: o.Name, Description: o.Description, Schema: o.Schema, Run: o.run,
			Timeout: o.client.callTimeout, Untrusted: !o.client.server.Trusted,
			SkipValidation: true, // the server knows which draft of JSON Schema it wrote
		})
	}
	slices.SortFunc(tools, func(a, b actors.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

// wantedNames counts the claims on each name, those of Quire's own tools included.
func wantedNames(offers []offer) map[string]int {
	wanted := map[string]int{}
	for _, tool := range slices.Concat(actors.HistoryTools(), actors.SubtaskTools()) {
		wanted[tool.Name]++
	}
	for _, o := range offers {
		wanted[o.Name]++
	}
	return wanted
}

func (o offer) run(ctx context.Context, arguments json.RawMessage, out *actors.Output) error {
	onProgress := func(r report) { out.Progress(o.client.server.redact(r.Message), r.Progress, r.Total) }
	answer, err := o.client.call(ctx, toolCall{o.remote, arguments, onProgress})
	if err != nil {
		return err
	}
	var r result
	if err := json.Unmarshal(answer, &r); err != nil {
		return o.client.explain(misshapen("its result", err))
	}
	return r.write(out)
}
