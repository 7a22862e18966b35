package doortest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A value is a node of a JSON document. Decoding into structs would forgive what
// providers refuse: repeated keys, keys in the wrong case and lone surrogates.
// A nil *value is an absent one, and all methods accept it.
type value struct {
	raw      []byte
	key      string // its name in the parent object
	children []*value
}

// parseObject reads a JSON object strictly. The result borrows data.
func parseObject(data []byte) (*value, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("invalid UTF-8")
	}
	if !json.Valid(data) {
		return nil, fmt.Errorf("not a JSON object: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	p := parser{data: data}
	v := p.value()
	if !v.isObject() {
		return nil, errors.New("not a JSON object")
	}
	return v, p.err
}

// A parser walks text that json.Valid has accepted, which also bounds its depth.
type parser struct {
	data []byte
	at   int
	err  error
}

// next skips space and separators, and returns the byte after them.
func (p *parser) next() byte {
	for ; ; p.at++ {
		if c := p.data[p.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (p *parser) value() *value {
	first, v := p.next(), new(value)
	start := p.at
	switch first {
	case '"':
		p.skipString()
	case '[':
		for p.at++; p.next() != ']'; {
			v.children = append(v.children, p.value())
		}
		p.at++
	case '{':
		seen := map[string]bool{}
		for p.at++; p.next() != '}'; {
			key := p.value().text()
			if seen[key] {
				p.err = fmt.Errorf("duplicate key %q", key)
			}
			child := p.value()
			seen[key], child.key = true, key
			v.children = append(v.children, child)
		}
		p.at++
	default:
		for p.at < len(p.data) && bytes.IndexByte([]byte(",]} \t\r\n"), p.data[p.at]) < 0 {
			p.at++
		}
	}
	v.raw = p.data[start:p.at]
	return v
}

func (p *parser) skipString() {
	for p.at++; ; {
		p.at += bytes.IndexAny(p.data[p.at:], `"\`)
		if p.data[p.at] == '"' {
			p.at++
			return
		}
		switch unit := p.escapedUnit(p.at); {
		case !utf16.IsSurrogate(unit):
			p.at += 2
		case utf16.DecodeRune(unit, p.escapedUnit(p.at+6)) == unicode.ReplacementChar:
			p.err = fmt.Errorf("lone surrogate %s", p.data[p.at:p.at+6])
			p.at += 6
		default:
			p.at += 12
		}
	}
}

// escapedUnit returns the UTF-16 unit of the \u escape at i, or 0 if there is none.
func (p *parser) escapedUnit(i int) rune {
	if !bytes.HasPrefix(p.data[i:], []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(p.data[i+2:i+6]), 16, 16) // json.Valid checked the digits
	return rune(unit)
}

func (v *value) isObject() bool { return v != nil && v.raw[0] == '{' }
func (v *value) isArray() bool  { return v != nil && v.raw[0] == '[' }
func (v *value) isString() bool { return v != nil && v.raw[0] == '"' }
func (v *value) isTrue() bool   { return v != nil && v.raw[0] == 't' }

// get follows keys down through objects. A null counts as absent.
func (v *value) get(path ...string) *value {
	if len(path) == 0 {
		return v
	}
	if v.isObject() {
		for _, child := range v.children {
			if child.key == path[0] && child.raw[0] != 'n' {
				return child.get(path[1:]...)
			}
		}
	}
	return nil
}

// text returns the string at path, or "" if there is none.
func (v *value) text(path ...string) string {
	if v = v.get(path...); !v.isString() {
		return ""
	}
	if bytes.IndexByte(v.raw, '\\') < 0 {
		return string(v.raw[1 : len(v.raw)-1])
	}
	var s string
	_ = json.Unmarshal(v.raw, &s) // a valid JSON string always decodes
	return s
}

// number returns the integer at path, or 0 if there is none.
func (v *value) number(path ...string) int {
	n, _ := strconv.Atoi(string(v.get(path...).json()))
	return n
}

// items returns the elements of an array, and nothing for any other value.
func (v *value) items() []*value {
	if !v.isArray() {
		return nil
	}
	return v.children
}

func (v *value) json() []byte {
	if v == nil {
		return nil
	}
	return v.raw
}

// quote returns s as a JSON string.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

// firstOf returns the first element of an array, or nil.
func firstOf(list *value) *value {
	if items := list.items(); len(items) > 0 {
		return items[0]
	}
	return nil
}
