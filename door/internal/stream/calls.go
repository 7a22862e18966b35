package stream

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/messages"
)

// fragment is a piece of a Chat tool call, with its strings still escaped.
type fragment struct {
	index                                   int64
	id, name, arguments, literal, signature []byte
}

func (p *Parser) chatCall() {
	var f fragment
	for key := range p.json.Members {
		switch string(key) {
		case "index":
			f.index = p.json.Count()
		case "id":
			f.id = p.json.Escaped()
		case "function":
			p.chatFunction(&f)
		case "extra_content":
			f.signature = p.googleSignature()
		}
	}
	p.addFragment(&f)
}

func (p *Parser) chatFunction(f *fragment) {
	for key := range p.json.Members {
		switch {
		case string(key) == "name":
			f.name = p.json.Escaped()
		case string(key) == "arguments" && p.json.Peek() == '{':
			f.literal = p.json.Value()
		case string(key) == "arguments":
			f.arguments = p.json.Escaped()
		}
	}
}

// googleSignature reads the extra_content in which Gemini signs a call over Chat.
func (p *Parser) googleSignature() (signature []byte) {
	for key := range p.json.Members {
		if string(key) != "google" {
			continue
		}
		for key := range p.json.Members {
			if string(key) == "thought_signature" {
				signature = p.json.Escaped()
			}
		}
	}
	return signature
}

// addFragment joins a fragment to its call. Hosts stray in every way: some give
// each call the same index, some repeat the id and the name or coin an id for each
// fragment, and some send all of the arguments so far, or "{}" before or after the real ones.
func (r *reply) addFragment(f *fragment) {
	call := r.callOf(f)
	switch {
	case call == nil || f.namesAnother(call):
		call = r.begin(messages.PartCall, f.index)
	case f.literal == nil && !bytes.HasPrefix(f.arguments, []byte("{")):
	case string(f.arguments) == "{}" && call.whole() && (len(f.id) > 0 || len(f.name) == 0):
		return
	case f.restates(call):
		r.replaceArguments(call, f.arguments)
		call.restated, f.arguments = true, nil
	case call.whole():
		// Only the end of the stream tells a second call from a repeat.
		id, name := call.id, call.name
		call = r.begin(messages.PartCall, f.index)
		call.id, call.name, call.nameless = id, name, len(f.name) == 0
	}
	r.identify(call, f.id, f.name)
	r.addArguments(call, f.arguments)
	if f.literal != nil {
		r.setArguments(call, f.literal)
	}
	if len(call.opaque) == 0 {
		r.attach(call, f.signature)
	}
}

// callOf returns the call that a fragment most likely belongs to, or nil. Among calls that share an index, its id decides.
func (r *reply) callOf(f *fragment) *part {
	if len(f.id) > 0 && len(f.name) == 0 {
		for i := len(r.parts) - 1; i >= 0; i-- {
			if call := &r.parts[i]; call.index == f.index && call.id == string(f.id) {
				return call
			}
		}
	}
	return r.find(f.index)
}

func (f *fragment) namesAnother(call *part) bool {
	if len(f.name) == 0 || call.name == "" {
		return false
	}
	otherID := len(f.id) > 0 && string(f.id) != call.id
	return string(f.name) != call.name || (otherID && !f.continues(call))
}

// continues reports whether the fragment's arguments can only be more of the call's.
func (f *fragment) continues(call *part) bool {
	if len(f.arguments) == 0 || call.whole() {
		return false
	}
	opensObject := bytes.HasPrefix(f.arguments, []byte("{"))
	return !opensObject || len(call.escaped) == 0 || call.valueIsDue()
}

// valueIsDue reports whether a call's arguments stop just before a value.
func (p *part) valueIsDue() bool {
	sofar := bytes.TrimRight(p.escaped, " ")
	return len(sofar) > 0 && bytes.ContainsAny(sofar[len(sofar)-1:], ":[,")
}

// restates reports whether the fragment's arguments stand in for those that the call has.
func (f *fragment) restates(call *part) bool {
	sofar := call.escaped
	switch {
	case len(sofar) == 0:
		return false
	case string(sofar) == "{}":
		return len(f.name) == 0 || len(f.id) > 0
	case !bytes.HasPrefix(f.arguments, sofar):
		return false
	}
	// Where a value is due, the fragment may be a nested object that begins as the outer one did.
	return call.restated || !call.valueIsDue()
}

// whole reports whether a call's arguments are complete.
func (p *part) whole() bool {
	if len(p.escaped) == 0 {
		return p.literal != ""
	}
	end := bytes.TrimSuffix(bytes.TrimRight(p.escaped, " "), []byte(`\n`))
	return bytes.HasSuffix(end, []byte("}")) && json.Valid([]byte(p.arguments()))
}

func (p *part) arguments() string {
	if len(p.escaped) == 0 {
		return p.literal
	}
	return rawjson.Text(p.escaped)
}

// dropStrays removes what only looked like a call: a blank entry, or arguments that came at another index than their name.
func (r *reply) dropStrays() {
	var named *part
	for i := range r.parts {
		switch call := &r.parts[i]; {
		case call.kind != messages.PartCall:
		case call.name != "":
			named = call
		case call.id == "" && call.arguments() == "":
			r.drop(call)
		case named != nil && named.arguments() == "" && (call.id == "" || call.id == named.id):
			named.escaped, named.literal = append(named.escaped, call.escaped...), call.literal
			r.drop(call)
		}
	}
}

func (r *reply) drop(call *part) {
	*call = part{kind: messages.PartOpaque, index: noIndex} // empty, so the row leaves it out
	r.calls--
}

// dropRepeats removes each call that a host sent a second time, so that it does not run twice.
func (r *reply) dropRepeats() {
	for i := range r.parts {
		call := &r.parts[i]
		if call.kind == messages.PartCall && call.joinsAnyOf(r.parts[:i]) {
			r.drop(call)
		}
	}
}

// joinsAnyOf reports whether a call is a further version of an earlier one, and gives that one what it adds.
func (p *part) joinsAnyOf(earlier []part) bool {
	for i := range earlier {
		if first := &earlier[i]; p.repeats(first) {
			if len(first.opaque) == 0 {
				first.opaque = p.opaque
			}
			return true
		}
	}
	for i := range earlier {
		// The two versions differ, and either may be the wrong one. Joined they are broken, and the model is told so.
		if first := &earlier[i]; p.nameless && first.kind == messages.PartCall && first.index == p.index && first.id == p.id {
			first.escaped = append(first.escaped, p.escaped...)
			return true
		}
	}
	return false
}

// repeats reports whether two parts are one call: the same id, or none and the same index, with the same content.
func (p *part) repeats(earlier *part) bool {
	return p.mayRepeat(earlier) && p.digest() == earlier.digest()
}

// mayRepeat is [part.repeats] for a call whose arguments are still coming.
func (p *part) mayRepeat(earlier *part) bool {
	if earlier.kind != messages.PartCall || p.id != earlier.id || p.name != earlier.name {
		return false
	}
	return p.id != "" || (p.index == earlier.index && p.index != noIndex)
}

// digest stands for a call's arguments. It ignores spacing and the order of keys, but no digit of a number.
func (p *part) digest() [sha256.Size]byte {
	if p.sum != nil {
		return *p.sum
	}
	text := []byte(p.arguments())
	if json.Valid(text) {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&value) == nil {
			text, _ = json.Marshal(value) // what was decoded can be encoded
		}
	}
	p.sum = new(sha256.Sum256(text))
	return *p.sum
}
