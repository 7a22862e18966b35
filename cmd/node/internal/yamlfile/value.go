package yamlfile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// Value is a value in a file, with its place. The zero Value is in no file, and has no entries.
type Value struct {
	// Key is the key that it stands under. An item has that of its list.
	Key  string
	file *file
	node *yaml.Node
	line int
}

// IsZero reports whether the value is in no file.
func (v Value) IsZero() bool { return v.file == nil }

// IsMapping reports whether the value has keys.
func (v Value) IsMapping() bool { return v.node.Kind == yaml.MappingNode }

func (v Value) isEmpty() bool { return v.IsZero() || v.node.Tag == nullTag }

// shortestSecret is the length below which a variable's value is taken for a word, and not hidden.
const shortestSecret = 8

// Errorf returns an [*Error] at the value's line, or for the zero Value a plain error.
func (v Value) Errorf(format string, args ...any) error {
	if v.IsZero() {
		return fmt.Errorf(format, args...)
	}
	message := fmt.Errorf(format, args...).Error()
	for name, value := range v.file.variables {
		if len(value) >= shortestSecret {
			message = strings.ReplaceAll(message, value, "${"+name+"}")
		}
	}
	return &Error{v.file.name, v.line, message}
}

// Items returns those of a list. Any other value is a list of one.
func (v Value) Items() (items []Value) {
	if v.node.Kind != yaml.SequenceNode {
		return []Value{v}
	}
	for _, node := range v.node.Content {
		items = append(items, Value{v.Key, v.file, resolved(node), node.Line})
	}
	return items
}

// Entries returns the values of a mapping in their order, and then those that a "<<" merges in.
func (v Value) Entries() ([]Value, error) {
	if v.isEmpty() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("%s takes lines of the form KEY: VALUE", v.Key)
	}
	var entries, merged []Value
	lineOf := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := resolved(pair[0])
		entry := Value{key.Value, v.file, resolved(pair[1]), pair[0].Line}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, entry.Errorf("a key must be text")
		case key.Tag == mergeTag:
			for _, source := range entry.Items() {
				more, err := source.Entries()
				if err != nil {
					return nil, err
				}
				merged = append(merged, more...)
			}
		case lineOf[entry.Key] > 0:
			return nil, entry.Errorf("%q is given twice: it is on line %d too", entry.Key, lineOf[entry.Key])
		default:
			entries, lineOf[entry.Key] = append(entries, entry), entry.line
		}
	}
	for _, entry := range merged {
		if lineOf[entry.Key] == 0 {
			entries, lineOf[entry.Key] = append(entries, entry), entry.line
		}
	}
	return entries, nil
}

// Reader takes a value in.
type Reader func(Value) error

// Keys has a reader for each key that a mapping may have.
type Keys map[string]Reader

// afterName is what follows a key that lacks the space after its colon. It may be a secret.
var afterName = regexp.MustCompile(`(?s)[:=].*`)

// Read gives each entry of a mapping to its reader. It passes over those without
// a value, and those whose key starts with "x-", which are there to hold anchors.
func (k Keys) Read(mapping Value) error {
	entries, err := mapping.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch read := k[entry.Key]; {
		case strings.HasPrefix(entry.Key, "x-"):
		case read == nil:
			name := afterName.ReplaceAllString(entry.Key, ":…")
			return entry.Errorf("unknown key %q in %s: %s", name, mapping.Key, Suggest(name, slices.Collect(maps.Keys(k))))
		case !entry.isEmpty():
			if err := read(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// EachItem reads a list.
func EachItem(read Reader) Reader {
	return func(list Value) error { return each(list.Items(), read) }
}

// EachEntry reads a mapping whose keys are names of the user's.
func EachEntry(read Reader) Reader {
	return func(mapping Value) error {
		entries, err := mapping.Entries()
		if err != nil {
			return err
		}
		return each(entries, read)
	}
}

func each(values []Value, read Reader) error {
	for _, value := range values {
		if err := read(value); err != nil {
			return err
		}
	}
	return nil
}

// Keep leaves a value to be read later.
func Keep(target *Value) Reader {
	return func(v Value) error {
		*target = v
		return nil
	}
}
