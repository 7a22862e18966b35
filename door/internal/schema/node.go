package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
)

// The limits on a schema.
const (
	maxSize  = 1 << 20
	maxDepth = 64
)

// The literals that stand for containers.
const (
	object = "{}"
	array  = "[]"
)

// node is a JSON value that keeps the order of its members. A nil node is an absent one.
type node struct {
	key      string
	literal  string
	children []*node
}

// parseSchema reads a schema, spells "true" as "{}", and drops "$schema".
func parseSchema(text []byte) (*node, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxSize>>20)
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	scanner := rawjson.Scan(text)
	root := parse(&scanner, maxDepth)
	if root == nil {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	root.walk(func(n *node) { n.remove("$schema") })
	if !root.isObject() {
		return nil, errors.New("it is not a JSON object")
	}
	return root, nil
}

// parse reads valid JSON, and returns nil if it is too deep. A repeated key keeps its last value.
func parse(s *rawjson.Scanner, depth int) *node {
	n := &node{}
	switch first := s.Peek(); {
	case depth == 0:
		return nil
	case first == '{':
		n.literal = object
		places := map[string]int{}
		for key := range s.Members {
			child := parse(s, depth-1)
			if child == nil {
				return nil
			}
			child.key = rawjson.Text(key)
			if i, repeated := places[child.key]; repeated {
				n.children[i] = child
				continue
			}
			places[child.key], n.children = len(n.children), append(n.children, child)
		}
	case first == '[':
		n.literal = array
		for range s.Elements {
			child := parse(s, depth-1)
			if child == nil {
				return nil
			}
			n.children = append(n.children, child)
		}
	case first == '"':
		n.literal = rawjson.Quote(rawjson.Text(s.Escaped()))
	default:
		n.literal = string(s.Value())
	}
	return n
}

func (n *node) String() string { return string(n.append(nil)) }

func (n *node) append(dst []byte) []byte {
	if n.literal != object && n.literal != array {
		return append(dst, n.literal...)
	}
	dst = append(dst, n.literal[0])
	for i, child := range n.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.isObject() {
			dst = append(rawjson.AppendString(dst, child.key), ':')
		}
		dst = child.append(dst)
	}
	return append(dst, n.literal[1])
}

func (n *node) isObject() bool { return n != nil && n.literal == object }

func (n *node) members() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) get(key string) *node {
	for _, child := range n.members() {
		if child.key == key {
			return child
		}
	}
	return nil
}

func (n *node) set(key string, value *node) {
	value.key = key
	if old := n.get(key); old != nil {
		*old = *value
		return
	}
	n.children = append(n.children, value)
}

func (n *node) remove(keys ...string) {
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return slices.Contains(keys, child.key) })
}

// types returns a schema's types, in their quotes.
func (n *node) types() []string {
	var types []string
	for _, t := range append([]*node{n.get("type")}, n.get("type").members()...) {
		if t != nil && t.literal[0] == '"' {
			types = append(types, t.literal)
		}
	}
	return types
}

// walk visits a schema and then the schemas inside it, but no data, such as a default.
func (n *node) walk(visit func(*node)) {
	if n.literal == "true" {
		n.literal = object
	}
	if !n.isObject() {
		return
	}
	visit(n)
	for _, sub := range n.subschemas() {
		sub.walk(visit)
	}
}

func (n *node) subschemas() []*node {
	var subs []*node
	for _, child := range n.children {
		switch child.key {
		case "properties", "patternProperties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems":
			subs = append(subs, child.children...)
		case "items":
			subs = append(subs, child)
		case "additionalProperties":
			if child.isObject() {
				subs = append(subs, child)
			}
		}
	}
	return subs
}

// branches returns the schemas that n combines or, within root, refers to.
func (n *node) branches(root *node) []*node {
	branches := slices.Concat(n.get("anyOf").members(), n.get("oneOf").members(), n.get("allOf").members())
	ref := n.get("$ref")
	if ref == nil || !strings.HasPrefix(ref.literal, `"#`) {
		return branches
	}
	for _, step := range strings.Split(strings.Trim(ref.literal, `"`), "/")[1:] {
		root = root.get(step)
	}
	if root != nil {
		branches = append(branches, root)
	}
	return branches
}
