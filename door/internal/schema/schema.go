// Package schema rewrites JSON Schemas into the subsets that providers take.
// It keeps the order of properties, which models follow when they write.
package schema

import (
	"errors"
	"slices"
	"strings"
)

// Tool returns a tool's schema in the form that all providers take: an object
// with properties, and no alternatives at its root. With simple set, every
// property also has exactly one type. An empty schema means no arguments.
//
// The result only guides the model. Arguments are checked against the original.
func Tool(text []byte, simple bool) (string, error) {
	if len(text) == 0 || string(text) == "null" {
		text = []byte("{}")
	}
	root, err := parseSchema(text)
	if err != nil {
		return "", err
	}
	if types := root.types(); len(types) > 0 && !slices.Contains(types, `"object"`) {
		return "", errors.New(`its type is not "object"`)
	}
	root.set("type", &node{literal: `"object"`})
	if !root.get("properties").isObject() {
		root.set("properties", &node{literal: object})
	}
	properties := root.get("properties")
	for _, branch := range root.branches(root) {
		for _, property := range branch.get("properties").members() {
			if properties.get(property.key) == nil {
				properties.children = append(properties.children, property)
			}
		}
	}
	root.remove("anyOf", "oneOf", "allOf", "not", "enum", "$ref")
	root.walk(func(n *node) {
		for _, property := range n.get("properties").members() {
			if simple && property.isObject() {
				property.set("type", &node{literal: property.oneType(root, maxHops)})
			}
		}
		if slices.Contains(n.types(), `"array"`) && n.get("items") == nil {
			n.set("items", &node{literal: object})
		}
	})
	return root.String(), nil
}

// maxHops bounds the references and alternatives that are followed to find a type.
const maxHops = 3

// oneType picks the type that a model should write.
func (n *node) oneType(root *node, hops int) string {
	types := n.types()
	if i := slices.IndexFunc(types, func(t string) bool { return t != `"null"` }); len(types) > 0 {
		return types[max(i, 0)]
	}
	sample := n.get("const")
	if values := n.get("enum").members(); len(values) > 0 {
		sample = values[0]
	}
	switch {
	case n.get("properties") != nil || sample.isObject():
		return `"object"`
	case n.get("items") != nil || sample != nil && sample.literal == array:
		return `"array"`
	case sample != nil && (sample.literal == "true" || sample.literal == "false"):
		return `"boolean"`
	case sample != nil && strings.ContainsAny(sample.literal[:1], "-0123456789"):
		return `"number"`
	}
	for _, branch := range n.branches(root) {
		if hops > 0 && !slices.Equal(branch.types(), []string{`"null"`}) {
			return branch.oneType(root, hops-1)
		}
	}
	return `"string"`
}

// Output is the schema of a structured answer.
type Output struct {
	// Whole is the schema with all of its rules.
	Whole string
	// Closed forbids other properties, and has no bounds on numbers or lengths.
	// It is empty if the schema has a map, a value of any type, or recursion.
	Closed string
	// Object says that the answer is an object. Strict also says that there is
	// a Closed form, in which every property is required.
	Object, Strict bool
}

// ForOutput reads the schema of a structured answer.
func ForOutput(text []byte) (Output, error) {
	root, err := parseSchema(text)
	if err != nil {
		return Output{}, err
	}
	out := Output{Whole: root.String(), Object: slices.Equal(root.types(), []string{`"object"`})}
	closable, strict := !root.recursive(root, map[*node]bool{}), out.Object
	root.walk(func(n *node) {
		n.remove("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
			"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties")
		properties, others := n.get("properties"), n.get("additionalProperties")
		if n.get("oneOf") != nil || n.get("type") == nil && n.get("enum") == nil && n.get("const") == nil && len(n.branches(root)) == 0 {
			closable = false
		}
		strict = strict && n.get("allOf") == nil
		if !slices.Contains(n.types(), `"object"`) {
			return
		}
		if others == nil && properties == nil || others != nil && others.literal != "false" {
			closable = false
		}
		strict = strict && properties != nil && len(n.get("required").members()) == len(properties.members())
		n.set("additionalProperties", &node{literal: "false"})
	})
	if closable {
		out.Closed, out.Strict = root.String(), strict
	}
	return out, nil
}

// recursive reports whether a reference leads back to a schema that encloses it.
// open holds true for those, and false for the schemas that are known to be free of cycles.
func (n *node) recursive(root *node, open map[*node]bool) bool {
	if enclosing, seen := open[n]; seen {
		return enclosing
	}
	open[n] = true
	found := slices.ContainsFunc(append(n.subschemas(), n.branches(root)...), func(sub *node) bool { return sub.recursive(root, open) })
	open[n] = false
	return found
}
