package doortest

import (
	"slices"
	"strings"
)

// This file reads tools that are loaded in mid-history. They join [Request.Tools] where they are loaded.

func (r *anthropicReading) deferTool(tool *value) {
	name := r.toolName(tool)
	switch {
	case strings.Contains(r.Model, "claude-3") || strings.Contains(r.Model, "haiku-4"):
		r.refuse("%s does not support tool_reference blocks", r.Model)
	case tool.get("cache_control") != nil:
		r.refuse("a tool with defer_loading cannot carry a cache mark")
	case r.deferred[name] != nil || slices.Contains(r.Tools, name):
		r.refuse("tool %q is declared twice", name)
	}
	if len(r.deferred) == 0 {
		r.digest.Write([]byte("the preamble on deferred tools"))
	}
	r.claudeToolSchema(tool.get("input_schema"))
	r.deferred[name] = tool
}

// references reads a result's content if it loads tools, and reports whether it does.
func (r *anthropicReading) references(m *Message, content *value) bool {
	isReference := func(part *value) bool { return part.text("type") == "tool_reference" }
	if !slices.ContainsFunc(content.items(), isReference) {
		return false
	}
	for _, part := range content.items() {
		name := part.text("tool_name")
		switch {
		case !isReference(part):
			r.refuse("Tool definitions/code execution functions cannot be mixed with other content")
		case r.deferred[name] == nil:
			r.refuse("Tool reference '%s' not found in available tools", name)
		default:
			r.absorb("tool", r.deferred[name])
			m.Loads = append(m.Loads, name)
			if !slices.Contains(r.Tools, name) {
				r.addTool(name)
			}
		}
	}
	return true
}

func (r *responsesReading) additionalTools(item *value) {
	r.only(item, "type", "id", "role", "tools")
	if item.text("role") != "developer" {
		r.refuse(`the role of additional_tools must be "developer"`)
	}
	r.each(item, "tools", func(tool *value) {
		r.tool(tool)
		if n := len(r.Messages); n > 0 {
			r.Messages[n-1].Loads = append(r.Messages[n-1].Loads, tool.text("name"))
		}
	})
}
