package actors

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxApplied bounds the schemas that apply to one value, counting each as often as it is reached.
const maxApplied = 1_000_000

// checkReferences refuses a schema whose pointers lead back to where they began without going into
// the value, or that multiply past maxApplied. The validator follows every one, and cannot be interrupted.
func checkReferences(schema json.RawMessage) error {
	var root any
	if err := json.Unmarshal(schema, &root); err != nil {
		return err
	}
	graph := references{next: map[string][]string{}, targets: map[string][]*url.URL{}, resources: map[string]string{"": "#"}}
	graph.add("#", new(url.URL), root)
	for place, targets := range graph.targets {
		var places []string
		for _, target := range targets {
			places = append(places, graph.placeOf(target))
		}
		// The two bases of a reference mostly agree, and then it counts once.
		graph.next[place] = append(graph.next[place], slices.Compact(places)...)
	}
	applied := map[string]int{}
	for place := range graph.next {
		if err := graph.follow(place, applied); err != nil {
			return err
		}
	}
	return nil
}

// references is a schema as a graph. A place is a pointer from its top, such as "#/$defs/a".
type references struct {
	// next has, for each place, those that apply to the same value, and targets the addresses that it refers to.
	next    map[string][]string
	targets map[string][]*url.URL
	// resources has the place of each address that an $id gives.
	resources map[string]string
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (r references) link(from, to string) { r.next[from] = append(r.next[from], to) }

// anchorPlace stands for all the anchors of a name, in whichever resource.
func anchorPlace(name string) string { return "anchor " + name }

func withoutFragment(address url.URL) string {
	address.Fragment, address.RawFragment = "", ""
	return address.String()
}

func (r references) placeOf(target *url.URL) string {
	if target.Fragment != "" && target.Fragment[0] != '/' {
		return anchorPlace(target.Fragment)
	}
	return r.resources[withoutFragment(*target)] + target.Fragment
}

func (r references) add(place string, base *url.URL, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			inner := place + "/" + strconv.Itoa(i)
			r.link(place, inner)
			r.add(inner, base, item)
		}
	case map[string]any:
		r.addObject(place, base, value)
	}
}

func (r references) addObject(place string, base *url.URL, object map[string]any) {
	// Draft 7 ignores an $id beside a $ref, and later drafts do not, so a reference counts against both bases.
	outer := base
	if id, hasID := object["$id"].(string); hasID {
		if address, err := base.Parse(id); err == nil && address.Fragment != "" {
			r.link(anchorPlace(address.Fragment), place)
		} else if err == nil {
			base, r.resources[address.String()] = address, place
		}
	}
	appliesMembers := strings.HasSuffix(place, "/dependentSchemas") || strings.HasSuffix(place, "/dependencies")
	for key, member := range object {
		inner := place + "/" + pointerEscapes.Replace(key)
		switch text, isText := member.(string); {
		case isText && (key == "$ref" || key == "$dynamicRef"):
			for _, against := range []*url.URL{outer, base} {
				if target, err := against.Parse(text); err == nil { // the validator has refused one that is malformed
					r.targets[place] = append(r.targets[place], target)
				}
			}
		case isText && (key == "$anchor" || key == "$dynamicAnchor"):
			r.link(anchorPlace(text), place)
		case appliesMembers || slices.Contains(inPlaceKeywords, key):
			r.link(place, inner)
		}
		r.add(inner, base, member)
	}
}

// inPlaceKeywords hold schemas for the same value, and not for a part of it.
var inPlaceKeywords = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}

// follow records in applied how many schemas a place leads to, with itself. That is zero while it is being followed.
func (r references) follow(place string, applied map[string]int) error {
	if count, isSeen := applied[place]; count > 0 {
		return nil
	} else if isSeen {
		return fmt.Errorf("%s refers to itself without going into a property or an item", place)
	}
	applied[place] = 0
	count := 1
	for _, next := range r.next[place] {
		if err := r.follow(next, applied); err != nil {
			return err
		}
		count += applied[next]
		if count > maxApplied {
			return fmt.Errorf("%s applies over %d schemas to one value, once its references are followed", place, maxApplied)
		}
	}
	applied[place] = count
	return nil
}
