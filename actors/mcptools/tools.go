package mcptools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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

// offers leaves out what no provider would take, which would otherwise fail every request.
func (c *client) offers(listed []*mcp.Tool) (offers []offer) {
	adapter, err := door.NewAdapter(door.Model{Provider: door.OpenAI, Name: "any"})
	if err != nil {
		panic(err) // the model is a constant
	}
	defer adapter.Close()
	seen := map[string]bool{}
	for _, tool := range listed {
		if tool == nil || seen[tool.Name] {
			continue
		}
		seen[tool.Name] = true
		o := offer{c, tool.Name, door.Tool{Name: legal(c.server.Name, tool.Name), Description: tool.Description}}
		if o.Schema, err = canonical(tool.InputSchema); err == nil {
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

// canonical encodes a decoded schema so that the order in which its server wrote it does not show.
func canonical(schema any) (json.RawMessage, error) {
	if schema == nil {
		return nil, nil
	}
	sortRequired(schema)
	var text bytes.Buffer
	err := newEncoder(&text).Encode(schema)
	return bytes.TrimSpace(text.Bytes()), err
}

func newEncoder(text *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	return encoder
}

func sortRequired(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			sortRequired(item)
		}
	case map[string]any:
		for key, member := range value {
			if names, ok := member.([]any); ok && key == "required" {
				slices.SortFunc(names, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
			}
			sortRequired(member)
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
	result, err := o.client.call(ctx, o.remote, arguments)
	if err != nil {
		return err
	}
	if result.NeedsInput() {
		return errors.New("the tool asks the user for input, which this client cannot give")
	}
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, textOf(content, out))
	}
	// Servers are meant to repeat structured content as text.
	if result.StructuredContent != nil && strings.Join(parts, "") == "" {
		var text bytes.Buffer
		if err := newEncoder(&text).Encode(result.StructuredContent); err != nil {
			return err
		}
		parts = []string{strings.TrimSpace(text.String())}
	}
	if _, err = out.WriteString(strings.Join(parts, "\n")); err == nil && result.IsError {
		err = errors.New("(the tool reported an error)")
	}
	return err
}

// textOf returns the text of one part of a result, having attached any bytes in it.
func textOf(content mcp.Content, out *actors.Output) string {
	attach := func(name string, data []byte) string {
		if err := out.Attach(name, bytes.NewReader(data)); err != nil {
			return fmt.Sprintf("[%s is left out: %v]", name, err)
		}
		return fmt.Sprintf("[%s is attached]", name)
	}
	switch part := content.(type) {
	case *mcp.TextContent:
		return part.Text
	case *mcp.ImageContent:
		return attach("image."+path.Base(part.MIMEType), part.Data)
	case *mcp.AudioContent:
		return attach("audio."+path.Base(part.MIMEType), part.Data)
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", part.Name, part.URI, part.Description))
	case *mcp.EmbeddedResource:
		switch resource := part.Resource; {
		case resource == nil:
		case len(resource.Blob) > 0:
			return attach(path.Base(resource.URI), resource.Blob)
		default:
			return fmt.Sprintf("[resource %s]\n%s", resource.URI, resource.Text)
		}
	}
	return "[content of an unknown kind is left out]"
}
